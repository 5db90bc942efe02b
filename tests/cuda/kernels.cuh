/* The kernels of work.c on a real GPU. */
#define KERNEL(name) ((const void *)name)
#define LAUNCH(name, grid, block, shared, stream, ns) name<<<grid, block, shared, stream>>>(ns)
#define EXPORTED extern "C"

extern "C" cudaError_t cudaProfilerStart(void);
extern "C" cudaError_t cudaProfilerStop(void);

__global__ void quick(long)
{
}

__global__ void other(long)
{
}

static __device__ long now_ns()
{
    long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__global__ void spin(long ns)
{
    for (long begin = now_ns(); now_ns() - begin < ns;)
        ;
}
