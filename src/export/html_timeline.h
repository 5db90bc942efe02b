/* The timeline of the HTML page, whose size does not depend on the trace's. */
#ifndef GT_EXPORT_HTML_TIMELINE_H
#define GT_EXPORT_HTML_TIMELINE_H

#include "export/output.h"

/* Reads the job's events, and writes the JSON object that html/timeline.js draws. */
void gt_write_html_timeline(struct gt_output *out, struct gt_job *job);

#endif
