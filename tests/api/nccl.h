typedef struct {
    unsigned char internal[128];
} ncclUniqueId;

int ncclGetVersion(int *version);
int ncclCommInitRank(void **comm, int ranks, ncclUniqueId id, int rank);
