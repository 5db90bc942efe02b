/* How back ends record. Everything here may be called from any thread at any time, constructors
 * and exit handlers included. Nothing fails, blocks for long or changes errno: what cannot be
 * stored is counted as lost. The process joins the recording at its first record. */
#ifndef GT_GUEST_RECORDER_H
#define GT_GUEST_RECORDER_H

#include "ring/ring.h"
#include "ring/ticks.h"

#include <string.h>

struct gt_thread {
    char *cursor, *limit; /* the free part of the ring that needs no further check */
    struct gt_ring *ring;
    uint64_t next_id, id_limit;
    uint64_t call, call_begin; /* the id and start of the outermost call; call is 0 outside */
    uintptr_t stream;          /* the stream handle that was passed to that call, or 0 */
    uint32_t function;         /* that it called */
    uint32_t tid;              /* set once the thread has an id or a record */
    struct gt_ring_owner *owner;
    struct gt_record *draft; /* where tools get a record that no ring has room for */
    bool is_drafting;
};
extern _Thread_local struct gt_thread gt_thread __attribute__((tls_model("initial-exec")));

struct gt_guest {
    /* Never NULL. Until the process has joined, a private page with GT_NOT_JOINED. */
    struct gt_process_page *_Atomic process;
    bool counts_cycles;
    atomic_bool is_tapped; /* see tools/tap.h */
};
extern struct gt_guest gt_guest __attribute__((visibility("hidden")));

/* Joins the recording, if there is one, and returns what was asked for, which is nothing if there
 * is none. A back end calls this when its runtime starts, and hooks only what is needed. */
const struct gt_settings *gt_join(void);

/* The gt_capture and gt_hold bits. Before the process has joined, all kinds and GT_NOT_JOINED. */
static inline uint32_t gt_capture_word(void)
{
    return atomic_load_explicit(
        &atomic_load_explicit(&gt_guest.process, memory_order_acquire)->capture,
        memory_order_relaxed);
}

/* Whether this gt_capture bit is on at this moment. It decides when work is launched: what was
 * launched while it was on is recorded to its end. */
static inline bool gt_capturing(uint32_t what)
{
    uint32_t word = gt_capture_word();
    if (GT_UNLIKELY(word & GT_NOT_JOINED)) {
        gt_join();
        word = gt_capture_word();
    }
    return (word & (what | GT_HOLD_ANY)) == what;
}

/* The capture word as the recording alone would have it, once the process has joined. */
uint32_t gt_recorded_word(void);
/* Sets or clears gt_hold bits of this process. */
void gt_hold(uint32_t holds, bool on);
void gt_matched(enum gt_match selection);

static inline uint64_t gt_ticks(void)
{
    return gt_read_ticks(gt_guest.counts_cycles);
}

/* When the outermost call began; now, outside one or if nobody times it. */
static inline uint64_t gt_call_begin(void)
{
    return gt_thread.call && gt_thread.call_begin ? gt_thread.call_begin : gt_ticks();
}

void gt_take_ids(void);

/* An id that is unique in the process and never 0. */
static inline uint64_t gt_new_id(void)
{
    if (GT_UNLIKELY(gt_thread.next_id == gt_thread.id_limit))
        gt_take_ids();
    return gt_thread.next_id++;
}

static inline uint32_t gt_thread_id(void)
{
    if (GT_UNLIKELY(!gt_thread.tid))
        gt_take_ids();
    return gt_thread.tid;
}

void *gt_make_room(size_t bytes);

/* Room for a record and its bytes, or NULL after counting it as lost. Fill in every field and call
 * gt_commit, with no other record in between. */
static inline void *gt_reserve(size_t bytes)
{
    bool fits = gt_padded(bytes) <= (uintptr_t)gt_thread.limit - (uintptr_t)gt_thread.cursor;
    return GT_LIKELY(fits) ? gt_thread.cursor : gt_make_room(gt_padded(bytes));
}

enum { GT_PREFETCH_DISTANCE = 1024 };

static inline void gt_prefetch_for_writing(uintptr_t address)
{
#if defined(__x86_64__)
    /* Without -mprfchw the built-in would fetch for reading. */
    __asm__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch((void *)address, 1);
#endif
}

static inline void gt_advance_ring(size_t bytes)
{
    struct gt_ring *ring = gt_thread.ring;
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    gt_thread.cursor += gt_padded(bytes);
    atomic_store_explicit(&ring->head, head + gt_padded(bytes), memory_order_release);
    /* The collector's core holds the lines that it has read. Take them back ahead of time. */
    gt_prefetch_for_writing((uintptr_t)gt_thread.cursor + GT_PREFETCH_DISTANCE);
    gt_prefetch_for_writing((uintptr_t)gt_thread.cursor + GT_PREFETCH_DISTANCE + GT_CACHE_LINE);
}

void gt_tap(size_t bytes);

/* bytes may be less than what was reserved. Tools may be called back from here. */
static inline void gt_commit(size_t bytes)
{
    if (GT_UNLIKELY(atomic_load_explicit(&gt_guest.is_tapped, memory_order_relaxed)))
        gt_tap(bytes);
    else
        gt_advance_ring(bytes);
}

/* Stores a record and the text after it, and says whether it could. Sets its size and GT_CUT. */
static inline bool gt_emit_text(const void *record, size_t record_size, const void *text,
                                size_t text_size)
{
    size_t kept = GT_MIN(text_size, (size_t)GT_MAX_BYTES);
    struct gt_record *place = gt_reserve(record_size + kept);
    if (GT_UNLIKELY(!place))
        return false;
    memcpy(place, record, record_size);
    place->size = (uint32_t)kept;
    if (kept < text_size)
        place->flags |= GT_CUT;
    if (kept)
        memcpy((char *)place + record_size, text, kept);
    gt_commit(record_size + kept);
    return true;
}
#define GT_EMIT(record) gt_emit_text(record, sizeof *(record), NULL, 0)

/* Work and ranges are stored twice, so that a hung or killed job shows them. First comes the whole
 * record with GT_UNFINISHED and a new id. If that was stored, exactly one of three follows, from
 * any thread: gt_finish, gt_withdraw, or the whole record again, finished, with the same id. Work
 * that is only heard of afterwards is one finished record with id 0. */
static inline void gt_finish(uint64_t id, uint16_t clock, uint64_t begin, uint64_t end,
                             int32_t result)
{
    struct gt_record finish = {
        .kind = GT_FINISH, .type = clock, .begin = begin, .end = end, .id = id, .result = result};
    GT_EMIT(&finish);
}

/* For a launch that the runtime refused. */
static inline void gt_withdraw(uint64_t id)
{
    gt_finish(id, GT_WITHDRAWN, 0, 0, 0);
}

/* A call in progress, on the wrapper's stack. */
struct gt_call {
    uint64_t id, begin;
};

/* Starts a call of the function with this definition id. The wrapper calls gt_call_leave next,
 * which records it if gt_capturing said so at this point. */
static inline struct gt_call gt_call_enter_as(uint64_t id, uint16_t function)
{
    struct gt_call call = {.id = id};
    call.begin = gt_ticks();
    if (GT_LIKELY(!gt_thread.call)) {
        struct gt_ring *ring = gt_thread.ring;
        gt_thread.call = call.id;
        gt_thread.call_begin = call.begin;
        gt_thread.function = function;
        atomic_store_explicit(&ring->call_begin, call.begin, memory_order_relaxed);
        atomic_store_explicit(&ring->call_id, call.id, memory_order_relaxed);
        atomic_store_explicit(&ring->call_function, function, memory_order_release);
    }
    return call;
}

static inline struct gt_call gt_call_enter(uint16_t function)
{
    return gt_call_enter_as(gt_new_id(), function);
}

/* Ends the call and returns its record, for GT_EMIT or, with arguments, gt_emit_text. */
static inline struct gt_record gt_call_leave(struct gt_call call, uint16_t function, int32_t result)
{
    struct gt_record record = {.kind = GT_CALL,
                               .flags = GT_NESTED,
                               .type = function,
                               .thread = gt_thread.tid,
                               .begin = call.begin,
                               .end = gt_ticks(),
                               .id = call.id,
                               .result = result};
    if (GT_LIKELY(gt_thread.call == call.id)) {
        record.flags = 0;
        gt_thread.call = 0;
        gt_thread.stream = 0;
        atomic_store_explicit(&gt_thread.ring->call_function, 0, memory_order_relaxed);
    }
    return record;
}

/* Stores a definition under a new id and returns the id, which holds in forked children too. It
 * returns 0 if it could not: ask again at the next use. Nothing is merged, so keep the id. Sets the
 * process of a device or label. */
uint32_t gt_define(void *definition, size_t definition_size, const char *text, size_t text_size);
#define GT_DEFINE(definition, text) gt_define(definition, sizeof *(definition), text, strlen(text))
uint32_t gt_define_string(const char *text);
void gt_label(enum gt_label_type type, uint64_t subject, const char *text);

/* A number for a device's clock. Publish a pair before the first work that uses it, about every
 * 10 ms while work is in flight, and after the last. */
uint16_t gt_new_clock(void);
void gt_clock_pair(uint16_t clock, uint64_t ticks, uint64_t host_ns, uint64_t ticks_per_second);

/* Counts operations that will be missing. */
void gt_lose(enum gt_loss_type cause, uint64_t count);
/* The same with the stretch, in host ticks, and a reason. count is 0 if it is not known. */
void gt_lose_stretch(enum gt_loss_type cause, uint64_t count, uint64_t begin, uint64_t end,
                     const char *reason);
/* Tells the user, through the trace and the closing summary. Say a thing once. */
void gt_warn(const char *format, ...) GT_PRINTF(1);

#endif
