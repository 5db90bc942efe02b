/* Copies activity records to the program's own profiler, in its buffers and on its clock. */
#ifndef GT_GUEST_CUDA_RELAY_H
#define GT_GUEST_CUDA_RELAY_H

#include "guest/cuda/abi.h"

void gt_cuda_relay_set_buffers(gt_cupti_request *request, gt_cupti_complete *complete);
void gt_cuda_relay_set_clock(gt_cupti_clock *clock);
uint64_t gt_cuda_relay_now(void);

/* Records of the kind are passed on until the first flush after the profiler has disabled it. */
void gt_cuda_relay_expect(uint32_t kind);
void gt_cuda_relay(uint8_t *records, size_t used);
/* Hands over the buffer that is being filled. */
void gt_cuda_relay_flush(void);

#endif
