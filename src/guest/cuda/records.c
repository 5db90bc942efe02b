#include "guest/cuda/records.h"

#include "guest/cuda/devices.h"
#include "guest/cuda/graphs.h"
#include "guest/cuda/launches.h"
#include "guest/cuda/symbols.h"
#include "guest/origin.h"
#include "guest/recorder.h"

static struct gt_cuda_symbols symbols = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What was launched while capture was on is wanted. The driver's own work has no launch. */
static bool is_wanted(struct gt_cuda_launch *launch, uint32_t capture)
{
    if (!launch)
        return gt_capturing(capture);
    launch->answered = true;
    return launch->wanted && (gt_capture_word() & capture);
}

static void note_node(struct gt_work *work, uint32_t graph, const uint32_t node[2])
{
    enum { GRAPH_SHIFT = 32 };
    if (!graph)
        return;
    work->graph = graph;
    work->node = node[0] + 1;
    gt_note_capture(work, gt_cuda_capture_scope((uint64_t)node[1] << GRAPH_SHIFT | node[0]));
}

static void store_work(struct gt_work *work, size_t size, struct gt_cuda_launch *launch,
                       bool at_exit)
{
    struct gt_record *record = &work->record;
    work->launched = record->begin;
    if (launch) {
        record->thread = launch->thread;
        work->call = launch->call;
        work->launched = launch->launched;
        work->range = launch->range;
        work->scope = launch->scope;
        work->site = work->site ? work->site : launch->site;
    }
    bool stood_for =
        launch && launch->type == (record->kind == GT_KERNEL ? GT_CUDA_KERNEL : GT_CUDA_COPY);
    if (stood_for) {
        record->id = launch->id;
        launch->id = 0;
    }
    if (!record->end) {
        if (record->id)
            gt_withdraw(record->id);
        if (!at_exit) {
            gt_lose(GT_LOST_BY_VENDOR, 1);
            return;
        }
        record->flags = GT_UNFINISHED;
        record->id = gt_new_id();
        record->begin = work->launched;
    }
    gt_emit_text(work, size, NULL, 0);
}

static void store_kernel(const struct gt_cupti_kernel *from, bool at_exit)
{
    struct gt_cuda_launch *launch = gt_cuda_launch_find(from->correlation);
    struct gt_symbol details = {.registers = from->registers,
                                .shared_bytes = from->static_shared,
                                .scratch_bytes = from->local_per_thread};
    struct gt_kernel kernel = {
        .work = {.record = {.kind = GT_KERNEL, .begin = from->start, .end = from->end},
                 .device = gt_cuda_device(from->device),
                 .stream = gt_cuda_stream(from->stream)},
        .shared_bytes = from->static_shared + from->dynamic_shared,
        .scratch_bytes = from->local_per_thread};
    if (!is_wanted(launch, GT_CAPTURE_KERNELS) ||
        !gt_cuda_symbol(&symbols, from->name, &details, &kernel.symbol))
        return;
    for (size_t i = 0; i < GT_COUNT(kernel.grid); i++) {
        kernel.block[i] = from->block[i];
        kernel.grid[i] = (uint64_t)from->grid[i] * from->block[i];
    }
    note_node(&kernel.work, from->graph, from->node);
    store_work(&kernel.work, sizeof kernel, launch, at_exit);
}

static enum gt_copy_type copy_type(const struct gt_cupti_copy *from)
{
    if (from->kind == GT_CUPTI_FILL)
        return GT_FILL;
    switch (from->direction) {
    case GT_CUPTI_HOST_TO_DEVICE:
    case GT_CUPTI_HOST_TO_ARRAY: return GT_HOST_TO_DEVICE;
    case GT_CUPTI_DEVICE_TO_HOST:
    case GT_CUPTI_ARRAY_TO_HOST: return GT_DEVICE_TO_HOST;
    case GT_CUPTI_ARRAY_TO_ARRAY:
    case GT_CUPTI_ARRAY_TO_DEVICE:
    case GT_CUPTI_DEVICE_TO_ARRAY:
    case GT_CUPTI_DEVICE_TO_DEVICE: return GT_DEVICE_TO_DEVICE;
    case GT_CUPTI_HOST_TO_HOST: return GT_HOST_TO_HOST;
    case GT_CUPTI_PEER_TO_PEER: return GT_PEER_TO_PEER;
    default: return GT_COPY_OTHER;
    }
}

static void store_copy(const struct gt_cupti_copy *from, bool at_exit)
{
    bool peer = from->kind == GT_CUPTI_PEER_COPY;
    struct gt_cuda_launch *launch =
        gt_cuda_launch_find(peer ? from->peer.correlation : from->local.correlation);
    if (!is_wanted(launch, GT_CAPTURE_COPIES))
        return;
    enum gt_copy_type type = copy_type(from);
    uint32_t device = gt_cuda_device(from->device);
    struct gt_copy copy = {
        .work = {.record = {.kind = GT_COPY, .type = type, .begin = from->start, .end = from->end},
                 .device = device,
                 .stream = gt_cuda_stream(from->stream)},
        .bytes = from->bytes,
        .pageable = type != GT_FILL && (from->source_kind == GT_CUPTI_PAGEABLE ||
                                        from->target_kind == GT_CUPTI_PAGEABLE)};
    if (peer) {
        copy.source = gt_cuda_device(from->peer.source);
        copy.target = gt_cuda_device(from->peer.target);
        note_node(&copy.work, from->peer.graph, from->peer.node);
    } else {
        copy.source = type == GT_DEVICE_TO_HOST || type == GT_DEVICE_TO_DEVICE ? device : 0;
        copy.target = type != GT_DEVICE_TO_HOST && type != GT_HOST_TO_HOST ? device : 0;
        note_node(&copy.work, from->local.graph, from->local.node);
    }
    store_work(&copy.work, sizeof copy, launch, at_exit);
}

static enum gt_memory_type memory_type(const struct gt_cupti_memory *from)
{
    switch (from->memory_kind) {
    case GT_CUPTI_PAGEABLE: /* registered */
    case GT_CUPTI_PINNED: return GT_PINNED_MEMORY;
    case GT_CUPTI_MANAGED:
    case GT_CUPTI_MANAGED_STATIC: return GT_MANAGED_MEMORY;
    default: return from->pool_type ? GT_POOLED_MEMORY : GT_DEVICE_MEMORY;
    }
}

static void store_memory(const struct gt_cupti_memory *from)
{
    struct gt_cuda_launch *launch = gt_cuda_launch_find(from->correlation);
    if (!is_wanted(launch, GT_CAPTURE_MEMORY))
        return;
    enum gt_memory_type type = memory_type(from);
    struct gt_memory memory = {
        .record = {.kind = GT_MEMORY,
                   .flags = from->operation == GT_CUPTI_RELEASE ? GT_RELEASE : 0,
                   .type = type,
                   .thread = launch ? launch->thread : 0,
                   .begin = from->time,
                   .end = from->time},
        .call = launch ? launch->call : 0,
        .address = from->address,
        .bytes = from->bytes,
        .device = type == GT_PINNED_MEMORY ? 0 : gt_cuda_device(from->device)};
    GT_EMIT(&memory);
}

void gt_cuda_store(const struct gt_cupti_record *record, bool at_exit)
{
    switch (record->kind) {
    case GT_CUPTI_KERNEL: store_kernel((const void *)record, at_exit); break;
    case GT_CUPTI_COPY:
    case GT_CUPTI_PEER_COPY:
    case GT_CUPTI_FILL: store_copy((const void *)record, at_exit); break;
    case GT_CUPTI_MEMORY: store_memory((const void *)record); break;
    default: break; /* the program's own profiler asked for it */
    }
}
