/* What the files of this folder share. */
#ifndef GT_GUEST_TOOLS_TOOLS_H
#define GT_GUEST_TOOLS_TOOLS_H

#include "api/events.h"
#include "base/map.h"
#include "guest/membership.h"
#include "guest/tools/tap.h"
#include "ring/clock.h"

#pragma GCC visibility push(hidden)

enum { GT_MAX_TOOLS = 32, GT_MAX_SUBSCRIPTIONS = 32, GT_MAX_OPERATIONS = 16, GT_MAX_NESTING = 16 };
/* The row of by_operation for what is no kind of record. */
#define GT_RUNTIME_EVENTS GT_NO_KIND

/* A set of subscriptions is a word with a bit for each. */
#define GT_FOR_EACH(index, set) \
    for (uint32_t left = (set), index; left && (index = __builtin_ctz(left), 1); left &= left - 1)

static inline size_t gt_count_bits(uint32_t set)
{
    size_t count = set != 0;
    while (GT_UNLIKELY(set &= set - 1))
        count++;
    return count;
}

struct gt_subscription {
    struct gputap_subscription request;
    uint32_t tool; /* its index */
};

/* registry.c */
extern struct gt_subscriptions {
    atomic_uint started, alive; /* alive until their tool is finalized */
    atomic_uint batched, timed;
    atomic_uint queued_kinds; /* whose ends the deliverer needs */
    atomic_uint of_tool[GT_MAX_TOOLS];
    atomic_uint by_operation[GT_KIND_COUNT][GT_MAX_OPERATIONS];
    atomic_uint by_function[GT_FN_COUNT];
    struct gt_subscription all[GT_MAX_SUBSCRIPTIONS];
    uint32_t process;
} gt_subscriptions;
/* Finalizes the tools that asked for it on the delivering thread. */
void gt_finalize_waiting_tools(void);

/* An event's values for one subscription. */
struct gt_share {
    uint64_t call, parent, external, slot;
};

struct gt_tapped_call {
    struct gputap_event event;
    const struct gt_call_plan *plan;
    const void *arguments, *result;
    enum gt_argument_source source;
    uint32_t takers;
    uint16_t function;
    bool is_recorded;
    struct gt_call call, outer_call;
    uint64_t slots[GT_MAX_SUBSCRIPTIONS];
};

/* A thread's state. It goes to another thread when that one has ended, and is never freed. */
struct gt_tool_thread {
    struct gt_chunk *writing;
    atomic_uint in_callback; /* read by a thread that finalizes */
    bool is_delivering;
    unsigned depth;
    struct gt_clock_stretch stretch;
    uint64_t addresses[2];
    int *errno_place;
    struct gt_map printers; /* of arguments, by function */
    struct gt_externals {
        uint64_t top, *below;
        size_t count, capacity;
    } externals[GT_MAX_TOOLS];
    struct gt_tapped_call calls[GT_MAX_NESTING];
    atomic_bool is_taken;
    struct gt_tool_thread *next;
    struct gt_chunk *_Atomic reading; /* the deliverer's, with offset */
    size_t offset;
};

/* queues.c */
extern _Thread_local struct gt_tool_thread *gt_own_tool_thread
    __attribute__((tls_model("initial-exec")));
extern struct gt_tool_thread *_Atomic gt_tool_threads;
struct gt_tool_thread *gt_new_tool_thread(void);

/* NULL when memory has run out. */
static inline struct gt_tool_thread *gt_tool_thread(void)
{
    return GT_LIKELY(gt_own_tool_thread) ? gt_own_tool_thread : gt_new_tool_thread();
}

/* On its way to the deliverer: this, a share for each taker, and a record with its text. */
struct gt_entry {
    uint32_t size, takers;
    struct gt_share shares[];
};

struct gt_chunk {
    atomic_size_t used;            /* released after each entry */
    struct gt_chunk *_Atomic next; /* released once it is full */
    size_t capacity;
    alignas(GT_CACHE_LINE) char data[];
};

struct gt_entry *gt_extend_queue(struct gt_tool_thread *thread, size_t size);
extern atomic_uint gt_deliverer_awake;
void gt_rouse_deliverer(void);

/* Returns NULL after counting a loss. */
static inline struct gt_entry *gt_begin_entry(struct gt_tool_thread *thread, size_t size)
{
    struct gt_chunk *chunk = thread->writing;
    size_t used = atomic_load_explicit(&chunk->used, memory_order_relaxed);
    return GT_LIKELY(size <= chunk->capacity - used) ? (struct gt_entry *)(chunk->data + used)
                                                     : gt_extend_queue(thread, size);
}

static inline void gt_end_entry(struct gt_tool_thread *thread, struct gt_entry *entry, size_t size)
{
    entry->size = (uint32_t)size;
    atomic_store_explicit(&thread->writing->used,
                          (size_t)((char *)entry - thread->writing->data) + size,
                          memory_order_release);
    gt_prefetch_for_writing((uintptr_t)entry + GT_PREFETCH_DISTANCE);
    gt_prefetch_for_writing((uintptr_t)entry + GT_PREFETCH_DISTANCE + GT_CACHE_LINE);
    if (GT_UNLIKELY(!atomic_load_explicit(&gt_deliverer_awake, memory_order_relaxed)))
        gt_rouse_deliverer();
}

/* Gives the deliverer the entries that are there now. Says whether there were any. */
bool gt_read_queues(void (*take)(const struct gt_entry *entry));
void gt_forget_queues(void);

/* delivery.c. Delivers all that is queued, and says whether there was anything. */
bool gt_deliver(void);
void gt_forget_delivery(void);
/* A range's text must have a NUL. The begin and end of work stay in the ticks of its clock. */
void gt_describe_event(struct gt_tool_thread *thread, struct gputap_event *event,
                       const struct gt_record *record);

static inline bool gt_is_tapped_work(const struct gt_record *record)
{
    return record->kind == GT_KERNEL || record->kind == GT_COPY;
}

static inline void gt_apply_addresses(struct gputap_event *event, const uint64_t addresses[2])
{
    if (event->kind == GPUTAP_COPY) {
        event->copy.source_address = addresses[0];
        event->copy.target_address = addresses[1];
    }
}

/* catalog.c */
extern const struct gt_references gt_catalog;
bool gt_symbol_is_recorded(uint32_t id);
struct gt_clock_stretch gt_host_stretch(uint64_t ticks);
/* Returns false if the clock is unknown. */
bool gt_device_times(uint32_t clock, uint64_t *begin, uint64_t *end);
void gt_lock_catalog(bool locked); /* around a fork */

static inline uint64_t gt_host_ns(struct gt_tool_thread *thread, uint64_t ticks)
{
    struct gt_clock_stretch *stretch = &thread->stretch;
    if (GT_UNLIKELY(ticks - stretch->from.ticks >= stretch->ticks))
        *stretch = gt_host_stretch(ticks);
    return stretch->from.ns + gt_clock_scale(ticks - stretch->from.ticks, stretch->from.slope);
}

/* records.c */
void gt_forget_tapped_records(void);

/* runtimes.c */
/* The gt_capture bits that some runtime has started without. */
uint32_t gt_missed_capture(void);
/* For a runtime that started before the guest was loaded. */
void gt_miss_runtime(enum gt_api api);
void gt_tell_of_runtimes(void);

/* calls.c */
/* The share of an event that happens within the thread's first depth calls. */
static inline struct gt_share gt_share_of(const struct gt_tool_thread *thread, unsigned depth,
                                          uint32_t subscription)
{
    uint32_t tool = gt_subscriptions.all[subscription].tool;
    struct gt_share share = {.external = thread->externals[tool].top};
    while (depth--) {
        if (thread->calls[depth].takers & gt_subscriptions.of_tool[tool]) {
            share.call = thread->calls[depth].call.id;
            share.parent = share.parent ? share.parent : share.call;
        }
    }
    return share;
}

static inline void gt_apply_share(struct gputap_event *event, const struct gt_share *share)
{
    event->call = share->call;
    event->external = share->external;
    if (event->kind != GPUTAP_RANGE)
        event->parent = share->parent;
}

/* Runs on_event, unless its tool has been finalized. */
static inline void gt_call_back(struct gt_tool_thread *thread, uint32_t subscription,
                                const struct gputap_event *event, enum gputap_phase phase,
                                uint64_t *slot)
{
    const struct gputap_subscription *request = &gt_subscriptions.all[subscription].request;
    unsigned outer = atomic_load_explicit(&thread->in_callback, memory_order_relaxed);
    atomic_store_explicit(&thread->in_callback, outer | 1U << subscription, memory_order_relaxed);
    /* A thread that finalizes gives the store time to arrive, which spares each call a fence. */
    atomic_signal_fence(memory_order_seq_cst);
    if (GT_LIKELY(gt_subscriptions.alive >> subscription & 1)) {
        int saved_errno = *thread->errno_place;
        request->on_event(event, phase, slot, request->data);
        *thread->errno_place = saved_errno;
    }
    atomic_store_explicit(&thread->in_callback, outer, memory_order_release);
}

static inline bool gt_in_callback(const struct gt_tool_thread *thread)
{
    return atomic_load_explicit(&thread->in_callback, memory_order_relaxed);
}

/* The started subscriptions among these, or none inside a callback. */
static inline uint32_t gt_takers(const struct gt_tool_thread *thread, const atomic_uint *selecting)
{
    return !thread || gt_in_callback(thread)
               ? 0
               : atomic_load_explicit(selecting, memory_order_acquire) & gt_subscriptions.started;
}

/* Whether the recording takes this gt_capture bit at this moment. */
static inline bool gt_records_now(uint32_t what)
{
    const struct gt_process_page *page = gt_membership.page;
    uint32_t word = page ? atomic_load_explicit(&page->capture, memory_order_relaxed) : 0;
    return word & what && !(word & GT_HOLD_ANY);
}

#pragma GCC visibility pop

#endif
