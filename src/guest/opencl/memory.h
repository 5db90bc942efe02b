/* Shared virtual memory, which copies name by address alone. */
#ifndef GT_GUEST_OPENCL_MEMORY_H
#define GT_GUEST_OPENCL_MEMORY_H

#include "base/base.h"

/* The size of the allocation that the address lies in, or 0 for the host's own memory. */
uint64_t gt_cl_shared_size(const void *address);

#endif
