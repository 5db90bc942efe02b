/* Calls of HIP, HSA and RCCL, and the streams and allocations that are made from them. One call
 * opens up to two spans: a stream's around its own, or an allocation's within. */
#include "base/map.h"
#include "guest/amd/abi.h"
#include "spans.h"

static uint64_t argument(const struct gputap_event *event, uint32_t index)
{
    struct gputap_argument found;
    uint64_t value = 0;
    if (!gputap_argument(event, index, &found))
        memcpy(&value, found.value, GT_MIN(found.size, sizeof value));
    return value;
}

/* The default stream is 0, and the others count from 1. A new stream may have an old one's handle.
 */
static uint64_t stream_id(uint64_t handle, bool is_new)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct gt_map ids;
    static uint64_t last_id;
    if (handle <= GT_HIP_LEGACY_STREAM)
        return 0;
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_put(&ids, handle);
    uint64_t id = entry && entry->value && !is_new ? entry->value : ++last_id;
    if (entry)
        entry->value = id;
    pthread_mutex_unlock(&lock);
    return id;
}

static void set_stream(struct sdk_span *span, uint64_t handle, bool is_new)
{
    span->payload.stream = (rocprofiler_callback_tracing_hip_stream_data_t){
        sizeof span->payload.stream, {stream_id(handle, is_new)}, {handle}};
}

static void enter_stream(const struct gputap_event *event, const struct sdk_function *function)
{
    static const int operations[] = {[SDK_TAKES_STREAM] = ROCPROFILER_HIP_STREAM_SET,
                                     [SDK_CREATES_STREAM] = ROCPROFILER_HIP_STREAM_CREATE,
                                     [SDK_DESTROYS_STREAM] = ROCPROFILER_HIP_STREAM_DESTROY};
    struct sdk_span *span =
        sdk_open(KIND(HIP_STREAM), operations[function->stream_use], event->thread);
    if (!span)
        return;
    sdk_push(&sdk_thread.calls, span);
    sdk_note_external_ids(span, false);
    if (function->stream_use != SDK_CREATES_STREAM)
        set_stream(span, argument(event, function->stream_index), false);
    if (function->stream_use == SDK_TAKES_STREAM)
        sdk_enter(span);
}

static void exit_stream(struct sdk_span *span, const struct gputap_event *event)
{
    if (span->operation == ROCPROFILER_HIP_STREAM_SET) {
        sdk_exit(span);
        return;
    }
    if (event->result)
        return;
    const uint64_t *made = (void *)argument(event, sdk_functions[event->operation].stream_index);
    if (span->operation == ROCPROFILER_HIP_STREAM_CREATE && made)
        set_stream(span, *made, true);
    sdk_notify(span, span->audience.callbacks, PHASE(NONE));
}

static bool is_free(int operation)
{
    return operation >= ROCPROFILER_MEMORY_ALLOCATION_FREE;
}

/* Allocators take the pool and the size first, and the place for the address last. */
static void enter_allocation(const struct gputap_event *event, int operation)
{
    struct sdk_span *span = sdk_open(KIND(MEMORY_ALLOCATION), operation, event->thread);
    if (!span)
        return;
    rocprofiler_callback_tracing_memory_allocation_data_t data = {.size = sizeof data};
    if (is_free(operation)) {
        data.address.value = argument(event, 0);
    } else {
        data.agent_id = sdk_pool_owner(argument(event, 0));
        data.allocation_size = argument(event, 1);
    }
    span->payload.allocation = data;
    sdk_share_id(span);
    sdk_push(&sdk_thread.calls, span);
    sdk_enter(span);
}

static void exit_allocation(struct sdk_span *span, const struct gputap_event *event)
{
    rocprofiler_callback_tracing_memory_allocation_data_t *data = &span->payload.allocation;
    data->start_timestamp = event->begin;
    data->end_timestamp = event->end;
    struct gputap_argument last, next;
    if (!is_free(span->operation) && !event->result && !gputap_argument(event, 0, &last)) {
        for (uint32_t index = 1; !gputap_argument(event, index, &next); index++)
            last = next;
        data->address.value = **(const uint64_t *const *)last.value;
    }
    sdk_exit(span);
    SDK_STORE(span->audience.buffers, BUFFERED(MEMORY_ALLOCATION), memory_allocation,
              span->operation, sdk_correlation(span, index), span->thread, event->begin, event->end,
              data->agent_id, data->address, data->allocation_size)
}

static NOINLINE void announce_call(struct sdk_span *span, const struct gputap_event *event)
{
    char *arguments = (char *)&span->payload.hip.args,
         *result = sdk_result(span->kind, &span->payload);
    if (result == (char *)&span->payload.hip.retval) {
        span->payload.hip.retval = (rocprofiler_hip_api_retval_t){0};
        span->payload.size = sizeof span->payload.hip;
    } else {
        memset(result, 0, sizeof(uint64_t));
        span->payload.size = (size_t)(result - (char *)&span->payload) + sizeof(uint64_t);
    }
    gputap_copy_arguments(event, arguments, (size_t)(result - arguments));
    sdk_enter(span);
}

static NOINLINE void store_with_arguments(struct sdk_span *span, const struct gputap_event *event)
{
    rocprofiler_buffer_tracing_kind_t buffered = span->kind == KIND(HIP_RUNTIME_API)
                                                     ? BUFFERED(HIP_RUNTIME_API_EXT)
                                                     : BUFFERED(HIP_COMPILER_API_EXT);
    if (sdk_functions[event->operation].has_strings)
        sdk_keep_strings(event, &span->payload.hip.args);
    SDK_STORE(span->audience.buffers_with_arguments, buffered, hip_api_ext, span->operation,
              sdk_correlation(span, index), event->begin, event->end, span->thread,
              span->payload.hip.args, span->payload.hip.retval)
}

static NOINLINE void announce_result(struct sdk_span *span, const struct gputap_event *event)
{
    void *place = sdk_result(span->kind, &span->payload);
    struct gputap_argument result;
    if (GT_LIKELY(sdk_functions[event->operation].returns_status))
        memcpy(place, &event->result, sizeof event->result);
    else if (!gputap_argument(event, GPUTAP_RETURN_VALUE, &result))
        memcpy(place, result.value, result.size);
    sdk_exit(span);
}

static inline ALWAYS_INLINE struct sdk_span *enter_call(const struct gputap_event *event)
{
    const struct sdk_function *function = &sdk_functions[event->operation];
    struct sdk_span *span = sdk_open(function->kind, function->operation, event->thread);
    if (GT_LIKELY(span)) {
        sdk_take_id(span);
        sdk_push(&sdk_thread.calls, span);
        if (span->audience.callbacks | span->audience.buffers_with_arguments)
            announce_call(span, event);
    }
    return span;
}

/* These keep in the slot how many spans they have opened. */
static NOINLINE void enter_with_others(const struct gputap_event *event, uint64_t *opened)
{
    const struct sdk_function *function = &sdk_functions[event->operation];
    const struct sdk_span *outer = sdk_thread.calls;
    if (function->stream_use)
        enter_stream(event, function);
    enter_call(event);
    if (function->allocation)
        enter_allocation(event, function->allocation);
    for (const struct sdk_span *span = sdk_thread.calls; span != outer; span = span->outer)
        ++*opened;
}

static NOINLINE void enter_alone(const struct gputap_event *event, uint64_t *opened)
{
    *opened = enter_call(event) != NULL;
}

static inline ALWAYS_INLINE void pop(struct sdk_span *span)
{
    sdk_thread.calls = span->outer;
    sdk_close(span);
}

static NOINLINE void exit_call(const struct gputap_event *event)
{
    struct sdk_span *span = sdk_thread.calls;
    if (span->audience.callbacks | span->audience.buffers_with_arguments)
        announce_result(span, event);
    sdk_store_call(span, event->begin, event->end);
    if (GT_UNLIKELY(span->audience.buffers_with_arguments))
        store_with_arguments(span, event);
    pop(span);
}

static NOINLINE void exit_with_others(const struct gputap_event *event, uint64_t opened)
{
    for (; opened; opened--) {
        struct sdk_span *span = sdk_thread.calls;
        if (span->kind != KIND(HIP_STREAM) && span->kind != KIND(MEMORY_ALLOCATION)) {
            exit_call(event);
            continue;
        }
        (span->kind == KIND(HIP_STREAM) ? exit_stream : exit_allocation)(span, event);
        pop(span);
    }
}

static NOINLINE void enter_first(const struct gputap_event *event, uint64_t *opened)
{
    sdk_initialize();
    enter_with_others(event, opened);
}

/* It only jumps on, so that each way saves no more registers than it needs. */
void sdk_on_call(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                 void *data)
{
    (void)data;
    bool is_alone = !sdk_functions[event->operation].makes_others;
    if (phase == GPUTAP_EXIT && is_alone && *slot)
        exit_call(event);
    else if (phase == GPUTAP_EXIT)
        exit_with_others(event, *slot);
    else if (GT_UNLIKELY(!atomic_load_explicit(&sdk_has_looked, memory_order_acquire)))
        enter_first(event, slot);
    else if (is_alone)
        enter_alone(event, slot);
    else
        enter_with_others(event, slot);
}
