/* libcudart, which is built both as a shared library and into programs. */
#include "mock.h"

#include <stdatomic.h>

#define ENTER_WITH(name, version, parameters) \
    struct mock_call call;                    \
    enter(&call, CUPTI_RUNTIME_TRACE_CBID_##name##_##version, #name, parameters)
#define ENTER(name, version, ...)                               \
    const name##_##version##_params parameters = {__VA_ARGS__}; \
    ENTER_WITH(name, version, &parameters)

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

static _Thread_local int last_error;

static void enter(struct mock_call *call, uint32_t id, const char *name, const void *parameters)
{
    static atomic_bool started;
    if (!atomic_exchange(&started, 1))
        cuInit(0);
    mock_enter(call, CUPTI_CB_DOMAIN_RUNTIME_API, id, name, parameters, NULL);
}

static cudaError_t leave(struct mock_call *call, CUresult result)
{
    if (result)
        last_error = (int)result;
    return mock_leave(call, (int)result);
}

cudaError_t cudaGetLastError(void)
{
    ENTER_WITH(cudaGetLastError, v3020, NULL);
    int error = last_error;
    last_error = 0;
    return mock_leave(&call, error);
}

cudaError_t cudaGetDevice(int *device)
{
    ENTER(cudaGetDevice, v3020, device);
    return leave(&call, cuCtxGetDevice(device));
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *symbol)
{
    ENTER(cudaGetFuncBySymbol, v11000, function, symbol);
    *function = (cudaFunction_t)symbol;
    return leave(&call, 0);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream)
{
    ENTER(cudaLaunchKernel, v7000, kernel, grid, block, arguments, shared, stream);
    return leave(&call, cuLaunchKernel((CUfunction)kernel, grid.x, grid.y, grid.z, block.x, block.y,
                                       block.z, (unsigned)shared, stream, arguments, NULL));
}

cudaError_t cudaMalloc(void **memory, size_t bytes)
{
    ENTER(cudaMalloc, v3020, memory, bytes);
    *memory = mock_allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 0);
    return leave(&call, 0);
}

cudaError_t cudaMallocHost(void **memory, size_t bytes)
{
    ENTER(cudaMallocHost, v3020, memory, bytes);
    *memory = mock_allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_PINNED, 0);
    return leave(&call, 0);
}

cudaError_t cudaMallocManaged(void **memory, size_t bytes, unsigned flags)
{
    ENTER(cudaMallocManaged, v6000, memory, bytes, flags);
    *memory = mock_allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED, 0);
    return leave(&call, 0);
}

cudaError_t cudaMallocAsync(void **memory, size_t bytes, cudaStream_t stream)
{
    ENTER(cudaMallocAsync, v11020, memory, bytes, stream);
    *memory = mock_allocate(bytes, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, 1);
    return leave(&call, 0);
}

cudaError_t cudaFree(void *memory)
{
    ENTER(cudaFree, v3020, memory);
    mock_free(memory);
    return leave(&call, 0);
}

cudaError_t cudaFreeHost(void *memory)
{
    ENTER(cudaFreeHost, v3020, memory);
    mock_free(memory);
    return leave(&call, 0);
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream)
{
    ENTER(cudaFreeAsync, v11020, memory, stream);
    mock_free(memory);
    return leave(&call, 0);
}

cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind)
{
    ENTER(cudaMemcpy, v3020, target, source, bytes, kind);
    return leave(&call, cuMemcpy((uintptr_t)target, (uintptr_t)source, bytes));
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes,
                            enum cudaMemcpyKind kind, cudaStream_t stream)
{
    ENTER(cudaMemcpyAsync, v3020, target, source, bytes, kind, stream);
    return leave(&call, cuMemcpyAsync((uintptr_t)target, (uintptr_t)source, bytes, stream));
}

cudaError_t cudaMemsetAsync(void *target, int value, size_t bytes, cudaStream_t stream)
{
    ENTER(cudaMemsetAsync, v3020, target, value, bytes, stream);
    return leave(&call, cuMemsetD8Async((uintptr_t)target, (unsigned char)value, bytes, stream));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    ENTER(cudaStreamCreateWithFlags, v5000, stream, flags);
    *stream = mock_new_stream();
    return leave(&call, 0);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    ENTER(cudaStreamBeginCapture, v10000, stream, mode);
    mock_begin_capture(stream);
    return leave(&call, 0);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    ENTER(cudaStreamEndCapture, v10000, stream, graph);
    *graph = mock_end_capture(stream);
    return leave(&call, 0);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags)
{
    ENTER(cudaGraphInstantiate, v12000, executable, graph, flags);
    *executable = mock_instantiate(graph);
    return leave(&call, 0);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    ENTER(cudaGraphLaunch, v10000, executable, stream);
    return leave(&call, cuGraphLaunch(executable, stream));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    ENTER(cudaGraphDestroy, v10000, graph);
    mock_destroy_graph(graph);
    return leave(&call, 0);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    ENTER(cudaGraphExecDestroy, v10000, executable);
    mock_destroy_graph(executable);
    return leave(&call, 0);
}

cudaError_t cudaDeviceSynchronize(void)
{
    ENTER_WITH(cudaDeviceSynchronize, v3020, NULL);
    return leave(&call, cuCtxSynchronize());
}

cudaError_t cudaDeviceReset(void)
{
    ENTER_WITH(cudaDeviceReset, v3020, NULL);
    return leave(&call, cuCtxSynchronize());
}

cudaError_t cudaProfilerStart(void)
{
    ENTER_WITH(cudaProfilerStart, v4000, NULL);
    return leave(&call, cuProfilerStart());
}

cudaError_t cudaProfilerStop(void)
{
    ENTER_WITH(cudaProfilerStop, v4000, NULL);
    return leave(&call, cuProfilerStop());
}
