/* The few lines that record prints when it ends, with which a report opens too. */
#ifndef GT_ANALYZE_SUMMARY_H
#define GT_ANALYZE_SUMMARY_H

#include "trace/reader.h"

#include <stdio.h>

/* Says what the trace at path holds, how whole it is, and why if it holds nothing. It takes a few
 * milliseconds whatever the trace's size. */
void gt_print_summary(FILE *out, struct gt_trace *trace, const char *path);

/* Such as "12 kernels and 40 calls in 1.2 s, complete". The caller frees it. */
char *gt_describe_contents(struct gt_trace *trace);
/* The likely reasons if the trace holds no GPU activity, or NULL. */
const char *gt_why_empty(const struct gt_trace *trace);

#endif
