/* The path of every launch: a packet becomes a kernel's record and a flight. */
#include "guest/amd/packets.h"
#include "guest/origin.h"

#include <stdlib.h>

/* Where overflow aborts, at least one packet in so many parts of the ring is watched. */
enum { WATCHED_PARTS = 64, SPARE_PACKETS = 2 };
#define ROOM_POLL_NS (20 * GT_MICROSECOND)

static struct gt_amd_origin *near_origin(struct gt_amd_queue *queue, uint64_t index)
{
    return &queue->near_origins[index % GT_AMD_NEAR_ORIGINS];
}

static struct gt_amd_origin *far_origin(struct gt_amd_queue *queue, uint64_t index)
{
    return &queue->far_origins[index & (2 * queue->size - 1)];
}

static void note_origin(struct gt_amd_origin *origin, uint64_t count)
{
    struct gt_work work;
    gt_amd_note_origin(&work);
    origin->call = work.call;
    origin->launched = work.launched;
    origin->range = work.range;
    origin->count = (uint32_t)count;
    origin->thread = work.record.thread;
    origin->scope = work.scope;
    origin->site = work.site;
    origin->stream = work.stream;
    origin->graph = work.graph;
    origin->replay = work.node;
}

void gt_amd_note_reservation(struct gt_amd_queue *queue, uint64_t index, uint64_t count)
{
    uint64_t ahead = index - atomic_load_explicit(&queue->next_index, memory_order_acquire);
    if (GT_UNLIKELY(ahead >= 2 * queue->size))
        return;
    struct gt_amd_origin *origin =
        ahead < GT_AMD_NEAR_ORIGINS ? near_origin(queue, index) : far_origin(queue, index);
    if (GT_UNLIKELY(ahead >= GT_AMD_NEAR_ORIGINS))
        queue->has_far_origins = true;
    note_origin(origin, count);
    atomic_store_explicit(&origin->tag, index + 1, memory_order_release);
}

static bool starts_at(const struct gt_amd_origin *origin, uint64_t index)
{
    return atomic_load_explicit(&origin->tag, memory_order_acquire) == index + 1;
}

/* NULL if the packet was reserved while capture was off, or not through the runtime. */
static const struct gt_amd_origin *find_origin(struct gt_amd_queue *queue, uint64_t index)
{
    const struct gt_amd_origin *origin = near_origin(queue, index);
    if (GT_UNLIKELY(!starts_at(origin, index))) {
        uint64_t tag = atomic_load_explicit(&queue->run.tag, memory_order_relaxed);
        if (index + 1 - tag < queue->run.count)
            return &queue->run;
        if (!queue->has_far_origins || !starts_at(origin = far_origin(queue, index), index))
            return NULL;
    }
    if (GT_UNLIKELY(origin->count > 1))
        memcpy(&queue->run, origin, sizeof *origin);
    return origin;
}

static const struct gt_amd_symbol *find_symbol(struct gt_amd_queue *queue, uint64_t kernel_object)
{
    uint32_t epoch = atomic_load_explicit(&gt_amd_code_epoch, memory_order_relaxed);
    if (GT_UNLIKELY(queue->code_epoch != epoch)) {
        memset(queue->symbols, 0, sizeof queue->symbols);
        queue->code_epoch = epoch;
    }
    struct gt_amd_symbol *symbol =
        &queue->symbols[kernel_object / GT_CACHE_LINE % GT_AMD_CACHED_SYMBOLS];
    if (GT_UNLIKELY(symbol->kernel_object != kernel_object))
        *symbol = gt_amd_symbol(kernel_object, queue->flights.device);
    return symbol;
}

/* Has the packet tell us of its end, and says whether it could. */
static inline bool watch(struct gt_amd_queue *queue, struct gt_hsa_packet *packet, uint64_t index,
                         uint64_t id)
{
    struct gt_amd_flight *flight = gt_amd_next_flight(&queue->flights);
    if (GT_UNLIKELY(!flight))
        return false;
    flight->id = id;
    flight->packet_index = (uint32_t)index;
    flight->waits_for_earlier = packet->flags & GT_HSA_WAITS_FOR_EARLIER;
    if (GT_UNLIKELY(packet->signal)) {
        if (!(flight->loan = gt_amd_borrow(&packet->signal, 1, id, queue->flights.device)))
            return false;
    } else if (!(packet->signal =
                     GT_LIKELY(flight->own) ? flight->own : gt_amd_new_signal(flight))) {
        return false;
    }
    queue->watched_index = index;
    gt_amd_take_off(&queue->flights);
    return true;
}

static void describe_shape(struct gt_kernel *kernel, const struct gt_hsa_packet *packet)
{
    for (int axis = 0; axis < 3; axis++) {
        kernel->block[axis] = packet->workgroup[axis];
        kernel->grid[axis] = packet->grid[axis];
    }
    if (GT_UNLIKELY(packet->type == GT_HSA_VENDOR_PACKET)) {
        const uint64_t clusters[] = {packet->clusters.count_x, packet->clusters.count_y,
                                     packet->clusters.count_z};
        for (int axis = 0; axis < 3; axis++)
            kernel->grid[axis] = clusters[axis] * packet->clusters.size[axis] * kernel->block[axis];
    }
    kernel->shared_bytes = packet->shared_bytes;
    kernel->scratch_bytes = packet->scratch_bytes;
}

/* Gives the id of the kernel's record, or 0 if it has none. */
static uint64_t record_launch(struct gt_amd_queue *queue, const struct gt_hsa_packet *packet,
                              const struct gt_amd_origin *origin)
{
    const struct gt_amd_symbol *symbol = find_symbol(queue, packet->kernel_object);
    struct gt_amd_node node = {0};
    if (origin->graph)
        node = gt_amd_next_node(origin->graph, origin->replay, symbol->name_key);
    if (!symbol->is_selected)
        return 0;
    uint64_t id = gt_new_id();
    struct gt_kernel *kernel = gt_reserve(sizeof *kernel);
    if (GT_UNLIKELY(!kernel))
        return 0;
    /* Field by field: an initialiser would first clear the record, with a slow instruction. */
    struct gt_work *work = &kernel->work;
    uint8_t in_order = packet->flags & GT_HSA_WAITS_FOR_EARLIER ? GT_IN_ORDER : 0;
    work->record = (struct gt_record){
        .kind = GT_KERNEL, .flags = GT_UNFINISHED | in_order, .thread = origin->thread, .id = id};
    work->call = origin->call;
    work->launched = origin->launched;
    work->range = origin->range;
    work->scope = origin->scope;
    work->device = queue->device_id;
    work->stream = origin->stream;
    work->queue = queue->number;
    work->graph = origin->graph;
    work->node = node.number;
    work->site = origin->site;
    gt_note_capture(work, node.scope);
    work->clock = 0;
    kernel->symbol = symbol->id;
    describe_shape(kernel, packet);
    if (GT_UNLIKELY(queue->gate))
        gt_amd_select_kernel(queue->gate, symbol, work);
    gt_commit(sizeof *kernel);
    return id;
}

enum packet_class { DISPATCH, SIGNALLING, MARKER, UNKNOWN };

static enum packet_class classify(const struct gt_hsa_packet *packet)
{
    if (GT_LIKELY(packet->type == GT_HSA_DISPATCH))
        return DISPATCH;
    if (packet->type == GT_HSA_BARRIER_AND || packet->type == GT_HSA_BARRIER_OR)
        return SIGNALLING;
    if (packet->type != GT_HSA_VENDOR_PACKET)
        return UNKNOWN;
    switch (packet->vendor_format) {
    case GT_HSA_EXTENDED_DISPATCH: return DISPATCH;
    case GT_HSA_PM4:
    case GT_HSA_BARRIER_VALUE: return SIGNALLING;
    case GT_HSA_INTERCEPT_MARKER: return MARKER;
    default: return UNKNOWN;
    }
}

static void count_unknown(const struct gt_hsa_packet *packet)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    gt_lose(GT_LOST_NOT_UNDERSTOOD, 1);
    if (!atomic_flag_test_and_set(&has_warned))
        gt_warn("a queue had packets of an unknown kind (type %u, format %u), which were passed on "
                "and counted as lost",
                packet->type, packet->vendor_format);
}

/* The intercept queue of ROCm 5 aborts when the ring behind it is full, so we wait for room here,
 * where the program would wait for it untraced. That ring's state is hidden, but what lies before
 * a packet that has ended has left it. */
static void wait_for_room(struct gt_amd_queue *queue, uint64_t index)
{
    struct gt_amd_flights *flights = &queue->flights;
    uint32_t room = queue->size / (queue->gate ? GT_AMD_GATED_PACKETS : 1) - SPARE_PACKETS;
    while ((uint32_t)index - flights->finished_index >= room && gt_amd_in_flight(flights)) {
        uint32_t before = flights->finished_index;
        gt_amd_collect();
        if (flights->finished_index == before)
            gt_sleep_ns(ROOM_POLL_NS);
    }
}

/* Work that we do not record is watched if it would spoil the times of a borrowed signal. */
static bool needs_watching(const struct gt_amd_queue *queue, const struct gt_hsa_packet *packet,
                           uint64_t index)
{
    return (packet->signal && gt_amd_may_be_borrowed(packet->signal)) ||
           (queue->overflow_aborts && index - queue->watched_index > queue->size / WATCHED_PARTS);
}

static inline __attribute__((always_inline)) void
handle(struct gt_amd_queue *queue, struct gt_hsa_packet *packet, uint64_t index)
{
    if (queue->overflow_aborts)
        wait_for_room(queue, index);
    const struct gt_amd_origin *origin = find_origin(queue, index);
    bool is_captured = origin || gt_capturing(GT_CAPTURE_KERNELS);
    enum packet_class class = classify(packet);
    uint64_t id = 0;
    if (class == DISPATCH && is_captured) {
        struct gt_amd_origin here;
        if (GT_UNLIKELY(!origin))
            note_origin(&here, 1);
        id = record_launch(queue, packet, origin ? origin : &here);
    } else if (class == UNKNOWN && is_captured) {
        count_unknown(packet);
    }
    if (!id && (class > SIGNALLING || !needs_watching(queue, packet, index)))
        return;
    if (GT_UNLIKELY(!watch(queue, packet, index, id)) && id) {
        gt_withdraw(id);
        gt_lose(GT_LOST_NO_RESOURCES, 1);
    }
}

static __attribute__((noinline)) void intercept_gated(struct gt_amd_queue *queue,
                                                      const struct gt_hsa_packet *packets,
                                                      uint64_t count, uint64_t index,
                                                      gt_hsa_writer *write)
{
    struct gt_hsa_packet *gated = calloc(count, GT_AMD_GATED_PACKETS * sizeof *gated), *end = gated;
    if (!gated)
        gt_lose(GT_LOST_NO_RESOURCES, count);
    for (uint64_t i = 0; gated && i < count; i++) {
        struct gt_hsa_packet packet = packets[i];
        handle(queue, &packet, index + i);
        *end = packet;
        end += classify(&packet) == DISPATCH ? gt_amd_gate_kernel(queue->gate, &packet, end) : 1;
    }
    atomic_store_explicit(&queue->next_index, index + count, memory_order_release);
    write(gated ? gated : packets, gated ? (uint64_t)(end - gated) : count);
    free(gated);
}

/* A batch goes on in one piece: ROCr holds back what does not fit, and a further piece could pass
 * it. */
void gt_amd_intercept(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index,
                      void *data, gt_hsa_writer *write)
{
    struct gt_amd_queue *queue = data;
    if (GT_UNLIKELY(queue->gate)) {
        intercept_gated(queue, packets, count, index, write);
        return;
    }
    struct gt_hsa_packet single;
    struct gt_hsa_packet *copies = GT_LIKELY(count == 1) ? &single : calloc(count, sizeof single);
    if (GT_UNLIKELY(!copies))
        gt_lose(GT_LOST_NO_RESOURCES, count);
    for (uint64_t i = 0; copies && i < count; i++) {
        copies[i] = packets[i];
        handle(queue, &copies[i], index + i);
    }
    atomic_store_explicit(&queue->next_index, index + count, memory_order_release);
    write(copies ? copies : packets, count);
    if (GT_UNLIKELY(copies != &single))
        free(copies);
}
