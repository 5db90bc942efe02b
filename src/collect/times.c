/* Puts rows on the host's timeline, and keeps the times of devices possible. */
#include "collect/host.h"
#include "collect/store.h"
#include "ring/ticks.h"

/* The host's readings are good to tens of nanoseconds, a device's to about a microsecond. */
#define HOST_SPREAD GT_MILLISECOND
#define DEVICE_SPREAD (20 * GT_MILLISECOND)
/* Work this far before its launch, or in the future, is past what a clock's error explains. */
#define LARGEST_ERROR GT_SECOND

enum { MOST_CLOCKS = 1024, MOST_STREAMS = 1 << 16 };

struct last_work {
    uint64_t measured_begin, end, shift;
};

uint64_t gt_archive_ticks(const struct gt_archive *archive)
{
    return gt_read_ticks(archive->counts_cycles);
}

uint64_t gt_archive_read_clock(struct gt_archive *archive)
{
    uint64_t ticks, ns;
    gt_read_host_pair(archive->counts_cycles, &ticks, &ns);
    gt_clock_add(&archive->host_clock, ticks, ns, 0, HOST_SPREAD);
    gt_clock_settle(&archive->host_clock, ticks);
    return ticks;
}

void gt_add_clock_pair(struct gt_store *store, const struct gt_clock_pair *pair)
{
    const struct gt_record *record = &pair->record;
    if (record->type < GT_FIRST_DEVICE_CLOCK || !pair->ticks_per_second)
        return;
    struct gt_clock *clock = gt_map_pointer(&store->clocks, record->type);
    if (!clock && store->clocks.count < MOST_CLOCKS)
        clock = gt_map_entry(&store->clocks, record->type)->pointer = gt_zeroed(1, sizeof *clock);
    if (clock)
        gt_clock_add(clock, record->begin, record->end, pair->ticks_per_second, DEVICE_SPREAD);
}

/* The conversion of one chunk's rows. */
struct conversion {
    const struct gt_clock *host_clock;
    struct gt_clock_stretch host_stretch;
    uint64_t now_ticks, now_ns;
    uint32_t work_clock_number;
    struct gt_clock *work_clock;
    struct gt_clock_stretch work_stretch;
};

static inline uint64_t host_time(struct conversion *conversion, uint64_t ticks)
{
    return gt_clock_convert(conversion->host_clock, &conversion->host_stretch,
                            GT_MIN(ticks, conversion->now_ticks));
}

static struct gt_clock *clock_of(struct gt_store *store, struct conversion *conversion,
                                 const struct gt_work *work)
{
    if (!conversion->work_clock || conversion->work_clock_number != work->clock) {
        conversion->work_clock_number = work->clock;
        conversion->work_clock = work->clock == GT_HOST_TICKS
                                     ? &store->archive->host_clock
                                     : gt_map_pointer(&store->clocks, work->clock);
        conversion->work_stretch = (struct gt_clock_stretch){0};
    }
    return conversion->work_clock;
}

/* Returns false if the device's times cannot be true. */
static bool convert_work(struct gt_store *store, struct conversion *conversion,
                         struct gt_work *work)
{
    struct gt_record *record = &work->record;
    if (!record->begin || record->end < record->begin)
        return false;
    uint64_t end_ticks = record->end;
    struct gt_clock *clock = clock_of(store, conversion, work);
    if (clock) {
        record->begin = gt_clock_convert(clock, &conversion->work_stretch, record->begin);
        record->end = gt_clock_convert(clock, &conversion->work_stretch, record->end);
    } else if (work->clock != GT_HOST_NANOSECONDS) {
        return false;
    }
    if (record->end < record->begin || record->end > conversion->now_ns + LARGEST_ERROR ||
        record->begin + LARGEST_ERROR < work->launched)
        return false;
    if (clock)
        gt_clock_settle(clock, end_ticks);
    return true;
}

static struct last_work *last_of_stream(struct gt_store *store, const struct gt_work *work)
{
    uint64_t key = ((uint64_t)work->device << 40 ^ (uint64_t)work->queue << 28 ^ work->stream)
                       << 8 |
                   work->record.kind;
    struct last_work *last = gt_map_pointer(&store->last_work, key);
    if (last)
        return last;
    if (store->last_work.count == MOST_STREAMS)
        gt_map_free_pointers(&store->last_work);
    return gt_map_entry(&store->last_work, key)->pointer = gt_zeroed(1, sizeof *last);
}

/* A clock's error moves work whole, also the work behind it. What overlap is left then is the
 * device's own imprecision, and is cut from the start. */
static void keep_order(struct gt_store *store, struct gt_work *work)
{
    struct gt_record *record = &work->record;
    struct last_work *last = last_of_stream(store, work);
    uint64_t begin = record->begin;
    bool is_next = begin >= last->measured_begin;
    uint64_t earliest = is_next && record->flags & GT_IN_ORDER ? GT_MAX(last->end, begin) : begin;
    uint64_t shift =
        GT_MAX(GT_MAX(work->launched, begin) - begin, GT_MIN(earliest - begin, last->shift));
    record->begin = GT_MAX(begin + shift, earliest);
    record->end = GT_MAX(record->end + shift, record->begin);
    if (record->begin != begin)
        record->flags |= GT_SHIFTED;
    if (is_next)
        *last = (struct last_work){begin, record->end, shift};
}

static int by_begin(const void *left, const void *right)
{
    const struct gt_record *a = left, *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static void convert_all_work(struct gt_store *store, enum gt_kind kind, struct gt_rows *rows,
                             struct conversion conversion)
{
    size_t count = gt_row_count(rows, kind);
    uint64_t before = 0;
    bool in_order = true;
    for (size_t row = 0; row < count; row++) {
        struct gt_work *work = (struct gt_work *)gt_row_at(rows, kind, row);
        struct gt_record *record = &work->record;
        if (work->launched)
            work->launched = host_time(&conversion, work->launched);
        if (!(record->flags & GT_UNFINISHED) && !convert_work(store, &conversion, work))
            record->flags |= GT_BAD_TIME;
        if (record->flags & (GT_UNFINISHED | GT_BAD_TIME))
            record->begin = record->end = work->launched ? work->launched : conversion.now_ns;
        if (!work->launched)
            work->launched = record->begin;
        in_order &= record->begin >= before;
        before = record->begin;
    }
    /* Several threads collect work, each into its own ring. */
    if (!in_order && !rows->bytes.count)
        qsort(rows->rows.items, count, gt_kinds[kind].size, by_begin);
    for (size_t row = 0; row < count; row++) {
        struct gt_work *work = (struct gt_work *)gt_row_at(rows, kind, row);
        if (!(work->record.flags & (GT_UNFINISHED | GT_BAD_TIME)))
            keep_order(store, work);
    }
}

void gt_convert_times(struct gt_store *store, enum gt_kind kind, struct gt_rows *rows)
{
    struct conversion conversion = {.host_clock = &store->archive->host_clock,
                                    .now_ticks = gt_archive_read_clock(store->archive),
                                    .now_ns = gt_now_ns()};
    if (gt_is_work(kind)) {
        convert_all_work(store, kind, rows, conversion);
        return;
    }
    size_t stride = gt_kinds[kind].size;
    for (uint8_t *row = rows->rows.items, *end = row + rows->rows.count; row < end; row += stride) {
        struct gt_record *record = (struct gt_record *)row;
        uint64_t begin = record->begin;
        record->begin = host_time(&conversion, begin);
        record->end = host_time(&conversion, GT_MAX(record->end, begin));
    }
}
