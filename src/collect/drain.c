/* Reads a process's rings. */
#include "collect/guest.h"

/* A way through a ring's bytes, from position to head. */
struct walk {
    const struct gt_ring_reader *reader;
    uint64_t position, head;
    size_t offset;
    /* The record at position, copied first, since the ring can change under us. */
    union {
        struct gt_record record;
        uint64_t words[GT_MAX_RECORD_SIZE / sizeof(uint64_t)];
    } copy;
    const char *text;
    size_t size;
};

enum step { RECORD, END, GARBAGE };

static struct walk start_walk(const struct gt_ring_reader *reader, uint64_t position)
{
    return (struct walk){.reader = reader,
                         .position = position,
                         .head = atomic_load_explicit(&reader->ring->head, memory_order_acquire),
                         .offset = position % reader->capacity};
}

static void advance(struct walk *walk, size_t bytes)
{
    walk->position += bytes;
    walk->offset += bytes;
    if (walk->offset == walk->reader->capacity)
        walk->offset = 0;
}

static size_t contiguous_bytes(const struct walk *walk)
{
    return GT_MIN(walk->head - walk->position, walk->reader->capacity - walk->offset);
}

static bool may_come_from_guest(enum gt_kind kind)
{
    return kind < GT_KIND_COUNT && kind != GT_FUNCTION && kind != GT_PROCESS && kind != GT_STATE &&
           kind != GT_SUMMARY;
}

static enum step look(struct walk *walk)
{
    const struct gt_ring_reader *reader = walk->reader;
    if (walk->head - walk->position > reader->capacity)
        return GARBAGE;
    if (walk->position != walk->head && reader->ring->data[walk->offset] == GT_NO_KIND) {
        if (walk->head - walk->position < reader->capacity - walk->offset)
            return GARBAGE;
        advance(walk, reader->capacity - walk->offset);
    }
    if (walk->position == walk->head)
        return END;
    const char *from = reader->ring->data + walk->offset;
    struct gt_record *record = &walk->copy.record;
    size_t room = contiguous_bytes(walk);
    if (room < sizeof *record)
        return GARBAGE;
    memcpy(record, from, sizeof *record);
    if (!record->kind || !may_come_from_guest(record->kind) || record->size > GT_MAX_BYTES)
        return GARBAGE;
    size_t fixed = gt_kinds[record->kind].size;
    walk->size = gt_padded(fixed + record->size);
    if (walk->size > room)
        return GARBAGE;
    for (size_t at = sizeof *record; at < fixed; at += sizeof(uint64_t))
        memcpy((char *)walk->copy.words + at, from + at, sizeof(uint64_t));
    walk->text = from + fixed;
    return RECORD;
}

static bool opens(const struct gt_record *record)
{
    return record->flags & GT_UNFINISHED && gt_is_operation(record->kind) && record->id;
}

/* A launch is stored before its completion, but often in another ring. So once a completion has
 * been seen, a look ahead through all rings is sure to find its launch. Clock readings are like
 * launches in this. */
static void open_ahead(struct gt_watched_guest *guest, size_t except)
{
    gt_guest_map_new_rings(guest);
    for (size_t i = 0; i < guest->rings.count; i++) {
        struct gt_ring_reader *reader = &guest->rings.items[i];
        if (i == except)
            continue;
        struct walk walk = start_walk(reader, GT_MAX(reader->tail, reader->opened_until));
        for (; look(&walk) == RECORD; advance(&walk, walk.size)) {
            if (opens(&walk.copy.record))
                gt_store_open(&guest->store, &walk.copy.record, walk.text);
            else if (walk.copy.record.kind == GT_CLOCK_PAIR)
                gt_store_add(&guest->store, &walk.copy.record, walk.text, true);
        }
        reader->opened_until = walk.position;
    }
}

static void release(struct gt_watched_guest *guest, struct gt_ring_reader *reader,
                    uint64_t position)
{
    /* A name is given once, so it stays in the ring until it is safe. */
    gt_writer_flush_definitions(&guest->store.archive->writer);
    atomic_store_explicit(&guest->page->unsaved, gt_store_unsaved(&guest->store),
                          memory_order_relaxed);
    atomic_store_explicit(&reader->ring->tail, reader->tail = position, memory_order_release);
}

/* Calls without arguments are nearly all that a tight loop makes, and are rows as they stand. */
static void take_plain_calls(struct walk *walk, struct gt_store *store)
{
    struct gt_rows *calls = &store->rows[GT_CALL];
    size_t room = GT_MIN(contiguous_bytes(walk), GT_CHUNK_TARGET_BYTES + sizeof(struct gt_record) -
                                                     1 - calls->rows.count - calls->bytes.count);
    GT_RESERVE(&calls->rows, calls->rows.count + room);
    const struct gt_record *from =
        (const struct gt_record *)(walk->reader->ring->data + walk->offset);
    struct gt_record *to = (struct gt_record *)(calls->rows.items + calls->rows.count);
    size_t count = 0;
    for (size_t most = room / sizeof *to; count < most; count++) {
        to[count] = from[count];
        if (to[count].kind != GT_CALL || to[count].size || to[count].flags & GT_UNFINISHED)
            break;
    }
    calls->rows.count += count * sizeof *to;
    advance(walk, count * sizeof *to);
    if (gt_rows_fill_chunk(calls))
        store->full = GT_CALL;
}

/* The end of an innermost range often comes right after its start, which then need not be kept. */
static void open_or_finish(struct walk *walk, struct gt_store *store)
{
    struct gt_record next;
    if (contiguous_bytes(walk) >= walk->size + sizeof next) {
        memcpy(&next, walk->reader->ring->data + walk->offset + walk->size, sizeof next);
        if (next.kind == GT_FINISH && next.id == walk->copy.record.id && !next.size) {
            gt_store_finish(store, &walk->copy.record, walk->text, &next);
            walk->size += sizeof next;
            return;
        }
    }
    gt_store_open(store, &walk->copy.record, walk->text);
}

/* Such an id would take the place of an API function, or of what another process defines later. */
static bool has_false_id(const struct gt_archive *archive, const struct gt_record *record)
{
    return record->kind < GT_FIRST_EVENT && archive->next_definition &&
           (record->id < GT_FIRST_DYNAMIC_ID || record->id >= *archive->next_definition);
}

static size_t drain_ring(struct gt_watched_guest *guest, size_t index)
{
    struct gt_store *store = &guest->store;
    struct gt_ring_reader *reader = &guest->rings.items[index];
    struct walk walk = start_walk(reader, reader->tail);
    size_t amount = GT_MIN(walk.head - walk.position, reader->capacity);
    bool has_looked_ahead = false;
    enum step step;
    while ((step = look(&walk)) == RECORD) {
        const struct gt_record *record = &walk.copy.record;
        if (has_false_id(store->archive, record)) {
            step = GARBAGE;
            break;
        }
        if (opens(record)) {
            if (walk.position >= reader->opened_until)
                open_or_finish(&walk, store);
        } else if (!gt_store_add(store, record, walk.text, has_looked_ahead)) {
            open_ahead(guest, index);
            walk.reader = reader = &guest->rings.items[index];
            has_looked_ahead = true;
            continue;
        }
        advance(&walk, walk.size);
        if (record->kind == GT_CALL && !record->size && !store->full)
            take_plain_calls(&walk, store);
        if (store->full) {
            /* The program gets its room back before the slow part. */
            release(guest, reader, walk.position);
            gt_store_flush_kind(store, store->full);
            release(guest, reader, walk.position);
        }
    }
    if (step == GARBAGE) {
        gt_store_loss(store, GT_LOST_SCRIBBLED, 0, guest->losses_seen_at, "");
        reader->opened_until = walk.position = walk.head & ~UINT64_C(7);
    }
    reader->last_head = walk.head;
    release(guest, reader, walk.position);
    return amount;
}

double gt_guest_drain(struct gt_watched_guest *guest)
{
    double fullest = 0;
    gt_guest_map_new_rings(guest);
    for (size_t i = 0; i < guest->rings.count; i++) {
        const struct gt_ring_reader *reader = &guest->rings.items[i];
        if (atomic_load_explicit(&reader->ring->head, memory_order_relaxed) == reader->last_head)
            continue;
        double capacity = (double)reader->capacity, amount = (double)drain_ring(guest, i);
        fullest = GT_MAX(fullest, amount / capacity);
    }
    return fullest;
}
