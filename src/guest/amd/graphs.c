/* The identity of a graph's nodes, and the ranges that they were captured in.
 *
 * HIP does not say which node a packet comes from. It submits a graph in an order that respects its
 * edges and is the same in every replay, so the n-th launch of a kernel is the n-th node that has
 * that kernel. All copies and fills count as one kernel. */
#include "base/map.h"
#include "guest/amd/amd.h"
#include "guest/origin.h"

#include <pthread.h>
#include <stdlib.h>

struct node {
    uint64_t key;
    uintptr_t stream; /* that it was captured on */
    uint64_t scope;
    uint64_t later_scope; /* of the copies and fills between it and the next kernel */
    bool has_later;
    uint32_t twin;           /* the next node with the same key, or 0 */
    uint32_t replay, cursor; /* in the first of its twins: the last one met in that replay */
};

/* As captured, or as instantiated. Node 0 stands for the graph's start. */
struct graph {
    struct node *nodes;
    uint32_t count, capacity;
    bool has_branches;         /* it was captured on several streams */
    struct gt_map first_twins; /* key -> node */
    uint32_t number, replays;
    uint32_t replay, last_kernel; /* where the replay that is being submitted stands */
};

_Thread_local struct gt_amd_replay gt_amd_replay;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map by_handle, by_number;
static uint32_t graphs_made, open_captures;

static struct node *add_node(struct graph *graph, struct node node)
{
    if (graph->count == graph->capacity) {
        uint32_t capacity = 2 * graph->capacity + 2;
        struct node *nodes = realloc(graph->nodes, capacity * sizeof *nodes);
        if (!nodes)
            return NULL;
        graph->nodes = nodes;
        graph->capacity = capacity;
    }
    graph->nodes[graph->count] = node;
    return &graph->nodes[graph->count++];
}

static void remove_graph(uintptr_t handle)
{
    struct gt_map_entry *entry = gt_map_find(&by_handle, handle);
    if (!entry)
        return;
    struct graph *graph = entry->pointer;
    gt_map_remove(&by_handle, entry);
    if ((entry = gt_map_find(&by_number, graph->number)))
        gt_map_remove(&by_number, entry);
    gt_map_free(&graph->first_twins);
    free(graph->nodes);
    free(graph);
}

static void forget(uintptr_t handle)
{
    pthread_mutex_lock(&lock);
    remove_graph(handle);
    pthread_mutex_unlock(&lock);
}

static struct graph *find_or_add(uintptr_t handle)
{
    struct graph *graph = gt_map_pointer(&by_handle, handle);
    if (graph || !handle || !(graph = calloc(1, sizeof *graph)))
        return graph;
    struct gt_map_entry *entry =
        add_node(graph, (struct node){0}) ? gt_map_put(&by_handle, handle) : NULL;
    if (entry)
        return entry->pointer = graph;
    free(graph->nodes);
    free(graph);
    return NULL;
}

/* The node that the key's next launch in this replay belongs to, which is added if it is new. */
static uint32_t next_twin(struct graph *graph, uint64_t key, uint32_t replay)
{
    struct gt_map_entry *entry = gt_map_put(&graph->first_twins, key);
    if (!entry)
        return 0;
    uint32_t first = (uint32_t)entry->value, last = 0, next = first;
    if (first && graph->nodes[first].replay == replay) {
        last = graph->nodes[first].cursor;
        next = graph->nodes[last].twin;
    }
    if (!next) {
        next = graph->count;
        if (!add_node(graph, (struct node){.key = key}))
            return 0;
        if (last)
            graph->nodes[last].twin = next;
        else
            entry->value = first = next;
    }
    graph->nodes[first].replay = replay;
    graph->nodes[first].cursor = next;
    return next;
}

struct gt_amd_node gt_amd_next_node(uint32_t number, uint32_t replay, uint64_t key)
{
    struct gt_amd_node result = {0};
    pthread_mutex_lock(&lock);
    struct graph *graph = gt_map_pointer(&by_number, number);
    if (graph && (result.number = next_twin(graph, key, replay))) {
        if (graph->replay != replay)
            graph->last_kernel = 0;
        graph->replay = replay;
        if (key == GT_AMD_TRANSFER_KEY) {
            result.scope = graph->nodes[graph->last_kernel].later_scope;
        } else {
            result.scope = graph->nodes[result.number].scope;
            graph->last_kernel = result.number;
        }
    }
    pthread_mutex_unlock(&lock);
    return result;
}

/* Twins from different streams may be submitted in any order, and a copy or fill then has no known
 * place among the kernels. No ranges are better than the wrong ones. */
static void drop_doubtful_scopes(struct graph *graph)
{
    for (uint32_t i = 0; graph->has_branches && i < graph->count; i++)
        graph->nodes[i].later_scope = 0;
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&graph->first_twins, entry));) {
        const struct node *first = &graph->nodes[entry->value];
        bool streams_differ = false, scopes_differ = false;
        for (uint32_t i = first->twin; i; i = graph->nodes[i].twin) {
            streams_differ |= graph->nodes[i].stream != first->stream;
            scopes_differ |= graph->nodes[i].scope != first->scope;
        }
        for (uint64_t i = entry->value; i && streams_differ && scopes_differ;) {
            graph->nodes[i].scope = 0;
            i = graph->nodes[i].twin;
        }
    }
}

/* Gives a graph what was captured into another, as if that had been replayed once. */
static void copy_capture(uintptr_t to, uintptr_t from)
{
    pthread_mutex_lock(&lock);
    const struct graph *captured = gt_map_pointer(&by_handle, from);
    struct graph *graph = captured ? find_or_add(to) : NULL;
    if (graph) {
        uint32_t replay = ++graph->replays;
        graph->has_branches = captured->has_branches;
        graph->nodes[0] = captured->nodes[0];
        for (uint32_t i = 1; i < captured->count; i++) {
            uint32_t twin = next_twin(graph, captured->nodes[i].key, replay);
            if (!twin)
                break;
            graph->nodes[twin].stream = captured->nodes[i].stream;
            graph->nodes[twin].scope = captured->nodes[i].scope;
            graph->nodes[twin].later_scope = captured->nodes[i].later_scope;
        }
        drop_doubtful_scopes(graph);
    }
    pthread_mutex_unlock(&lock);
}

static void add_captured(struct graph *graph, struct node node)
{
    struct node *start = &graph->nodes[0], *last = &graph->nodes[graph->count - 1];
    if (!start->stream)
        start->stream = node.stream;
    graph->has_branches |= start->stream != node.stream;
    if (node.key != GT_AMD_TRANSFER_KEY) {
        add_node(graph, node);
        return;
    }
    last->later_scope = !last->has_later || last->later_scope == node.scope ? node.scope : 0;
    last->has_later = true;
}

/* Functions with these words take a module's function, and the others one of the host program. */
static uint64_t key_of_node(uintptr_t node, const char *call, uintptr_t stream)
{
    struct gt_hip_kernel_node parameters;
    if (!strstr(call, "Launch") || GT_AMD_CALL(hipGraphKernelNodeGetParams)(node, &parameters))
        return GT_AMD_TRANSFER_KEY;
    const char *name = strstr(call, "Module") || strstr(call, "Drv")
                           ? GT_AMD_CALL(hipKernelNameRef)(parameters.function)
                           : GT_AMD_CALL(hipKernelNameRefByPtr)(parameters.function, stream);
    return gt_amd_name_key(name ? name : "");
}

static bool adds_work(const char *call)
{
    return (strstr(call, "Launch") && !strstr(call, "Graph") && !strstr(call, "HostFunc")) ||
           strstr(call, "Memcpy") || strstr(call, "Memset");
}

/* After a call that added work to a capture, the stream's only dependency is the new node. These
 * queries succeed as that call did, so they leave HIP's last error as it is. */
static void after_stream_call(uint16_t function, uintptr_t stream)
{
    const char *call = gt_function(function)->name;
    int status;
    unsigned long long capture;
    uintptr_t handle;
    const uintptr_t *last_nodes;
    size_t count;
    if (stream <= GT_HIP_LEGACY_STREAM || !adds_work(call) ||
        GT_AMD_CALL(hipStreamGetCaptureInfo_v2)(stream, &status, &capture, &handle, &last_nodes,
                                                &count) ||
        status != GT_HIP_CAPTURING || count != 1)
        return;
    struct node node = {.key = key_of_node(*last_nodes, call, stream),
                        .stream = stream,
                        .scope = gt_current_scope()};
    pthread_mutex_lock(&lock);
    struct graph *graph = find_or_add(handle);
    if (graph)
        add_captured(graph, node);
    pthread_mutex_unlock(&lock);
}

static int count_capture(int status, int change)
{
    pthread_mutex_lock(&lock);
    if (status == GT_HIP_SUCCESS && (change > 0 || open_captures))
        open_captures += change;
    gt_watch_stream_calls(open_captures ? after_stream_call : NULL);
    pthread_mutex_unlock(&lock);
    return status;
}

/* A graph that is destroyed with a failed capture may leave its handle to the next. */
static int began_capture(int status, uintptr_t stream)
{
    int state;
    unsigned long long capture;
    uintptr_t handle;
    if (status == GT_HIP_SUCCESS &&
        !GT_AMD_CALL(hipStreamGetCaptureInfo_v2)(stream ? stream : GT_PER_THREAD_STREAM, &state,
                                                 &capture, &handle, NULL, NULL) &&
        state == GT_HIP_CAPTURING)
        forget(handle);
    return count_capture(status, 1);
}

static int on_begin_capture(uintptr_t stream, int mode)
{
    return began_capture(GT_NEXT(hipStreamBeginCapture, on_begin_capture)(stream, mode), stream);
}

static int on_begin_own_capture(uintptr_t stream, int mode)
{
    return began_capture(GT_NEXT(hipStreamBeginCapture_spt, on_begin_capture)(stream, mode),
                         stream);
}

static int on_begin_capture_to(uintptr_t stream, uintptr_t graph, const void *dependencies,
                               const void *edges, size_t count, int mode)
{
    return count_capture(GT_NEXT(hipStreamBeginCaptureToGraph, on_begin_capture_to)(
                             stream, graph, dependencies, edges, count, mode),
                         1);
}

static int on_end_capture(uintptr_t stream, uintptr_t *graph)
{
    return count_capture(GT_NEXT(hipStreamEndCapture, on_end_capture)(stream, graph), -1);
}

static int on_end_own_capture(uintptr_t stream, uintptr_t *graph)
{
    return count_capture(GT_NEXT(hipStreamEndCapture_spt, on_end_capture)(stream, graph), -1);
}

static int made_from(int status, const uintptr_t *made, uintptr_t graph)
{
    if (status == GT_HIP_SUCCESS)
        copy_capture(*made, graph);
    return status;
}

static int on_clone(uintptr_t *made, uintptr_t graph)
{
    return made_from(GT_NEXT(hipGraphClone, on_clone)(made, graph), made, graph);
}

static int on_instantiate(uintptr_t *made, uintptr_t graph, void *bad_node, char *log, size_t size)
{
    return made_from(GT_NEXT(hipGraphInstantiate, on_instantiate)(made, graph, bad_node, log, size),
                     made, graph);
}

static int on_instantiate_flags(uintptr_t *made, uintptr_t graph, unsigned long long flags)
{
    return made_from(
        GT_NEXT(hipGraphInstantiateWithFlags, on_instantiate_flags)(made, graph, flags), made,
        graph);
}

static int on_instantiate_parameters(uintptr_t *made, uintptr_t graph, void *parameters)
{
    return made_from(
        GT_NEXT(hipGraphInstantiateWithParams, on_instantiate_parameters)(made, graph, parameters),
        made, graph);
}

static int on_update(uintptr_t executable, uintptr_t graph, void *bad_node, void *result)
{
    return made_from(GT_NEXT(hipGraphExecUpdate, on_update)(executable, graph, bad_node, result),
                     &executable, graph);
}

static int on_destroy(uintptr_t graph)
{
    forget(graph);
    return GT_NEXT(hipGraphDestroy, on_destroy)(graph);
}

static int on_destroy_executable(uintptr_t executable)
{
    forget(executable);
    return GT_NEXT(hipGraphExecDestroy, on_destroy)(executable);
}

static struct gt_amd_replay begin_replay(uintptr_t executable)
{
    struct gt_amd_replay replay = {0};
    pthread_mutex_lock(&lock);
    struct graph *graph = find_or_add(executable);
    if (graph && !graph->number) {
        struct gt_map_entry *entry = gt_map_put(&by_number, graphs_made + 1);
        if (entry) {
            entry->pointer = graph;
            graph->number = ++graphs_made;
        }
    }
    if (graph)
        replay = (struct gt_amd_replay){graph->number, ++graph->replays};
    pthread_mutex_unlock(&lock);
    return replay;
}

static int launch(int (*next)(uintptr_t, uintptr_t), uintptr_t executable, uintptr_t stream)
{
    gt_amd_replay = begin_replay(executable);
    int status = next(executable, stream);
    gt_amd_replay = (struct gt_amd_replay){0};
    return status;
}

static int on_launch(uintptr_t executable, uintptr_t stream)
{
    return launch(GT_NEXT(hipGraphLaunch, on_launch), executable, stream);
}

static int on_own_launch(uintptr_t executable, uintptr_t stream)
{
    return launch(GT_NEXT(hipGraphLaunch_spt, on_launch), executable, stream);
}

void gt_amd_hook_graphs(bool wants_scopes)
{
    GT_HOOK(hipGraphLaunch, on_launch);
    GT_HOOK(hipGraphLaunch_spt, on_own_launch);
    GT_HOOK(hipGraphExecDestroy, on_destroy_executable);
    if (!wants_scopes)
        return;
    GT_HOOK(hipStreamBeginCapture, on_begin_capture);
    GT_HOOK(hipStreamBeginCapture_spt, on_begin_own_capture);
    GT_HOOK(hipStreamBeginCaptureToGraph, on_begin_capture_to);
    GT_HOOK(hipStreamEndCapture, on_end_capture);
    GT_HOOK(hipStreamEndCapture_spt, on_end_own_capture);
    GT_HOOK(hipGraphClone, on_clone);
    GT_HOOK(hipGraphInstantiate, on_instantiate);
    GT_HOOK(hipGraphInstantiateWithFlags, on_instantiate_flags);
    GT_HOOK(hipGraphInstantiateWithParams, on_instantiate_parameters);
    GT_HOOK(hipGraphExecUpdate, on_update);
    GT_HOOK(hipGraphDestroy, on_destroy);
}

void gt_amd_forget_graphs(void)
{
    pthread_mutex_init(&lock, NULL);
    by_handle = by_number = (struct gt_map){0};
}
