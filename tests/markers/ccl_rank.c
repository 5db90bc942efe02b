/* One of four ranks. test_collectives.py knows these calls by their counts. */
#include "ccl.h"

#include <rocprofiler-sdk-roctx/roctx.h>
#include <stdlib.h>
#include <string.h>

enum { RANKS = 4 };

#define EXPECT(call, status) ((call) == (status) ? (void)0 : abort())
#define CHECK(call) EXPECT(call, ncclSuccess)

static ncclUniqueId unique_id(char last)
{
    ncclUniqueId id;
    memset(&id, 'x', sizeof id);
    id.internal[sizeof id.internal - 1] = last;
    return id;
}

static void use_world(ncclComm_t world, int rank)
{
    CHECK(ncclAllReduce(NULL, NULL, 1000, ncclFloat32, ncclSum, world, NULL));
    CHECK(ncclReduce(NULL, NULL, 1001, ncclInt64, ncclMax, 3, world, NULL));

    CHECK(ncclGroupStart());
    CHECK(ncclAllGather(NULL, NULL, 1002, ncclBfloat16, world, NULL));
    CHECK(ncclGroupStart());
    if (rank == 0)
        CHECK(ncclSend(NULL, 1003, ncclUint8, 1, world, NULL));
    if (rank == 1)
        CHECK(ncclRecv(NULL, 1003, ncclUint8, 0, world, NULL));
    CHECK(ncclGroupEnd());
    CHECK(ncclBroadcast(NULL, NULL, 1004, ncclFloat16, 2, world, NULL));
    CHECK(ncclGroupEnd());

    const size_t counts[RANKS] = {1, 4, 100, 900};
    CHECK(ncclAllToAllv(NULL, counts, counts, NULL, counts, counts, ncclFloat32, world, NULL));

    EXPECT(ncclGroupEnd(), ncclInvalidUsage);
    EXPECT(ncclAllReduce(NULL, NULL, 1006, 77, 1234, NULL, NULL), ncclInvalidArgument);

    if (rank == 2)
        roctxProfilerPause(0);
    CHECK(ncclAllReduce(NULL, NULL, 1007, ncclFloat32, ncclSum, world, NULL));
    roctxProfilerResume(0);
    CHECK(ncclAllReduce(NULL, NULL, (size_t)1 << 33, ncclFloat32, ncclAvg, world, NULL));
}

static void use_once(ncclComm_t comm, size_t count)
{
    CHECK(ncclAllReduce(NULL, NULL, count, ncclFloat32, ncclSum, comm, NULL));
    CHECK(ncclCommDestroy(comm));
}

int play(const char *rank_text, void (*launch)(int kernel))
{
    int rank = (int)strtol(rank_text, NULL, 10);
    mock_launch = launch;
    ncclComm_t world, other, local[2];
    CHECK(ncclCommInitRank(&world, RANKS, unique_id(1), rank));
    use_world(world, rank);

    CHECK(ncclCommSplit(world, rank / 2, rank % 2, &other, NULL));
    use_once(other, 2000);
    CHECK(ncclGroupStart());
    CHECK(ncclCommSplit(world, rank / 2, rank % 2, &other, NULL));
    CHECK(ncclGroupEnd());
    use_once(other, 2001);
    CHECK(ncclCommInitRankConfig(&other, RANKS, unique_id(2), rank, NULL));
    use_once(other, 2002);
    CHECK(ncclCommInitAll(local, 2, NULL));
    use_once(local[0], 2003);
    use_once(local[1], 2003);
    CHECK(ncclCommDestroy(world));
    return 0;
}

int main(int count, char **arguments)
{
    return count == 2 ? play(arguments[1], NULL) : 2;
}
