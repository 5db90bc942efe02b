// Launches kernels that are held back by different things, and prints HIP's own count of the
// blocks that fit on a compute unit.
#include <hip/hip_runtime.h>

#include <cstdio>

extern "C" __global__ void lean()
{
}
extern "C" __global__ void staged()
{
}
extern "C" __global__ void greedy()
{
    asm volatile("" ::: "v150");
}

static bool launch(const char *name, void (*kernel)(), int threads, size_t shared)
{
    int blocks = 0;
    kernel<<<1, threads, shared>>>();
    hipError_t error =
        hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared);
    printf("%s %d\n", name, blocks);
    return error == hipSuccess;
}

int main()
{
    return !(launch("lean", lean, 256, 0) && launch("staged", staged, 256, 20 << 10) &&
             launch("greedy", greedy, 128, 0) && hipDeviceSynchronize() == hipSuccess);
}
