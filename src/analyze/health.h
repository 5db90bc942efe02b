/* How far a trace can be trusted: whether it is complete, what it lacks and why. */
#ifndef GT_ANALYZE_HEALTH_H
#define GT_ANALYZE_HEALTH_H

#include "analyze/json.h"
#include "trace/reader.h"

/* Puts complete, lost, unfinished, losses, problems, warnings and the like into a report. They
 * cover the chunks that have been read. */
void gt_put_health(json_object *report, struct gt_trace *trace);
/* After that, for a trace that is meant to hold a whole job. */
void gt_put_missing_ranks(json_object *report, const struct gt_trace *trace);
/* Prints the problems and the warnings, each as a paragraph with this lead. */
void gt_print_health(FILE *out, const char *lead, const json_object *report);

#endif
