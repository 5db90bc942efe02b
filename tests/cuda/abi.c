/* Holds our declarations against CUDA's headers: it compiles only if they agree. */
#include "guest/cuda/abi.h"

#include <cupti.h>
#include <stdio.h>

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)
#define AT(ours, field, theirs, member) \
    _Static_assert(offsetof(struct ours, field) == offsetof(theirs, member), #ours "." #field)

SAME(GT_CUPTI_SUCCESS, CUPTI_SUCCESS);
SAME(GT_CUPTI_INVALID_PARAMETER, CUPTI_ERROR_INVALID_PARAMETER);
SAME(GT_CUPTI_NOT_INITIALIZED, CUPTI_ERROR_NOT_INITIALIZED);
SAME(GT_CUPTI_MULTIPLE_SUBSCRIBERS, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(GT_CUPTI_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(GT_CUPTI_FILL, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(GT_CUPTI_DRIVER_CALL, CUPTI_ACTIVITY_KIND_DRIVER);
SAME(GT_CUPTI_RUNTIME_CALL, CUPTI_ACTIVITY_KIND_RUNTIME);
SAME(GT_CUPTI_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(GT_CUPTI_MARKER, CUPTI_ACTIVITY_KIND_MARKER);
SAME(GT_CUPTI_OVERHEAD, CUPTI_ACTIVITY_KIND_OVERHEAD);
SAME(GT_CUPTI_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(GT_CUPTI_SYNCHRONIZATION, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION);
SAME(GT_CUPTI_INTERNAL_LAUNCH, CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API);
SAME(GT_CUPTI_MEMORY, CUPTI_ACTIVITY_KIND_MEMORY2);
SAME(GT_CUPTI_GRAPH, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
SAME(GT_CUPTI_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(GT_CUPTI_RUNTIME, CUPTI_CB_DOMAIN_RUNTIME_API);
SAME(GT_CUPTI_RESOURCE, CUPTI_CB_DOMAIN_RESOURCE);
SAME(GT_CUPTI_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
SAME(GT_CUPTI_NODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
SAME(GT_CUPTI_NODE_DESTROYING, CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING);
SAME(GT_CUPTI_NODE_CLONED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);
SAME(GT_CUPTI_HOST_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(GT_CUPTI_DEVICE_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(GT_CUPTI_HOST_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA);
SAME(GT_CUPTI_ARRAY_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_ATOH);
SAME(GT_CUPTI_ARRAY_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA);
SAME(GT_CUPTI_ARRAY_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD);
SAME(GT_CUPTI_DEVICE_TO_ARRAY, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA);
SAME(GT_CUPTI_DEVICE_TO_DEVICE, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
SAME(GT_CUPTI_HOST_TO_HOST, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
SAME(GT_CUPTI_PEER_TO_PEER, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
SAME(GT_CUPTI_PAGEABLE, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
SAME(GT_CUPTI_PINNED, CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
SAME(GT_CUPTI_MANAGED, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
SAME(GT_CUPTI_MANAGED_STATIC, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC);
SAME(GT_CUPTI_GET_DEVICE, CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020);
SAME(GT_CUPTI_ENTER, CUPTI_API_ENTER);
SAME(GT_CUPTI_RELEASE, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
SAME(GT_CUPTI_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(GT_CUPTI_ZEROED_BUFFERS, CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER);
SAME(GT_CUPTI_PER_THREAD_BUFFERS, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER);
SAME(GT_CUDA_WARP_SIZE, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
SAME(GT_CUDA_CLOCK_RATE, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
SAME(GT_CUDA_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(GT_CUDA_PCI_BUS, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
SAME(GT_CUDA_PCI_SLOT, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID);
SAME(GT_CUDA_THREADS_PER_MULTIPROCESSOR, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
SAME(GT_CUDA_PCI_DOMAIN, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID);
SAME(GT_CUDA_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(GT_CUDA_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(GT_CUDA_SHARED_PER_MULTIPROCESSOR, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);

/* CMake names the newest version of each record, which is the one that CUPTI writes. */
AT(gt_cupti_kernel, registers, NEWEST_Kernel, registersPerThread);
AT(gt_cupti_kernel, start, NEWEST_Kernel, start);
AT(gt_cupti_kernel, end, NEWEST_Kernel, end);
AT(gt_cupti_kernel, completed, NEWEST_Kernel, completed);
AT(gt_cupti_kernel, device, NEWEST_Kernel, deviceId);
AT(gt_cupti_kernel, stream, NEWEST_Kernel, streamId);
AT(gt_cupti_kernel, grid, NEWEST_Kernel, gridX);
AT(gt_cupti_kernel, block, NEWEST_Kernel, blockX);
AT(gt_cupti_kernel, static_shared, NEWEST_Kernel, staticSharedMemory);
AT(gt_cupti_kernel, dynamic_shared, NEWEST_Kernel, dynamicSharedMemory);
AT(gt_cupti_kernel, local_per_thread, NEWEST_Kernel, localMemoryPerThread);
AT(gt_cupti_kernel, correlation, NEWEST_Kernel, correlationId);
AT(gt_cupti_kernel, name, NEWEST_Kernel, name);
AT(gt_cupti_kernel, node, NEWEST_Kernel, graphNodeId);
AT(gt_cupti_kernel, graph, NEWEST_Kernel, graphId);

AT(gt_cupti_copy, direction, NEWEST_Memcpy, copyKind);
AT(gt_cupti_copy, source_kind, NEWEST_Memcpy, srcKind);
AT(gt_cupti_copy, target_kind, NEWEST_Memcpy, dstKind);
AT(gt_cupti_copy, bytes, NEWEST_Memcpy, bytes);
AT(gt_cupti_copy, start, NEWEST_Memcpy, start);
AT(gt_cupti_copy, end, NEWEST_Memcpy, end);
AT(gt_cupti_copy, device, NEWEST_Memcpy, deviceId);
AT(gt_cupti_copy, stream, NEWEST_Memcpy, streamId);
AT(gt_cupti_copy, local.correlation, NEWEST_Memcpy, correlationId);
AT(gt_cupti_copy, local.node, NEWEST_Memcpy, graphNodeId);
AT(gt_cupti_copy, local.graph, NEWEST_Memcpy, graphId);

AT(gt_cupti_copy, bytes, NEWEST_Memset, bytes);
AT(gt_cupti_copy, start, NEWEST_Memset, start);
AT(gt_cupti_copy, end, NEWEST_Memset, end);
AT(gt_cupti_copy, device, NEWEST_Memset, deviceId);
AT(gt_cupti_copy, stream, NEWEST_Memset, streamId);
AT(gt_cupti_copy, local.correlation, NEWEST_Memset, correlationId);
AT(gt_cupti_copy, local.node, NEWEST_Memset, graphNodeId);
AT(gt_cupti_copy, local.graph, NEWEST_Memset, graphId);

AT(gt_cupti_copy, direction, NEWEST_MemcpyPtoP, copyKind);
AT(gt_cupti_copy, bytes, NEWEST_MemcpyPtoP, bytes);
AT(gt_cupti_copy, start, NEWEST_MemcpyPtoP, start);
AT(gt_cupti_copy, end, NEWEST_MemcpyPtoP, end);
AT(gt_cupti_copy, device, NEWEST_MemcpyPtoP, deviceId);
AT(gt_cupti_copy, stream, NEWEST_MemcpyPtoP, streamId);
AT(gt_cupti_copy, peer.source, NEWEST_MemcpyPtoP, srcDeviceId);
AT(gt_cupti_copy, peer.target, NEWEST_MemcpyPtoP, dstDeviceId);
AT(gt_cupti_copy, peer.correlation, NEWEST_MemcpyPtoP, correlationId);
AT(gt_cupti_copy, peer.node, NEWEST_MemcpyPtoP, graphNodeId);
AT(gt_cupti_copy, peer.graph, NEWEST_MemcpyPtoP, graphId);

AT(gt_cupti_memory, operation, NEWEST_Memory, memoryOperationType);
AT(gt_cupti_memory, memory_kind, NEWEST_Memory, memoryKind);
AT(gt_cupti_memory, correlation, NEWEST_Memory, correlationId);
AT(gt_cupti_memory, address, NEWEST_Memory, address);
AT(gt_cupti_memory, bytes, NEWEST_Memory, bytes);
AT(gt_cupti_memory, time, NEWEST_Memory, timestamp);
AT(gt_cupti_memory, device, NEWEST_Memory, deviceId);
AT(gt_cupti_memory, pool_type, NEWEST_Memory, memoryPoolConfig.memoryPoolType);

AT(gt_cupti_call, site, CUpti_CallbackData, callbackSite);
AT(gt_cupti_call, name, CUpti_CallbackData, functionName);
AT(gt_cupti_call, parameters, CUpti_CallbackData, functionParams);
AT(gt_cupti_call, result, CUpti_CallbackData, functionReturnValue);
AT(gt_cupti_call, symbol, CUpti_CallbackData, symbolName);
AT(gt_cupti_call, context, CUpti_CallbackData, context);
AT(gt_cupti_call, context_id, CUpti_CallbackData, contextUid);
AT(gt_cupti_call, correlation, CUpti_CallbackData, correlationId);

AT(gt_cupti_resource, graph_event, CUpti_ResourceData, resourceDescriptor);

AT(gt_cupti_graph_event, node, CUpti_GraphData, node);
AT(gt_cupti_graph_event, original_node, CUpti_GraphData, originalNode);

AT(gt_cuda_shape, grid, CUlaunchConfig, gridDimX);
AT(gt_cuda_shape, block, CUlaunchConfig, blockDimX);
AT(gt_cuda_shape, shared_bytes, CUlaunchConfig, sharedMemBytes);

SAME(sizeof(void *), offsetof(cuLaunchKernel_params, gridDimX));
SAME(sizeof(void *), offsetof(cuLaunchCooperativeKernel_params, gridDimX));
SAME(0, offsetof(cuLaunchKernelEx_params, config));

static size_t first_time_of(unsigned kind)
{
    switch (kind) {
    case GT_CUPTI_KERNEL: return offsetof(NEWEST_Kernel, start);
    case GT_CUPTI_COPY: return offsetof(NEWEST_Memcpy, start);
    case GT_CUPTI_FILL: return offsetof(NEWEST_Memset, start);
    case GT_CUPTI_PEER_COPY: return offsetof(NEWEST_MemcpyPtoP, start);
    case GT_CUPTI_MEMORY: return offsetof(NEWEST_Memory, timestamp);
    case GT_CUPTI_MARKER: return offsetof(NEWEST_Marker, timestamp);
    case GT_CUPTI_OVERHEAD: return offsetof(NEWEST_Overhead, start);
    case GT_CUPTI_SYNCHRONIZATION: return offsetof(NEWEST_Synchronization, start);
    case GT_CUPTI_GRAPH: return offsetof(NEWEST_GraphTrace, start);
    default: return offsetof(CUpti_ActivityAPI, start);
    }
}

int main(void)
{
    int wrong = 0;
    for (size_t i = 0; i < GT_COUNT(gt_cupti_times); i++)
        wrong += gt_cupti_times[i].offset != first_time_of(gt_cupti_times[i].kind);
    printf("%d\n", CUDA_VERSION);
    return wrong;
}
