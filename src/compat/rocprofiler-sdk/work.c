/* Kernels, copies and scratch memory. */
#include "guest/recorder.h"
#include "spans.h"

#define EXIT_WAIT_NS (2 * GT_SECOND)
#define POLL_NS (200 * GT_MICROSECOND)

static struct sdk_counter dispatches, copies, ended;
static THREAD_LOCAL bool is_in_callback;

static rocprofiler_agent_id_t agent_of(const struct gputap_device *device)
{
    return sdk_agent_id(device ? device->handle : 0);
}

static rocprofiler_async_correlation_id_t async_correlation(const struct sdk_span *span,
                                                            unsigned context)
{
    return (rocprofiler_async_correlation_id_t){span->id, span->of[context].external};
}

static void describe_kernel(struct sdk_span *span, const struct gputap_event *event, bool has_ended)
{
    const struct gputap_kernel *kernel = &event->kernel;
    span->payload.kernel = (rocprofiler_callback_tracing_kernel_dispatch_data_t){
        .size = sizeof span->payload.kernel,
        .start_timestamp = has_ended ? event->begin : 0,
        .end_timestamp = has_ended ? event->end : 0,
        .dispatch_info = {.size = offsetof(rocprofiler_kernel_dispatch_info_t, reserved_padding),
                          .agent_id = agent_of(event->device),
                          .queue_id = {event->queue},
                          .kernel_id = span->dispatch.kernel,
                          .dispatch_id = span->dispatch.id,
                          .private_segment_size = kernel->scratch_bytes,
                          .group_segment_size = kernel->shared_bytes,
                          .workgroup_size = {kernel->block[0], kernel->block[1], kernel->block[2]},
                          .grid_size = {kernel->grid[0], kernel->grid[1], kernel->grid[2]}}};
}

/* A kernel is enqueued and completes in one span, so that a client's slot lasts throughout. */
static struct sdk_span *enter_kernel(const struct gputap_event *event)
{
    const struct sdk_audience *of = sdk_audience[KIND(KERNEL_DISPATCH)];
    sdk_contexts on_enqueue = of[ROCPROFILER_KERNEL_DISPATCH_ENQUEUE].callbacks;
    struct sdk_audience audience = of[ROCPROFILER_KERNEL_DISPATCH_COMPLETE];
    audience.callbacks |= on_enqueue;
    struct sdk_span *span = sdk_open_for(&audience, KIND(KERNEL_DISPATCH),
                                         ROCPROFILER_KERNEL_DISPATCH_ENQUEUE, event->thread);
    if (!span)
        return NULL;
    if (sdk_thread.spare) {
        gt_prefetch_for_writing((uintptr_t)&sdk_thread.spare->outer);
        gt_prefetch_for_writing((uintptr_t)sdk_thread.spare->of);
    }
    span->dispatch.id = sdk_count(&dispatches);
    span->dispatch.kernel = sdk_kernel_id(event->kernel.symbol->handle);
    sdk_share_id(span);
    if ((on_enqueue &= span->audience.callbacks)) {
        describe_kernel(span, event, false);
        sdk_notify(span, on_enqueue, PHASE(ENTER));
        sdk_note_external_ids(span, true);
        sdk_notify(span, on_enqueue, PHASE(EXIT));
    }
    return span;
}

static void exit_kernel(struct sdk_span *span, const struct gputap_event *event)
{
    describe_kernel(span, event, true);
    span->operation = ROCPROFILER_KERNEL_DISPATCH_COMPLETE;
    sdk_notify(span, span->audience.callbacks & sdk_audience[span->kind][span->operation].callbacks,
               PHASE(NONE));
    SDK_STORE(span->audience.buffers, BUFFERED(KERNEL_DISPATCH), kernel_dispatch, span->operation,
              async_correlation(span, index), span->thread, event->begin, event->end,
              span->payload.kernel.dispatch_info)
}

static int direction(uint32_t operation)
{
    switch (operation) {
    case GPUTAP_HOST_TO_HOST: return ROCPROFILER_MEMORY_COPY_HOST_TO_HOST;
    case GPUTAP_HOST_TO_DEVICE: return ROCPROFILER_MEMORY_COPY_HOST_TO_DEVICE;
    case GPUTAP_DEVICE_TO_HOST: return ROCPROFILER_MEMORY_COPY_DEVICE_TO_HOST;
    case GPUTAP_DEVICE_TO_DEVICE:
    case GPUTAP_PEER_TO_PEER: return ROCPROFILER_MEMORY_COPY_DEVICE_TO_DEVICE;
    default: return ROCPROFILER_MEMORY_COPY_NONE;
    }
}

static struct sdk_span *enter_copy(const struct gputap_event *event)
{
    struct sdk_span *span = sdk_open(KIND(MEMORY_COPY), direction(event->operation), event->thread);
    if (!span)
        return NULL;
    span->payload.copy = (rocprofiler_callback_tracing_memory_copy_data_t){
        .size = sizeof span->payload.copy,
        .dst_agent_id = agent_of(event->copy.target),
        .src_agent_id = agent_of(event->copy.source),
        .bytes = event->copy.bytes,
        .dst_address = {event->copy.target_address},
        .src_address = {event->copy.source_address}};
    sdk_count(&copies);
    sdk_share_id(span);
    sdk_enter(span);
    return span;
}

/* A copy that the runtime refused exits with no times, and has no record. */
static void exit_copy(struct sdk_span *span, const struct gputap_event *event)
{
    rocprofiler_callback_tracing_memory_copy_data_t *data = &span->payload.copy;
    bool has_run = !(event->flags & GPUTAP_WITHDRAWN);
    data->start_timestamp = has_run ? event->begin : 0;
    data->end_timestamp = has_run ? event->end : 0;
    sdk_exit(span);
    SDK_STORE(has_run ? span->audience.buffers : 0, BUFFERED(MEMORY_COPY), memory_copy,
              span->operation, async_correlation(span, index), span->thread, event->begin,
              event->end, data->dst_agent_id, data->src_agent_id, data->bytes, data->dst_address,
              data->src_address)
}

/* ROCr numbers its events from 1: the start and end of an allocation, and then of a free. */
static void report_scratch(const struct gputap_event *event)
{
    bool is_free = event->flags & GPUTAP_FREED;
    int operation = is_free ? ROCPROFILER_SCRATCH_MEMORY_FREE : ROCPROFILER_SCRATCH_MEMORY_ALLOC;
    struct sdk_span *span = sdk_open(KIND(SCRATCH_MEMORY), operation, event->thread);
    if (!span)
        return;
    rocprofiler_callback_tracing_scratch_memory_data_t *data = &span->payload.scratch;
    *data = (__typeof__(*data)){.size = sizeof *data,
                                .agent_id = agent_of(event->device),
                                .queue_id = {event->queue},
                                .args_kind = 2 * operation - 1};
    sdk_share_id(span);
    sdk_enter(span);
    data->args_kind++;
    data->args.alloc_end.size = is_free ? 0 : event->memory.bytes;
    sdk_exit(span);
    SDK_STORE(span->audience.buffers, BUFFERED(SCRATCH_MEMORY), scratch_memory, operation,
              sdk_correlation(span, index), data->agent_id, data->queue_id, span->thread,
              event->begin, event->end, data->flags, data->args.alloc_end.size)
    sdk_close(span);
}

void sdk_on_work(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                 void *data)
{
    (void)data;
    struct sdk_span *span = (struct sdk_span *)*slot;
    if (!event->device || !event->device->handle) /* another vendor's */
        return;
    is_in_callback = true;
    if (event->kind == GPUTAP_MEMORY) {
        if (phase == GPUTAP_EXIT)
            report_scratch(event);
    } else if (phase == GPUTAP_ENTER) {
        *slot = (uintptr_t)(event->kind == GPUTAP_KERNEL ? enter_kernel(event) : enter_copy(event));
    } else if (span) {
        if (event->kind == GPUTAP_COPY)
            exit_copy(span, event);
        else if (!(event->flags & GPUTAP_WITHDRAWN))
            exit_kernel(span, event);
        sdk_release(span);
        ended.value++;
    }
    is_in_callback = false;
}

void sdk_wait_for_work(void)
{
    uint64_t begun = dispatches.value + copies.value, deadline = gt_now_ns() + EXIT_WAIT_NS;
    while (!is_in_callback && ended.value < begun && !gputap_flush() && ended.value < begun &&
           gt_now_ns() < deadline)
        gt_sleep_ns(POLL_NS);
}

static void forget_work(void)
{
    ended.value = dispatches.value + copies.value;
}

static __attribute__((constructor(101))) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_work);
}
