/* The commands that were enqueued and not yet seen to end. We hold an event of each. */
#ifndef GT_GUEST_OPENCL_FLIGHT_H
#define GT_GUEST_OPENCL_FLIGHT_H

#include "base/map.h"
#include "guest/opencl/clock.h"

struct gt_cl_command {
    cl_event event;         /* NULL in the gap that a finished command leaves */
    uint64_t id;            /* of its work */
    uint64_t before, after; /* host times around its enqueue, if that was a clock sample */
};

/* A ring that grows. Positions count commands from its creation. */
struct gt_cl_commands {
    struct gt_cl_command *items;
    size_t capacity, head, tail;
};

/* Those of one queue. An enqueue takes the first lock alone, and nobody calls the runtime under
 * that: the runtime may hold locks of its own when it runs a callback that enqueues. */
struct gt_cl_flight {
    pthread_mutex_t adding;
    struct gt_cl_commands added;
    atomic_size_t added_total;

    pthread_mutex_t collecting;
    struct gt_cl_commands watched;
    atomic_size_t ended_total;
    struct gt_map positions; /* by event, of those before `indexed`; built when needed */
    size_t indexed, polled;

    struct gt_cl_clock *_Atomic clock;
    atomic_bool unordered; /* they may end in another order than they were added in */
    uint64_t created_ns;
    struct gt_cl_flight *next;
};

/* Call it once the runtime has made a queue. A flight stays for the life of the process. */
void gt_cl_flight_init(struct gt_cl_flight *flight, struct gt_cl_clock *clock);

static inline bool gt_cl_in_flight(struct gt_cl_flight *flight)
{
    return atomic_load_explicit(&flight->added_total, memory_order_acquire) !=
           atomic_load_explicit(&flight->ended_total, memory_order_acquire);
}

/* Takes over a reference to the command's event, unless memory has run out. */
bool gt_cl_flight_add(struct gt_cl_flight *flight, const struct gt_cl_command *command);

/* Records what has ended on all queues. `seen` are events that the program knows to have ended. */
void gt_cl_collect(const cl_event *seen, size_t count);

/* clGetEventInfo for the reference count, which leaves ours out. */
cl_int gt_cl_count_references(struct gt_cl_flight *flight, cl_event event, size_t size, void *value,
                              size_t *size_out);

/* The runtime is about to go. From now on we call it only within the program's own calls. */
void gt_cl_end_polling(void);

#endif
