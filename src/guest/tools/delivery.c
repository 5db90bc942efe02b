/* Joins launches with their completions, and hands finished events to the tools. */
#include "guest/poller.h"
#include "guest/tools/tools.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { BATCH_EVENTS = 256 };
/* Work this far before its launch, or in the future, is past what a clock's error explains. */
#define LARGEST_ERROR GT_SECOND

struct batch {
    size_t count;
    const struct gputap_event *pointers[BATCH_EVENTS];
    struct gputap_event events[BATCH_EVENTS];
};

/* A copy of an entry. */
struct kept {
    struct kept *next;
    alignas(struct gt_entry) char entry[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held while delivering */
static struct batch *batches[GT_MAX_SUBSCRIPTIONS];
static struct gt_map open_entries; /* id -> kept */
/* Completions whose launches may still be in a queue that has not been read. */
static struct kept *early, **early_end = &early;
static bool is_settling;

static const struct gt_record *record_of(const struct gt_entry *entry)
{
    return (const struct gt_record *)(entry->shares + gt_count_bits(entry->takers));
}

static struct kept *keep(const struct gt_entry *entry)
{
    struct kept *kept = malloc(sizeof *kept + entry->size);
    if (!kept) {
        gt_tap_loss(1);
        return NULL;
    }
    kept->next = NULL;
    memcpy(kept->entry, entry, entry->size);
    return kept;
}

static void hand_over(uint32_t subscription)
{
    const struct gputap_subscription *request = &gt_subscriptions.all[subscription].request;
    struct batch *batch = batches[subscription];
    if (!batch || !batch->count)
        return;
    unsigned outer = atomic_fetch_or(&gt_own_tool_thread->in_callback, 1U << subscription);
    if (gt_subscriptions.alive >> subscription & 1)
        request->on_batch(batch->pointers, batch->count, request->data);
    gt_own_tool_thread->in_callback = outer;
    for (size_t i = 0; request->kinds & GPUTAP_RANGE && i < batch->count; i++)
        if (batch->events[i].kind == GPUTAP_RANGE)
            free((char *)batch->events[i].name);
    batch->count = 0;
}

static void add_to_batch(uint32_t subscription, const struct gputap_event *event,
                         const struct gt_share *share)
{
    if (!batches[subscription])
        batches[subscription] = calloc(1, sizeof(struct batch));
    struct batch *batch = batches[subscription];
    const char *name = batch && event->kind == GPUTAP_RANGE ? strdup(event->name) : event->name;
    if (!batch || !name) {
        gt_tap_loss(1);
        return;
    }
    struct gputap_event *place = &batch->events[batch->count];
    batch->pointers[batch->count++] = place;
    *place = *event;
    place->name = name;
    gt_apply_share(place, share);
    if (batch->count == BATCH_EVENTS)
        hand_over(subscription);
}

/* The times are in the clock's ticks. Returns false if they cannot be true. */
static bool convert_work(struct gputap_event *event, uint32_t clock)
{
    if (!event->begin || event->end < event->begin)
        return false;
    if (clock == GT_HOST_TICKS) {
        event->begin = gt_host_ns(gt_own_tool_thread, event->begin);
        event->end = gt_host_ns(gt_own_tool_thread, event->end);
    } else if (clock != GT_HOST_NANOSECONDS &&
               !gt_device_times(clock, &event->begin, &event->end)) {
        return false;
    }
    if (event->end < event->begin || event->end > gt_now_ns() + LARGEST_ERROR ||
        event->begin + LARGEST_ERROR < event->launched)
        return false;
    uint64_t shift = GT_MAX(event->launched, event->begin) - event->begin;
    event->begin += shift;
    event->end += shift;
    return true;
}

void gt_describe_event(struct gt_tool_thread *thread, struct gputap_event *event,
                       const struct gt_record *record)
{
    gt_fill_event(event, record, &gt_catalog);
    event->process = gt_subscriptions.process;
    if (gt_is_tapped_work(record)) {
        event->launched = event->launched ? gt_host_ns(thread, event->launched) : 0;
        return;
    }
    event->begin = gt_host_ns(thread, record->begin);
    event->end = record->end ? gt_host_ns(thread, GT_MAX(record->end, record->begin)) : 0;
    if (record->kind == GT_RANGE) {
        event->name = (const char *)record + sizeof(struct gt_range);
    } else if (record->kind == GT_CALL) {
        const struct gt_function *row = gt_function(record->type);
        event->name = row->name;
        event->api = row->api;
    }
}

/* last is the opening record itself, its GT_FINISH, or the whole record again. */
static void complete(const struct gt_entry *entry, const struct gt_record *last)
{
    struct gt_tool_thread *thread = gt_own_tool_thread;
    const struct gt_record *first = record_of(entry);
    bool is_finish = last->kind == GT_FINISH;
    struct gputap_event event;
    gt_describe_event(thread, &event, is_finish ? first : last);
    if (is_finish && last->type == GT_WITHDRAWN) {
        event.flags |= GPUTAP_WITHDRAWN;
        event.begin = event.end = event.launched;
    } else if (gt_is_tapped_work(first)) {
        event.begin = last->begin;
        event.end = last->end;
        event.result = last->result;
        if (!convert_work(&event, is_finish ? last->type : ((const struct gt_work *)last)->clock)) {
            event.flags |= GPUTAP_UNTIMED;
            event.begin = event.end = event.launched;
        }
    } else if (is_finish) {
        event.end = gt_host_ns(thread, GT_MAX(last->end, first->begin));
    }
    if (first->kind == GT_COPY)
        gt_apply_addresses(&event, (const uint64_t *)((const struct gt_copy *)first + 1));

    const struct gt_share *share = entry->shares;
    GT_FOR_EACH (index, entry->takers) {
        if (!(gt_subscriptions.batched >> index & 1)) {
            uint64_t slot = share->slot;
            gt_apply_share(&event, share);
            if (last == first)
                gt_call_back(thread, index, &event, GPUTAP_ENTER, &slot);
            gt_call_back(thread, index, &event, GPUTAP_EXIT, &slot);
        } else if (!(event.flags & GPUTAP_WITHDRAWN)) {
            add_to_batch(index, &event, share);
        }
        share++;
    }
}

static bool complete_open(const struct gt_record *last)
{
    struct gt_map_entry *place = gt_map_find(&open_entries, last->id);
    if (!place)
        return false;
    struct kept *kept = place->pointer;
    gt_map_remove(&open_entries, place);
    complete((const struct gt_entry *)kept->entry, last);
    free(kept);
    return true;
}

static void take(const struct gt_entry *entry)
{
    const struct gt_record *record = record_of(entry);
    if (record->flags & GT_UNFINISHED) {
        struct kept *kept = keep(entry);
        struct gt_map_entry *place = kept ? gt_map_put(&open_entries, record->id) : NULL;
        if (place) {
            place->pointer = kept;
        } else if (kept) {
            gt_tap_loss(1);
            free(kept);
        }
    } else if (entry->takers) {
        complete(entry, record);
    } else if ((early || is_settling || !complete_open(record)) && (*early_end = keep(entry))) {
        early_end = &(*early_end)->next;
    }
}

static struct kept *take_early(void)
{
    struct kept *list = early;
    early = NULL;
    early_end = &early;
    return list;
}

/* A launch is queued before its completion, so one more round is sure to find it. */
static void settle_early(void)
{
    struct kept *list = take_early();
    is_settling = true; /* later completions wait their turn */
    if (list)
        gt_read_queues(take);
    is_settling = false;
    for (struct kept *next; list; list = next) {
        next = list->next;
        complete_open(record_of((const struct gt_entry *)list->entry));
        free(list);
    }
}

bool gt_deliver(void)
{
    struct gt_tool_thread *thread = gt_tool_thread();
    if (!thread)
        return false;
    pthread_mutex_lock(&lock);
    thread->is_delivering = true;
    bool has_read = gt_read_queues(take) || early;
    settle_early();
    GT_FOR_EACH (index, gt_subscriptions.batched)
        hand_over(index);
    thread->is_delivering = false;
    pthread_mutex_unlock(&lock);
    gt_finalize_waiting_tools();
    return has_read;
}

enum gputap_status gputap_flush(void)
{
    if (gt_own_tool_thread && gt_own_tool_thread->is_delivering)
        return GPUTAP_WRONG_PLACE;
    int saved_errno = errno;
    gt_collect_sources();
    gt_deliver();
    errno = saved_errno;
    return GPUTAP_OK;
}

void gt_forget_delivery(void)
{
    pthread_mutex_init(&lock, NULL);
    memset(batches, 0, sizeof batches);
    open_entries = (struct gt_map){0};
    take_early();
    is_settling = false;
}
