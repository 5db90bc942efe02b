/* Puts a device's profiling times on the host's timeline. */
#ifndef GT_GUEST_OPENCL_CLOCK_H
#define GT_GUEST_OPENCL_CLOCK_H

#include "guest/opencl/abi.h"

#include <pthread.h>
#include <stdatomic.h>

/* The clocks that a device's times may come from, and that we can read ourselves. */
enum gt_cl_reference {
    GT_CL_MONOTONIC_RAW,
    GT_CL_MONOTONIC,
    GT_CL_DEVICE_TIMER,
    GT_CL_NO_REFERENCE,
};

struct gt_cl_clock {
    pthread_mutex_t lock;
    cl_device_id device;
    uint16_t numbers[GT_CL_NO_REFERENCE];
    atomic_uint reference; /* the first that has agreed with every sample */
    atomic_uint samples;
    atomic_bool used;       /* since the last pair */
    _Atomic int64_t offset; /* host less device, as the samples alone have it */
    uint64_t sampled_at, paired_at;
};

void gt_cl_clock_init(struct gt_cl_clock *clock, cl_device_id device);

/* The device's clock read `queued` at some host time from `before` to `after`. */
void gt_cl_clock_sample(struct gt_cl_clock *clock, uint64_t queued, uint64_t before,
                        uint64_t after);

/* Publishes a pair if one is due: now and then while `busy`, and once more after that. */
void gt_cl_clock_keep(struct gt_cl_clock *clock, bool busy);

/* Ends the work with this id at the given device times. The clock has had a sample. */
void gt_cl_clock_finish(struct gt_cl_clock *clock, uint64_t id, uint64_t begin, uint64_t end);

#endif
