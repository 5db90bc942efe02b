#include "collect/store.h"

#define LONG_OPEN GT_SECOND
#define SUMMARY_INTERVAL (10 * GT_SECOND)
/* Work that has no launch record is reported within this time. */
#define LATEST_REPORT GT_SECOND

enum { MOST_OPEN_WORK_BYTES = 1 << 30, MOST_OTHER_OPEN_BYTES = 64 << 20, OPEN_OVERHEAD = 64 };

static size_t open_size(const struct gt_record *record)
{
    return OPEN_OVERHEAD + gt_kinds[record->kind].size + record->size;
}

static const void *text_of(const struct gt_record *record)
{
    return (const char *)record + gt_kinds[record->kind].size;
}

static void forget_open(struct gt_store *store, struct gt_map_entry *entry)
{
    const struct gt_record *record = entry->pointer;
    store->open_work -= gt_is_work(record->kind);
    store->open_bytes[gt_is_work(record->kind)] -= open_size(record);
    free(entry->pointer);
    gt_map_remove(&store->open, entry);
}

void gt_store_open(struct gt_store *store, const struct gt_record *record, const void *text)
{
    bool is_work = gt_is_work(record->kind);
    if (store->open_bytes[is_work] >= (is_work ? MOST_OPEN_WORK_BYTES : MOST_OTHER_OPEN_BYTES)) {
        store->refused++;
        return;
    }
    store->open_bytes[is_work] += open_size(record);
    size_t size = gt_kinds[record->kind].size;
    char *copy = gt_allocated(malloc(size + record->size));
    memcpy(copy, record, size);
    memcpy(copy + size, text, record->size);
    struct gt_map_entry *entry = gt_map_entry(&store->open, record->id);
    if (entry->pointer) {
        forget_open(store, entry);
        entry = gt_map_entry(&store->open, record->id);
    }
    entry->pointer = copy;
    store->open_work += is_work;
}

static void add_row(struct gt_store *store, const struct gt_record *record, const void *text)
{
    gt_rows_add(&store->rows[record->kind], record, text);
    if (gt_rows_fill_chunk(&store->rows[record->kind]))
        store->full = record->kind;
}

void gt_store_finish(struct gt_store *store, struct gt_record *record, const void *text,
                     const struct gt_record *end)
{
    if (end->type == GT_WITHDRAWN)
        return;
    record->flags &= (uint8_t)~GT_UNFINISHED;
    record->end = end->end;
    record->result = end->result;
    if (gt_is_work(record->kind)) {
        record->begin = end->begin;
        ((struct gt_work *)record)->clock = end->type;
    }
    add_row(store, record, text);
}

bool gt_store_add(struct gt_store *store, const struct gt_record *record, const void *text,
                  bool is_last_chance)
{
    enum gt_kind kind = record->kind;
    bool ends_one = kind == GT_FINISH || (gt_is_work(kind) && record->id);
    struct gt_map_entry *open =
        ends_one || kind == GT_RANGE ? gt_map_find(&store->open, record->id) : NULL;
    if (ends_one && !open && !is_last_chance)
        return false;
    if (kind < GT_FIRST_EVENT)
        gt_writer_define(&store->archive->writer, record, text);
    else if (kind == GT_CLOCK_PAIR)
        gt_add_clock_pair(store, (const struct gt_clock_pair *)record);
    else if (kind != GT_FINISH)
        add_row(store, record, text);
    else if (open)
        gt_store_finish(store, open->pointer, text_of(open->pointer), record);
    if (open)
        forget_open(store, open);
    return true;
}

void gt_store_note(struct gt_store *store, enum gt_note_type type, const char *text)
{
    uint64_t now = gt_archive_ticks(store->archive);
    add_row(store,
            &(struct gt_record){.kind = GT_NOTE,
                                .type = type,
                                .begin = now,
                                .end = now,
                                .size = (uint32_t)strlen(text)},
            text);
}

void gt_store_loss(struct gt_store *store, enum gt_loss_type cause, uint64_t count, uint64_t begin,
                   const char *text)
{
    struct gt_loss loss = {.record = {.kind = GT_LOSS,
                                      .type = cause,
                                      .begin = begin,
                                      .end = gt_archive_ticks(store->archive),
                                      .size = (uint32_t)strlen(text)},
                           .count = count};
    add_row(store, &loss.record, text);
}

static uint64_t opened_at(const struct gt_record *record)
{
    return gt_is_work(record->kind) ? ((const struct gt_work *)record)->launched : record->begin;
}

static void write_summary(struct gt_store *store, bool is_last)
{
    struct gt_archive *archive = store->archive;
    uint64_t oldest = gt_archive_read_clock(archive);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&store->open, entry));)
        if (gt_is_work(((struct gt_record *)entry->pointer)->kind))
            oldest = GT_MIN(oldest, opened_at(entry->pointer));
    uint64_t settled = gt_clock_time(&archive->host_clock, oldest);
    settled = is_last ? UINT64_MAX : settled - GT_MIN(settled, LATEST_REPORT);
    gt_write_summary(&store->summarizer, &archive->writer, store->process, settled);
    store->summarized_at = gt_now_ns();
}

static void write_rows(struct gt_store *store, enum gt_kind kind, struct gt_rows *rows,
                       uint32_t snapshot)
{
    if (!rows->rows.count)
        return;
    gt_convert_times(store, kind, rows);
    if (snapshot || !store->keeps_totals_only || !gt_is_summarized(kind)) {
        gt_writer_write(&store->archive->writer, store->process, kind, rows, snapshot);
        return;
    }
    gt_summarize(&store->summarizer, kind, rows);
    gt_rows_clear(rows);
    if (gt_summary_is_large(&store->summarizer))
        write_summary(store, false);
}

void gt_store_flush_kind(struct gt_store *store, enum gt_kind kind)
{
    if (gt_is_operation(kind))
        store->archive->operations += gt_row_count(&store->rows[kind], kind);
    write_rows(store, kind, &store->rows[kind], 0);
    if (store->full == kind)
        store->full = GT_NO_KIND;
}

void gt_store_flush(struct gt_store *store)
{
    for (enum gt_kind kind = GT_FIRST_EVENT; kind < GT_FIRST_RING_ONLY; kind++)
        gt_store_flush_kind(store, kind);
}

uint64_t gt_store_unsaved(const struct gt_store *store)
{
    uint64_t count = store->open.count + store->refused + store->summarizer.operations;
    /* A loss that was itself lost must not leave a trace that looks whole. */
    if (store->rows[GT_LOSS].rows.count)
        count += GT_MAX(gt_count_operations(GT_LOSS, &store->rows[GT_LOSS]), 1);
    for (enum gt_kind kind = GT_FIRST_EVENT; gt_is_operation(kind); kind++)
        count += store->rows[kind].rows.count ? gt_row_count(&store->rows[kind], kind) : 0;
    return count;
}

void gt_write_state(struct gt_archive *archive, uint32_t process, const struct gt_state *state)
{
    struct gt_rows rows = {0};
    gt_rows_add(&rows, &state->record, NULL);
    gt_writer_write(&archive->writer, process, GT_STATE, &rows, 0);
    gt_rows_free(&rows);
}

static int by_opening(const void *left, const void *right)
{
    uint64_t a = opened_at(*(const struct gt_record *const *)left);
    uint64_t b = opened_at(*(const struct gt_record *const *)right);
    return (a > b) - (a < b);
}

static void write_open(struct gt_store *store, const struct gt_record **open, size_t count)
{
    uint32_t snapshot = (uint32_t)++store->state.record.id;
    struct gt_rows rows[GT_FIRST_RING_ONLY] = {0};
    if (count)
        qsort(open, count, sizeof(struct gt_record *), by_opening);
    for (size_t i = 0; i < count; i++) {
        enum gt_kind kind = open[i]->kind;
        struct gt_record *row = gt_rows_add(&rows[kind], open[i], text_of(open[i]));
        row->begin = row->end = opened_at(row);
        if (gt_rows_fill_chunk(&rows[kind]))
            write_rows(store, kind, &rows[kind], snapshot);
    }
    for (enum gt_kind kind = GT_FIRST_EVENT; kind < GT_FIRST_RING_ONLY; kind++) {
        write_rows(store, kind, &rows[kind], snapshot);
        gt_rows_free(&rows[kind]);
    }
}

void gt_store_snapshot(struct gt_store *store, const struct gt_rows *calls, bool is_forced)
{
    if (store->keeps_totals_only &&
        (is_forced || gt_now_ns() > store->summarized_at + SUMMARY_INTERVAL))
        write_summary(store, store->state.record.type != GT_RUNNING);
    GT_ARRAY(const struct gt_record *) open = {0};
    for (size_t row = 0; row < gt_row_count(calls, GT_CALL); row++)
        *GT_PUSH(&open) = gt_row_at(calls, GT_CALL, row);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&store->open, entry));)
        *GT_PUSH(&open) = entry->pointer;

    uint64_t oldest = gt_archive_read_clock(store->archive), print = 0, now = gt_now_ns();
    for (size_t i = 0; i < open.count; i++) {
        oldest = GT_MIN(oldest, opened_at(open.items[i]));
        print += open.items[i]->id * (open.items[i]->id | UINT64_C(1) << 32);
    }
    if (!is_forced && gt_clock_time(&store->archive->host_clock, oldest) + LONG_OPEN > now)
        open.count = 0;
    /* A new segment needs the rows again. */
    print = open.count ? (print + store->archive->writer.epoch) << 1 | 1 : 0;
    if (print != store->snapshot_print)
        write_open(store, open.items, open.count);
    if (is_forced || print || store->snapshot_print) {
        store->state.record.kind = GT_STATE;
        store->state.record.begin = store->state.record.end = now;
        gt_write_state(store->archive, store->process, &store->state);
    }
    store->snapshot_print = print;
    free(open.items);
}

void gt_store_free(struct gt_store *store)
{
    for (enum gt_kind kind = GT_FIRST_EVENT; kind < GT_FIRST_RING_ONLY; kind++)
        gt_rows_free(&store->rows[kind]);
    gt_summarizer_free(&store->summarizer);
    gt_map_free_pointers(&store->open);
    gt_map_free_pointers(&store->clocks);
    gt_map_free_pointers(&store->last_work);
}
