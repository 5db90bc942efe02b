/* The report's part on counters and readings. */
#ifndef GT_ANALYZE_REPORT_COUNTERS_H
#define GT_ANALYZE_REPORT_COUNTERS_H

#include "analyze/layout.h"
#include "trace/reader.h"

/* Adds nothing for a trace that has neither. Only the selection's span is used. */
void gt_put_counters(json_object *report, struct gt_trace *trace, struct gt_selection span);
void gt_print_counters(const struct gt_page *page, const json_object *report);

#endif
