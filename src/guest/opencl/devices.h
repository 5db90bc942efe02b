/* The devices of all platforms. A sub-device counts as the device that it is a part of. */
#ifndef GT_GUEST_OPENCL_DEVICES_H
#define GT_GUEST_OPENCL_DEVICES_H

#include "guest/opencl/clock.h"

struct gt_cl_device {
    cl_device_id handle;
    cl_platform_id platform;
    atomic_uint id; /* of its definition */
    /* AMD's driver runs on HSA, where the AMD back end records the work and the memory. */
    bool left_to_hsa;
    struct gt_cl_clock clock;
    struct gt_cl_device *next;
};

/* NULL if memory has run out. */
struct gt_cl_device *gt_cl_device(cl_device_id handle);
/* The context's first device, or NULL. */
struct gt_cl_device *gt_cl_context_device(cl_context context);

void gt_cl_define_device(struct gt_cl_device *device);

static inline uint32_t gt_cl_device_id(struct gt_cl_device *device)
{
    if (GT_UNLIKELY(!atomic_load_explicit(&device->id, memory_order_relaxed)))
        gt_cl_define_device(device);
    return atomic_load_explicit(&device->id, memory_order_relaxed);
}

#endif
