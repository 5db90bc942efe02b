#include "analyze/counts.h"

#include "base/hash.h"

/* Values carry the time of their kernel's launch, so they come first, but for the clock's error. */
#define LATENESS_NS (10 * GT_MILLISECOND)

struct device {
    struct gt_metrics metrics;
    GT_ARRAY(struct gt_count) counts;
};

struct piece {
    struct gt_values row;
    struct gt_tensor value;
};

struct launch {
    struct launch *next;
    uint32_t process;
    struct gt_kernel kernel;
    GT_ARRAY(struct piece) pieces;
};

struct join {
    struct gt_trace *trace;
    struct device *devices;
    struct gt_metric **metrics; /* by definition */
    struct gt_map launches;
    struct launch *first, **last; /* whose kernel has come */
    gt_count_visitor *visit;
    void *context;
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

static void load_metrics(struct join *join)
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

static struct gt_map_entry *entry_of(struct join *join, uint32_t process, uint64_t id)
{
    return gt_map_entry(&join->launches, gt_hash(process, &id, sizeof id));
}

static struct launch *launch_of(struct join *join, uint32_t process, uint64_t id)
{
    struct gt_map_entry *entry = entry_of(join, process, id);
    return entry->pointer ? entry->pointer : (entry->pointer = gt_zeroed(1, sizeof(struct launch)));
}

static void free_launch(struct launch *launch)
{
    for (size_t i = 0; i < launch->pieces.count; i++)
        free(launch->pieces.items[i].value.values);
    free(launch->pieces.items);
    free(launch);
}

static void visit_first(struct join *join)
{
    struct launch *launch = join->first;
    uint32_t index = launch->kernel.work.device;
    struct device *device = &join->devices[index];
    const struct gt_device *definition = gt_definition(join->trace, GT_DEVICE, index);
    for (size_t i = 0; i < launch->pieces.count; i++) {
        struct piece *piece = &launch->pieces.items[i];
        struct gt_metric *metric = join->metrics[piece->row.counter];
        if (metric && counter_at(join->trace, piece->row.counter)->device == index &&
            metric->type == GT_MEASURED_COUNTER && !metric->value.values) {
            metric->value = piece->value;
            piece->value.values = NULL;
        }
    }
    for (size_t i = 0; i < device->counts.count; i++)
        device->counts.items[i].value =
            gt_evaluate(join->metrics[device->counts.items[i].counter],
                        gt_text(join->trace, GT_STRING, definition->properties));
    join->visit(join->context, launch->process, &launch->kernel, device->counts.items,
                device->counts.count);
    gt_forget_values(&device->metrics);
    gt_map_remove(&join->launches, entry_of(join, launch->process, launch->kernel.work.record.id));
    if (!(join->first = launch->next))
        join->last = &join->first;
    free_launch(launch);
}

static void take_row(struct join *join, const struct gt_batch *batch, size_t row)
{
    const struct gt_record *record = gt_row(batch, row);
    while (join->first && record->begin > join->first->kernel.work.record.begin + LATENESS_NS)
        visit_first(join);
    if (batch->kind == GT_VALUES) {
        const struct gt_values *values = gt_row(batch, row);
        struct launch *launch = launch_of(join, batch->process, values->kernel);
        *GT_PUSH(&launch->pieces) = (struct piece){
            *values, gt_stored_tensor(gt_text(join->trace, GT_STRING, values->dimensions),
                                      gt_row_bytes(batch, row), record->size)};
        return;
    }
    struct launch *launch =
        record->type == GT_COUNTED_KERNEL ? launch_of(join, batch->process, record->id) : NULL;
    if (!launch || launch->kernel.work.record.kind)
        return;
    launch->process = batch->process;
    launch->kernel = *(const struct gt_kernel *)record;
    *join->last = launch;
    join->last = &launch->next;
}

struct window {
    struct gt_selection selection;
    gt_count_visitor *visit;
    void *context;
};

static void visit_inside(void *context, uint32_t process, const struct gt_kernel *kernel,
                         const struct gt_count *counts, size_t count)
{
    const struct window *window = context;
    if (kernel->work.record.end >= window->selection.from)
        window->visit(window->context, process, kernel, counts, count);
}

void gt_visit_counts(struct gt_trace *trace, struct gt_selection selection, gt_count_visitor *visit,
                     void *context)
{
    if (!gt_definition_count(trace, GT_COUNTER))
        return;
    uint32_t devices = gt_definition_count(trace, GT_DEVICE) + 1;
    struct window window = {selection, visit, context};
    struct join join = {trace,
                        gt_zeroed(devices, sizeof *join.devices),
                        gt_zeroed(gt_definition_count(trace, GT_COUNTER) + 1, sizeof *join.metrics),
                        .last = &join.first,
                        visit_inside,
                        &window};
    load_metrics(&join);
    /* A kernel in the window may have been launched long before it. */
    selection.from = 0;
    selection.kinds = GT_BIT(GT_KERNEL) | GT_BIT(GT_VALUES);
    selection.ordered = true;
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++)
            take_row(&join, &batch, row);
    gt_cursor_close(cursor);
    while (join.first)
        visit_first(&join);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&join.launches, entry));)
        free_launch(entry->pointer);
    gt_map_free(&join.launches);
    for (uint32_t i = 0; i < devices; i++) {
        gt_free_metrics(&join.devices[i].metrics);
        free(join.devices[i].counts.items);
    }
    free(join.devices);
    free(join.metrics);
}
