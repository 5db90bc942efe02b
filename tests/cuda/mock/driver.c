/* libcuda.so.1: one GPU. */
#include "mock.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ENTER(name, symbol, ...)                                                         \
    struct mock_call call;                                                               \
    const name##_params parameters = {__VA_ARGS__};                                      \
    mock_enter(&call, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name, \
               &parameters, symbol)
#define ENTER_PLAIN(name)  \
    struct mock_call call; \
    mock_enter(&call, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name, NULL, NULL)

enum {
    DEFAULT_STREAM_ID = 7,
    MAX_NODES = 128,
    MAX_BLOCKS = 64,
    MAX_THREADS_A_BLOCK = 1024,
    SHORTEST_NS = 500
};

struct CUgraphNode_st {
    struct mock_work work;
    uint64_t id;
};

struct CUgraph_st {
    uint32_t id, count;
    struct CUgraphNode_st nodes[MAX_NODES];
};

struct CUstream_st {
    uint32_t id;
    uint64_t busy_until;
    CUgraph capture;
};

static const struct mock_tool *tool;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct CUstream_st default_stream = {.id = DEFAULT_STREAM_ID};
static _Atomic uint64_t busy_until;
static atomic_uint last_correlation, last_stream = DEFAULT_STREAM_ID, last_graph;
static _Thread_local uint32_t depth, correlation;
static char context;
static struct mock_work blocks[MAX_BLOCKS];

void mock_attach(const struct mock_tool *attached)
{
    tool = attached;
}

uint64_t mock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A driver call has the correlation id of the runtime call that it serves. */
void mock_enter(struct mock_call *call, CUpti_CallbackDomain domain, uint32_t id, const char *name,
                const void *parameters, const char *symbol)
{
    if (!depth++)
        correlation = ++last_correlation;
    *call = (struct mock_call){.data = {CUPTI_API_ENTER, name, parameters, &call->result, symbol,
                                        (CUcontext)&context, 1, &call->slot, correlation},
                               .domain = domain,
                               .id = id,
                               .begin = mock_now()};
    if (tool)
        tool->callback(domain, id, &call->data);
}

int mock_leave(struct mock_call *call, int result)
{
    call->result = result;
    call->data.callbackSite = CUPTI_API_EXIT;
    if (tool && call->domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        tool->work(&(struct mock_work){.call = {.kind = CUPTI_ACTIVITY_KIND_RUNTIME,
                                                .cbid = call->id,
                                                .correlationId = correlation},
                                       .begin = call->begin,
                                       .end = mock_now()});
    if (tool)
        tool->callback(call->domain, call->id, &call->data);
    depth--;
    return result;
}

static void tell(CUpti_CallbackIdResource id, CUgraphNode node, CUgraphNode original)
{
    CUpti_GraphData graph = {.node = node, .originalNode = original};
    CUpti_ResourceData data = {.context = (CUcontext)&context, .resourceDescriptor = &graph};
    if (tool)
        tool->callback(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

static CUgraphNode add_node(CUgraph graph, const struct mock_work *work)
{
    CUgraphNode node = &graph->nodes[graph->count];
    *node = (struct CUgraphNode_st){*work, (uint64_t)graph->id << 32 | graph->count++};
    tell(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, node, NULL);
    return node;
}

#define PLACE(record)                                                      \
    ((record).streamId = stream->id, (record).correlationId = correlation, \
     (record).graphNodeId = node, (record).graphId = (uint32_t)(node >> 32))

/* work.end comes as the duration. Returns when the work will have ended. */
static uint64_t submit(CUstream stream, struct mock_work work, uint64_t node)
{
    stream = stream ? stream : &default_stream;
    if (stream->capture) {
        add_node(stream->capture, &work);
        return 0;
    }
    if (work.any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        PLACE(work.kernel);
    else if (work.any.kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        PLACE(work.copy);
    else
        PLACE(work.fill);
    pthread_mutex_lock(&lock);
    uint64_t earliest = mock_now() + SHORTEST_NS;
    work.begin = stream->busy_until > earliest ? stream->busy_until : earliest;
    stream->busy_until = work.end += work.begin + SHORTEST_NS;
    if (busy_until < work.end)
        busy_until = work.end;
    pthread_mutex_unlock(&lock);
    if (tool)
        tool->work(&work);
    return work.end;
}

static void wait_until(uint64_t end)
{
    struct timespec until = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
    while (mock_now() < end)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

CUresult cuInit(unsigned flags)
{
    static atomic_bool started;
    bool first = !atomic_exchange(&started, true);
    const char *path = first ? getenv("CUDA_INJECTION64_PATH") : NULL;
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    int (*inject)(void) = library ? dlsym(library, "InitializeInjection") : NULL;
    if (inject)
        inject();
    ENTER(cuInit, NULL, flags);
    if (first)
        tell(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL, NULL);
    return mock_leave(&call, 0);
}

CUresult cuDriverGetVersion(int *version)
{
    *version = 13000;
    return 0;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(cuDeviceGetCount, NULL, count);
    *count = 1;
    return mock_leave(&call, 0);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER(cuCtxGetDevice, NULL, device);
    *device = 0;
    return mock_leave(&call, 0);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
    snprintf(name, (size_t)size, "Mock GPU %d", device);
    return 0;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    for (int i = 0; i < (int)sizeof uuid->bytes; i++)
        uuid->bytes[i] = (char)(i + device);
    return 0;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : device;
    return 0;
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **arguments, void **extra)
{
    const char *name = ((const struct mock_kernel *)function)->name;
    ENTER(cuLaunchKernel, name, function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra);
    if (bx > MAX_THREADS_A_BLOCK)
        return mock_leave(&call, CUDA_ERROR_INVALID_VALUE);
    struct mock_work work = {.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                        .registersPerThread = 16,
                                        .name = name,
                                        .gridX = (int)gx,
                                        .gridY = (int)gy,
                                        .gridZ = (int)gz,
                                        .blockX = (int)bx,
                                        .blockY = (int)by,
                                        .blockZ = (int)bz,
                                        .dynamicSharedMemory = (int)shared},
                             .end = *(uint64_t *)arguments[0]};
    submit(stream, work, 0);
    return mock_leave(&call, 0);
}

static uint8_t kind_at(CUdeviceptr address)
{
    for (size_t i = 0; i < MAX_BLOCKS; i++)
        if (address - blocks[i].memory.address < blocks[i].memory.bytes)
            return (uint8_t)blocks[i].memory.memoryKind;
    return CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

static uint64_t submit_copy(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream)
{
    static const uint8_t directions[2][2] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}};
    uint8_t from = kind_at(source), to = kind_at(target);
    uint8_t direction = directions[from == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE]
                                  [to == CUPTI_ACTIVITY_MEMORY_KIND_DEVICE];
    struct mock_work work = {.copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                      .copyKind = direction,
                                      .srcKind = from,
                                      .dstKind = to,
                                      .bytes = bytes}};
    return bytes ? submit(stream, work, 0) : 0;
}

CUresult cuMemcpy(CUdeviceptr target, CUdeviceptr source, size_t bytes)
{
    ENTER(cuMemcpy, NULL, target, source, bytes);
    wait_until(submit_copy(target, source, bytes, NULL));
    return mock_leave(&call, 0);
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream)
{
    ENTER(cuMemcpyAsync, NULL, target, source, bytes, stream);
    submit_copy(target, source, bytes, stream);
    return mock_leave(&call, 0);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes, CUstream stream)
{
    ENTER(cuMemsetD8Async, NULL, target, value, bytes, stream);
    submit(stream,
           (struct mock_work){
               .fill = {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .value = value, .bytes = bytes}},
           0);
    return mock_leave(&call, 0);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ENTER(cuGraphLaunch, NULL, executable, stream);
    CUgraph graph = (CUgraph)executable;
    for (uint32_t i = 0; i < graph->count; i++)
        submit(stream, graph->nodes[i].work, graph->nodes[i].id);
    return mock_leave(&call, 0);
}

CUresult cuCtxSynchronize(void)
{
    ENTER_PLAIN(cuCtxSynchronize);
    wait_until(busy_until);
    return mock_leave(&call, 0);
}

CUresult cuProfilerStart(void)
{
    ENTER_PLAIN(cuProfilerStart);
    return mock_leave(&call, 0);
}

CUresult cuProfilerStop(void)
{
    ENTER_PLAIN(cuProfilerStop);
    return mock_leave(&call, 0);
}

static void tell_of_memory(struct mock_work *block, CUpti_ActivityMemoryOperationType operation)
{
    block->memory.memoryOperationType = operation;
    block->memory.correlationId = correlation;
    block->begin = block->end = mock_now();
    if (tool)
        tool->work(block);
}

void *mock_allocate(size_t bytes, CUpti_ActivityMemoryKind kind, int pooled)
{
    static atomic_uint count;
    void *memory = malloc(bytes);
    ENTER(cuMemAlloc_v2, NULL, (CUdeviceptr *)&memory, bytes);
    struct mock_work *block = &blocks[count++];
    block->memory = (CUpti_ActivityMemory3){.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                                            .memoryKind = kind,
                                            .address = (uintptr_t)memory,
                                            .bytes = bytes,
                                            .memoryPoolConfig.memoryPoolType = pooled};
    tell_of_memory(block, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION);
    mock_leave(&call, 0);
    return memory;
}

void mock_free(void *memory)
{
    ENTER(cuMemFree_v2, NULL, (uintptr_t)memory);
    for (size_t i = 0; i < MAX_BLOCKS; i++) {
        if (blocks[i].memory.address == (uintptr_t)memory) {
            tell_of_memory(&blocks[i], CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE);
            blocks[i] = (struct mock_work){0};
        }
    }
    free(memory);
    mock_leave(&call, 0);
}

CUstream mock_new_stream(void)
{
    CUstream stream = calloc(1, sizeof *stream);
    stream->id = ++last_stream;
    return stream;
}

static CUgraph new_graph(void)
{
    CUgraph graph = calloc(1, sizeof *graph);
    graph->id = ++last_graph;
    return graph;
}

void mock_begin_capture(CUstream stream)
{
    stream->capture = new_graph();
}

CUgraph mock_end_capture(CUstream stream)
{
    CUgraph graph = stream->capture;
    stream->capture = NULL;
    return graph;
}

CUgraphExec mock_instantiate(CUgraph graph)
{
    CUgraph clone = new_graph();
    for (uint32_t i = 0; i < graph->count; i++)
        tell(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, add_node(clone, &graph->nodes[i].work),
             &graph->nodes[i]);
    return (CUgraphExec)clone;
}

void mock_destroy_graph(void *graph)
{
    for (uint32_t i = 0; i < ((CUgraph)graph)->count; i++)
        tell(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING, &((CUgraph)graph)->nodes[i], NULL);
    free(graph);
}

uint32_t mock_stream_id(CUstream stream)
{
    return stream ? stream->id : DEFAULT_STREAM_ID;
}

uint64_t mock_node_id(CUgraphNode node)
{
    return node->id;
}
