/* Calls, kernels and copies, as roctracer's activity records. */
#include "adapter.h"
#include "guest/amd/abi.h"

#include <string.h>

/* HIP's commands have the numbers of OpenCL's. */
enum command {
    KERNEL = 0x11f0,
    GRAPH_KERNEL,
    DEVICE_TO_HOST = 0x11f3,
    HOST_TO_DEVICE,
    DEVICE_TO_DEVICE,
    FILL = 0x1207
};
/* A slot holds the command, and above it the bytes. */
enum { COMMAND_BITS = 16, MAX_GPUS = 256 };

#define HELPER_KERNEL "__amd_rocclr_"

/* Of the copy or fill that the thread's call asks for. HIP may do that with a kernel. */
static _Thread_local struct transfer {
    uint64_t bytes;
    enum command command;
} transfer __attribute__((tls_model("initial-exec")));

static atomic_uint driver_nodes[MAX_GPUS];

/* The adapter pushes an id with its bits inverted, so that 0 is an id and not an empty stack. */
void gt_on_calls(const struct gputap_event *const *events, size_t count, void *unused)
{
    (void)unused;
    gt_lock_pools();
    for (size_t i = 0; i < count; i++) {
        const struct gputap_event *call = events[i];
        activity_domain_t domain = gt_domain_of(call->api);
        uint32_t op = gt_op_of_function[call->operation] - 1U;
        activity_record_t *record = gt_add_records(&gt_wishes[domain][op], call->external ? 2 : 1);
        if (!record)
            continue;
        if (call->external) {
            record->domain = ACTIVITY_DOMAIN_EXT_API;
            record->op = ACTIVITY_EXT_OP_EXTERN_ID;
            record->correlation_id = call->id;
            record++->external_id = ~call->external;
        }
        record->domain = domain;
        record->op = op;
        record->correlation_id = call->id;
        record->begin_ns = call->begin;
        record->end_ns = call->end;
        record->process_id = call->process;
        record->thread_id = call->thread;
    }
    gt_unlock_pools();
}

static uint64_t value_of(const struct gputap_argument *argument)
{
    uint64_t value = 0;
    memcpy(&value, argument->value, GT_MIN(argument->size, sizeof value));
    return value;
}

static struct transfer transfer_of(const struct gputap_event *call)
{
    enum { HIP_HOST_TO_DEVICE = 1, HIP_DEVICE_TO_HOST };
    uint64_t bytes = 0, kind = strstr(call->name, "Hto")   ? HIP_HOST_TO_DEVICE
                               : strstr(call->name, "toH") ? HIP_DEVICE_TO_HOST
                                                           : 0;
    struct gputap_argument argument;
    for (uint32_t i = 0; !gputap_argument(call, i, &argument); i++) {
        if (!strcmp(argument.name, "kind"))
            kind = value_of(&argument);
        else if (!strcmp(argument.name, "height"))
            bytes *= value_of(&argument);
        else if (!strcmp(argument.name, "sizeBytes") || !strcmp(argument.name, "count") ||
                 !strcmp(argument.name, "ByteCount") || !strcmp(argument.name, "width"))
            bytes = value_of(&argument);
    }
    bytes *= strstr(call->name, "D32") ? 4 : strstr(call->name, "D16") ? 2 : 1;
    return (struct transfer){bytes, kind == HIP_HOST_TO_DEVICE   ? HOST_TO_DEVICE
                                    : kind == HIP_DEVICE_TO_HOST ? DEVICE_TO_HOST
                                                                 : 0};
}

void gt_on_transfer_call(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                         void *unused)
{
    (void)slot, (void)unused;
    transfer = phase == GPUTAP_ENTER ? transfer_of(event) : (struct transfer){0};
}

static enum command command_of(const struct gputap_event *work)
{
    if (work->kind == GPUTAP_COPY)
        return work->operation == GPUTAP_HOST_TO_DEVICE   ? HOST_TO_DEVICE
               : work->operation == GPUTAP_DEVICE_TO_HOST ? DEVICE_TO_HOST
               : work->operation == GPUTAP_FILL           ? FILL
                                                          : DEVICE_TO_DEVICE;
    const char *name = work->kernel.symbol->name;
    if (GT_LIKELY(name[0] != '_' || name[1] != '_'))
        return KERNEL;
    if (strstr(name, HELPER_KERNEL "copy") == name)
        return transfer.command ? transfer.command : DEVICE_TO_DEVICE;
    return strstr(name, HELPER_KERNEL "fill") == name ? FILL : KERNEL;
}

/* At the launch, since ROCr may have gone when the work has ended. */
static void learn_driver_node(const struct gputap_device *device)
{
    int (*get_info)(uint64_t agent, int what, void *value) =
        gt_runtime_function("libhsa-runtime64", "hsa_agent_get_info");
    uint32_t node;
    if (get_info && get_info(device->handle, GT_HSA_AGENT_DRIVER_NODE, &node) == GT_HSA_SUCCESS)
        driver_nodes[device->index % MAX_GPUS] = node;
}

static uint64_t enter(const struct gputap_event *work)
{
    if (GT_UNLIKELY(!driver_nodes[work->device->index % MAX_GPUS]) && !work->device->is_host)
        learn_driver_node(work->device);
    enum command command = command_of(work);
    if (command == KERNEL)
        return command;
    /* A call's bytes count once, however many kernels it takes. */
    uint64_t bytes = work->kind == GPUTAP_COPY ? work->copy.bytes : transfer.bytes;
    transfer.bytes -= GT_MIN(bytes, transfer.bytes);
    return bytes << COMMAND_BITS | command;
}

static activity_record_t *add_work(activity_domain_t domain, uint32_t op,
                                   const struct gputap_event *work)
{
    const struct gt_wish *wish = &gt_wishes[domain][op];
    activity_record_t *record = gt_add_records(wish, 1);
    if (record) {
        record->domain = domain;
        record->op = op;
        record->correlation_id = domain == ACTIVITY_DOMAIN_HIP_OPS ? work->call : work->parent;
        record->begin_ns = work->begin;
        record->end_ns = work->end;
    }
    return record;
}

static void add_hip_work(const struct gputap_event *work, enum command command, uint64_t bytes)
{
    activity_record_t *record =
        add_work(ACTIVITY_DOMAIN_HIP_OPS, command == KERNEL ? GT_DISPATCH_OP : GT_COPY_OP, work);
    if (!record)
        return;
    record->kind = command == KERNEL && work->graph ? GRAPH_KERNEL : command;
    record->device_id = (int)driver_nodes[work->device->index % MAX_GPUS];
    record->queue_id = work->stream;
    if (command == KERNEL)
        record->kernel_name = work->kernel.symbol->name;
    else
        record->bytes = bytes;
}

/* The top bits of the slot say who wanted the work when it was launched. */
#define FOR_HIP (UINT64_C(1) << 63)
#define FOR_HSA (UINT64_C(1) << 62)

void gt_on_work(const struct gputap_event *work, enum gputap_phase phase, uint64_t *slot,
                void *unused)
{
    (void)unused;
    if (!work->device || !work->device->handle || work->flags & GPUTAP_WITHDRAWN)
        return;
    if (phase == GPUTAP_ENTER) {
        *slot = enter(work);
        uint32_t op = *slot == KERNEL ? GT_DISPATCH_OP : GT_COPY_OP;
        if (gt_wishes[ACTIVITY_DOMAIN_HIP_OPS][op].is_recorded && gt_knows_hip())
            *slot |= FOR_HIP;
        if (work->kind == GPUTAP_COPY && gt_wishes[ACTIVITY_DOMAIN_HSA_OPS][op].is_recorded)
            *slot |= FOR_HSA;
        return;
    }
    gt_lock_pools();
    if (*slot & FOR_HIP)
        add_hip_work(work, (uint16_t)*slot, (*slot & ~(FOR_HIP | FOR_HSA)) >> COMMAND_BITS);
    if (*slot & FOR_HSA)
        add_work(ACTIVITY_DOMAIN_HSA_OPS, GT_COPY_OP, work);
    gt_unlock_pools();
}
