/* Gives the recording and the tools their shares of what the back ends store. */
#include "guest/tools/tools.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* A range that has entered callbacks, followed by its record and text. */
struct entered_range {
    uint32_t takers;
    uint64_t slots[GT_MAX_SUBSCRIPTIONS];
    struct gt_range range;
};

/* Work that is heard of late goes by how things stood at its launch. */
enum { REMEMBERED = 64 };
struct standing {
    uint64_t since;
    uint32_t started;
    bool is_held;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map entered_ranges; /* by id */
static atomic_size_t entered_count;
static struct standing standings[REMEMBERED];
static size_t standing_count;
static _Atomic uint64_t last_standing = UINT64_MAX;

static struct standing standing_now(uint64_t ticks)
{
    return (struct standing){ticks, gt_subscriptions.started, !gt_records_now(GT_CAPTURE_ALL)};
}

static struct standing note_standing(uint64_t launched)
{
    struct standing now = standing_now(launched);
    uint64_t packed = (uint64_t)now.started << 1 | now.is_held;
    if (atomic_load_explicit(&last_standing, memory_order_relaxed) != packed) {
        pthread_mutex_lock(&lock);
        standings[standing_count++ % REMEMBERED] = now;
        last_standing = packed;
        pthread_mutex_unlock(&lock);
    }
    return now;
}

static struct standing standing_at(const struct gt_work *work)
{
    struct standing found = standing_now(0);
    pthread_mutex_lock(&lock);
    /* The driver's own work has no launch. */
    for (size_t back = 1; work->record.thread && back <= GT_MIN(standing_count, (size_t)REMEMBERED);
         back++)
        if ((found = standings[(standing_count - back) % REMEMBERED]).since <= work->launched)
            break;
    pthread_mutex_unlock(&lock);
    return found;
}

void gt_tap_addresses(const void *source, const void *target)
{
    struct gt_tool_thread *thread = gt_guest.is_tapped ? gt_tool_thread() : NULL;
    if (thread) {
        thread->addresses[0] = (uintptr_t)source;
        thread->addresses[1] = (uintptr_t)target;
    }
}

static uint32_t capture_bit(const struct gt_record *record)
{
    switch (record->kind) {
    case GT_KERNEL: return GT_CAPTURE_KERNELS;
    case GT_COPY: return GT_CAPTURE_COPIES;
    case GT_RANGE: return GT_CAPTURE_MARKERS;
    case GT_MEMORY: return GT_CAPTURE_MEMORY;
    case GT_COLLECTIVE: return GT_CAPTURE_COLLECTIVES;
    default: return 0;
    }
}

static bool is_selected(const struct gt_record *record)
{
    return record->kind != GT_KERNEL ||
           gt_symbol_is_recorded(((const struct gt_kernel *)record)->symbol);
}

/* Takes out what only the tools' wishes have put in. */
static void strip(struct gt_record *record)
{
    uint32_t capture = gt_membership.capture;
    bool has_calls = capture & (GT_CAPTURE_API | GT_CAPTURE_DRIVER | GT_CAPTURE_COLLECTIVES);
    if (record->kind == GT_MEMORY && !has_calls)
        ((struct gt_memory *)record)->call = 0;
    if (!gt_is_tapped_work(record))
        return;
    struct gt_work *work = (struct gt_work *)record;
    if (!has_calls)
        work->call = 0;
    if (!(capture & GT_CAPTURE_MARKERS) && !gt_join()->range_name[0])
        work->range = work->scope = work->capture_scope = 0;
}

static struct gt_share share_of(const struct gt_tool_thread *thread, const struct gt_record *record,
                                uint32_t subscription)
{
    bool is_here = record->thread == gt_thread.tid &&
                   (record->flags & GT_UNFINISHED || !gt_is_tapped_work(record));
    if (is_here)
        return gt_share_of(thread, thread->depth, subscription);
    uint64_t call = gt_is_tapped_work(record) ? ((const struct gt_work *)record)->call : 0;
    return (struct gt_share){.call = call, .parent = call};
}

/* shares is by subscription. A range's text gets a NUL, and a copy its addresses. */
static void queue(struct gt_tool_thread *thread, const struct gt_record *record, size_t bytes,
                  uint32_t takers, const struct gt_share *shares, const uint64_t addresses[2])
{
    size_t size = gt_padded(sizeof(struct gt_entry) + gt_count_bits(takers) * sizeof *shares +
                            bytes + 2 * sizeof *addresses);
    struct gt_entry *entry = gt_begin_entry(thread, size);
    if (!entry)
        return;
    entry->takers = takers;
    struct gt_share *share = entry->shares;
    GT_FOR_EACH (index, takers)
        *share++ = shares[index];
    memcpy(share, record, bytes);
    memcpy((char *)share + bytes, addresses, 2 * sizeof *addresses);
    gt_end_entry(thread, entry, size);
}

static const uint64_t no_addresses[2];

static void call_all_back(struct gt_tool_thread *thread, const struct gt_record *record,
                          uint32_t listeners, enum gputap_phase phase, uint64_t *slots,
                          const uint64_t addresses[2])
{
    struct gputap_event event;
    gt_describe_event(thread, &event, record);
    gt_apply_addresses(&event, addresses);
    GT_FOR_EACH (index, listeners) {
        struct gt_share share = gt_share_of(thread, thread->depth, index);
        if (gt_is_tapped_work(record))
            share = share_of(thread, record, index);
        gt_apply_share(&event, &share);
        if (phase == GPUTAP_ENTER)
            slots[index] = 0;
        gt_call_back(thread, index, &event, phase, &slots[index]);
    }
}

static void enter_range(struct gt_tool_thread *thread, const struct gt_record *record, size_t bytes,
                        uint32_t listeners)
{
    struct entered_range *entered = malloc(offsetof(struct entered_range, range) + bytes + 1);
    if (!entered) {
        gt_tap_loss(1);
        return;
    }
    char *copy = (char *)entered + offsetof(struct entered_range, range);
    memcpy(copy, record, bytes);
    copy[bytes] = '\0';
    entered->takers = listeners;
    record = &entered->range.record;
    call_all_back(thread, record, listeners, GPUTAP_ENTER, entered->slots, no_addresses);
    struct gt_map_entry *place = NULL;
    if (record->flags & GT_UNFINISHED) {
        pthread_mutex_lock(&lock);
        if ((place = gt_map_put(&entered_ranges, record->id)))
            place->pointer = entered;
        entered_count = entered_ranges.count;
        pthread_mutex_unlock(&lock);
    }
    if (!place) {
        call_all_back(thread, record, listeners, GPUTAP_EXIT, entered->slots, no_addresses);
        free(entered);
    }
}

static void exit_range(struct gt_tool_thread *thread, const struct gt_record *finish)
{
    pthread_mutex_lock(&lock);
    struct gt_map_entry *place = gt_map_find(&entered_ranges, finish->id);
    struct entered_range *entered = place ? place->pointer : NULL;
    if (place)
        gt_map_remove(&entered_ranges, place);
    entered_count = entered_ranges.count;
    pthread_mutex_unlock(&lock);
    if (!entered)
        return;
    entered->range.record.end = GT_MAX(finish->end, entered->range.record.begin);
    call_all_back(thread, &entered->range.record, entered->takers, GPUTAP_EXIT, entered->slots,
                  no_addresses);
    free(entered);
}

static void open_for_tools(struct gt_tool_thread *thread, const struct gt_record *record,
                           size_t bytes, uint32_t takers)
{
    struct gt_share shares[GT_MAX_SUBSCRIPTIONS];
    uint64_t slots[GT_MAX_SUBSCRIPTIONS], addresses[2] = {0};
    uint32_t listeners = takers & ~gt_subscriptions.batched;
    bool is_work = gt_is_tapped_work(record);
    if (record->kind == GT_COPY)
        memcpy(addresses, thread->addresses, sizeof addresses);
    if (listeners && is_work && record->flags & GT_UNFINISHED)
        call_all_back(thread, record, listeners, GPUTAP_ENTER, slots, addresses);
    else if (is_work)
        listeners = 0; /* the deliverer has them enter */
    uint32_t queued = is_work ? takers : takers & ~listeners;
    GT_FOR_EACH (index, queued) {
        shares[index] = share_of(thread, record, index);
        shares[index].slot = listeners >> index & 1 ? slots[index] : 0;
    }
    if (queued)
        queue(thread, record, bytes, queued, shares, addresses);
    if (listeners && record->kind == GT_RANGE) {
        enter_range(thread, record, bytes, listeners);
    } else if (listeners && !is_work) {
        call_all_back(thread, record, listeners, GPUTAP_ENTER, slots, addresses);
        call_all_back(thread, record, listeners, GPUTAP_EXIT, slots, addresses);
    }
}

static void finish_for_tools(struct gt_tool_thread *thread, const struct gt_record *record,
                             size_t bytes)
{
    uint32_t kinds = gt_subscriptions.queued_kinds;
    bool may_be_range = record->kind == GT_FINISH && !record->begin;
    if (kinds & (GPUTAP_KERNEL | GPUTAP_COPY) || (may_be_range && kinds))
        queue(thread, record, bytes, 0, NULL, no_addresses);
    if (may_be_range && entered_count)
        exit_range(thread, record);
}

/* The collector passes over the end of something that it never had. */
static void pass_to_recording(struct gt_record *record, size_t bytes, bool is_wanted)
{
    if (!gt_membership.page)
        return;
    bool ends_work = gt_is_tapped_work(record) && record->id && !(record->flags & GT_UNFINISHED);
    if (is_wanted) {
        strip(record);
    } else if (ends_work) {
        *record = (struct gt_record){.kind = GT_FINISH, .type = GT_WITHDRAWN, .id = record->id};
        bytes = sizeof *record;
    } else {
        return;
    }
    if (record != gt_thread.draft)
        gt_advance_ring(bytes);
    else if (gt_public_kind(record->kind))
        gt_membership.lost[gt_thread.owner ? GT_LOST_RING_FULL : GT_LOST_NO_RESOURCES]++;
}

void gt_tap(size_t bytes)
{
    struct gt_record *record = gt_thread.is_drafting ? gt_thread.draft : (void *)gt_thread.cursor;
    gt_thread.is_drafting = false;
    uint32_t bit = capture_bit(record);
    if (!bit && record->kind != GT_FINISH) {
        pass_to_recording(record, bytes, true);
        return;
    }

    /* Callbacks may store records of their own over a draft, and the recording's copy changes. */
    union {
        struct gt_record record;
        struct gt_kernel kernel;
        struct gt_copy copy;
        struct gt_memory memory;
    } own;
    const struct gt_record *tools = record;
    if (record->kind != GT_RANGE && bytes <= sizeof own)
        tools = memcpy(&own, record, bytes);
    bool is_open = record->flags & GT_UNFINISHED, is_work = gt_is_tapped_work(record);
    struct standing standing = !is_work  ? standing_now(0)
                               : is_open ? note_standing(own.kernel.work.launched)
                                         : standing_at(&own.kernel.work);
    pass_to_recording(
        record, bytes,
        !bit || (gt_membership.capture & bit && !standing.is_held && is_selected(record)));

    int saved_errno = errno;
    struct gt_tool_thread *thread = gt_tool_thread();
    if (!thread) {
        gt_tap_loss(bit != 0);
    } else if (!bit || (is_work && !is_open && tools->id)) {
        finish_for_tools(thread, tools, bytes);
    } else if (tools->type < GT_MAX_OPERATIONS) {
        uint32_t takers =
            gt_subscriptions.by_operation[tools->kind][tools->type] & standing.started;
        if (takers && (!gt_in_callback(thread) || (is_work && !is_open)))
            open_for_tools(thread, tools, bytes, takers);
    }
    errno = saved_errno;
}

void gt_forget_tapped_records(void)
{
    pthread_mutex_init(&lock, NULL);
    entered_ranges = (struct gt_map){0};
    entered_count = 0;
}
