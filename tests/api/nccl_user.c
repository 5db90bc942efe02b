#include "check.h"
#include "nccl.h"

int main(void)
{
    int version;
    void *comm = NULL;
    ncclUniqueId id = {{[0] = 0xab, [127] = 0xcd}};
    CHECK(ncclGetVersion(&version) == 0 && version == 22809);
    CHECK(ncclCommInitRank(&comm, 8, id, 5) == 4);
    return 0;
}
