#include "analyze/stats.h"

#include "api/events.h"

#include <string.h>

_Static_assert(offsetof(struct gt_kernel, scratch_bytes) - offsetof(struct gt_kernel, grid) ==
                   offsetof(struct gt_shape, scratch_bytes),
               "a shape is copied from a kernel in one piece");

/* Lines by definition index, which spare most events a search by name. */
struct gt_stats_lookup {
    struct gt_line **functions, **kernels, **latest_shapes;
    struct gt_line *copies[GT_COPY_TYPE_COUNT];
};

const char *gt_copy_name(uint32_t type)
{
    return gt_operation_name(GPUTAP_COPY, type);
}

const char *gt_memory_name(uint32_t type)
{
    return gt_operation_name(GPUTAP_MEMORY, type);
}

static struct gt_line **line_for_each(const struct gt_trace *trace, enum gt_kind kind)
{
    return gt_zeroed((size_t)gt_definition_count(trace, kind) + 1, sizeof(struct gt_line *));
}

struct gt_stats *gt_stats_new(struct gt_trace *trace)
{
    struct gt_stats *stats = gt_zeroed(1, sizeof *stats);
    stats->trace = trace;
    stats->lookup = gt_zeroed(1, sizeof *stats->lookup);
    stats->lookup->functions = line_for_each(trace, GT_FUNCTION);
    stats->lookup->kernels = line_for_each(trace, GT_SYMBOL);
    stats->lookup->latest_shapes = line_for_each(trace, GT_SYMBOL);
    return stats;
}

static struct gt_line *named_line(struct gt_table *table, uint64_t tag, const char *name)
{
    return gt_table_line(table, tag, name, strlen(name));
}

struct gt_line *gt_kernel_line(struct gt_stats *stats, uint32_t symbol)
{
    struct gt_line **line = &stats->lookup->kernels[symbol];
    if (!*line) {
        *line = named_line(&stats->kernels, 0, gt_kernel_name(stats->trace, symbol));
        if (!(*line)->example)
            (*line)->example = symbol;
    }
    return *line;
}

/* PyTorch's ranges read "aten::mm, seq = 12, op_id = 345", or lack the first number. */
static size_t without_operator_numbers(const char *name, size_t size)
{
    const char *comma = strchr(name, ',');
    bool numbered = comma && (!strncmp(comma, ", seq = ", strlen(", seq = ")) ||
                              !strncmp(comma, ", op_id = ", strlen(", op_id = ")));
    return numbered ? (size_t)(comma - name) : size;
}

struct gt_line *gt_range_line(struct gt_stats *stats, uint32_t domain,
                              const struct gt_record *record, const char *name)
{
    size_t size =
        stats->folds_operators ? without_operator_numbers(name, record->size) : record->size;
    char *marked =
        size == record->size && record->flags & GT_CUT ? gt_format("%s[cut]", name) : NULL;
    struct gt_line *line = gt_table_try(&stats->ranges, domain, marked ? marked : name,
                                        marked ? strlen(marked) : size);
    free(marked);
    return line ? line : named_line(&stats->ranges, 0, "(other ranges)");
}

static inline void count_event(struct gt_line *line, const struct gt_record *record)
{
    line->calls++;
    line->failures += record->result != 0;
    if (GT_LIKELY(!(record->flags & GT_BAD_TIME)))
        gt_times_add(&line->times, record->end - record->begin);
}

static struct gt_line *function_line(struct gt_stats *stats, uint32_t index)
{
    const struct gt_record *function = gt_definition(stats->trace, GT_FUNCTION, index);
    return named_line(&stats->calls, function->type, gt_text(stats->trace, GT_FUNCTION, index));
}

static void add_calls(struct gt_stats *stats, struct gt_batch batch)
{
    struct gt_line **lines = stats->lookup->functions;
    for (size_t i = 0; i < batch.count; i++) {
        const struct gt_record *call = gt_row(&batch, i);
        if (GT_UNLIKELY(!lines[call->type]))
            lines[call->type] = function_line(stats, call->type);
        count_event(lines[call->type], call);
    }
}

/* A kernel is counted by its shape alone, and the shapes are summed up at the end. */
static void add_kernels(struct gt_stats *stats, struct gt_batch batch)
{
    for (size_t i = 0; i < batch.count; i++) {
        const struct gt_kernel *kernel = gt_row(&batch, i);
        const char *shape = (const char *)kernel + offsetof(struct gt_kernel, grid);
        struct gt_line **line = &stats->lookup->latest_shapes[kernel->symbol];
        if (!*line || memcmp((*line)->name, shape, sizeof(struct gt_shape)) != 0) {
            *line = gt_table_try(&stats->shapes, 0, shape, sizeof(struct gt_shape));
            if (*line)
                (*line)->example = kernel->work.device;
        }
        count_event(*line ? *line : gt_kernel_line(stats, kernel->symbol), &kernel->work.record);
    }
}

static void add_copies(struct gt_stats *stats, struct gt_batch batch)
{
    for (size_t i = 0; i < batch.count; i++) {
        const struct gt_copy *copy = gt_row(&batch, i);
        uint32_t type = copy->work.record.type;
        struct gt_line **line = &stats->lookup->copies[type];
        if (!*line)
            *line = named_line(&stats->copies, type, gt_copy_name(type));
        count_event(*line, &copy->work.record);
        (*line)->bytes += copy->bytes;
    }
}

static void add_ranges(struct gt_stats *stats, struct gt_batch batch)
{
    for (size_t i = 0; i < batch.count; i++) {
        const struct gt_range *range = gt_row(&batch, i);
        count_event(gt_range_line(stats, range->domain, &range->record, gt_row_bytes(&batch, i)),
                    &range->record);
    }
}

static void add_memory(struct gt_stats *stats, struct gt_batch batch)
{
    for (size_t i = 0; i < batch.count; i++) {
        const struct gt_memory *memory = gt_row(&batch, i);
        struct gt_line *line = named_line(&stats->memory, memory->record.type,
                                          memory->record.flags & GT_RELEASE ? "free" : "allocate");
        count_event(line, &memory->record);
        line->bytes += memory->bytes;
    }
}

static struct gt_line *summed_line(struct gt_stats *stats, const struct gt_summary *sum,
                                   const char *text)
{
    switch (gt_summed_kind(sum)) {
    case GT_CALL: return function_line(stats, sum->function);
    case GT_KERNEL: return gt_kernel_line(stats, sum->symbol);
    case GT_COPY: return named_line(&stats->copies, sum->copy_type, gt_copy_name(sum->copy_type));
    default: return gt_range_line(stats, 0, &sum->record, text);
    }
}

static void add_summaries(struct gt_stats *stats, struct gt_batch batch, uint64_t kinds)
{
    for (size_t i = 0; i < batch.count; i++) {
        const struct gt_summary *sum = gt_row(&batch, i);
        if (!gt_summed_kind(sum) || !(kinds & GT_BIT(gt_summed_kind(sum))))
            continue;
        struct gt_line *line = summed_line(stats, sum, gt_row_bytes(&batch, i));
        line->calls += sum->count;
        line->bytes += sum->bytes;
        gt_times_add_sum(&line->times, sum->count - GT_MIN(sum->untimed, sum->count), sum->total_ns,
                         sum->min_ns, sum->max_ns);
    }
}

void gt_stats_add(struct gt_stats *stats, const struct gt_batch *batch)
{
    switch (batch->kind) {
    case GT_CALL: add_calls(stats, *batch); break;
    case GT_KERNEL: add_kernels(stats, *batch); break;
    case GT_COPY: add_copies(stats, *batch); break;
    case GT_RANGE: add_ranges(stats, *batch); break;
    case GT_MEMORY: add_memory(stats, *batch); break;
    case GT_SUMMARY: add_summaries(stats, *batch, UINT64_MAX); break;
    default: break;
    }
}

static void for_each_table(struct gt_stats *stats, void (*visit)(struct gt_table *))
{
    struct gt_table *tables[] = {&stats->kernels, &stats->shapes, &stats->copies,
                                 &stats->calls,   &stats->ranges, &stats->memory};
    for (size_t i = 0; i < GT_COUNT(tables); i++)
        visit(tables[i]);
}

void gt_stats_finish(struct gt_stats *stats)
{
    for (size_t i = 0; i < stats->shapes.lines.count; i++) {
        const struct gt_line *shape = stats->shapes.lines.items[i];
        gt_line_merge(gt_kernel_line(stats, gt_shape_of(shape)->symbol), shape);
    }
    for_each_table(stats, gt_table_sort);
}

struct gt_stats *gt_stats_collect(struct gt_trace *trace, const struct gt_selection *selection)
{
    struct gt_stats *stats = gt_stats_new(trace);
    struct gt_selection with_summaries = *selection;
    with_summaries.kinds |= GT_BIT(GT_SUMMARY);
    struct gt_cursor *cursor = gt_cursor_open(trace, &with_summaries);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        if (batch.kind == GT_SUMMARY)
            add_summaries(stats, batch, selection->kinds);
        else
            gt_stats_add(stats, &batch);
    gt_cursor_close(cursor);
    gt_stats_finish(stats);
    return stats;
}

void gt_stats_free(struct gt_stats *stats)
{
    for_each_table(stats, gt_table_free);
    free(stats->lookup->functions);
    free(stats->lookup->kernels);
    free(stats->lookup->latest_shapes);
    free(stats->lookup);
    free(stats);
}
