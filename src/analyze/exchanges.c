#include "analyze/exchanges.h"

/* Whether a rank may have passed exchanges unseen before one that was recorded. */
static bool has_holes(struct gt_trace *trace)
{
    bool found = gt_trace_status(trace)->trimmed_files || gt_trace_status(trace)->damaged_chunks;
    struct gt_selection selection = {.kinds = GT_BIT(GT_LOSS) | GT_BIT(GT_NOTE)};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; !found && gt_cursor_next(cursor, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            found |= batch.kind == GT_LOSS ||
                     ((const struct gt_record *)gt_row(&batch, i))->type == GT_NOTE_STARTED;
    gt_cursor_close(cursor);
    return found;
}

static uint32_t first_used_device(const struct gt_analysis *analysis, uint32_t process)
{
    for (uint32_t index = 1; index <= gt_definition_count(analysis->trace, GT_DEVICE); index++) {
        const struct gt_device *device = gt_definition(analysis->trace, GT_DEVICE, index);
        if (device->process == process && analysis->device_used[index])
            return index;
    }
    return 0;
}

/* Returns whether the process has such ranges. With 0 ranks, that is all that it does. */
static bool read_rank(struct gt_analysis *analysis, uint32_t process, int32_t ranks)
{
    const struct gt_analysis_options *options = &analysis->options;
    struct gt_exchange exchange = {.name = options->exchange,
                                   .process = process,
                                   .device = first_used_device(analysis, process),
                                   .ranks = ranks};
    bool *processes = gt_zeroed((size_t)gt_definition_count(analysis->trace, GT_PROCESS) + 1, 1);
    processes[process] = true;
    /* Counting starts at the trace's start, whatever the window. */
    struct gt_selection selection = {
        .kinds = GT_BIT(GT_RANGE), .to = options->to, .processes = processes, .ordered = true};
    struct gt_cursor *cursor = gt_cursor_open(analysis->trace, &selection);
    for (struct gt_batch batch; (ranks || !exchange.sequence) && gt_cursor_next(cursor, &batch);)
        for (size_t i = 0; i < batch.count; i++) {
            const struct gt_record *range = gt_row(&batch, i);
            if (!gt_names_step(exchange.name, gt_row_bytes(&batch, i)))
                continue;
            exchange.sequence++;
            if (ranks && range->end >= options->from)
                gt_collectives_exchange(&analysis->collectives, &exchange, range);
        }
    gt_cursor_close(cursor);
    free(processes);
    return exchange.sequence;
}

static int32_t read_ranks(struct gt_analysis *analysis, int32_t ranks)
{
    int32_t found = 0;
    for (uint32_t index = 1; index <= gt_definition_count(analysis->trace, GT_PROCESS); index++) {
        const struct gt_process *process = gt_definition(analysis->trace, GT_PROCESS, index);
        found += process->rank >= 0 && read_rank(analysis, index, ranks);
    }
    return found;
}

const char *gt_match_exchanges(struct gt_analysis *analysis)
{
    int32_t ranks = read_ranks(analysis, 0);
    if (ranks < 2)
        return "fewer than two ranks have such ranges";
    if (has_holes(analysis->trace))
        return "they are matched by counting, and capture started late or the trace has holes";
    read_ranks(analysis, ranks);
    return NULL;
}
