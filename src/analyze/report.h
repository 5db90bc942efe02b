/* The report as a JSON document, which docs/report.md describes, and its text form. */
#ifndef GT_ANALYZE_REPORT_H
#define GT_ANALYZE_REPORT_H

#include "analyze/analysis.h"
#include "analyze/report_counters.h"

/* Reads the whole trace. The caller releases the result, and keeps the trace open until then. */
json_object *gt_report(struct gt_trace *trace, struct gt_analysis_options options);
void gt_print_report(const struct gt_page *page, const json_object *report);

/* The parts that have files of their own. Findings draw on the other parts, so they come last. */
void gt_put_devices(json_object *report, const struct gt_analysis *analysis);
void gt_put_steps(json_object *report, const struct gt_analysis *analysis);
void gt_put_sites(json_object *report, struct gt_analysis *analysis);
void gt_put_findings(json_object *report, const struct gt_analysis *analysis);
/* The total, the extremes, the median, the 99th percentile and the deviation. */
void gt_put_spread(json_object *row, const struct gt_times *times);

#endif
