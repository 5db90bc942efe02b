/* Like NCCL and RCCL, it has no symbol versions. */
#include "check.h"
#include "nccl.h"

int ncclGetVersion(int *version)
{
    *version = 22809;
    return 0;
}

int ncclCommInitRank(void **comm, int ranks, ncclUniqueId id, int rank)
{
    CHECK(comm && ranks == 8 && id.internal[0] == 0xab && id.internal[127] == 0xcd && rank == 5);
    return 4;
}
