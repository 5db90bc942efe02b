/* CUPTI's callbacks: the calls that interposition cannot see, and the origin of each launch. */
#ifndef GT_GUEST_CUDA_CALLBACKS_H
#define GT_GUEST_CUDA_CALLBACKS_H

#include "guest/cuda/abi.h"

/* Switches on what the recording needs. major is CUDA's. */
void gt_cuda_callbacks_start(unsigned major);

void gt_cuda_on_call(uint32_t domain, uint32_t id, const struct gt_cupti_call *call);
void gt_cuda_on_resource(uint32_t id, const struct gt_cupti_resource *resource);

#endif
