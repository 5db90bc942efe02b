/* What each process was doing when it was last seen: the call and ranges that each thread was in,
 * and the work that was launched and had not finished. */
#ifndef GT_ANALYZE_ACTIVITY_H
#define GT_ANALYZE_ACTIVITY_H

#include "analyze/json.h"
#include "trace/reader.h"

/* A list of all processes, in the order of their definitions. The caller releases it. */
json_object *gt_activity_json(struct gt_trace *trace);
/* A block for each process, with its state. */
void gt_print_activity(FILE *out, struct gt_trace *trace);

/* One item of that list. */
void gt_print_process(FILE *out, const json_object *process);
/* Whether it exited with status 0 or by exec, and left nothing open. */
bool gt_ended_quietly(const json_object *process);

/* Puts host, pid and rank. */
void gt_put_process_name(json_object *object, const struct gt_trace *trace, uint32_t process);

#endif
