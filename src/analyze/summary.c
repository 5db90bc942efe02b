#include "analyze/summary.h"

#include "analyze/health.h"
#include "analyze/layout.h"
#include "analyze/stats.h"

#include <string.h>

enum { MOST_KERNELS_READ = 200000, TOP_KERNELS = 3, NAME_WIDTH = 56 };
static const char LEAD[] = "gputap: ";

static const struct {
    enum gt_kind kind;
    const char *one, *many;
} CONTENTS[] = {
    {GT_KERNEL, "kernel", "kernels"},
    {GT_COPY, "copy", "copies"},
    {GT_CALL, "call", "calls"},
    {GT_RANGE, "range", "ranges"},
    {GT_MEMORY, "memory event", "memory events"},
    {GT_COLLECTIVE, "collective", "collectives"},
    {GT_READING, "reading", "readings"},
};

static void count_events(struct gt_trace *trace, uint64_t counts[GT_KIND_COUNT])
{
    memcpy(counts, gt_trace_status(trace)->rows, GT_KIND_COUNT * sizeof *counts);
    struct gt_selection selection = {.kinds = GT_BIT(GT_SUMMARY)};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t i = 0; i < batch.count; i++) {
            const struct gt_summary *sum = gt_row(&batch, i);
            counts[gt_summed_kind(sum)] += sum->count;
        }
    gt_cursor_close(cursor);
}

char *gt_describe_contents(struct gt_trace *trace)
{
    const struct gt_trace_status *status = gt_trace_status(trace);
    uint64_t counts[GT_KIND_COUNT];
    count_events(trace, counts);
    char *text = NULL;
    size_t size;
    FILE *out = gt_allocated(open_memstream(&text, &size));
    for (size_t i = 0; i < GT_COUNT(CONTENTS); i++)
        if (counts[CONTENTS[i].kind])
            fprintf(out, "%s%s", ftell(out) ? ", " : "",
                    gt_counted(counts[CONTENTS[i].kind], CONTENTS[i].one, CONTENTS[i].many).text);
    if (ftell(out))
        fprintf(out, " in %s", gt_time_text(status->end - GT_MIN(status->begin, status->end)).text);
    else
        fputs("no GPU activity", out);
    uint32_t processes = gt_definition_count(trace, GT_PROCESS);
    if (processes > 1)
        fprintf(out, " from %s processes", gt_count_text(processes).text);
    fprintf(out, "; %s", gt_trace_complete(trace) ? "complete" : "INCOMPLETE");
    return gt_allocated(fclose(out) ? NULL : text);
}

const char *gt_why_empty(const struct gt_trace *trace)
{
    const struct gt_trace_status *status = gt_trace_status(trace);
    for (size_t i = 0; i < GT_COUNT(CONTENTS); i++)
        if (status->rows[CONTENTS[i].kind])
            return NULL;
    if (status->rows[GT_SUMMARY] || !gt_trace_complete(trace))
        return NULL;
    if (gt_definition_count(trace, GT_PROCESS))
        return "The run used no GPU while capture was on. Likely reasons: the runtime found no "
               "device (see gputap devices), capture was never started, or --trace and the "
               "selection left everything out.";
    return "The run used no GPU, as far as gputap could see. Likely reasons: it made no HIP, HSA, "
           "CUDA or OpenCL call; it found no device (see gputap devices); its environment was "
           "cleared, or it is static or setuid; or the work ran in a container, in a service or on "
           "another host, where gputap record has to be started too.";
}

static void print_top_kernels(FILE *out, struct gt_trace *trace)
{
    struct gt_selection selection = {.kinds = GT_BIT(GT_KERNEL)};
    struct gt_stats *stats = gt_stats_collect(trace, &selection);
    double total = 0;
    for (size_t i = 0; i < stats->kernels.lines.count; i++)
        total += (double)stats->kernels.lines.items[i]->times.total;
    for (size_t i = 0; i < GT_MIN(stats->kernels.lines.count, TOP_KERNELS); i++) {
        const struct gt_line *line = stats->kernels.lines.items[i];
        char *name = gt_short_name(line->name, NAME_WIDTH);
        fprintf(out, "%s%9s %6s %9s x  %s\n", LEAD, gt_time_text(line->times.total).text,
                gt_share_text((double)line->times.total, total).text,
                gt_count_text(line->calls).text, name);
        free(name);
    }
    gt_stats_free(stats);
}

void gt_print_summary(FILE *out, struct gt_trace *trace, const char *path)
{
    json_object *health = gt_new_object();
    gt_put_health(health, trace);
    char *contents = gt_describe_contents(trace), *shown_path = gt_printable(path, strlen(path));
    fprintf(out, "%s%s: %s\n", LEAD, shown_path, contents);
    if (gt_trace_status(trace)->rows[GT_KERNEL] <= MOST_KERNELS_READ)
        print_top_kernels(out, trace);
    gt_print_health(out, LEAD, health);
    uint64_t waited = 0;
    for (uint32_t i = gt_definition_count(trace, GT_PROCESS); i; i--)
        waited += gt_process_state(trace, i)->waited_ns;
    if (waited >= GT_MILLISECOND)
        gt_print_paragraph(out, LEAD, "note: the program waited %s for the collector",
                           gt_time_text(waited).text);
    if (gt_why_empty(trace))
        gt_print_paragraph(out, LEAD, "%s", gt_why_empty(trace));
    free(shown_path);
    free(contents);
    json_object_put(health);
}
