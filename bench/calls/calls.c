/* call_costs BATCHES SIZE: what the wrapper alone costs, over a runtime that does nothing. Prints
 * the nanoseconds a call of the fastest batch. */
#include "base/base.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

static void query(void)
{
    int device;
    cudaGetDevice(&device);
}

static void launch(void)
{
    cudaLaunchKernel(NULL, (dim3){1, 2, 3}, (dim3){4, 5, 6}, NULL, 7, (cudaStream_t)0x50);
}

static double fastest(void (*call)(void), long batches, long size)
{
    uint64_t best = UINT64_MAX;
    for (long batch = 0; batch < batches; batch++) {
        uint64_t begin = gt_now_ns();
        for (long i = 0; i < size; i++)
            call();
        uint64_t span = gt_now_ns() - begin;
        best = GT_MIN(best, span);
    }
    return (double)best / (double)size;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long batches = strtol(argv[1], NULL, 10), size = strtol(argv[2], NULL, 10);
    printf("{\"query\": %.2f}\n", fastest(query, batches, size));
    printf("{\"launch\": %.2f}\n", fastest(launch, batches, size));
    return 0;
}
