/* The code object that hsa_dispatch loads. */
#include <hip/hip_runtime.h>

extern "C" __global__ void raw_kernel()
{
}

extern "C" __global__ void other_kernel()
{
}
