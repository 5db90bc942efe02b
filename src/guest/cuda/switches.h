/* CUPTI has one subscriber and one set of activity kinds for a process. We hold them, and a
 * callback or a kind is on while we or the program's own profiler want it. */
#ifndef GT_GUEST_CUDA_SWITCHES_H
#define GT_GUEST_CUDA_SWITCHES_H

#include "guest/cuda/abi.h"

#include <stdatomic.h>

enum gt_cuda_party { GT_CUDA_US = 1, GT_CUDA_PROGRAM = 2 };
enum { GT_CUDA_DOMAINS = 8, GT_CUDA_CALLBACKS = 2048, GT_CUDA_KINDS = 128 };

/* gt_cuda_party bits. */
extern _Atomic uint8_t gt_cuda_callback_parties[GT_CUDA_DOMAINS][GT_CUDA_CALLBACKS]
    __attribute__((visibility("hidden")));
extern _Atomic uint8_t gt_cuda_kind_parties[GT_CUDA_KINDS] __attribute__((visibility("hidden")));

/* These return CUPTI's status. */
int gt_cuda_subscribe(gt_cupti_callback *callback);
int gt_cuda_switch_callback(enum gt_cuda_party party, uint32_t domain, uint32_t id, bool on);
int gt_cuda_switch_domain(enum gt_cuda_party party, uint32_t domain, bool on);
int gt_cuda_switch_kind(enum gt_cuda_party party, uint32_t kind, bool on);

#endif
