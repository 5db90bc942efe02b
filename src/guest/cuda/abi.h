/* The little of CUPTI that we use. Each struct is the start of CUPTI's, which has not moved from
 * CUDA 12.0 to 13; tests/cuda/abi.c holds all of this against the real headers. */
#ifndef GT_GUEST_CUDA_ABI_H
#define GT_GUEST_CUDA_ABI_H

#include "base/base.h"

enum gt_cupti_status {
    GT_CUPTI_SUCCESS = 0,
    GT_CUPTI_INVALID_PARAMETER = 1,
    GT_CUPTI_NOT_INITIALIZED = 15,
    GT_CUPTI_MULTIPLE_SUBSCRIBERS = 39,
};

enum gt_cupti_kind {
    GT_CUPTI_COPY = 1,
    GT_CUPTI_FILL = 2,
    GT_CUPTI_DRIVER_CALL = 4,
    GT_CUPTI_RUNTIME_CALL = 5,
    GT_CUPTI_KERNEL = 10,
    GT_CUPTI_MARKER = 12,
    GT_CUPTI_OVERHEAD = 17,
    GT_CUPTI_PEER_COPY = 22,
    GT_CUPTI_SYNCHRONIZATION = 38,
    GT_CUPTI_INTERNAL_LAUNCH = 48,
    GT_CUPTI_MEMORY = 49,
    GT_CUPTI_GRAPH = 51,
};

enum gt_cupti_domain {
    GT_CUPTI_DRIVER = 1,
    GT_CUPTI_RUNTIME = 2,
    GT_CUPTI_RESOURCE = 3,
};

enum gt_cupti_resource_event {
    GT_CUPTI_CONTEXT_CREATED = 1,
    GT_CUPTI_NODE_CREATED = 13,
    GT_CUPTI_NODE_DESTROYING = 14,
    GT_CUPTI_NODE_CLONED = 20,
};

enum gt_cupti_direction {
    GT_CUPTI_HOST_TO_DEVICE = 1,
    GT_CUPTI_DEVICE_TO_HOST,
    GT_CUPTI_HOST_TO_ARRAY,
    GT_CUPTI_ARRAY_TO_HOST,
    GT_CUPTI_ARRAY_TO_ARRAY,
    GT_CUPTI_ARRAY_TO_DEVICE,
    GT_CUPTI_DEVICE_TO_ARRAY,
    GT_CUPTI_DEVICE_TO_DEVICE,
    GT_CUPTI_HOST_TO_HOST,
    GT_CUPTI_PEER_TO_PEER,
};

enum gt_cupti_memory_kind {
    GT_CUPTI_PAGEABLE = 1,
    GT_CUPTI_PINNED = 2,
    GT_CUPTI_MANAGED = 5,
    GT_CUPTI_MANAGED_STATIC = 7,
};

enum {
    GT_CUPTI_GET_DEVICE = 17,    /* a runtime callback's id */
    GT_CUPTI_ENTER = 0,          /* a call's site */
    GT_CUPTI_RELEASE = 2,        /* a memory record's operation */
    GT_CUPTI_FORCED = 1,         /* a flush's flag */
    GT_CUPTI_ZEROED_BUFFERS = 5, /* attributes */
    GT_CUPTI_PER_THREAD_BUFFERS = 9,
};

enum gt_cuda_attribute {
    GT_CUDA_WARP_SIZE = 10,
    GT_CUDA_CLOCK_RATE = 13,
    GT_CUDA_MULTIPROCESSORS = 16,
    GT_CUDA_PCI_BUS = 33,
    GT_CUDA_PCI_SLOT = 34,
    GT_CUDA_THREADS_PER_MULTIPROCESSOR = 39,
    GT_CUDA_PCI_DOMAIN = 50,
    GT_CUDA_MAJOR = 75,
    GT_CUDA_MINOR = 76,
    GT_CUDA_SHARED_PER_MULTIPROCESSOR = 81,
};

/* In cuLaunchKernel's parameters it follows the function; cuLaunchKernelEx's first points to it. */
struct gt_cuda_shape {
    uint32_t grid[3], block[3], shared_bytes;
};

struct gt_cupti_record {
    uint32_t kind;
};

struct gt_cupti_kernel {
    uint32_t kind;
    uint8_t cache[2];
    uint16_t registers;
    uint32_t global_cache[2];
    uint64_t start, end, completed;
    uint32_t device, context, stream;
    uint32_t grid[3], block[3];
    uint32_t static_shared, dynamic_shared, local_per_thread, local_total;
    uint32_t correlation;
    int64_t grid_id;
    const char *name;
    uint64_t unused[4];
    uint32_t node[2], shared_limit, graph;
};

/* A copy, a fill, whose value lies in place of the four bytes, or a copy between devices. */
struct gt_cupti_copy {
    uint32_t kind;
    uint8_t direction, source_kind, target_kind, flags;
    uint64_t bytes, start, end;
    uint32_t device, context, stream;
    union {
        struct {
            uint32_t correlation, unused[4], node[2], graph;
        } local;
        struct {
            uint32_t source, source_context, target, target_context;
            uint32_t correlation, unused[2], node[2], graph;
        } peer;
    };
};

struct gt_cupti_memory {
    uint32_t kind, operation, memory_kind, correlation;
    uint64_t address, bytes, time, caller;
    uint32_t process, device, context, stream;
    const char *name;
    uint32_t is_asynchronous, padding;
    uint32_t pool_type; /* 0 outside pools */
};

/* Where the records that we pass on to the program's own profiler have their times. */
static const struct gt_cupti_times {
    uint8_t kind, offset, count;
} gt_cupti_times[] = {
    {GT_CUPTI_KERNEL, 16, 3},         {GT_CUPTI_RUNTIME_CALL, 8, 2},
    {GT_CUPTI_DRIVER_CALL, 8, 2},     {GT_CUPTI_COPY, 16, 2},
    {GT_CUPTI_FILL, 16, 2},           {GT_CUPTI_PEER_COPY, 16, 2},
    {GT_CUPTI_MARKER, 8, 1},          {GT_CUPTI_OVERHEAD, 24, 2},
    {GT_CUPTI_MEMORY, 32, 1},         {GT_CUPTI_SYNCHRONIZATION, 8, 2},
    {GT_CUPTI_INTERNAL_LAUNCH, 8, 2}, {GT_CUPTI_GRAPH, 8, 2},
};

struct gt_cupti_call {
    uint32_t site;
    const char *name;
    const void *parameters;
    const void *result;
    const char *symbol;
    void *context;
    uint32_t context_id;
    uint64_t *slot; /* the subscriber's own, from enter to exit */
    uint32_t correlation;
};

struct gt_cupti_graph_event {
    void *graph, *original_graph, *node, *original_node;
};

struct gt_cupti_resource {
    void *context, *stream;
    const struct gt_cupti_graph_event *graph_event;
};

typedef void gt_cupti_callback(void *user, uint32_t domain, uint32_t id, const void *data);
typedef void gt_cupti_request(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void gt_cupti_complete(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                               size_t used);
typedef uint64_t gt_cupti_clock(void);

#endif
