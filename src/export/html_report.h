/* The report's JSON document, cut to a size that suits the HTML page. */
#ifndef GT_EXPORT_HTML_REPORT_H
#define GT_EXPORT_HTML_REPORT_H

#include "export/export.h"

/* It also has wholes, device_sums, troubles and version. The caller frees it. */
char *gt_html_report(struct gt_trace *trace, const struct gt_export_options *options);

#endif
