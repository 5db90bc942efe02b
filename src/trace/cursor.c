/* Streams the selected events: chunk by chunk, or merged in the order of their begin. */
#include "trace/catalog.h"

struct planned_chunk {
    struct gt_trace_chunk *chunk;
    uint64_t begin;
};

/* A decoded chunk. */
struct source {
    enum gt_kind kind;
    uint32_t process;
    struct gt_rows rows;
    GT_ARRAY(const char *) texts; /* empty if no row has any */
    gt_buffer terminated_texts;
    size_t count, next, stride;
};

/* The times of one of a source's rows. */
struct place {
    uint64_t begin, end;
    struct source *source;
};

struct sort_key {
    uint64_t begin, end;
    size_t row;
};

struct gt_cursor {
    struct gt_trace *trace;
    struct gt_selection selection;
    GT_ARRAY(struct planned_chunk) plan;
    size_t opened;
    GT_ARRAY(struct place) heap; /* the first is the earliest, and gave the last batch */
    GT_ARRAY(struct source *) spare;
    GT_ARRAY(struct sort_key) keys;
    gt_buffer sorted;
};

static bool touches(const struct gt_selection *selection, uint64_t begin, uint64_t end)
{
    return end >= selection->from && (!selection->to || begin <= selection->to);
}

static bool is_selected(const struct gt_cursor *cursor, const struct gt_trace_chunk *chunk)
{
    const struct gt_selection *selection = &cursor->selection;
    const struct gt_chunk *header = &chunk->placed.header;
    uint64_t shift = cursor->trace->files.items[chunk->file].shift;
    return chunk->layout && chunk->layout->kind >= GT_FIRST_EVENT &&
           selection->kinds & GT_BIT(chunk->layout->kind) &&
           (selection->unfinished ? gt_is_last_snapshot(cursor->trace, chunk)
                                  : !header->snapshot) &&
           (!selection->processes || selection->processes[chunk->process]) &&
           touches(selection, header->begin + shift, header->end + shift);
}

static int by_chunk_begin(const void *left, const void *right)
{
    const struct planned_chunk *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->chunk > b->chunk) - (a->chunk < b->chunk);
}

static struct gt_chunk_span span_of(const struct gt_trace *trace, const bool *processes)
{
    struct gt_chunk_span span = {SIZE_MAX, 0};
    for (size_t i = 0; i < trace->definitions[GT_PROCESS].count; i++)
        if (!processes || processes[i]) {
            span.first = GT_MIN(span.first, trace->spans[i].first);
            span.end = GT_MAX(span.end, trace->spans[i].end);
        }
    return span;
}

struct gt_cursor *gt_cursor_open(struct gt_trace *trace, const struct gt_selection *selection)
{
    struct gt_cursor *cursor = gt_zeroed(1, sizeof *cursor);
    cursor->trace = trace;
    cursor->selection = *selection;
    struct gt_chunk_span span = span_of(trace, selection->processes);
    for (size_t i = span.first; i < span.end; i++) {
        struct gt_trace_chunk *chunk = &trace->chunks.items[i];
        if (is_selected(cursor, chunk))
            *GT_PUSH(&cursor->plan) = (struct planned_chunk){
                chunk, chunk->placed.header.begin + trace->files.items[chunk->file].shift};
    }
    if (selection->ordered && cursor->plan.count)
        qsort(cursor->plan.items, cursor->plan.count, sizeof *cursor->plan.items, by_chunk_begin);
    return cursor;
}

static struct gt_record *row_at(const struct source *source, size_t row)
{
    return (struct gt_record *)(source->rows.rows.items + row * source->stride);
}

static void shift_times(struct source *source, uint64_t shift)
{
    for (size_t row = 0; row < source->count; row++) {
        struct gt_record *record = row_at(source, row);
        record->begin += shift;
        record->end = GT_MAX(record->end + shift, record->begin);
        if (gt_is_work(source->kind))
            ((struct gt_work *)record)->launched += shift;
    }
}

static void terminate_texts(struct source *source)
{
    source->texts.count = source->terminated_texts.count = 0;
    if (!source->rows.bytes.count)
        return;
    const uint8_t *from = source->rows.bytes.items;
    char *to = gt_append(&source->terminated_texts, NULL, source->rows.bytes.count + source->count);
    for (size_t row = 0; row < source->count; row++) {
        size_t size = row_at(source, row)->size;
        *GT_PUSH(&source->texts) = memcpy(to, from, size);
        to[size] = '\0';
        to += size + 1;
        from += size;
    }
}

/* Of two that begin together the longer comes first, as it holds the other. */
static int by_row_begin(const void *left, const void *right)
{
    const struct sort_key *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static size_t end_of_rise(const struct sort_key *keys, size_t at, size_t count)
{
    while (++at < count && by_row_begin(&keys[at - 1], &keys[at]) < 0)
        continue;
    return GT_MIN(at, count);
}

/* The rows of several threads lie in long sorted runs. There is room for as many keys again. */
static void merge_runs(struct sort_key *keys, size_t count)
{
    struct sort_key *from = keys, *to = keys + count;
    for (size_t merges = 0; merges != 1;) {
        merges = 0;
        for (size_t out = 0; out < count; merges++) {
            size_t left = out, middle = end_of_rise(from, left, count);
            size_t right = middle, end = end_of_rise(from, middle, count);
            for (; out < end; out++) {
                bool takes_left =
                    right == end || (left < middle && by_row_begin(&from[left], &from[right]) < 0);
                to[out] = from[takes_left ? left++ : right++];
            }
        }
        struct sort_key *merged = to;
        to = from;
        from = merged;
    }
    memmove(keys, from, count * sizeof *keys);
}

/* Rows come nearly in order, but for nested calls and ranges, which are stored as they end. So
 * insertion is tried first. */
static void sort_keys(struct sort_key *keys, size_t count)
{
    enum { MOVES_PER_KEY = 4, SPARE_MOVES = 1024 };
    size_t i = 1;
    for (size_t moves = 0; i < count && moves <= MOVES_PER_KEY * i + SPARE_MOVES; i++) {
        struct sort_key key = keys[i];
        size_t at = i;
        for (; at && by_row_begin(&keys[at - 1], &key) > 0; at--, moves++)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
    if (i < count)
        merge_runs(keys, count);
}

/* Drops the rows outside the window and, if asked, sorts the rest. */
static void select_rows(struct gt_cursor *cursor, struct source *source)
{
    GT_RESERVE(&cursor->keys, 2 * source->count);
    struct sort_key *keys = cursor->keys.items;
    size_t count = 0, stride = source->stride;
    bool in_order = true;
    for (size_t row = 0; row < source->count; row++) {
        const struct gt_record *record = row_at(source, row);
        if (!touches(&cursor->selection, record->begin, record->end))
            continue;
        keys[count] = (struct sort_key){record->begin, record->end, row};
        in_order &= !count || by_row_begin(&keys[count - 1], &keys[count]) < 0;
        count++;
    }
    if (cursor->selection.ordered && !in_order)
        sort_keys(keys, count);
    else if (count == source->count)
        return;

    gt_buffer sorted = cursor->sorted;
    sorted.count = 0;
    for (size_t i = 0, end = 0; i < count; i = end) {
        while (++end < count && keys[end].row == keys[end - 1].row + 1)
            continue;
        gt_append(&sorted, row_at(source, keys[i].row), (end - i) * stride);
    }
    cursor->sorted = source->rows.rows;
    source->rows.rows = sorted;
    if (source->texts.count) {
        const char **texts = gt_zeroed(source->texts.capacity, sizeof *texts);
        for (size_t i = 0; i < count; i++)
            texts[i] = source->texts.items[keys[i].row];
        free(source->texts.items);
        source->texts.items = texts;
    }
    source->count = count;
}

/* Decodes the next chunk of the plan. A damaged one has no rows. */
static __attribute__((noinline)) struct source *open_next(struct gt_cursor *cursor)
{
    const struct gt_selection *selection = &cursor->selection;
    struct gt_trace_chunk *chunk = cursor->plan.items[cursor->opened++].chunk;
    struct source *source = cursor->spare.count ? cursor->spare.items[--cursor->spare.count]
                                                : gt_zeroed(1, sizeof *source);
    source->kind = chunk->layout->kind;
    source->stride = gt_kinds[source->kind].size;
    source->process = chunk->process;
    source->count = source->next = 0;
    if (!gt_trace_decode(cursor->trace, chunk, &source->rows, gt_index_of))
        return source;
    source->count = chunk->placed.header.rows;
    uint64_t shift = cursor->trace->files.items[chunk->file].shift;
    if (shift)
        shift_times(source, shift);
    for (size_t row = 0; selection->unfinished && row < source->count; row++)
        row_at(source, row)->end =
            GT_MAX(row_at(source, row)->end, cursor->trace->states[source->process].record.end);
    terminate_texts(source);
    const struct gt_chunk *header = &chunk->placed.header;
    bool all_inside = header->begin + shift >= selection->from &&
                      (!selection->to || header->end + shift <= selection->to);
    if ((selection->ordered && !source->rows.in_order) || !all_inside)
        select_rows(cursor, source);
    return source;
}

static bool comes_before(struct place a, struct place b)
{
    return a.begin < b.begin || (a.begin == b.begin && a.end > b.end);
}

static struct place place_of(struct source *source, size_t row)
{
    const struct gt_record *record = row_at(source, row);
    return (struct place){record->begin, record->end, source};
}

/* Puts a new source on the heap, or aside if it has no rows. */
static void add_source(struct gt_cursor *cursor, struct source *source)
{
    if (!source->count) {
        *GT_PUSH(&cursor->spare) = source;
        return;
    }
    struct place place = *GT_PUSH(&cursor->heap) = place_of(source, 0), *heap = cursor->heap.items;
    size_t at = cursor->heap.count - 1;
    for (; at && comes_before(place, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = place;
}

/* Moves the source of the last batch to where its next row belongs, or aside. */
static void settle_first(struct gt_cursor *cursor)
{
    struct place *heap = cursor->heap.items, place;
    struct source *source = heap[0].source;
    if (source->next < source->count) {
        place = place_of(source, source->next);
    } else {
        *GT_PUSH(&cursor->spare) = source;
        place = heap[--cursor->heap.count];
    }
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < cursor->heap.count; at = child) {
        child += child + 1 < cursor->heap.count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], place))
            break;
        heap[at] = heap[child];
    }
    heap[at] = place;
}

/* Where the run of the first source's rows ends that no other row comes before. */
static size_t end_of_run(const struct gt_cursor *cursor, struct source *source)
{
    struct place limit = {.begin = UINT64_MAX, .end = UINT64_MAX};
    if (cursor->opened < cursor->plan.count)
        limit.begin = cursor->plan.items[cursor->opened].begin;
    for (size_t child = 1; child < GT_MIN(cursor->heap.count, 3); child++)
        if (comes_before(cursor->heap.items[child], limit))
            limit = cursor->heap.items[child];
    if (!comes_before(limit, place_of(source, source->count - 1)))
        return source->count;
    size_t end = source->next + 1;
    while (end < source->count && !comes_before(limit, place_of(source, end)))
        end++;
    return end;
}

bool gt_cursor_next(struct gt_cursor *cursor, struct gt_batch *batch)
{
    bool ordered = cursor->selection.ordered;
    if (cursor->heap.count)
        settle_first(cursor);
    while (cursor->opened < cursor->plan.count &&
           (!cursor->heap.count ||
            (ordered && cursor->plan.items[cursor->opened].begin <= cursor->heap.items[0].begin)))
        add_source(cursor, open_next(cursor));
    if (!cursor->heap.count)
        return false;
    struct source *source = cursor->heap.items[0].source;
    size_t end = ordered ? end_of_run(cursor, source) : source->count;
    *batch =
        (struct gt_batch){.kind = source->kind,
                          .process = source->process,
                          .count = end - source->next,
                          .stride = source->stride,
                          .rows = (const char *)row_at(source, source->next),
                          .bytes = source->texts.count ? source->texts.items + source->next : NULL};
    source->next = end;
    return true;
}

double gt_cursor_progress(const struct gt_cursor *cursor)
{
    return cursor->plan.count ? (double)cursor->opened / (double)cursor->plan.count : 1;
}

void gt_cursor_close(struct gt_cursor *cursor)
{
    for (size_t i = 0; i < cursor->heap.count; i++)
        *GT_PUSH(&cursor->spare) = cursor->heap.items[i].source;
    for (size_t i = 0; i < cursor->spare.count; i++) {
        struct source *source = cursor->spare.items[i];
        gt_rows_free(&source->rows);
        free(source->texts.items);
        free(source->terminated_texts.items);
        free(source);
    }
    free(cursor->plan.items);
    free(cursor->heap.items);
    free(cursor->spare.items);
    free(cursor->keys.items);
    free(cursor->sorted.items);
    free(cursor);
}
