/* Which way runtime calls are seen. A callback costs five times what a wrapper does, but only it
 * sees a runtime that is static or was found with dlsym. So the callbacks go on at the first sign
 * of one: the driver is started, or given work, from outside all wrappers.
 *
 * They never go off again. One that goes off during its call leaves CUPTI reporting later launches
 * twice, which stops torch.profiler, and giving kernels the wrong correlation id. */
#ifndef GT_GUEST_CUDA_RUNTIMES_H
#define GT_GUEST_CUDA_RUNTIMES_H

#include "base/base.h"

void gt_cuda_runtimes_start(unsigned major);

/* The driver is being started or given work on this thread. */
void gt_cuda_note_driver_use(void);

#endif
