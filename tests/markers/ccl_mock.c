/* Plays NCCL or RCCL. It moves no data, and its ranks do not meet. */
#include "ccl.h"

#include <stdbool.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct comm {
    int rank, ranks;
};

void (*mock_launch)(int kernel);

static int depth;
static bool pending;
static ncclComm_t *late_place, late_child;

static ncclComm_t new_comm(int rank, int ranks)
{
    ncclComm_t comm = malloc(sizeof *comm);
    if (!comm)
        abort();
    *comm = (struct comm){rank, ranks};
    return comm;
}

static int communicate(ncclComm_t comm)
{
    if (!comm)
        return ncclInvalidArgument;
    pending = depth > 0;
    if (!pending && mock_launch)
        mock_launch(0);
    return ncclSuccess;
}

int ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank)
{
    *comm = new_comm(rank, ranks);
    return id.internal[sizeof id.internal - 1] ? ncclSuccess : ncclInvalidArgument;
}

int ncclCommInitRankConfig(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank, void *config)
{
    return ncclCommInitRank(comm, ranks, id, rank);
}

int ncclCommInitAll(ncclComm_t *comms, int count, const int *devices)
{
    for (int rank = 0; rank < count; rank++)
        comms[rank] = new_comm(rank, count);
    return ncclSuccess;
}

/* Always into halves. As in NCCL, a group gives the child only when it ends. */
int ncclCommSplit(ncclComm_t comm, int color, int key, ncclComm_t *child, void *config)
{
    late_child = new_comm(key, comm->ranks / 2);
    late_place = depth ? child : NULL;
    *child = depth ? NULL : late_child;
    return ncclSuccess;
}

int ncclCommDestroy(ncclComm_t comm)
{
    free(comm);
    return ncclSuccess;
}

int ncclCommCount(ncclComm_t comm, int *ranks)
{
    *ranks = comm->ranks;
    return ncclSuccess;
}

int ncclCommUserRank(ncclComm_t comm, int *rank)
{
    *rank = comm->rank;
    return ncclSuccess;
}

int ncclGroupStart(void)
{
    depth++;
    return ncclSuccess;
}

int ncclGroupEnd(void)
{
    if (!depth)
        return ncclInvalidUsage;
    if (--depth)
        return ncclSuccess;
    if (late_place)
        *late_place = late_child;
    if (pending && mock_launch)
        mock_launch(0);
    late_place = NULL;
    pending = false;
    return ncclSuccess;
}

int ncclAllReduce(const void *from, void *to, size_t count, int type, int op, ncclComm_t comm,
                  void *stream)
{
    return communicate(comm);
}

int ncclReduce(const void *from, void *to, size_t count, int type, int op, int root,
               ncclComm_t comm, void *stream)
{
    return communicate(comm);
}

int ncclAllGather(const void *from, void *to, size_t count, int type, ncclComm_t comm, void *stream)
{
    return communicate(comm);
}

int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, ncclComm_t comm,
                  void *stream)
{
    return communicate(comm);
}

int ncclSend(const void *from, size_t count, int type, int peer, ncclComm_t comm, void *stream)
{
    return communicate(comm);
}

int ncclRecv(void *to, size_t count, int type, int peer, ncclComm_t comm, void *stream)
{
    return communicate(comm);
}

/* Made of public functions, as in RCCL. */
int ncclAllToAllv(const void *from, const size_t *sent, const size_t *sent_at, void *to,
                  const size_t *received, const size_t *received_at, int type, ncclComm_t comm,
                  void *stream)
{
    ncclGroupStart();
    for (int peer = 0; peer < comm->ranks; peer++) {
        ncclSend(from, sent[peer], type, peer, comm, stream);
        ncclRecv(to, received[peer], type, peer, comm, stream);
    }
    return ncclGroupEnd();
}
