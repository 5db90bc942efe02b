/* A CUDA runtime of a few functions, with the real header's signatures. Each checks what it gets.
 */
#include "check.h"

#include <cuda_runtime_api.h>
#include <errno.h>
#include <string.h>

enum { MAJOR = CUDART_VERSION / 1000 };

cudaError_t cudaGetDevice(int *device)
{
    *device = MAJOR;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    CHECK(errno == EDOM);
    errno = ERANGE;
    return device ? cudaErrorInvalidDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    *prop = (struct cudaDeviceProp){.name = "Mock \"GPU\"", .multiProcessorCount = 132 + device};
    return cudaSuccess;
}

#if CUDART_VERSION >= 13000
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
{
    int dstDevice = location.id + (int)flags;
#else
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, int dstDevice,
                                 cudaStream_t stream)
{
#endif
    CHECK(!devPtr && count == 64 && dstDevice == 3 && stream == (cudaStream_t)0x50);
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    CHECK(!func && gridDim.x == 1 && gridDim.z == 3 && blockDim.x == 4 && blockDim.z == 6);
    CHECK(!args && sharedMem == 7 && stream == (cudaStream_t)0x50);
    return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    (void)config, (void)args;
    return func ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr pitchedDevPtr, int value,
                              struct cudaExtent extent, cudaStream_t stream)
{
    CHECK(pitchedDevPtr.ysize == 4 && value == -5 && extent.depth == 8 && !stream);
    return cudaSuccess;
}

struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                   enum cudaChannelFormatKind f)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char *path, unsigned flags)
{
    (void)path, (void)flags;
    return graph ? cudaSuccess : cudaErrorInvalidValue;
}

const char *cudaGetErrorName(cudaError_t error)
{
    return error ? "some error" : "no error";
}
