#include "guest/opencl/enqueue.h"

enum {
    SAMPLE_INTERVAL = 1 << 18, /* in ticks: about 0.1 ms on x86-64 */
    EARLY_SAMPLES = 16,        /* a queue's first commands are all clock samples */
};

/* Threads may race here; that costs a sample more or less. */
static bool sample_is_due(struct gt_cl_queue *queue, uint64_t now)
{
    unsigned early = atomic_load_explicit(&queue->early_samples, memory_order_relaxed);
    if (early < EARLY_SAMPLES)
        atomic_store_explicit(&queue->early_samples, early + 1, memory_order_relaxed);
    else if (now - atomic_load_explicit(&queue->sampled_at, memory_order_relaxed) < SAMPLE_INTERVAL)
        return false;
    atomic_store_explicit(&queue->sampled_at, now, memory_order_relaxed);
    return true;
}

/* Threads that share a queue may reach us in another order than they reached the runtime. */
static bool is_in_order(struct gt_cl_queue *queue, uint32_t thread)
{
    unsigned first = atomic_load_explicit(&queue->first_thread, memory_order_relaxed);
    if (atomic_load_explicit(&queue->flight.unordered, memory_order_relaxed))
        return false;
    if (first == thread ||
        (!first && atomic_compare_exchange_strong(&queue->first_thread, &first, thread)))
        return true;
    queue->flight.unordered = true;
    return false;
}

void gt_cl_prepare(struct gt_cl_enqueue *enqueue, struct gt_cl_queue *queue)
{
    enqueue->wanted = !queue || !queue->device->left_to_hsa;
    enqueue->queue = queue && queue->profiles ? queue : NULL;
    if (GT_UNLIKELY(!enqueue->queue || !enqueue->wanted))
        return;
    if (!enqueue->event)
        enqueue->event = &enqueue->own_event;
    struct gt_work *work = &enqueue->work;
    *work = (struct gt_work){.record = {.flags = GT_UNFINISHED, .id = gt_new_id()},
                             .device = gt_cl_device_id(queue->device),
                             .stream = queue->stream};
    gt_note_origin(work);
    if (is_in_order(queue, work->record.thread))
        work->record.flags |= GT_IN_ORDER;
    enqueue->command = (struct gt_cl_command){
        .id = work->record.id, .before = sample_is_due(queue, work->launched) ? gt_now_ns() : 0};
}

void gt_cl_watch(struct gt_cl_enqueue *enqueue, bool stored)
{
    cl_event event = enqueue->command.event = *enqueue->event;
    if (enqueue->event != &enqueue->own_event)
        gt_cl.clRetainEvent(event);
    if (GT_LIKELY(stored && gt_cl_flight_add(&enqueue->queue->flight, &enqueue->command)))
        return;
    gt_cl.clReleaseEvent(event);
    if (stored) {
        gt_withdraw(enqueue->command.id);
        gt_lose(GT_LOST_NO_RESOURCES, 1);
    }
}

cl_int gt_cl_end_copy(struct gt_cl_enqueue *enqueue, cl_int status, enum gt_copy_type type,
                      uint64_t bytes, bool blocking)
{
    bool accepted = gt_cl_accepted(enqueue, status);
    if (accepted) {
        uint32_t device = enqueue->work.device;
        bool within = type == GT_DEVICE_TO_DEVICE;
        struct gt_copy copy = {
            .work = enqueue->work,
            .bytes = bytes,
            .source = within || type == GT_DEVICE_TO_HOST ? device : 0,
            .target = within || type == GT_HOST_TO_DEVICE || type == GT_FILL ? device : 0};
        copy.work.record.kind = GT_COPY;
        copy.work.record.type = type;
        gt_cl_watch(enqueue, GT_EMIT(&copy));
    }
    if (blocking)
        gt_cl_collect(&enqueue->command.event, accepted);
    return status;
}
