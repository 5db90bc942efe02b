/* The parts of the report that go by GPU: busy time, causes of idle time, and memory. */
#include "analyze/activity.h"
#include "analyze/memory_use.h"
#include "analyze/report.h"

#include <string.h>

enum { MOST_RANGES_OF_CAUSE = 16, MEMORY_SLICES = 20 };

static char *name_of_cause(const struct gt_trace *trace, struct gt_idle idle)
{
    switch (idle.cause) {
    case GT_HOST_IN_CALL:
        return gt_format("host in %s", gt_text(trace, GT_FUNCTION, idle.function));
    case GT_OTHER_STREAM: return gt_format("another stream");
    case GT_LAUNCH_LATENCY: return gt_format("launch latency");
    case GT_UNKNOWN_CAUSE: return gt_format("cause not recorded");
    case GT_NOT_CAPTURED: return gt_format("capture off or records lost");
    default: return gt_format("host launched late");
    }
}

static int compare_values(const void *left, const void *right)
{
    const struct gt_map_entry *a = left, *b = right;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return a->key < b->key ? -1 : 1;
}

static json_object *cause_row(json_object *list, struct gt_table *names,
                              const struct gt_trace *trace, struct gt_idle idle)
{
    char *name = name_of_cause(trace, idle);
    size_t index = gt_table_line(names, 0, name, strlen(name))->index;
    if (index == gt_length(list)) {
        json_object *row = gt_add(list, gt_new_object());
        gt_put_text(row, "name", name);
        gt_put_text(row, "call", idle.function ? gt_text(trace, GT_FUNCTION, idle.function) : NULL);
        gt_put_number(row, "total_ns", 0);
        gt_put(row, "ranges", gt_new_list());
    }
    free(name);
    return gt_item(list, index);
}

static void put_idle_causes(json_object *object, const struct gt_analysis *analysis,
                            const struct gt_map *causes)
{
    struct gt_map_entry *sorted = gt_zeroed(causes->count, sizeof *sorted), *next = sorted;
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(causes, entry));)
        *next++ = *entry;
    qsort(sorted, causes->count, sizeof *sorted, compare_values);
    json_object *list = gt_put(object, "idle_causes", gt_new_list());
    struct gt_table names = {0};
    for (size_t i = 0; i < causes->count; i++) {
        struct gt_idle idle = gt_idle_of_key(sorted[i].key);
        json_object *row = cause_row(list, &names, analysis->trace, idle),
                    *ranges = gt_get(row, "ranges");
        gt_put_number(row, "total_ns", gt_get_number(row, "total_ns") + sorted[i].value);
        if (gt_length(ranges) < MOST_RANGES_OF_CAUSE) {
            json_object *range = gt_add(ranges, gt_new_object());
            gt_put_text(range, "name", idle.range ? analysis->ranges[idle.range]->name : NULL);
            gt_put_number(range, "total_ns", sorted[i].value);
        }
    }
    gt_sort_by_total(list);
    gt_table_free(&names);
    free(sorted);
}

/* The memory of a GPU, or the pinned memory of a host. */
struct pool {
    uint32_t process, device; /* the first to use it */
    uint64_t in_use, changed_at, peak, peak_at, allocations, allocated, unfreed;
    uint64_t slices[MEMORY_SLICES]; /* the peak in each part of the span */
    size_t slice;
};

struct pools {
    const struct gt_analysis *analysis;
    uint64_t from, to;
    struct pool *items; /* by GPU, and then by the string of the host's name */
};

/* Carries what is in use up to this time into the peaks. */
static void hold_until(const struct pools *pools, struct pool *pool, uint64_t time)
{
    size_t slice =
        (GT_MIN(time, pools->to) - pools->from) / ((pools->to - pools->from) / MEMORY_SLICES + 1);
    for (; pool->slice <= slice; pool->slice++)
        pool->slices[pool->slice] = GT_MAX(pool->slices[pool->slice], pool->in_use);
    pool->slice = slice;
    if (pool->in_use > pool->peak) {
        pool->peak = pool->in_use;
        pool->peak_at = GT_MAX(pool->changed_at, pools->from);
    }
}

static void count_point(void *context, const struct gt_memory_point *point)
{
    const struct pools *pools = context;
    const struct gt_gpus *gpus = &pools->analysis->gpus;
    const struct gt_process *process =
        gt_definition(pools->analysis->trace, GT_PROCESS, point->process);
    struct pool *pool = &pools->items[point->pinned ? gpus->table.lines.count + process->host
                                                    : gpus->of_device[point->device]];
    if (point->time > pools->to)
        return;
    if (!pool->process) {
        pool->process = point->process;
        pool->device = point->device;
    }
    bool inside = point->time >= pools->from;
    if (inside)
        hold_until(pools, pool, point->time);
    if (point->event)
        pool->unfreed += point->total_bytes - pool->in_use;
    pool->in_use = point->total_bytes;
    pool->changed_at = point->time;
    if (inside && point->event && !(point->event->record.flags & GT_RELEASE)) {
        pool->allocations++;
        pool->allocated += point->event->bytes;
    }
}

static void add_pool(json_object *list, const struct pools *pools, size_t index)
{
    const struct gt_trace *trace = pools->analysis->trace;
    const struct gt_table *gpus = &pools->analysis->gpus.table;
    struct pool *pool = &pools->items[index];
    hold_until(pools, pool, pools->to);
    bool pinned = index >= gpus->lines.count;
    json_object *row = gt_add(list, gt_new_object());
    gt_put(row, "name",
           pinned ? gt_json_format("pinned on %s",
                                   gt_text(trace, GT_STRING, (uint32_t)(index - gpus->lines.count)))
                  : gt_json_format("%s", gpus->lines.items[index]->name));
    gt_put_flag(row, "pinned", pinned);
    gt_put_number(row, "peak_bytes", pool->peak);
    gt_put_number(row, "peak_at_ns",
                  pool->peak_at - GT_MIN(pool->peak_at, gt_trace_status(trace)->begin));
    gt_put_number(row, "allocations", pool->allocations);
    gt_put_number(row, "allocated_bytes", pool->allocated);
    gt_put_number(row, "unfreed_bytes", pool->unfreed);
    json_object *slices = gt_put(row, "over_time", gt_new_list());
    for (size_t i = 0; i < MEMORY_SLICES; i++)
        gt_add(slices, gt_allocated(json_object_new_int64((int64_t)(pool->slices[i] & INT64_MAX))));
}

static struct pool *put_memory(json_object *list, const struct gt_analysis *analysis)
{
    const struct gt_trace_status *status = gt_trace_status(analysis->trace);
    size_t count =
        analysis->gpus.table.lines.count + gt_definition_count(analysis->trace, GT_STRING) + 1;
    struct pools pools = {.analysis = analysis,
                          .from = GT_MAX(analysis->options.from, status->begin),
                          .items = gt_zeroed(count, sizeof(struct pool))};
    pools.to = GT_MAX(pools.from, analysis->options.to ? analysis->options.to : status->end);
    gt_memory_walk(analysis->trace, NULL, count_point, &pools);
    for (size_t i = 0; i < count; i++)
        if (pools.items[i].process)
            add_pool(list, &pools, i);
    return pools.items;
}

static void put_time(json_object *row, const struct gt_timeline *timeline)
{
    uint64_t span = timeline->busy.until - timeline->first;
    gt_put_number(row, "operations", timeline->operations);
    gt_put_number(row, "span_ns", span);
    gt_put_number(row, "busy_ns", GT_MIN(timeline->busy.ns, span));
    gt_put_number(row, "idle_ns", span - GT_MIN(timeline->busy.ns, span));
    bool known = !timeline->totals_only;
    uint64_t collectives = timeline->kernels.ns - timeline->compute.ns;
    uint64_t copies = timeline->busy.ns - timeline->kernels.ns;
    gt_put_known(row, "compute_ns", timeline->compute.ns, known);
    gt_put_known(row, "exposed_collective_ns", collectives, known);
    gt_put_known(row, "hidden_collective_ns", timeline->collectives.ns - collectives, known);
    gt_put_known(row, "exposed_copy_ns", copies, known);
    gt_put_known(row, "hidden_copy_ns", timeline->copies.ns - copies, known);
}

static json_object *describe_gpu(const struct gt_analysis *analysis, size_t gpu,
                                 const struct pool *memory)
{
    const struct gt_line *line = analysis->gpus.table.lines.items[gpu];
    const struct gt_device *device = gt_definition(analysis->trace, GT_DEVICE, line->example);
    json_object *row = gt_new_object();
    gt_put_text(row, "id", line->name);
    gt_put_text(row, "name", gt_text(analysis->trace, GT_DEVICE, line->example));
    gt_put_text(row, "product", gt_text(analysis->trace, GT_STRING, device->product));
    put_time(row, &analysis->timelines[gpu]);
    gt_put_known(row, "peak_memory_bytes", memory->peak, memory->process);
    gt_put(row, "used_by", gt_new_list());
    put_idle_causes(row, analysis, &analysis->timelines[gpu].idle);
    return row;
}

void gt_put_devices(json_object *report, const struct gt_analysis *analysis)
{
    json_object *devices = gt_put(report, "devices", gt_new_list()), *memory = gt_new_list();
    struct pool *pools = put_memory(memory, analysis);
    json_object **rows = gt_zeroed(analysis->gpus.table.lines.count, sizeof(json_object *));
    struct gt_map idle = {0};
    uint64_t examined = 0;
    for (size_t gpu = 0; gpu < analysis->gpus.table.lines.count; gpu++) {
        const struct gt_timeline *timeline = &analysis->timelines[gpu];
        bool is_host = analysis->gpus.table.lines.items[gpu]->tag;
        if (timeline->operations || timeline->totals_only || (pools[gpu].device && !is_host))
            rows[gpu] = gt_add(devices, describe_gpu(analysis, gpu, &pools[gpu]));
        examined += timeline->totals_only ? 0 : gt_get_number(rows[gpu], "span_ns");
        for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&timeline->idle, entry));) {
            gt_map_entry(&idle, entry->key)->value += entry->value;
            examined -= gt_idle_of_key(entry->key).cause == GT_NOT_CAPTURED ? entry->value : 0;
        }
    }
    for (uint32_t i = 1; i <= gt_definition_count(analysis->trace, GT_DEVICE); i++) {
        if (!analysis->device_used[i])
            continue;
        const struct gt_device *device = gt_definition(analysis->trace, GT_DEVICE, i);
        json_object *user =
            gt_add(gt_get(rows[analysis->gpus.of_device[i]], "used_by"), gt_new_object());
        gt_put_process_name(user, analysis->trace, device->process);
        gt_put_number(user, "index", device->index);
    }
    gt_put_number(report, "examined_ns", examined);
    put_idle_causes(report, analysis, &idle);
    gt_put(report, "memory", memory);
    gt_map_free(&idle);
    free(rows);
    free(pools);
}
