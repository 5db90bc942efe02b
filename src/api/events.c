#include "api/events.h"

#include <string.h>

_Static_assert((int)GPUTAP_NVTX == GT_API_NVTX && (int)GPUTAP_FILL == GT_FILL &&
                   (int)GPUTAP_MARK == GT_MARK && (int)GPUTAP_SCRATCH_MEMORY == GT_SCRATCH_MEMORY,
               "the public enumerations are the stored ones");

uint32_t gt_public_kind(enum gt_kind kind)
{
    switch (kind) {
    case GT_CALL: return GPUTAP_CALL;
    case GT_KERNEL: return GPUTAP_KERNEL;
    case GT_COPY: return GPUTAP_COPY;
    case GT_RANGE: return GPUTAP_RANGE;
    case GT_MEMORY: return GPUTAP_MEMORY;
    default: return 0;
    }
}

const char *gt_operation_name(uint32_t kind, uint32_t operation)
{
    static const char *const copies[] = {
        "other",        "host to host", "host to device", "device to host", "device to device",
        "peer to peer", "fill"};
    static const char *const ranges[] = {"push/pop", "start/stop", "mark"};
    static const char *const memories[] = {"device", "pinned", "managed", "pooled", "scratch"};
    switch (kind) {
    case GPUTAP_KERNEL: return operation ? NULL : "kernel";
    case GPUTAP_COPY: return operation < GT_COUNT(copies) ? copies[operation] : NULL;
    case GPUTAP_RANGE: return operation < GT_COUNT(ranges) ? ranges[operation] : NULL;
    case GPUTAP_MEMORY: return operation < GT_COUNT(memories) ? memories[operation] : NULL;
    default: return NULL;
    }
}

struct gputap_device gt_public_device(const struct gt_device *device, const char *name,
                                      const char *product, const char *identity)
{
    return (struct gputap_device){.name = name,
                                  .product = product,
                                  .identity = identity,
                                  .api = device->record.type,
                                  .index = device->index,
                                  .is_host = device->is_host};
}

struct gputap_symbol gt_public_symbol(const struct gt_symbol *symbol, const char *name)
{
    return (struct gputap_symbol){.name = name,
                                  .registers = symbol->registers,
                                  .accumulation_registers = symbol->accumulation_registers,
                                  .scalar_registers = symbol->scalar_registers,
                                  .shared_bytes = symbol->shared_bytes,
                                  .scratch_bytes = symbol->scratch_bytes,
                                  .argument_bytes = symbol->argument_bytes};
}

static const struct gputap_device *device(const struct gt_references *references, uint32_t id)
{
    return references->device(references->context, id);
}

static void fill_work(struct gputap_event *event, const struct gt_work *work,
                      const struct gt_references *references)
{
    event->call = event->parent = work->call;
    event->stream = work->stream;
    event->queue = work->queue;
    event->graph = work->graph;
    event->node = work->node;
    event->launched = work->launched;
    event->device = device(references, work->device);
    if (work->record.kind == GT_COPY) {
        const struct gt_copy *copy = (const struct gt_copy *)work;
        event->copy = (struct gputap_copy){.bytes = copy->bytes,
                                           .source = device(references, copy->source),
                                           .target = device(references, copy->target)};
        return;
    }
    const struct gt_kernel *kernel = (const struct gt_kernel *)work;
    event->kernel.symbol = references->symbol(references->context, kernel->symbol, &event->name);
    memcpy(event->kernel.grid, kernel->grid, sizeof kernel->grid);
    memcpy(event->kernel.block, kernel->block, sizeof kernel->block);
    event->kernel.shared_bytes = kernel->shared_bytes;
    event->kernel.scratch_bytes = kernel->scratch_bytes;
}

void gt_fill_event(struct gputap_event *event, const struct gt_record *record,
                   const struct gt_references *references)
{
    static const struct gputap_event empty;
    *event = empty;
    event->kind = gt_public_kind(record->kind);
    event->operation = record->type;
    event->flags = (record->flags & GT_BAD_TIME ? GPUTAP_UNTIMED : 0) |
                   (record->flags & GT_RELEASE ? GPUTAP_FREED : 0);
    event->thread = record->thread;
    event->begin = record->begin;
    event->end = record->end;
    event->id = record->id;
    event->result = record->result;
    const char *name = record->kind == GT_RANGE ? "" : gt_operation_name(event->kind, record->type);
    event->name = name ? name : "";
    if (record->kind == GT_KERNEL || record->kind == GT_COPY) {
        fill_work(event, (const struct gt_work *)record, references);
    } else if (record->kind == GT_RANGE) {
        const struct gt_range *range = (const struct gt_range *)record;
        event->api = range->api;
        event->parent = range->parent;
    } else if (record->kind == GT_MEMORY) {
        const struct gt_memory *memory = (const struct gt_memory *)record;
        event->call = event->parent = memory->call;
        event->device = device(references, memory->device);
        event->queue = memory->queue;
        event->memory = (struct gputap_memory){memory->address, memory->bytes};
    }
}
