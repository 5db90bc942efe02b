/* The parts of the OpenCL layer. */
#ifndef GT_GUEST_OPENCL_LAYER_H
#define GT_GUEST_OPENCL_LAYER_H

#include "guest/calls/calls.h"
#include "guest/opencl/abi.h"

void gt_cl_hook_devices(void);
void gt_cl_hook_queues(void);
void gt_cl_hook_waits(void);
void gt_cl_hook_kernels(void);
void gt_cl_hook_copies(void);
void gt_cl_hook_memory_objects(void);
void gt_cl_hook_shared_memory(void);
void gt_cl_hook_extensions(void);

/* Answers a query as a runtime does. */
static inline cl_int gt_cl_answer(const void *answer, size_t answer_size, size_t size, void *value,
                                  size_t *size_out)
{
    if (value && size < answer_size)
        return GT_CL_INVALID_VALUE;
    if (value && answer_size)
        memcpy(value, answer, answer_size);
    if (size_out)
        *size_out = answer_size;
    return GT_CL_SUCCESS;
}

#endif
