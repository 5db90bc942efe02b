#include "guest/opencl/flight.h"

#include "guest/poller.h"
#include "guest/recorder.h"

#include <stdlib.h>

#define LOCK_PATIENCE (500 * GT_MILLISECOND)
#define EXIT_GRACE (20 * GT_MILLISECOND)
#define EXIT_POLL_INTERVAL (200 * GT_MICROSECOND)
enum {
    FIRST_CAPACITY = 64,
    /* How many unfinished commands of an unordered queue are passed before a search stops. */
    WAIT_PATIENCE = 256,
    POLL_PATIENCE = 2048,
};

static struct gt_cl_flight *_Atomic flights;
static pthread_mutex_t polling = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool source_added;
static bool polling_ended;
/* Releasing an event can run a destructor callback of the program, which may call OpenCL. */
static _Thread_local bool collecting __attribute__((tls_model("initial-exec")));

static struct gt_cl_command *at(const struct gt_cl_commands *commands, size_t position)
{
    return &commands->items[position & (commands->capacity - 1)];
}

static bool grow(struct gt_cl_commands *commands)
{
    struct gt_cl_commands larger = *commands;
    larger.capacity = commands->capacity ? 2 * commands->capacity : FIRST_CAPACITY;
    if (!(larger.items = malloc(larger.capacity * sizeof *larger.items)))
        return false;
    for (size_t position = commands->head; position < commands->tail; position++)
        *at(&larger, position) = *at(commands, position);
    free(commands->items);
    *commands = larger;
    return true;
}

static inline bool append(struct gt_cl_commands *commands, const struct gt_cl_command *command)
{
    if (GT_UNLIKELY(commands->tail - commands->head == commands->capacity) && !grow(commands))
        return false;
    *at(commands, commands->tail++) = *command;
    return true;
}

static void shrink(struct gt_cl_commands *commands)
{
    if (commands->head == commands->tail && commands->capacity > FIRST_CAPACITY) {
        free(commands->items);
        commands->items = NULL;
        commands->capacity = 0;
    }
}

/* For a count that only the holder of a lock changes. */
static void count_one(atomic_size_t *total)
{
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + 1,
                          memory_order_release);
}

static bool lock_in_time(pthread_mutex_t *lock)
{
    if (!pthread_mutex_trylock(lock))
        return true;
    struct timespec deadline = gt_timespec(gt_clock_ns(CLOCK_REALTIME) + LOCK_PATIENCE);
    return !pthread_mutex_timedlock(lock, &deadline);
}

static bool begin_collecting(struct gt_cl_flight *flight)
{
    if (collecting || !lock_in_time(&flight->collecting))
        return false;
    collecting = true;
    struct gt_cl_commands *added = &flight->added;
    pthread_mutex_lock(&flight->adding);
    while (added->head < added->tail && append(&flight->watched, at(added, added->head)))
        added->head++;
    pthread_mutex_unlock(&flight->adding);
    return true;
}

static void end_collecting(struct gt_cl_flight *flight)
{
    collecting = false;
    pthread_mutex_unlock(&flight->collecting);
}

static void record_times(struct gt_cl_flight *flight, const struct gt_cl_command *command)
{
    struct gt_cl_clock *clock = atomic_load_explicit(&flight->clock, memory_order_relaxed);
    cl_ulong queued, begin, end;
    if (!GT_CL_ASK(clGetEventProfilingInfo, command->event, CL_PROFILING_COMMAND_START, &begin) ||
        !GT_CL_ASK(clGetEventProfilingInfo, command->event, CL_PROFILING_COMMAND_END, &end) ||
        !begin || end < begin) {
        gt_finish(command->id, GT_HOST_TICKS, 0, 0, GT_CL_SUCCESS);
        return;
    }
    if (command->after &&
        GT_CL_ASK(clGetEventProfilingInfo, command->event, CL_PROFILING_COMMAND_QUEUED, &queued) &&
        queued)
        gt_cl_clock_sample(clock, queued, command->before, command->after);
    else if (!atomic_load_explicit(&clock->samples, memory_order_acquire))
        gt_cl_clock_sample(clock, begin, flight->created_ns, gt_now_ns());
    gt_cl_clock_finish(clock, command->id, begin, end);
}

static bool collect_if_ended(struct gt_cl_flight *flight, struct gt_cl_command *command)
{
    cl_int status;
    cl_int refusal = gt_cl.clGetEventInfo(command->event, GT_CL_EVENT_COMMAND_EXECUTION_STATUS,
                                          sizeof status, &status, NULL);
    if (!refusal && status > GT_CL_COMPLETE)
        return false;
    if (refusal || status < GT_CL_COMPLETE)
        gt_finish(command->id, GT_HOST_TICKS, 0, 0, refusal ? refusal : status);
    else
        record_times(flight, command);
    struct gt_map_entry *indexed = gt_map_find(&flight->positions, (uintptr_t)command->event);
    if (indexed)
        gt_map_remove(&flight->positions, indexed);
    gt_cl.clReleaseEvent(command->event);
    command->event = NULL;
    count_one(&flight->ended_total);
    return true;
}

/* Moves the commands before `stop` up against it, over the gaps. */
static void close_gaps(struct gt_cl_flight *flight, size_t stop)
{
    struct gt_cl_commands *watched = &flight->watched;
    size_t kept = stop;
    for (size_t position = stop; position-- > watched->head;) {
        const struct gt_cl_command *command = at(watched, position);
        if (!command->event)
            continue;
        *at(watched, --kept) = *command;
        struct gt_map_entry *indexed = gt_map_find(&flight->positions, (uintptr_t)command->event);
        if (indexed)
            indexed->value = kept;
    }
    watched->head = kept;
}

/* Collects from a position on, and returns where it stopped. */
static size_t sweep(struct gt_cl_flight *flight, size_t from, size_t patience)
{
    struct gt_cl_commands *watched = &flight->watched;
    size_t position = from;
    for (; position < watched->tail && patience; position++) {
        struct gt_cl_command *command = at(watched, position);
        if (command->event && !collect_if_ended(flight, command))
            patience--;
        else if (position == watched->head)
            from = ++watched->head;
    }
    if (from == watched->head || position == watched->tail)
        close_gaps(flight, position);
    return position;
}

static struct gt_cl_command *find(struct gt_cl_flight *flight, cl_event event)
{
    struct gt_cl_commands *watched = &flight->watched;
    for (flight->indexed = GT_MAX(flight->indexed, watched->head); flight->indexed < watched->tail;
         flight->indexed++) {
        cl_event held = at(watched, flight->indexed)->event;
        if (!held)
            continue;
        struct gt_map_entry *entry = gt_map_put(&flight->positions, (uintptr_t)held);
        if (!entry)
            break;
        entry->value = flight->indexed;
    }
    const struct gt_map_entry *entry = gt_map_find(&flight->positions, (uintptr_t)event);
    return entry ? at(watched, entry->value) : NULL;
}

static void collect_flight(struct gt_cl_flight *flight, const cl_event *seen, size_t count)
{
    bool unordered = flight->unordered;
    size_t stop = sweep(flight, flight->watched.head, unordered ? WAIT_PATIENCE : 1);
    if (!unordered || stop == flight->watched.tail)
        return;
    for (size_t i = 0; i < count; i++) {
        struct gt_cl_command *command = find(flight, seen[i]);
        if (command)
            collect_if_ended(flight, command);
    }
}

/* A wait on one queue also proves the end of what its commands waited for on others. */
void gt_cl_collect(const cl_event *seen, size_t count)
{
    for (struct gt_cl_flight *flight = flights; flight; flight = flight->next) {
        if (gt_cl_in_flight(flight) && begin_collecting(flight)) {
            collect_flight(flight, seen, count);
            end_collecting(flight);
        }
    }
}

cl_int gt_cl_count_references(struct gt_cl_flight *flight, cl_event event, size_t size, void *value,
                              size_t *size_out)
{
    bool locked = begin_collecting(flight);
    cl_int status = gt_cl.clGetEventInfo(event, GT_CL_EVENT_REFERENCE_COUNT, size, value, size_out);
    if (!locked)
        return status;
    if (status == GT_CL_SUCCESS && value && find(flight, event)) {
        cl_uint count;
        memcpy(&count, value, sizeof count);
        count--;
        memcpy(value, &count, sizeof count);
    }
    end_collecting(flight);
    return status;
}

/* A long backlog is gone through a part at a time. */
static void poll_flight(struct gt_cl_flight *flight)
{
    struct gt_cl_commands *watched = &flight->watched;
    if (flight->unordered) {
        size_t stop = sweep(flight, GT_MAX(flight->polled, watched->head), POLL_PATIENCE);
        flight->polled = stop < watched->tail ? stop : 0;
    } else {
        sweep(flight, watched->head, 1);
    }
}

static void free_idle_memory(struct gt_cl_flight *flight)
{
    if (pthread_mutex_trylock(&flight->collecting))
        return;
    shrink(&flight->watched);
    if (!flight->positions.count)
        gt_map_free(&flight->positions);
    pthread_mutex_lock(&flight->adding);
    shrink(&flight->added);
    pthread_mutex_unlock(&flight->adding);
    pthread_mutex_unlock(&flight->collecting);
}

static bool poll_flights(void)
{
    bool busy = false;
    for (struct gt_cl_flight *flight = flights; flight; flight = flight->next) {
        if (gt_cl_in_flight(flight) && begin_collecting(flight)) {
            poll_flight(flight);
            end_collecting(flight);
        }
        if (gt_cl_in_flight(flight)) {
            gt_cl_clock_keep(flight->clock, true);
            busy = true;
        }
    }
    for (struct gt_cl_flight *flight = flights; flight && !busy; flight = flight->next) {
        gt_cl_clock_keep(flight->clock, false);
        free_idle_memory(flight);
    }
    return busy;
}

static bool poll(void)
{
    if (!lock_in_time(&polling))
        return true;
    bool busy = !polling_ended && poll_flights();
    pthread_mutex_unlock(&polling);
    return busy;
}

void gt_cl_end_polling(void)
{
    uint64_t deadline = gt_now_ns() + EXIT_GRACE;
    while (poll() && gt_now_ns() < deadline)
        gt_sleep_ns(EXIT_POLL_INTERVAL);
    if (lock_in_time(&polling)) {
        polling_ended = true;
        pthread_mutex_unlock(&polling);
    }
}

/* The parent records its own commands. */
static void forget_commands(void)
{
    pthread_mutex_init(&polling, NULL);
    source_added = false;
    for (struct gt_cl_flight *flight = flights; flight; flight = flight->next)
        *flight = (struct gt_cl_flight){.adding = PTHREAD_MUTEX_INITIALIZER,
                                        .collecting = PTHREAD_MUTEX_INITIALIZER,
                                        .clock = flight->clock,
                                        .unordered = flight->unordered,
                                        .created_ns = flight->created_ns,
                                        .next = flight->next};
}

/* A runtime has registered its exit handlers by the time it has a queue, so ours runs first. */
void gt_cl_flight_init(struct gt_cl_flight *flight, struct gt_cl_clock *clock)
{
    *flight = (struct gt_cl_flight){.adding = PTHREAD_MUTEX_INITIALIZER,
                                    .collecting = PTHREAD_MUTEX_INITIALIZER,
                                    .clock = clock,
                                    .created_ns = gt_now_ns(),
                                    .next = flights};
    while (!atomic_compare_exchange_weak(&flights, &flight->next, flight))
        ;
    if (!flight->next)
        pthread_atfork(NULL, NULL, forget_commands);
    if (!flight->next || flight->next->clock != clock)
        atexit(gt_cl_end_polling);
}

bool gt_cl_flight_add(struct gt_cl_flight *flight, const struct gt_cl_command *command)
{
    static struct gt_source source = {.poll = poll};
    pthread_mutex_lock(&flight->adding);
    bool added = append(&flight->added, command);
    if (added)
        count_one(&flight->added_total);
    pthread_mutex_unlock(&flight->adding);
    if (GT_UNLIKELY(!atomic_load_explicit(&source_added, memory_order_acquire))) {
        gt_poller_add(&source);
        source_added = true;
    }
    gt_poller_wake();
    return added;
}
