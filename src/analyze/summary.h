/* The few lines that record prints when it ends. */
#ifndef GT_ANALYZE_SUMMARY_H
#define GT_ANALYZE_SUMMARY_H

#include "trace/reader.h"

#include <stdio.h>

/* Says what the trace at path holds, how whole it is, and why if it holds nothing. It takes a few
 * milliseconds whatever the trace's size. */
void gt_print_summary(FILE *out, struct gt_trace *trace, const char *path);

#endif
