#include "analyze/counts.h"

#include "base/hash.h"

/* Values carry the time of their kernel's launch, so they come first, but for the clock's error. */
#define LATENESS_NS (10 * GT_MILLISECOND)

struct device {
    struct gt_metrics metrics;
    GT_ARRAY(struct gt_count) counts;
};

/* One of a launch's values. */
struct piece {
    struct piece *next;
    uint32_t counter;
    struct gt_tensor value;
};

struct gt_counts {
    struct gt_trace *trace;
    struct device *devices, *last_device;
    struct gt_metric **metrics; /* by definition */
    struct gt_cursor *values;   /* NULL at its end */
    struct gt_batch batch;
    size_t row;
    struct gt_map pieces; /* by process and kernel */
};

static const struct gt_counter *counter_at(const struct gt_trace *trace, uint32_t index)
{
    return gt_definition(trace, GT_COUNTER, index);
}

static int by_position(const void *left, const void *right, void *trace)
{
    uint32_t a = counter_at(trace, ((const struct gt_count *)left)->counter)->position;
    uint32_t b = counter_at(trace, ((const struct gt_count *)right)->counter)->position;
    return (a > b) - (a < b);
}

static void load_metrics(struct gt_counts *join)
{
    struct gt_trace *trace = join->trace;
    for (uint32_t i = 1; i <= gt_definition_count(trace, GT_COUNTER); i++) {
        const struct gt_counter *counter = counter_at(trace, i);
        struct device *device = &join->devices[counter->device];
        join->metrics[i] = gt_add_metric(
            &device->metrics,
            (struct gt_metric){.type = counter->record.type,
                               .name = (char *)gt_text(trace, GT_COUNTER, i),
                               .block = (char *)gt_text(trace, GT_STRING, counter->block),
                               .expression =
                                   (char *)gt_text(trace, GT_STRING, counter->expression)});
        if (counter->position && counter->device)
            *GT_PUSH(&device->counts) = (struct gt_count){.counter = i};
    }
    for (uint32_t i = 1; i <= gt_definition_count(trace, GT_DEVICE); i++) {
        struct device *device = &join->devices[i];
        struct gt_error ignored;
        for (size_t n = 0; n < device->counts.count; n++)
            gt_resolve_metric(&device->metrics, join->metrics[device->counts.items[n].counter],
                              &ignored);
        if (device->counts.count)
            qsort_r(device->counts.items, device->counts.count, sizeof(struct gt_count),
                    by_position, trace);
    }
}

static struct gt_map_entry *entry_of(struct gt_counts *join, uint32_t process, uint64_t id)
{
    return gt_map_entry(&join->pieces, gt_hash(process, &id, sizeof id));
}

static void free_pieces(struct piece *piece)
{
    for (struct piece *next; piece; piece = next) {
        next = piece->next;
        free(piece->value.values);
        free(piece);
    }
}

static void read_values(struct gt_counts *join, uint64_t until)
{
    for (; join->values; join->row++) {
        for (; join->row == join->batch.count; join->row = 0)
            if (!gt_cursor_next(join->values, &join->batch)) {
                gt_cursor_close(join->values);
                join->values = NULL;
                return;
            }
        const struct gt_values *row = gt_row(&join->batch, join->row);
        if (row->record.begin > until)
            return;
        struct gt_map_entry *entry = entry_of(join, join->batch.process, row->kernel);
        struct piece *piece = gt_zeroed(1, sizeof *piece);
        *piece = (struct piece){entry->pointer, row->counter,
                                gt_stored_tensor(gt_text(join->trace, GT_STRING, row->dimensions),
                                                 gt_row_bytes(&join->batch, join->row),
                                                 row->record.size)};
        entry->pointer = piece;
    }
}

/* A kernel in a window may have been launched long before it. */
static uint64_t first_launch(struct gt_trace *trace, struct gt_selection selection)
{
    uint64_t first = selection.from;
    selection.kinds = GT_BIT(GT_KERNEL);
    selection.ordered = false;
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; first && gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++)
            first = GT_MIN(first, ((const struct gt_work *)gt_row(&batch, row))->launched);
    gt_cursor_close(cursor);
    return first;
}

struct gt_counts *gt_counts_open(struct gt_trace *trace, struct gt_selection selection)
{
    struct gt_counts *join = gt_zeroed(1, sizeof *join);
    join->trace = trace;
    join->devices = gt_zeroed(gt_definition_count(trace, GT_DEVICE) + 1, sizeof *join->devices);
    join->last_device = join->devices;
    join->metrics = gt_zeroed(gt_definition_count(trace, GT_COUNTER) + 1, sizeof *join->metrics);
    load_metrics(join);
    selection.from = GT_MAX(first_launch(trace, selection), LATENESS_NS) - LATENESS_NS;
    selection.to = 0;
    selection.kinds = GT_BIT(GT_VALUES);
    selection.ordered = true;
    join->values = gt_cursor_open(trace, &selection);
    return join;
}

size_t gt_counts_of(struct gt_counts *join, uint32_t process, const struct gt_kernel *kernel,
                    const struct gt_count **counts)
{
    const struct gt_work *work = &kernel->work;
    const struct gt_device *definition = gt_definition(join->trace, GT_DEVICE, work->device);
    gt_forget_values(&join->last_device->metrics);
    struct device *device = join->last_device = &join->devices[work->device];
    read_values(join, GT_MAX(work->record.begin, work->launched) + LATENESS_NS);
    struct gt_map_entry *entry = entry_of(join, process, work->record.id);
    for (struct piece *piece = entry->pointer; piece; piece = piece->next) {
        struct gt_metric *metric = join->metrics[piece->counter];
        /* The list is newest first, and the first pass that measured a counter wins. */
        if (metric && counter_at(join->trace, piece->counter)->device == work->device &&
            metric->type == GT_MEASURED_COUNTER && piece->value.values) {
            free(metric->value.values);
            metric->value = piece->value;
            piece->value.values = NULL;
        }
    }
    free_pieces(entry->pointer);
    gt_map_remove(&join->pieces, entry);
    for (size_t i = 0; i < device->counts.count; i++)
        device->counts.items[i].value =
            gt_evaluate(join->metrics[device->counts.items[i].counter],
                        gt_text(join->trace, GT_STRING, definition->properties));
    *counts = device->counts.items;
    return device->counts.count;
}

void gt_counts_close(struct gt_counts *join)
{
    if (join->values)
        gt_cursor_close(join->values);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&join->pieces, entry));)
        free_pieces(entry->pointer);
    gt_map_free(&join->pieces);
    for (uint32_t i = 0; i <= gt_definition_count(join->trace, GT_DEVICE); i++) {
        gt_free_metrics(&join->devices[i].metrics);
        free(join->devices[i].counts.items);
    }
    free(join->devices);
    free(join->metrics);
    free(join);
}

void gt_visit_counts(struct gt_trace *trace, struct gt_selection selection, gt_count_visitor *visit,
                     void *context)
{
    if (!gt_definition_count(trace, GT_COUNTER))
        return;
    struct gt_counts *join = gt_counts_open(trace, selection);
    selection.kinds = GT_BIT(GT_KERNEL);
    selection.ordered = true;
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++) {
            const struct gt_kernel *kernel = gt_row(&batch, row);
            const struct gt_count *counts;
            if (kernel->work.record.type != GT_COUNTED_KERNEL)
                continue;
            size_t count = gt_counts_of(join, batch.process, kernel, &counts);
            visit(context, batch.process, kernel, counts, count);
        }
    gt_cursor_close(cursor);
    gt_counts_close(join);
}
