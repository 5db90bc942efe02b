#include "analyze/report.h"
#include "cli/cli.h"
#include "cli/page.h"

enum { JSON, TOP, FULL_NAMES, STEP, EXCHANGE, FROM, TO, LAST };

static const struct gt_option options[] = {
    [JSON] = GT_JSON_OPTION,
    [TOP] = GT_TOP_OPTION,
    [FULL_NAMES] = GT_FULL_NAMES_OPTION,
    [STEP] = {"step", 0, "NAME",
              "the range that marks a step (default: step, else graph launches)"},
    [EXCHANGE] = {"exchange", 0, "NAME", "the range in which ranks meet, to find the late one"},
    [FROM] = {"from", 0, "T", "leave out what ended before T, counted from the trace's start"},
    [TO] = {"to", 0, "T", "leave out what began after T"},
    [LAST] = {"last", 0, "T", "cover only the last T of the trace"},
};

static int print_report(struct gt_trace *trace, const char *const *values, const uint64_t *times,
                        const struct gt_page *page)
{
    const struct gt_trace_status *status = gt_trace_status(trace);
    uint64_t length = status->end - GT_MIN(status->begin, status->end);
    if (times[FROM] > length)
        return gt_failure("--from %s is past the end of the trace, which lasts %s", values[FROM],
                          gt_time_text(length).text);
    struct gt_analysis_options choice = {.step = values[STEP], .exchange = values[EXCHANGE]};
    if (values[FROM] || values[LAST])
        choice.from =
            status->begin + (values[FROM] ? times[FROM] : length - GT_MIN(length, times[LAST]));
    if (values[TO] && times[TO] < length)
        choice.to = status->begin + times[TO];
    json_object *report = gt_report(trace, choice);
    bool written = gt_print_document(page, report, values[JSON] ? NULL : gt_print_report);
    json_object_put(report);
    return written ? 0 : GT_EXIT_FAILURE;
}

static int run(const char *const *values, char **operands, size_t operand_count)
{
    struct gt_page page;
    if (!gt_parse_page(values[TOP], values[FULL_NAMES], &page))
        return GT_EXIT_USAGE;
    uint64_t times[GT_COUNT(options)] = {0};
    for (size_t i = FROM; i <= LAST; i++)
        if (values[i] && !gt_parse_time(options[i].name, values[i], &times[i]))
            return GT_EXIT_USAGE;
    if (values[LAST] && (values[FROM] || values[TO]))
        return gt_usage_error("--last cannot be combined with --from or --to");
    if (values[TO] && times[TO] <= times[FROM])
        return gt_usage_error("--to must be later than --from, and than 0");

    struct gt_error error;
    const char *const *paths =
        operand_count ? (const char *const *)operands : (const char *const[]){GT_DEFAULT_TRACE};
    struct gt_trace *trace = gt_trace_open(paths, GT_MAX(operand_count, 1), &error);
    if (!trace)
        return gt_failure("%s", error.text);
    int status = print_report(trace, values, times, &page);
    gt_trace_close(trace);
    return status;
}

const struct gt_command gt_report_command = {
    .name = "report",
    .operands = "[TRACE...]",
    .summary = "Say where the time went",
    .example = "gputap report run.gputap",
    .options = options,
    .option_count = GT_COUNT(options),
    .run = run,
};
