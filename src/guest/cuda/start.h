/* How the CUDA back end starts. */
#ifndef GT_GUEST_CUDA_START_H
#define GT_GUEST_CUDA_START_H

#include "guest/cuda/abi.h"

/* Starts if that has not been tried, and says whether CUPTI is ours. */
bool gt_cuda_holds_cupti(void);

/* The program's own subscriber gets the callbacks that it switched on. Returns false if there is
 * one already; a NULL callback removes it. */
bool gt_cuda_set_subscriber(gt_cupti_callback *callback, void *user);

#endif
