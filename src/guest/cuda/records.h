/* Turns CUPTI's activity records into ours. */
#ifndef GT_GUEST_CUDA_RECORDS_H
#define GT_GUEST_CUDA_RECORDS_H

#include "guest/cuda/abi.h"

/* For one thread at a time. A forced flush brings records of work that has not ended: at exit that
 * is stored as unfinished, and otherwise it is lost. */
void gt_cuda_store(const struct gt_cupti_record *record, bool at_exit);

#endif
