/* What we know of the program's NCCL and RCCL communicators. */
#ifndef GT_GUEST_COLLECTIVES_COMMUNICATORS_H
#define GT_GUEST_COLLECTIVES_COMMUNICATORS_H

#include "trace/schema.h"

/* Opaque to us. */
typedef void *gt_communicator;

enum { GT_NCCL_SUCCESS = 0, GT_NCCL_IN_PROGRESS = 7 };

static inline bool gt_nccl_accepted(int status)
{
    return status == GT_NCCL_SUCCESS || status == GT_NCCL_IN_PROGRESS;
}

void gt_hook_communicators(void);

/* A communicator that is split inside a group exists only once the group has ended. */
void gt_communicators_group_started(void);
void gt_communicators_group_ended(int status);

/* Fills in communicator, rank and ranks. Call it before the library, which may leave the
 * communicator too busy to answer. */
void gt_describe_communicator(gt_communicator handle, struct gt_collective *collective);

enum gt_direction { GT_TO_PEER, GT_FROM_PEER, GT_AMONG_ALL };

/* The sequence number of a call that the library accepted, or 0. Sends and receives are counted
 * apart for each peer, so that the ranks agree on the numbers of all that they do together. */
uint64_t gt_count_exchange(gt_communicator handle, enum gt_direction direction, int peer);

#endif
