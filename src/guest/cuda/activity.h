/* CUPTI's activity buffers: when they are collected, and when they are flushed. */
#ifndef GT_GUEST_CUDA_ACTIVITY_H
#define GT_GUEST_CUDA_ACTIVITY_H

#include "base/base.h"

/* Returns CUPTI's status. */
int gt_cuda_activity_start(void);

/* Call before each launch. Records slow every launch down, so they are switched off when capture
 * has been off for a while, and on again here. Returns whether this launch may make any. */
bool gt_cuda_activity_prepare(void);

/* The number of the next buffer that CUPTI will get. They count from 1. */
uint64_t gt_cuda_next_buffer(void);

/* The program has waited for the GPU. */
void gt_cuda_activity_waited(void);

/* Returns CUPTI's status. */
int gt_cuda_activity_flush(uint32_t flags);

/* At exit, while the driver still works: gives unfinished work a moment, and stores it all. */
void gt_cuda_activity_finish(void);

#endif
