#include "guest/amd/flights.h"

#include "base/map.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    FIRST_CAPACITY = 64,
    /* Below this a full ring grows, so that the launching thread is spared the collecting. */
    ROOMY_CAPACITY = 4096,
    /* More unfinished flights than a queue, or a GPU's copy engines, ever work on at once. */
    MAX_OVERTAKEN = 256,
};
#define PAIR_INTERVAL_NS (10 * GT_MILLISECOND)
#define RATE_TICKS UINT64_C(100000000)
#define EXIT_PATIENCE_NS (100 * GT_MILLISECOND)
#define EXIT_WAIT_NS (2 * GT_SECOND)
#define EXIT_POLL_NS (200 * GT_MICROSECOND)

struct gt_amd_loan {
    struct gt_hsa_signal *signal; /* NULL once the work is recorded */
    int64_t done_at;              /* the work has ended when the signal has sunk to this */
    uint64_t id;
    struct gt_amd_device *device;
    struct relay *relay; /* if the signal is ours, and stands in for the program's */
};

struct relay {
    struct gt_hsa_signal *from, *to;
    int64_t steps;
};

atomic_uint gt_amd_loans[GT_AMD_LOAN_BUCKETS];

/* It guards the tails of all rings, their slots when they move, the loans and the clocks. It may be
 * taken inside ROCr's lock of a queue, so no doorbell is rung under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_amd_flights *_Atomic rings;
static struct gt_map loans; /* by signal */

/* ROCr keeps a line through the driver's clock readings, and fits it anew as the clocks drift.
 * Points on it serve as our pairs, so kernels agree with the copies that ROCr converts itself. */
static void publish_clock(struct gt_amd_device *device, uint64_t ticks)
{
    __typeof__(&hsa_amd_profiling_convert_tick_to_system_domain) convert =
        GT_AMD_CALL(hsa_amd_profiling_convert_tick_to_system_domain);
    uint64_t ns, earlier_ns, span = GT_MIN(ticks / 2, RATE_TICKS);
    if (convert(device->agent, ticks, &ns) || convert(device->agent, ticks - span, &earlier_ns))
        return;
    /* A wild reading would misplace the kernels around it. */
    if (ns <= earlier_ns || ns > gt_now_ns() + PAIR_INTERVAL_NS)
        return;
    double ticks_per_ns = (double)span / (double)(ns - earlier_ns);
    gt_clock_pair(device->clock, ticks, ns, (uint64_t)(ticks_per_ns * GT_SECOND + 0.5));
    device->next_pair_ticks = ticks + (uint64_t)(ticks_per_ns * PAIR_INTERVAL_NS);
}

static void finish_kernel(uint64_t id, struct gt_amd_device *device,
                          const struct gt_hsa_signal *signal)
{
    if (GT_UNLIKELY(signal->end_ticks > device->next_pair_ticks))
        publish_clock(device, signal->end_ticks);
    gt_finish(id, device->clock, signal->start_ticks, signal->end_ticks, 0);
}

/* A copy engine's times lie outside the public part of the signal. */
static void finish_copy(uint64_t id, struct gt_hsa_signal *signal)
{
    uint64_t times[2] = {0};
    GT_AMD_CALL(hsa_amd_profiling_get_async_copy_time)(signal, times);
    gt_finish(id, GT_HOST_NANOSECONDS, times[0], times[1], 0);
}

static int64_t value_of(const struct gt_hsa_signal *signal)
{
    return atomic_load_explicit(&signal->value, memory_order_acquire);
}

static void end_loan(struct gt_amd_loan *loan)
{
    gt_map_remove(&loans, gt_map_find(&loans, (uintptr_t)loan->signal));
    atomic_fetch_sub_explicit(gt_amd_loan_bucket(loan->signal), 1, memory_order_relaxed);
    loan->signal = NULL;
}

/* Records the loan's work if it has ended, and says whether it has. */
static bool settle(struct gt_amd_loan *loan)
{
    if (!loan->signal)
        return true;
    if (value_of(loan->signal) > loan->done_at)
        return false;
    if (loan->id && loan->device)
        finish_kernel(loan->id, loan->device, loan->signal);
    else if (loan->id)
        finish_copy(loan->id, loan->signal);
    end_loan(loan);
    return true;
}

static struct gt_amd_loan *loan_of(const struct gt_hsa_signal *signal)
{
    return gt_map_pointer(&loans, (uintptr_t)signal);
}

void gt_amd_give_back(struct gt_hsa_signal *signal)
{
    pthread_mutex_lock(&lock);
    struct gt_amd_loan *loan = loan_of(signal);
    if (loan && !settle(loan)) {
        if (loan->id)
            gt_finish(loan->id, GT_HOST_NANOSECONDS, 0, 0, 0);
        end_loan(loan);
    }
    pthread_mutex_unlock(&lock);
}

void gt_amd_move_signal(void (*move)(struct gt_hsa_signal *, int64_t), struct gt_hsa_signal *signal,
                        int64_t amount, int sign)
{
    pthread_mutex_lock(&lock);
    struct gt_amd_loan *loan = loan_of(signal);
    if (loan)
        loan->done_at = (int64_t)((uint64_t)loan->done_at + (uint64_t)amount * (uint64_t)sign);
    move(signal, amount);
    pthread_mutex_unlock(&lock);
}

static bool pass_on(int64_t value, void *data)
{
    struct relay *relay = data;
    gt_amd_collect();
    gt_amd_give_back(relay->from);
    /* A value below 0 reports a failed copy, and is passed on too. */
    gt_amd_move_signal(GT_AMD_CALL(hsa_signal_subtract_screlease), relay->to, relay->steps - value,
                       -1);
    GT_AMD_CALL(hsa_signal_destroy)(relay->from);
    free(relay);
    return false;
}

static struct relay *start_relay(struct gt_hsa_signal *to, int64_t steps)
{
    struct relay *relay = malloc(sizeof *relay);
    if (!relay)
        return NULL;
    *relay = (struct relay){.to = to, .steps = steps};
    if (!GT_AMD_CALL(hsa_amd_signal_create)(steps, 0, NULL, 0, &relay->from)) {
        if (!GT_AMD_CALL(hsa_amd_signal_async_handler)(relay->from, GT_HSA_LESS_THAN, 1, pass_on,
                                                       relay))
            return relay;
        GT_AMD_CALL(hsa_signal_destroy)(relay->from);
    }
    free(relay);
    return NULL;
}

/* Has the handler end the relay without touching the program's signal. */
static void cancel_relay(struct relay *relay)
{
    int64_t steps = relay->steps;
    relay->steps = 0;
    GT_AMD_CALL(hsa_signal_subtract_screlease)(relay->from, steps);
}

static bool lend(struct gt_amd_loan *loan, struct gt_hsa_signal *signal, int64_t steps)
{
    struct gt_amd_loan *earlier = loan_of(signal);
    if (earlier && !settle(earlier)) {
        if (!(loan->relay = start_relay(signal, steps)))
            return false;
        signal = loan->relay->from;
    }
    struct gt_map_entry *entry = gt_map_put(&loans, (uintptr_t)signal);
    if (!entry) {
        if (loan->relay)
            cancel_relay(loan->relay);
        return false;
    }
    entry->pointer = loan;
    loan->signal = signal;
    loan->done_at = (int64_t)((uint64_t)value_of(signal) - (uint64_t)steps);
    atomic_fetch_add_explicit(gt_amd_loan_bucket(signal), 1, memory_order_relaxed);
    return true;
}

struct gt_amd_loan *gt_amd_borrow(struct gt_hsa_signal **signal, int64_t steps, uint64_t id,
                                  struct gt_amd_device *gpu)
{
    struct gt_amd_loan *loan = malloc(sizeof *loan);
    if (!loan)
        return NULL;
    *loan = (struct gt_amd_loan){.id = id, .device = gpu};
    pthread_mutex_lock(&lock);
    if (lend(loan, *signal, steps)) {
        *signal = loan->signal;
    } else {
        free(loan);
        loan = NULL;
    }
    pthread_mutex_unlock(&lock);
    return loan;
}

void gt_amd_cancel(struct gt_amd_loan *loan)
{
    pthread_mutex_lock(&lock);
    if (loan->signal) {
        if (loan->id)
            gt_withdraw(loan->id);
        end_loan(loan);
        if (loan->relay)
            cancel_relay(loan->relay);
    }
    pthread_mutex_unlock(&lock);
    free(loan);
}

struct gt_hsa_signal *gt_amd_new_signal(struct gt_amd_flight *flight)
{
    if (GT_AMD_CALL(hsa_amd_signal_create)(1, 0, NULL, GT_HSA_SIGNAL_WITHOUT_INTERRUPT,
                                           &flight->own))
        flight->own = NULL;
    return flight->own;
}

/* Records the flight if it has ended, and leaves its slot ready for the next. */
static bool land(struct gt_amd_flights *flights, struct gt_amd_flight *flight)
{
    if (flight->loan) {
        if (!settle(flight->loan))
            return false;
        free(flight->loan);
        flight->loan = NULL;
        return true;
    }
    struct gt_hsa_signal *signal = flight->own;
    if (value_of(signal) > 0)
        return false;
    if (flight->id)
        finish_kernel(flight->id, flights->device, signal);
    signal->start_ticks = signal->end_ticks = 0;
    atomic_store_explicit(&signal->value, 1, memory_order_relaxed);
    return true;
}

static struct gt_amd_flight *slot_at(const struct gt_amd_flights *flights, uint32_t position)
{
    return &flights->slots[position & (flights->capacity - 1)];
}

/* Work that has overtaken earlier work changes places with it, so that a kernel that runs for ever
 * holds one slot. */
static void collect_ring(struct gt_amd_flights *flights)
{
    uint32_t head = atomic_load_explicit(&flights->head, memory_order_acquire);
    uint32_t tail = atomic_load_explicit(&flights->tail, memory_order_relaxed);
    for (uint32_t at = tail; at != head && at - tail < MAX_OVERTAKEN; at++) {
        struct gt_amd_flight *flight = slot_at(flights, at);
        if (at != tail && flight->waits_for_earlier)
            break;
        if (!land(flights, flight))
            continue;
        atomic_store_explicit(&flights->finished_index, flight->packet_index, memory_order_relaxed);
        if (GT_UNLIKELY(at != tail)) {
            struct gt_amd_flight overtaken = *slot_at(flights, tail);
            overtaken.waits_for_earlier = false;
            *slot_at(flights, tail) = *flight;
            *flight = overtaken;
        }
        tail++;
    }
    atomic_store_explicit(&flights->tail, tail, memory_order_release);
}

bool gt_amd_collect(void)
{
    bool busy = false;
    for (struct gt_amd_flights *flights = rings; flights; flights = flights->next) {
        if (!gt_amd_in_flight(flights))
            continue;
        pthread_mutex_lock(&lock);
        collect_ring(flights);
        pthread_mutex_unlock(&lock);
        busy |= gt_amd_in_flight(flights);
    }
    return busy;
}

static uint64_t count_awaited(void)
{
    uint64_t count = 0;
    for (struct gt_amd_flights *flights = rings; flights; flights = flights->next)
        count += (uint64_t)GT_MAX((int32_t)(flights->awaited_head - flights->tail), 0);
    return count;
}

/* What other threads launch meanwhile is not waited for. */
void gt_amd_collect_last(void)
{
    static atomic_bool gave_up;
    for (struct gt_amd_flights *flights = rings; flights; flights = flights->next)
        flights->awaited_head = flights->head;
    uint64_t begin = gt_now_ns(), progress = begin, awaited = count_awaited();
    while (gt_amd_collect() && !gave_up) {
        uint64_t now = gt_now_ns(), awaited_before = awaited;
        if (!(awaited = count_awaited()))
            break;
        if (awaited != awaited_before)
            progress = now;
        gave_up = now - progress > EXIT_PATIENCE_NS || now - begin > EXIT_WAIT_NS;
        gt_sleep_ns(EXIT_POLL_NS);
    }
}

/* The ring is full, so every slot moves, and with it its signal. */
static bool grow(struct gt_amd_flights *flights)
{
    uint32_t capacity = GT_MAX(2 * flights->capacity, (uint32_t)FIRST_CAPACITY);
    struct gt_amd_flight *slots = calloc(capacity, sizeof *slots);
    if (!slots)
        return false;
    for (uint32_t at = flights->head - flights->capacity; at != flights->head; at++)
        slots[at & (capacity - 1)] = *slot_at(flights, at);
    free(flights->slots);
    flights->slots = slots;
    flights->capacity = capacity;
    return true;
}

static bool has_room(struct gt_amd_flights *flights)
{
    flights->known_tail = atomic_load_explicit(&flights->tail, memory_order_acquire);
    return flights->head - flights->known_tail < flights->capacity;
}

bool gt_amd_make_room(struct gt_amd_flights *flights)
{
    if (has_room(flights))
        return true;
    pthread_mutex_lock(&lock);
    if (flights->capacity >= ROOMY_CAPACITY)
        collect_ring(flights);
    bool made = has_room(flights) || grow(flights);
    pthread_mutex_unlock(&lock);
    return made;
}

void gt_amd_add_flights(struct gt_amd_flights *flights)
{
    pthread_mutex_lock(&lock);
    flights->next = rings;
    rings = flights;
    pthread_mutex_unlock(&lock);
}

void gt_amd_drop_flights(struct gt_amd_flights *flights)
{
    pthread_mutex_lock(&lock);
    collect_ring(flights);
    for (uint32_t i = 0; i < flights->capacity; i++) {
        struct gt_amd_flight *flight = &flights->slots[i];
        if (flight->loan && flight->loan->signal)
            end_loan(flight->loan);
        free(flight->loan);
        if (flight->own)
            GT_AMD_CALL(hsa_signal_destroy)(flight->own);
    }
    free(flights->slots);
    flights->slots = NULL;
    flights->capacity = 0;
    flights->tail = flights->known_tail = flights->head;
    pthread_mutex_unlock(&lock);
}

void gt_amd_forget_flights(void)
{
    pthread_mutex_init(&lock, NULL);
    rings = NULL;
    loans = (struct gt_map){0};
    for (size_t i = 0; i < GT_AMD_LOAN_BUCKETS; i++)
        gt_amd_loans[i] = 0;
}
