/* One reading gives two resolutions. Each lane has cells, which say how busy a stretch was and
 * double in length as lanes are added. Single events are kept for a window at the start of each
 * period; the windows first fill their periods, and halve whenever the events grow too many. Calls
 * have windows of their own, or they would crowd out the kernels. */
#include "export/html_timeline.h"

#include "analyze/memory_use.h"
#include "analyze/stats.h"
#include "support/text.h"

#include <inttypes.h>

enum {
    MOST_CELLS = 400000,
    MOST_CELLS_OF_LANE = 1 << 16,
    MOST_SLICES = 120000, /* of one sample */
    MOST_PERIODS = 64,
    MOST_OWN_LANES = 256, /* further threads and streams share a lane in their process */
    MOST_DETAILED_PROCESSES = 8,
    MOST_PROCESSES = 1024,
    MOST_NAME_BYTES = 1 << 20,
    NAME_WIDTH = 120,
    NAME_KIND_SHIFT = 27,
};
static const uint32_t SHARED = UINT32_MAX;

enum lane_type { RANGES, CALLS, KERNELS, COPIES, UNFINISHED, MEMORY };
static const char *const LANE_TYPES[] = {"ranges", "calls",      "kernels",
                                         "copies", "unfinished", "memory"};

struct cell {
    uint64_t busy;
    uint64_t greatest; /* the longest part of one event, or the most bytes */
    uint32_t name;     /* of that event */
};

struct slice {
    uint64_t begin, end;
    uint32_t name;
};

struct lane_key {
    uint32_t type, device, id; /* id is a thread or a stream */
};

struct sample {
    uint64_t window;
    size_t slices;
};

struct lane {
    struct lane_key key;
    struct sample *sample;
    const char *label;
    uint32_t process;
    struct cell *cells;
    GT_ARRAY(struct slice) slices;
    uint64_t full_from, full_to; /* cells that are known to be filled */
    uint64_t since, bytes;       /* memory in use */
};

/* Times count from the beginning of the span. */
struct chart {
    struct gt_job *job;
    struct gt_stats *stats;
    uint64_t from, length;
    unsigned cell_bits, period_bits;
    struct sample calls, others;
    struct gt_table keys; /* the subject's lanes; a line's example is its place in lanes, plus 1 */
    GT_ARRAY(struct lane *) lanes;
    struct gt_map numbers; /* of the names that have been written */
    struct gt_output names;
};

static size_t cell_count(const struct chart *chart)
{
    return (chart->length >> chart->cell_bits) + 1;
}

static uint64_t inside(const struct chart *chart, uint64_t time)
{
    return GT_MIN(time - GT_MIN(time, chart->from), chart->length);
}

static void add_to_cell(struct cell *cell, uint64_t busy, uint64_t size, uint32_t name)
{
    cell->busy += busy;
    if (size >= cell->greatest)
        *cell = (struct cell){cell->busy, size, name};
}

static void double_cells(struct chart *chart)
{
    size_t count = cell_count(chart);
    chart->cell_bits++;
    for (size_t i = 0; i < chart->lanes.count; i++) {
        struct lane *lane = chart->lanes.items[i];
        struct cell *old = lane->cells;
        lane->cells = gt_zeroed(cell_count(chart), sizeof *old);
        lane->full_from = lane->full_to = 0;
        for (size_t at = 0; at < count; at++)
            if (old[at].name)
                add_to_cell(&lane->cells[at / 2], old[at].busy, old[at].greatest, old[at].name);
        free(old);
    }
}

static struct lane *lane_of(struct chart *chart, struct lane_key key)
{
    struct gt_line *line = gt_table_find(&chart->keys, 0, &key, sizeof key);
    if (!line && chart->lanes.count >= MOST_OWN_LANES)
        key.id = SHARED;
    line = line ? line : gt_table_line(&chart->keys, 0, &key, sizeof key);
    if (line->example)
        return chart->lanes.items[line->example - 1];
    while (cell_count(chart) > GT_MAX(MOST_CELLS / (chart->lanes.count + 1), 1))
        double_cells(chart);
    struct lane *lane = *GT_PUSH(&chart->lanes) = gt_zeroed(1, sizeof *lane);
    line->example = (uint32_t)chart->lanes.count;
    enum gt_label_type label = key.type <= CALLS ? GT_LABEL_THREAD : GT_LABEL_STREAM;
    *lane = (struct lane){.key = key,
                          .sample = key.type == CALLS ? &chart->calls : &chart->others,
                          .label = gt_subject_label(chart->job, label, key.id),
                          .process = chart->job->subject.index,
                          .cells = gt_zeroed(cell_count(chart), sizeof *lane->cells)};
    return lane;
}

/* Passing over filled cells keeps many long events that overlap from taking quadratic time. */
static void paint(const struct chart *chart, struct lane *lane, struct slice slice)
{
    uint64_t first = slice.begin >> chart->cell_bits, last = slice.end >> chart->cell_bits;
    for (uint64_t at = first; at <= last; at++) {
        if (at >= lane->full_from && at < lane->full_to) {
            at = lane->full_to - 1;
            continue;
        }
        uint64_t part = (at == last ? slice.end : (at + 1) << chart->cell_bits) -
                        GT_MAX(slice.begin, at << chart->cell_bits);
        add_to_cell(&lane->cells[at], part, part, slice.name);
    }
    if (last > first + 1) {
        bool joins = first < lane->full_to && last >= lane->full_from;
        lane->full_from = joins ? GT_MIN(lane->full_from, first + 1) : first + 1;
        lane->full_to = joins ? GT_MAX(lane->full_to, last) : last;
    }
}

static bool touches_window(const struct chart *chart, uint64_t window, struct slice slice)
{
    uint64_t period = slice.begin >> chart->period_bits;
    return window && (slice.begin - (period << chart->period_bits) < window ||
                      slice.end >> chart->period_bits != period);
}

static void halve_windows(const struct chart *chart, struct sample *sample)
{
    *sample = (struct sample){.window = sample->window / 2};
    for (size_t i = 0; i < chart->lanes.count; i++) {
        struct lane *lane = chart->lanes.items[i];
        if (lane->sample != sample)
            continue;
        size_t kept = 0;
        for (size_t at = 0; at < lane->slices.count; at++)
            if (touches_window(chart, sample->window, lane->slices.items[at]))
                lane->slices.items[kept++] = lane->slices.items[at];
        sample->slices += lane->slices.count = kept;
    }
}

static uint32_t name_of(const struct chart *chart, const struct gt_batch *batch, size_t row)
{
    const struct gt_record *record = gt_row(batch, row);
    uint32_t index = record->type;
    if (batch->kind == GT_KERNEL)
        index = ((const struct gt_kernel *)record)->symbol;
    else if (batch->kind == GT_RANGE)
        index = gt_range_line(chart->stats, 0, record, gt_row_bytes(batch, row))->index;
    return (uint32_t)batch->kind << NAME_KIND_SHIFT | index;
}

static struct lane_key key_of(const struct gt_record *record, enum gt_kind kind, bool detailed)
{
    const struct gt_work *work = (const struct gt_work *)record;
    if (kind == GT_CALL || kind == GT_RANGE)
        return (struct lane_key){kind == GT_CALL ? CALLS : RANGES, 0, record->thread};
    return (struct lane_key){kind == GT_KERNEL ? KERNELS : COPIES, work->device,
                             detailed ? work->stream : SHARED};
}

static void add_batch(struct chart *chart, const struct gt_batch *batch, bool detailed,
                      bool unfinished)
{
    struct lane_key key = {0};
    struct lane *lane = NULL;
    for (size_t row = 0; row < batch->count; row++) {
        const struct gt_record *record = gt_row(batch, row);
        if (record->flags & GT_BAD_TIME)
            continue;
        struct lane_key next = unfinished ? (struct lane_key){UNFINISHED, 0, SHARED}
                                          : key_of(record, batch->kind, detailed);
        if (!lane || next.id != key.id || next.device != key.device)
            lane = lane_of(chart, key = next);
        struct slice slice = {inside(chart, record->begin), inside(chart, record->end),
                              name_of(chart, batch, row)};
        bool nested = batch->kind == GT_RANGE ? ((const struct gt_range *)record)->parent != 0
                                              : record->flags & GT_NESTED;
        if (!nested)
            paint(chart, lane, slice);
        if (!detailed || !touches_window(chart, lane->sample->window, slice))
            continue;
        *GT_PUSH(&lane->slices) = slice;
        for (lane->sample->slices++; lane->sample->slices > MOST_SLICES;)
            halve_windows(chart, lane->sample);
    }
    chart->job->events += batch->count;
}

static void read_events(struct chart *chart, bool detailed, bool unfinished)
{
    struct gt_job *job = chart->job;
    uint64_t host = detailed || unfinished ? GT_BIT(GT_CALL) | GT_BIT(GT_RANGE) : 0;
    struct gt_selection selection = {.kinds = GT_BIT(GT_KERNEL) | GT_BIT(GT_COPY) | host,
                                     .from = unfinished ? 0 : job->options->from,
                                     .to = job->options->to,
                                     .processes = job->selected,
                                     .unfinished = unfinished};
    struct gt_cursor *cursor = gt_cursor_open(job->trace, &selection);
    for (struct gt_batch batch; gt_job_goes_on(job) && gt_cursor_next(cursor, &batch);) {
        add_batch(chart, &batch, detailed, unfinished);
        gt_show_progress(job, gt_cursor_progress(cursor));
    }
    gt_cursor_close(cursor);
}

static void hold_memory(const struct chart *chart, struct lane *lane, uint64_t until)
{
    for (uint64_t at = lane->since >> chart->cell_bits; at <= until >> chart->cell_bits; at++)
        add_to_cell(&lane->cells[at], 0, lane->bytes, 1);
    lane->since = until;
}

static void add_memory(void *context, const struct gt_memory_point *point)
{
    struct chart *chart = context;
    if (point->time > chart->from + chart->length)
        return;
    struct lane *lane = lane_of(chart, (struct lane_key){MEMORY, point->device, SHARED});
    if (point->time >= chart->from) {
        hold_memory(chart, lane, inside(chart, point->time));
        chart->job->events += point->event != NULL;
    }
    lane->bytes = point->process_bytes;
}

static const char *name_text(const struct chart *chart, uint32_t name)
{
    uint32_t index = name & ((1U << NAME_KIND_SHIFT) - 1);
    switch (name >> NAME_KIND_SHIFT) {
    case GT_KERNEL: return gt_kernel_name(chart->job->trace, index);
    case GT_COPY: return gt_copy_name(index);
    case GT_CALL: return gt_text(chart->job->trace, GT_FUNCTION, index);
    default: return chart->stats->ranges.lines.items[index]->name;
    }
}

static void write_short(struct gt_output *out, const char *before, const char *name)
{
    char *text = gt_short_name(name ? name : "", NAME_WIDTH);
    gt_write_json_after(out, before, text);
    free(text);
}

/* A name's place in the page's list; 0 once that is full. */
static uint64_t number_of(struct chart *chart, uint32_t name)
{
    const struct gt_map_entry *known = name ? gt_map_find(&chart->numbers, name) : NULL;
    if (known || !name || chart->names.at - chart->names.start > MOST_NAME_BYTES)
        return known ? known->value : 0;
    write_short(&chart->names, ",", name_text(chart, name));
    struct gt_map_entry *entry = gt_map_entry(&chart->numbers, name);
    return entry->value = chart->numbers.count;
}

static int by_begin(const void *left, const void *right)
{
    const struct slice *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end < b->end) - (a->end > b->end);
}

static void write_slices(struct gt_output *out, struct chart *chart, struct lane *lane)
{
    if (lane->slices.count)
        qsort(lane->slices.items, lane->slices.count, sizeof(struct slice), by_begin);
    for (size_t i = 0; i < lane->slices.count; i++) {
        const struct slice *slice = &lane->slices.items[i];
        gt_print(out, "%s%" PRIu64 ",%" PRIu64 ",%" PRIu64, i ? "," : "",
                 slice->begin - (i ? slice[-1].begin : 0), slice->end - slice->begin,
                 number_of(chart, slice->name));
    }
}

/* Equal neighbours are written once, with their number. */
static void write_cells(struct gt_output *out, struct chart *chart, struct lane *lane)
{
    size_t count = cell_count(chart);
    if (lane->key.type == MEMORY)
        hold_memory(chart, lane, chart->length);
    for (size_t at = 0; at < count; at++) {
        struct cell *cell = &lane->cells[at];
        double percent = 100 * (double)cell->busy / (double)GT_BIT(chart->cell_bits);
        cell->busy = lane->key.type == MEMORY ? cell->greatest
                     : cell->busy             ? (uint64_t)GT_MIN(GT_MAX(percent + 0.5, 1), 100)
                                              : 0;
    }
    for (size_t at = 0, end = 0; at < count; at = end) {
        const struct cell *cell = &lane->cells[at];
        while (end < count && lane->cells[end].busy == cell->busy &&
               (!cell->busy || lane->cells[end].name == cell->name))
            end++;
        gt_print(out, "%s%zu,%" PRIu64 ",%" PRIu64, at ? "," : "", end - at, cell->busy,
                 lane->key.type == MEMORY ? 0 : number_of(chart, cell->name));
    }
}

static void write_lane(struct gt_output *out, struct chart *chart, struct lane *lane)
{
    const struct gt_trace *trace = chart->job->trace;
    const struct gt_process *process = gt_definition(trace, GT_PROCESS, lane->process);
    const struct gt_device *device = gt_definition(trace, GT_DEVICE, lane->key.device);
    gt_print(out, "{\"type\":\"%s\",\"process\":%u,\"pid\":%u,\"rank\":%d,\"device\":%d,\"id\":%d",
             LANE_TYPES[lane->key.type], lane->process, process->pid, process->rank,
             lane->key.device ? (int)device->index : -1, (int)lane->key.id);
    write_short(out, ",\"host\":", gt_text(trace, GT_STRING, process->host));
    write_short(out, ",\"label\":", lane->label);
    gt_print(out, ",\"window_ns\":%" PRIu64 ",\"cells\":[", lane->sample->window);
    /* They add nothing to a lane that has all its events. */
    if (lane->sample->window != GT_BIT(chart->period_bits) || !lane->slices.count)
        write_cells(out, chart, lane);
    gt_write_text(out, "],\"slices\":[");
    write_slices(out, chart, lane);
    gt_write_text(out, "]}");
}

static void write_chart(struct gt_output *out, struct chart *chart)
{
    const struct gt_job *job = chart->job;
    gt_print(out,
             "{\"from_ns\":%" PRIu64 ",\"length_ns\":%" PRIu64 ",\"cell_ns\":%" PRIu64
             ",\"period_ns\":%" PRIu64 ",\"window_ns\":%" PRIu64
             ",\"chosen_processes\":%zu,\"detailed_processes\":%d,\"processes\":%d,\"lanes\":[",
             chart->from - gt_trace_status(job->trace)->begin, chart->length,
             GT_BIT(chart->cell_bits), GT_BIT(chart->period_bits),
             GT_MIN(chart->calls.window, chart->others.window), job->processes.count,
             MOST_DETAILED_PROCESSES, MOST_PROCESSES);
    for (size_t i = 0; i < chart->lanes.count; i++) {
        gt_write_text(out, i ? "," : "");
        write_lane(out, chart, chart->lanes.items[i]);
    }
    gt_write_text(out, "],\"names\":[");
    gt_write(out, chart->names.start, (size_t)(chart->names.at - chart->names.start));
    gt_write_text(out, "]}");
}

/* What never finished lasts until its process was last seen. */
static void choose_span(struct chart *chart)
{
    const struct gt_job *job = chart->job;
    const struct gt_trace_status *status = gt_trace_status(job->trace);
    uint64_t end = status->end;
    struct gt_cursor *cursor =
        gt_cursor_open(job->trace, &(struct gt_selection){.kinds = UINT64_MAX, .unfinished = true});
    for (struct gt_batch batch; status->end && gt_cursor_next(cursor, &batch);)
        end = GT_MAX(end, gt_process_state(job->trace, batch.process)->record.end);
    gt_cursor_close(cursor);
    end = job->options->to ? GT_MIN(end, job->options->to) : end;
    chart->from = GT_MAX(status->begin, job->options->from);
    chart->length = GT_MIN(end - GT_MIN(end, chart->from), (uint64_t)INT64_MAX);
    while (cell_count(chart) > MOST_CELLS_OF_LANE)
        chart->cell_bits++;
    while (chart->length >> chart->period_bits >= MOST_PERIODS)
        chart->period_bits++;
    chart->calls.window = chart->others.window = GT_BIT(chart->period_bits);
}

void gt_write_html_timeline(struct gt_output *out, struct gt_job *job)
{
    struct chart chart = {.job = job, .stats = gt_stats_new(job->trace)};
    chart.stats->folds_operators = true;
    gt_write_text(&chart.names, "\"(other)\"");
    choose_span(&chart);
    for (size_t shown = 0; shown < MOST_PROCESSES && gt_next_process(job);) {
        read_events(&chart, shown < MOST_DETAILED_PROCESSES, false);
        if (gt_process_state(job->trace, job->subject.index)->record.end >= chart.from)
            read_events(&chart, shown < MOST_DETAILED_PROCESSES, true);
        gt_memory_walk(job->trace, job->selected, add_memory, &chart);
        shown += chart.keys.lines.count != 0;
        gt_table_free(&chart.keys);
        chart.keys = (struct gt_table){0};
    }
    write_chart(out, &chart);
    for (size_t i = 0; i < chart.lanes.count; i++) {
        free(chart.lanes.items[i]->cells);
        free(chart.lanes.items[i]->slices.items);
        free(chart.lanes.items[i]);
    }
    free(chart.lanes.items);
    gt_output_close(&chart.names);
    gt_map_free(&chart.numbers);
    gt_stats_free(chart.stats);
}
