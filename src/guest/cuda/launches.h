/* What we know of each driver call that makes activity records, until its records have been read.
 * CUPTI's correlation id ties the two together. */
#ifndef GT_GUEST_CUDA_LAUNCHES_H
#define GT_GUEST_CUDA_LAUNCHES_H

#include "trace/schema.h"

#include <stdatomic.h>

enum gt_cuda_launch_type {
    GT_CUDA_KERNEL, /* makes exactly one record */
    GT_CUDA_COPY,   /* the others make any number */
    GT_CUDA_GRAPH,
    GT_CUDA_ALLOCATION, /* or a free */
};

struct gt_cuda_launch {
    struct gt_cuda_launch *next;
    uint64_t id; /* of the unfinished record that stands for it, or 0 */
    uint64_t call, launched, range;
    uint32_t thread, scope, site, correlation;
    uint8_t type;
    bool wanted;
    bool refused;  /* it failed or went into a graph, so it makes no record */
    bool answered; /* a record has come */
    /* 0 while the call runs. Then its records lie in the buffers with lower numbers than this. */
    _Atomic uint64_t buffer_limit;
};

/* The launching thread calls these two around the driver's work. origin is NULL if the records are
 * not wanted; else its id is that of the stored unfinished record, or 0. */
struct gt_cuda_launch *gt_cuda_launch_begin(enum gt_cuda_launch_type type, uint32_t correlation,
                                            const struct gt_work *origin);
void gt_cuda_launch_end(struct gt_cuda_launch *launch, bool refused, uint64_t buffer_limit);

bool gt_cuda_launches_pending(void);

/* The rest is for one reader of records at a time. It updates before it reads a buffer. */
void gt_cuda_launches_update(void);
struct gt_cuda_launch *gt_cuda_launch_find(uint32_t correlation);
/* Forgets the launches that will get no more records, given the oldest buffer that CUPTI holds.
 * Returns how many of them were wanted kernels that never got theirs. */
size_t gt_cuda_launches_settle(uint64_t oldest_buffer);

#endif
