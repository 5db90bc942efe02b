/* Compute queues. A kernel only lets time pass. A queue runs one packet at a time, except that
 * packets without the barrier bit overtake the slow kernel. */
#include "fakekfd.h"

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>
#include <string.h>

enum { VENDOR_PM4 = 1, VENDOR_BARRIER_VALUE = 2, VENDOR_EXTENDED_DISPATCH = 3 };
enum { INSUFFICIENT_SCRATCH = 1 };

/* What the extended dispatch packet of ROCm 7 has in other places than the plain one. */
struct extended_dispatch {
    uint16_t header_and_workgroup[6];
    uint32_t clusters_x;
    uint16_t clusters_y, clusters_z;
    uint8_t cluster_size[3], hint;
    uint64_t segments_object_and_arguments[3];
    hsa_signal_t dependency;
};

union packet {
    struct {
        uint8_t type, flags, vendor_format;
    };
    uint16_t header;
    hsa_kernel_dispatch_packet_t dispatch; /* all kinds keep the completion signal here */
    struct extended_dispatch extended;
    hsa_barrier_and_packet_t barrier;
    hsa_amd_barrier_value_packet_t value;
};

static amd_signal_t *signal_of(hsa_signal_t handle)
{
    return (amd_signal_t *)handle.handle;
}

static const amd_queue_t *descriptor(const struct queue *queue)
{
    return (void *)((char *)queue->read_index - offsetof(amd_queue_t, read_dispatch_id));
}

static bool is_vendor(const union packet *packet, unsigned format)
{
    return packet->type == HSA_PACKET_TYPE_VENDOR_SPECIFIC && packet->vendor_format == format;
}

static bool is_kernel(const union packet *packet)
{
    return packet->type == HSA_PACKET_TYPE_KERNEL_DISPATCH ||
           is_vendor(packet, VENDOR_EXTENDED_DISPATCH);
}

static bool is_named(const union packet *packet, const char *name)
{
    return is_kernel(packet) && kernel_is(packet->dispatch.kernel_object, name);
}

/* The owner may destroy the signal as soon as its value changes. */
static void add_to_signal(amd_signal_t *signal, int64_t amount)
{
    bool interrupts = signal->event_mailbox_ptr;
    uint32_t event = signal->event_id;
    __atomic_add_fetch(&signal->value, amount, __ATOMIC_ACQ_REL);
    if (interrupts)
        event_set(event);
}

static bool barrier_open(const hsa_barrier_and_packet_t *barrier, bool needs_all)
{
    unsigned given = 0, done = 0;
    for (size_t i = 0; i < COUNT(barrier->dep_signal); i++)
        if (barrier->dep_signal[i].handle) {
            given++;
            done += LOAD(&signal_of(barrier->dep_signal[i])->value) == 0;
        }
    return needs_all ? done == given : done > 0 || !given;
}

static bool value_reached(const hsa_amd_barrier_value_packet_t *barrier)
{
    if (!barrier->signal.handle)
        return true;
    int64_t value = LOAD(&signal_of(barrier->signal)->value) & barrier->mask;
    switch (barrier->cond) {
    case HSA_SIGNAL_CONDITION_EQ: return value == barrier->value;
    case HSA_SIGNAL_CONDITION_NE: return value != barrier->value;
    case HSA_SIGNAL_CONDITION_LT: return value < barrier->value;
    default: return value >= barrier->value;
    }
}

/* A kernel that needs more scratch than its queue has stalls until the runtime has made some. */
static bool has_scratch(struct queue *queue, const union packet *packet)
{
    const amd_queue_t *shared = descriptor(queue);
    amd_signal_t *request = signal_of(shared->queue_inactive_signal);
    uint32_t needed = packet->dispatch.private_segment_size;
    if (queue->asked_for_scratch) {
        queue->asked_for_scratch = LOAD(&request->value) != 0;
        if (!queue->asked_for_scratch)
            log_record(queue, "scratch", now_ns(), now_ns(), "\"lane_bytes\":%u",
                       shared->scratch_wave64_lane_byte_size);
    } else if (needed > shared->scratch_wave64_lane_byte_size) {
        queue->asked_for_scratch = true;
        add_to_signal(request, INSUFFICIENT_SCRATCH);
    }
    return !queue->asked_for_scratch;
}

static bool may_start(struct queue *queue, const union packet *packet)
{
    if (queue->has_straggler && packet->header & 1 << HSA_PACKET_HEADER_BARRIER)
        return false;
    if (is_vendor(packet, VENDOR_EXTENDED_DISPATCH)) {
        const amd_signal_t *dependency = signal_of(packet->extended.dependency);
        return !dependency || !LOAD(&dependency->value);
    }
    switch (packet->type) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH: return has_scratch(queue, packet);
    case HSA_PACKET_TYPE_BARRIER_AND: return barrier_open(&packet->barrier, true);
    case HSA_PACKET_TYPE_BARRIER_OR: return barrier_open(&packet->barrier, false);
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
        return packet->vendor_format != VENDOR_BARRIER_VALUE || value_reached(&packet->value);
    default: die("unknown AQL packet type %u", packet->type);
    }
}

static bool start(struct queue *queue)
{
    if (!queue_has_work(queue))
        return false;
    union packet *packet = queue->ring;
    packet += queue->next % (queue->ring_bytes / sizeof *packet);
    if ((LOAD(&packet->header) & 0xff) == HSA_PACKET_TYPE_INVALID || !may_start(queue, packet))
        return false;
    /* Loading code ends with a PM4 packet that flushes the instruction cache. */
    if (is_vendor(packet, VENDOR_PM4)) {
        names_invalidate();
        counters_execute(queue, packet);
    }
    if (!is_named(packet, config()->slow_kernel)) {
        memcpy(queue->packet, packet, sizeof *packet);
        queue->start_ns = now_ns();
        queue->end_ns = queue->start_ns + (is_kernel(packet) ? config()->kernel_ns : 0);
    } else if (!queue->has_straggler) {
        memcpy(queue->straggler, packet, sizeof *packet);
        queue->straggler_start_ns = now_ns();
        queue->straggler_index = queue->next;
        queue->has_straggler = true;
    } else {
        return false;
    }
    STORE(&packet->header, HSA_PACKET_TYPE_INVALID);
    STORE(queue->read_index, ++queue->next);
    return true;
}

static const char *kind_of(const union packet *packet)
{
    if (packet->type == HSA_PACKET_TYPE_VENDOR_SPECIFIC)
        return packet->vendor_format == VENDOR_BARRIER_VALUE ? "barrier_value" : "pm4";
    return packet->type == HSA_PACKET_TYPE_BARRIER_AND ? "barrier_and" : "barrier_or";
}

static hsa_dim3_t grid_of(const union packet *packet)
{
    const hsa_kernel_dispatch_packet_t *d = &packet->dispatch;
    const struct extended_dispatch *e = &packet->extended;
    if (packet->type == HSA_PACKET_TYPE_KERNEL_DISPATCH)
        return (hsa_dim3_t){d->grid_size_x, d->grid_size_y, d->grid_size_z};
    return (hsa_dim3_t){e->clusters_x * e->cluster_size[0] * d->workgroup_size_x,
                        (uint32_t)e->clusters_y * e->cluster_size[1] * d->workgroup_size_y,
                        (uint32_t)e->clusters_z * e->cluster_size[2] * d->workgroup_size_z};
}

static uint64_t waves_of(const union packet *packet)
{
    const hsa_kernel_dispatch_packet_t *d = &packet->dispatch;
    hsa_dim3_t grid = grid_of(packet);
    uint64_t x = d->workgroup_size_x, y = d->workgroup_size_y, z = d->workgroup_size_z;
    uint64_t groups = (grid.x + x - 1) / x * ((grid.y + y - 1) / y) * ((grid.z + z - 1) / z);
    return groups * ((x * y * z + 63) / 64);
}

static void log_packet(const struct queue *queue, const union packet *packet, uint64_t index,
                       uint64_t start_ns, uint64_t end_ns)
{
    const hsa_kernel_dispatch_packet_t *d = &packet->dispatch;
    const amd_signal_t *signal = signal_of(d->completion_signal);
    const char *notify = !signal ? "none" : signal->event_mailbox_ptr ? "interrupt" : "memory";
    uint64_t hsa_queue = descriptor(queue)->hsa_queue.id;
#define COMMON "\"hsa_queue\":%lu,\"index\":%lu,\"header\":%u,\"signal\":\"%s\""
    if (!is_kernel(packet)) {
        log_record(queue, kind_of(packet), start_ns, end_ns, COMMON, hsa_queue, index,
                   packet->header, notify);
        return;
    }
    hsa_dim3_t grid = grid_of(packet);
    log_record(queue, "dispatch", start_ns, end_ns,
               COMMON ",\"kernel_object\":%lu,\"name\":\"%s\",\"grid\":[%u,%u,%u],"
                      "\"workgroup\":[%u,%u,%u],\"lds\":%u,\"scratch\":%u",
               hsa_queue, index, packet->header, notify, d->kernel_object,
               kernel_name(d->kernel_object), grid.x, grid.y, grid.z, d->workgroup_size_x,
               d->workgroup_size_y, d->workgroup_size_z, d->group_segment_size,
               d->private_segment_size);
}

static void stamp(const struct queue *queue, const union packet *packet, uint64_t start_ns,
                  uint64_t end_ns)
{
    amd_signal_t *signal = signal_of(packet->dispatch.completion_signal);
    bool reversed = is_named(packet, config()->reversed_kernel);
    signal->start_ts = gpu_ticks(queue->gpu, reversed ? end_ns : start_ns);
    signal->end_ts = gpu_ticks(queue->gpu, reversed ? start_ns : end_ns);
    if (is_named(packet, config()->zero_kernel))
        signal->start_ts = signal->end_ts = 0;
}

static bool finish(const struct queue *queue, const uint64_t *words, uint64_t index,
                   uint64_t start_ns, uint64_t end_ns)
{
    if (end_ns > start_ns && now_ns() < end_ns)
        return false;
    union packet packet;
    memcpy(&packet, words, sizeof packet);
    if (queue->is_counted && is_kernel(&packet))
        counters_add_waves(queue, waves_of(&packet));
    if (log_enabled())
        log_packet(queue, &packet, index, start_ns, end_ns);
    if (!packet.dispatch.completion_signal.handle)
        return true;
    if (descriptor(queue)->queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING)
        stamp(queue, &packet, start_ns, end_ns);
    add_to_signal(signal_of(packet.dispatch.completion_signal), -1);
    return true;
}

static uint64_t straggler_end_ns(const struct queue *queue)
{
    return queue->straggler_start_ns + config()->slow_ns;
}

uint64_t aql_next_end_ns(const struct queue *queue)
{
    if (queue->end_ns)
        return queue->end_ns;
    return queue->has_straggler ? straggler_end_ns(queue) : UINT64_MAX;
}

bool aql_step(struct queue *queue)
{
    if (queue->has_straggler && finish(queue, queue->straggler, queue->straggler_index,
                                       queue->straggler_start_ns, straggler_end_ns(queue))) {
        queue->has_straggler = false;
        return true;
    }
    if (!queue->end_ns)
        return start(queue);
    if (!finish(queue, queue->packet, queue->next - 1, queue->start_ns, queue->end_ns))
        return false;
    queue->start_ns = queue->end_ns = 0;
    return true;
}
