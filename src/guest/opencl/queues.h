/* Command queues, on which we turn profiling on and hide that from the program. */
#ifndef GT_GUEST_OPENCL_QUEUES_H
#define GT_GUEST_OPENCL_QUEUES_H

#include "guest/opencl/devices.h"
#include "guest/opencl/flight.h"
#include "guest/opencl/handles.h"

enum { GT_CL_MAX_QUEUE_PROPERTIES = 33 };

/* What the program asked for, where we asked for more. */
struct gt_cl_request {
    bool hides_profiling, hides_list;
    size_t count;
    cl_ulong list[GT_CL_MAX_QUEUE_PROPERTIES];
};

struct gt_cl_queue {
    struct gt_cl_entry entry;
    struct gt_cl_device *device;
    cl_device_id own_device; /* which may be a sub-device */
    uint32_t stream;
    bool profiles;
    atomic_uint first_thread, early_samples;
    _Atomic uint64_t sampled_at; /* in ticks */
    struct gt_cl_flight flight;
    struct gt_cl_request request;
};

extern struct gt_cl_handles gt_cl_queues __attribute__((visibility("hidden")));

typedef cl_command_queue gt_cl_queue_maker(cl_context, cl_device_id, const cl_ulong *, cl_int *);
/* clCreateCommandQueueWithProperties, or its twin in an extension. */
cl_command_queue gt_cl_create_queue(gt_cl_queue_maker *create, cl_context context,
                                    cl_device_id device, const cl_ulong *list, cl_int *status);

/* For a queue whose creation we did not see. NULL if it is none, or memory has run out. */
struct gt_cl_queue *gt_cl_adopt_queue(cl_command_queue handle);

static inline struct gt_cl_queue *gt_cl_queue(cl_command_queue handle)
{
    struct gt_cl_queue *queue = gt_cl_find(&gt_cl_queues, handle);
    return GT_LIKELY(queue) ? queue : gt_cl_adopt_queue(handle);
}

/* NULL for a user event. */
struct gt_cl_queue *gt_cl_queue_of_event(cl_event event);

#endif
