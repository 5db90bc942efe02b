/* One page that needs nothing else: the files in html/, and then the report and the timeline as
 * JSON. The scripts put names into the page as text only. */
#include "export/html_report.h"
#include "export/html_timeline.h"

extern const unsigned char gt_html_page[];

/* Without a "<" no name can end the element, or start a comment in it. Indentation is dropped. */
static void write_data(struct gt_output *out, const char *id, const char *json)
{
    gt_print(out, "<script id=\"%s\" type=\"application/json\">", id);
    while (*json) {
        size_t plain = strcspn(json, "<\n");
        gt_write(out, json, plain);
        json += plain;
        gt_write_text(out, *json == '<' ? "\\u003c" : "");
        json += *json == '<' ? 1 : strspn(json, "\n ");
    }
    gt_write_text(out, "</script>\n");
}

static void write_page(struct gt_job *job)
{
    struct gt_output timeline = {0}, out;
    gt_write_html_timeline(&timeline, job);
    gt_write(&timeline, "", 1);
    if (gt_job_goes_on(job)) {
        char *report = gt_html_report(job->trace, job->options);
        gt_output_open(&out, job, job->name);
        gt_write_text(&out, (const char *)gt_html_page);
        write_data(&out, "report-data", report);
        write_data(&out, "timeline-data", timeline.start);
        gt_output_close(&out);
        free(report);
    }
    gt_output_close(&timeline);
}

const struct gt_exporter gt_html_exporter = {.destination = GT_TO_STREAM, .write = write_page};
