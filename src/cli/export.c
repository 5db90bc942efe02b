#include "export/export.h"
#include "cli/cli.h"
#include "support/ranks.h"
#include "support/text.h"

#include <string.h>

enum {
    FORMAT,
    OUTPUT,
    FROM,
    TO,
    RANKS,
    KERNEL_NAMES,
    RENAME_KERNELS,
    GROUP_BY_QUEUE,
    STEP,
    EXCHANGE
};

static const struct gt_option OPTIONS[] = {
    [FORMAT] = {"format", 'f', "FORMAT",
                "perfetto, chrome, csv, json, rocpd, otf2, html or summary"},
    [OUTPUT] = {"output", 'o', "PATH", "the file, or for csv the folder; - is standard output"},
    [FROM] = {"from", 0, "TIME", "only events from this long after the trace's start"},
    [TO] = {"to", 0, "TIME", "only events up to this long after the trace's start"},
    [RANKS] = {"ranks", 0, "LIST", "only these ranks, such as 0,8-15"},
    [KERNEL_NAMES] = {"kernel-names", 0, "FORM", "demangled (the default), mangled or truncated"},
    [RENAME_KERNELS] = {"rename-kernels", 0, NULL, "name each kernel after its innermost range"},
    [GROUP_BY_QUEUE] = {"group-by-queue", 0, NULL, "perfetto: tracks for queues, not streams"},
    [STEP] = {"step", 0, "NAME", "html: the range that marks a step, as for report"},
    [EXCHANGE] = {"exchange", 0, "NAME", "html: the range in which ranks meet, as for report"},
};

static const struct format {
    const char *name;
    const struct gt_exporter *exporter;
} FORMATS[] = {
    {"perfetto", &gt_perfetto_exporter}, {"pftrace", &gt_perfetto_exporter},
    {"chrome", &gt_chrome_exporter},     {"csv", &gt_csv_exporter},
    {"json", &gt_json_exporter},         {"rocpd", &gt_rocpd_exporter},
    {"otf2", &gt_otf2_exporter},         {"summary", &gt_summary_exporter},
    {"html", &gt_html_exporter},
};

struct request {
    const struct gt_exporter *exporter;
    const char *path;
    uint64_t from, to;
    struct gt_export_options options;
};

static int parse_window(const char *const *values, struct request *request)
{
    if ((values[FROM] && !gt_parse_time("from", values[FROM], &request->from)) ||
        (values[TO] && !gt_parse_time("to", values[TO], &request->to)))
        return GT_EXIT_USAGE;
    if (values[TO] && request->to <= request->from)
        return gt_usage_error("--to %s must be later than --from %s", values[TO],
                              values[FROM] ? values[FROM] : "0");
    return 0;
}

static int parse_names(const char *form, struct gt_export_options *options)
{
    static const char *const forms[] = {[GT_DEMANGLED_NAMES] = "demangled",
                                        [GT_MANGLED_NAMES] = "mangled",
                                        [GT_TRUNCATED_NAMES] = "truncated"};
    for (size_t i = 0; i < GT_COUNT(forms); i++) {
        if (!form || !strcasecmp(form, forms[i])) {
            options->kernel_names = i;
            return 0;
        }
    }
    return gt_usage_error("--kernel-names takes %s, not '%s'", OPTIONS[KERNEL_NAMES].help, form);
}

static int parse(const char *const *values, struct request *request)
{
    if (!values[FORMAT])
        return gt_usage_error("export needs -f with a format: %s", OPTIONS[FORMAT].help);
    for (size_t i = 0; i < GT_COUNT(FORMATS); i++)
        if (!strcasecmp(values[FORMAT], FORMATS[i].name))
            request->exporter = FORMATS[i].exporter;
    if (!request->exporter)
        return gt_usage_error("unknown format '%s': use %s", values[FORMAT], OPTIONS[FORMAT].help);
    request->path =
        !values[OUTPUT] && request->exporter == &gt_summary_exporter ? "-" : values[OUTPUT];
    if (!request->path || !*request->path)
        return gt_usage_error("export needs -o with the path to write");
    if (request->exporter == &gt_csv_exporter && !strcmp(request->path, "-"))
        return gt_usage_error("csv is a folder of files, and cannot go to standard output");
    bool listed;
    if (values[RANKS] && !gt_find_rank(values[RANKS], 0, &listed))
        return gt_usage_error("--ranks takes a list such as 0,8-15, not '%s'", values[RANKS]);
    request->options.rename_kernels = values[RENAME_KERNELS];
    request->options.group_by_queue = values[GROUP_BY_QUEUE];
    request->options.step = values[STEP];
    request->options.exchange = values[EXCHANGE];
    int status = parse_window(values, request);
    return status ? status : parse_names(values[KERNEL_NAMES], &request->options);
}

/* NULL if no process has one of the ranks. */
static bool *choose_ranks(const struct gt_trace *trace, const char *list)
{
    uint32_t count = gt_definition_count(trace, GT_PROCESS);
    bool *chosen = gt_zeroed(count + 1, sizeof *chosen), any = false;
    for (uint32_t index = 1; index <= count; index++) {
        const struct gt_process *process = gt_definition(trace, GT_PROCESS, index);
        gt_find_rank(list, process->rank, &chosen[index]);
        any |= chosen[index];
    }
    if (any)
        return chosen;
    free(chosen);
    return NULL;
}

static bool has_totals_only(struct gt_trace *trace, const bool *processes)
{
    struct gt_selection selection = {.kinds = GT_BIT(GT_SUMMARY), .processes = processes};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    struct gt_batch batch;
    bool found = gt_cursor_next(cursor, &batch);
    gt_cursor_close(cursor);
    return found;
}

static void tell_outcome(struct gt_trace *trace, const struct request *request, uint64_t events)
{
    const struct gt_trace_status *status = gt_trace_status(trace);
    if (!events && (request->from || request->to))
        gt_failure("no event lies in that window: the trace lasts %s",
                   gt_time_text(status->end - status->begin).text);
    else if (!events)
        gt_failure("there are no events to export");
    if (has_totals_only(trace, request->options.processes))
        gt_failure("ranks outside --detail-ranks have no events; `gputap report` has their totals");
    if (!gt_trace_complete(trace))
        gt_failure("the trace is incomplete, and so is the export; `gputap report` says why");
}

static uint64_t after_start(const struct gt_trace *trace, uint64_t offset)
{
    uint64_t begin = gt_trace_status(trace)->begin;
    return offset ? begin + GT_MIN(offset, UINT64_MAX - begin) : 0;
}

static int export_trace(struct gt_trace *trace, struct request *request, const char *ranks)
{
    bool *chosen = ranks ? choose_ranks(trace, ranks) : NULL;
    if (ranks && !chosen)
        return gt_failure("--ranks %s matches no process of the trace", ranks);
    request->options.processes = chosen;
    request->options.from = after_start(trace, request->from);
    request->options.to = after_start(trace, request->to);
    const char *prefix = request->exporter != &gt_csv_exporter             ? ""
                         : request->path[strlen(request->path) - 1] == '/' ? "gputap_"
                                                                           : "/gputap_";
    char *path = gt_format("%s%s", request->path, prefix);
    struct gt_error error;
    uint64_t events;
    bool written = gt_export(trace, request->exporter, path, &request->options, &events, &error);
    if (written)
        tell_outcome(trace, request, events);
    free(path);
    free(chosen);
    return written ? 0 : gt_failure("%s", error.text);
}

static int run(const char *const *values, char **operands, size_t operand_count)
{
    struct request request = {0};
    int status = parse(values, &request);
    if (status)
        return status;
    const char *const *paths =
        operand_count ? (const char *const *)operands : (const char *const[]){GT_DEFAULT_TRACE};
    struct gt_error error;
    struct gt_trace *trace = gt_trace_open(paths, GT_MAX(operand_count, 1), &error);
    if (!trace)
        return gt_failure("%s", error.text);
    status = export_trace(trace, &request, values[RANKS]);
    gt_trace_close(trace);
    return status;
}

const struct gt_command gt_export_command = {
    .name = "export",
    .operands = "[TRACE...]",
    .summary = "Write a trace for Perfetto, a spreadsheet, SQL or another tool",
    .example = "gputap export -f perfetto -o step.pftrace --from 2s --to 2.5s run.gputap",
    .options = OPTIONS,
    .option_count = GT_COUNT(OPTIONS),
    .run = run,
};
