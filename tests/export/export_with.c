/* export_with FORMAT PATH TRACE [WORD...]: exports with the options that only AMD's command lines
 * have. A word that is no switch is a summary group. */
#include "export/export.h"

#include <stdio.h>
#include <string.h>

static void print_path(const char *path)
{
    fprintf(stderr, "%s\n", path);
}

static void set_option(struct gt_export_options *options, char **word)
{
    options->legacy.results |= !strcmp(*word, "results");
    options->legacy.hip_activity |= !strcmp(*word, "hip");
    options->legacy.hsa_activity |= !strcmp(*word, "hsa");
    options->legacy.first_layout |= !strcmp(*word, "first");
    options->without_stats |= !strcmp(*word, "no-stats");
    options->omitted_domains |= strcmp(*word, "no-kernels") ? 0 : GT_BIT(GT_KERNEL_DOMAIN);
    options->omitted_apis |= strcmp(*word, "no-hip") ? 0 : GT_BIT(GT_API_HIP);
    if (!strcmp(*word, "by-type"))
        options->agent_index = GT_TYPE_RELATIVE_INDEX;
    if (strchr(*word, '_'))
        options->summary = (struct gt_summary_options){.without_overall = true,
                                                       .groups = (const char *const *)word,
                                                       .group_count = 1,
                                                       .unit = GT_USEC};
}

int main(int count, char **words)
{
    if (count < 4)
        return 2;
    const struct gt_exporter *exporter = !strcmp(words[1], "csv")         ? &gt_csv_exporter
                                         : !strcmp(words[1], "summary")   ? &gt_summary_exporter
                                         : !strcmp(words[1], "rocprofv2") ? &gt_rocprofv2_exporter
                                                                          : &gt_roctracer_exporter;
    struct gt_export_options options = {.wrote = print_path};
    for (int i = 4; i < count; i++)
        set_option(&options, &words[i]);
    struct gt_error error;
    struct gt_trace *trace = gt_trace_open((const char *const *)&words[3], 1, &error);
    bool written = trace && gt_export(trace, exporter, words[2], &options, NULL, &error);
    if (!written)
        fprintf(stderr, "%s\n", error.text);
    if (trace)
        gt_trace_close(trace);
    return !written;
}
