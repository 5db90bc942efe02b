/* Work that is in flight, and the signals that tell of its end.
 *
 * Work with no completion signal gets one of ours. The program's own signal is borrowed: it stays
 * on the work, and we read its times before the program reuses it. A signal holds one pair of
 * times, so further work that shares it gets a signal of ours, which a handler passes on. */
#ifndef GT_GUEST_AMD_FLIGHTS_H
#define GT_GUEST_AMD_FLIGHTS_H

#include "guest/amd/amd.h"
#include "guest/poller.h"

struct gt_amd_flight {
    uint64_t id;               /* of its record, or 0 if it has none */
    struct gt_hsa_signal *own; /* stays with the slot, ready for use */
    struct gt_amd_loan *loan;  /* if it uses another signal */
    uint32_t packet_index;
    bool waits_for_earlier;
};

/* A ring of flights, in the order of submission. One thread at a time adds to it without a lock;
 * any thread collects from it. Rings are reused and never freed, so their list needs no lock. */
struct gt_amd_flights {
    struct gt_amd_flight *slots;
    uint32_t capacity, known_tail;
    atomic_uint head;             /* released after the slot is filled */
    struct gt_amd_device *device; /* of a queue; NULL for copies */
    struct gt_amd_flights *next;
    alignas(GT_CACHE_LINE) atomic_uint tail; /* released after the slot's work is recorded */
    atomic_uint finished_index;              /* of the last packet that is known to have ended */
    atomic_uint awaited_head;                /* at exit */
};

/* Adds a zeroed ring to those that are collected from. */
void gt_amd_add_flights(struct gt_amd_flights *flights);
/* Collects, and gives up the rest and the signals. The GPU must be done with them. */
void gt_amd_drop_flights(struct gt_amd_flights *flights);
void gt_amd_forget_flights(void);

bool gt_amd_make_room(struct gt_amd_flights *flights);

/* The slot to fill in before gt_amd_take_off, or NULL when memory has run out. */
static inline struct gt_amd_flight *gt_amd_next_flight(struct gt_amd_flights *flights)
{
    uint32_t head = atomic_load_explicit(&flights->head, memory_order_relaxed);
    if (GT_UNLIKELY(head - flights->known_tail == flights->capacity) && !gt_amd_make_room(flights))
        return NULL;
    return &flights->slots[head & (flights->capacity - 1)];
}

enum { GT_AMD_SLOTS_AHEAD = 8 };

static inline void gt_amd_take_off(struct gt_amd_flights *flights)
{
    uint32_t head = atomic_load_explicit(&flights->head, memory_order_relaxed);
    atomic_store_explicit(&flights->head, head + 1, memory_order_release);
    /* The poller's core holds the slots that it has read, and ROCr's next lock would wait for them.
     */
    gt_prefetch_for_writing(
        (uintptr_t)&flights->slots[(head + GT_AMD_SLOTS_AHEAD) & (flights->capacity - 1)]);
    gt_poller_wake();
}

static inline bool gt_amd_in_flight(const struct gt_amd_flights *flights)
{
    return atomic_load_explicit(&flights->tail, memory_order_acquire) !=
           atomic_load_explicit(&flights->head, memory_order_acquire);
}

/* Gives the slot a signal of its own, or NULL if it cannot. */
struct gt_hsa_signal *gt_amd_new_signal(struct gt_amd_flight *flight);

/* For work that lowers the program's signal by steps. It may change the signal to submit the work
 * with. gpu is NULL for a copy. The loan, which is NULL when memory has run out, goes to a flight,
 * or to gt_amd_cancel if the runtime refuses the work. */
struct gt_amd_loan *gt_amd_borrow(struct gt_hsa_signal **signal, int64_t steps, uint64_t id,
                                  struct gt_amd_device *gpu);
void gt_amd_cancel(struct gt_amd_loan *loan);

/* Counts the loans by a hash of their signals, to keep locks out of the signal functions. */
enum { GT_AMD_LOAN_BUCKETS = 1024, GT_AMD_SIGNAL_SHIFT = 7 };
extern atomic_uint gt_amd_loans[GT_AMD_LOAN_BUCKETS] __attribute__((visibility("hidden")));

static inline atomic_uint *gt_amd_loan_bucket(const struct gt_hsa_signal *signal)
{
    return &gt_amd_loans[((uintptr_t)signal >> GT_AMD_SIGNAL_SHIFT) % GT_AMD_LOAN_BUCKETS];
}

static inline bool gt_amd_may_be_borrowed(const struct gt_hsa_signal *signal)
{
    return atomic_load_explicit(gt_amd_loan_bucket(signal), memory_order_relaxed);
}

/* The program is about to overwrite or destroy a signal. */
void gt_amd_give_back(struct gt_hsa_signal *signal);
/* Calls the runtime's function that adds amount to a signal, or with sign -1 subtracts it. */
void gt_amd_move_signal(void (*move)(struct gt_hsa_signal *, int64_t), struct gt_hsa_signal *signal,
                        int64_t amount, int sign);

/* Records all that has finished, and says whether anything is still in flight. */
bool gt_amd_collect(void);
/* The same at exit, with a short wait for work that the program never waited for. */
void gt_amd_collect_last(void);

#endif
