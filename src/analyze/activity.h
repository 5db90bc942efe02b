/* What each process was doing when it was last seen: the call and ranges that each thread was in,
 * and the work that was launched and had not finished. */
#ifndef GT_ANALYZE_ACTIVITY_H
#define GT_ANALYZE_ACTIVITY_H

#include "trace/reader.h"

#include <stdio.h>

struct json_object;

/* A block for each process, with its state. */
void gt_print_activity(FILE *out, struct gt_trace *trace);
/* The same as an array of processes, which the caller releases. */
struct json_object *gt_activity_json(struct gt_trace *trace);

#endif
