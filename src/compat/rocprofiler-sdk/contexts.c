/* Contexts, and the services that are configured on them. A context's id is its index plus 1. */
#include "spans.h"

struct sdk_context sdk_context[SDK_MAX_CONTEXTS];
struct sdk_audience sdk_audience[KIND(LAST)][SDK_MAX_OPERATIONS];
sdk_contexts sdk_retiring, sdk_requesting;
_Atomic sdk_contexts sdk_active, sdk_alive;
unsigned sdk_context_count;

static _Atomic sdk_contexts ended; /* their client is being finalized, or has been */

struct sdk_context *sdk_find_context(rocprofiler_context_id_t id)
{
    return id.handle - 1 < sdk_context_count ? &sdk_context[id.handle - 1] : NULL;
}

static sdk_contexts bit_of(rocprofiler_context_id_t id)
{
    return (sdk_contexts)1 << (id.handle - 1);
}

rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context)
{
    if (!context)
        return FAIL(INVALID_ARGUMENT);
    if (context->handle)
        return FAIL(CONTEXT_ID_NOT_ZERO);
    sdk_contexts *owned = sdk_configuring();
    if (!owned)
        return FAIL(CONFIGURATION_LOCKED);
    if (sdk_context_count == SDK_MAX_CONTEXTS)
        return FAIL(OUT_OF_RESOURCES);
    context->handle = ++sdk_context_count;
    *owned |= bit_of(*context);
    sdk_alive |= bit_of(*context);
    return OK;
}

rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context)
{
    if (!sdk_find_context(context))
        return FAIL(CONTEXT_NOT_FOUND);
    if (ended & bit_of(context))
        return FAIL(CONFIGURATION_LOCKED);
    sdk_active |= bit_of(context);
    sdk_follow_contexts();
    return OK;
}

void sdk_stop_contexts(sdk_contexts set)
{
    ended |= set;
    sdk_active &= ~set;
    sdk_follow_contexts();
}

/* AMD's library does not find a context that is stopped already, until all is finalized. */
rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context)
{
    if (!sdk_find_context(context))
        return FAIL(CONTEXT_NOT_FOUND);
    bool was_active = atomic_fetch_and(&sdk_active, ~bit_of(context)) & bit_of(context);
    sdk_follow_contexts();
    return was_active || sdk_finalized > 0 ? OK : FAIL(CONTEXT_NOT_FOUND);
}

static rocprofiler_status_t is_among(rocprofiler_context_id_t context, sdk_contexts set,
                                     int *answer)
{
    if (!answer)
        return FAIL(INVALID_ARGUMENT);
    *answer = sdk_find_context(context) && set & bit_of(context);
    return sdk_find_context(context) ? OK : FAIL(CONTEXT_NOT_FOUND);
}

rocprofiler_status_t rocprofiler_context_is_active(rocprofiler_context_id_t context, int *answer)
{
    return is_among(context, sdk_active, answer);
}

rocprofiler_status_t rocprofiler_context_is_valid(rocprofiler_context_id_t context, int *answer)
{
    return is_among(context, ~(sdk_contexts)0, answer);
}

static rocprofiler_status_t check_service(rocprofiler_context_id_t context, bool is_known_kind)
{
    if (!sdk_configuring())
        return FAIL(CONFIGURATION_LOCKED);
    if (!sdk_find_context(context))
        return FAIL(CONTEXT_NOT_FOUND);
    return is_known_kind ? OK : FAIL(KIND_NOT_FOUND);
}

/* Adds the context to the set at this offset in each operation's audience. */
static rocprofiler_status_t select_operations(rocprofiler_context_id_t context, sdk_kind kind,
                                              const rocprofiler_tracing_operation_t *operations,
                                              size_t count, size_t offset)
{
    if (!sdk_kinds[kind].count)
        return FAIL(NOT_IMPLEMENTED);
    if (count && !operations)
        return FAIL(INVALID_ARGUMENT);
    /* A client that was built for a later release may name functions that 1.0 lacks. */
    int limit = sdk_kinds[kind].names ? sdk_kinds[kind].count : SDK_MAX_OPERATIONS;
    for (size_t i = 0; i < count; i++)
        if (operations[i] < 0 || operations[i] >= limit)
            return FAIL(OPERATION_NOT_FOUND);
    size_t selected = count ? count : sdk_kinds[kind].count;
    for (size_t i = 0; i < selected; i++)
        if (!sdk_require(kind, count ? operations[i] : (int)i, bit_of(context)))
            return FAIL(NOT_AVAILABLE);
    for (size_t i = 0; i < selected; i++) {
        char *audience = (char *)&sdk_audience[kind][count ? (size_t)operations[i] : i];
        *(sdk_contexts *)(audience + offset) |= bit_of(context);
    }
    sdk_follow_contexts();
    return OK;
}

rocprofiler_status_t rocprofiler_configure_callback_tracing_service(
    rocprofiler_context_id_t context, rocprofiler_callback_tracing_kind_t kind,
    const rocprofiler_tracing_operation_t *operations, size_t count,
    rocprofiler_callback_tracing_cb_t callback, void *data)
{
    rocprofiler_status_t status = check_service(context, kind && (unsigned)kind < KIND(LAST));
    if (status || !callback)
        return status ? status : FAIL(INVALID_ARGUMENT);
    struct sdk_context *found = sdk_find_context(context);
    if (found->callbacks[kind].function)
        return FAIL(SERVICE_ALREADY_CONFIGURED);
    found->callbacks[kind].function = callback;
    found->callbacks[kind].data = data;
    status = select_operations(context, kind, operations, count,
                               offsetof(struct sdk_audience, callbacks));
    if (status)
        found->callbacks[kind].function = NULL;
    return status;
}

rocprofiler_status_t rocprofiler_configure_buffer_tracing_service(
    rocprofiler_context_id_t context, rocprofiler_buffer_tracing_kind_t kind,
    const rocprofiler_tracing_operation_t *operations, size_t count, rocprofiler_buffer_id_t buffer)
{
    rocprofiler_status_t status = check_service(context, kind && (unsigned)kind < BUFFERED(LAST));
    if (status || !sdk_find_buffer(buffer))
        return status ? status : FAIL(BUFFER_NOT_FOUND);
    struct sdk_context *found = sdk_find_context(context);
    if (found->buffers[kind])
        return FAIL(SERVICE_ALREADY_CONFIGURED);
    found->buffers[kind] = sdk_find_buffer(buffer);
    bool has_arguments =
        kind == BUFFERED(HIP_RUNTIME_API_EXT) || kind == BUFFERED(HIP_COMPILER_API_EXT);
    if (kind == BUFFERED(CORRELATION_ID_RETIREMENT))
        sdk_retiring |= bit_of(context);
    else if (kind == BUFFERED(HIP_STREAM)) /* it has no record type */
        status = FAIL(NOT_IMPLEMENTED);
    else
        status =
            select_operations(context, sdk_kind_of_buffered(kind), operations, count,
                              has_arguments ? offsetof(struct sdk_audience, buffers_with_arguments)
                                            : offsetof(struct sdk_audience, buffers));
    if (status)
        found->buffers[kind] = NULL;
    return status;
}

rocprofiler_status_t rocprofiler_configure_external_correlation_id_request_service(
    rocprofiler_context_id_t context,
    const rocprofiler_external_correlation_id_request_kind_t *kinds, size_t count,
    rocprofiler_external_correlation_id_request_cb_t callback, void *data)
{
    struct sdk_context *found = sdk_find_context(context);
    if (!found)
        return FAIL(CONTEXT_NOT_FOUND);
    if (!callback || (kinds && !count))
        return FAIL(INVALID_ARGUMENT);
    if (found->request)
        return FAIL(SERVICE_ALREADY_CONFIGURED);
    uint32_t requested = kinds ? 0 : ~UINT32_C(1);
    for (size_t i = 0; kinds && i < count; i++) {
        if (!kinds[i] || (unsigned)kinds[i] >= ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_LAST)
            return FAIL(KIND_NOT_FOUND);
        requested |= UINT32_C(1) << kinds[i];
    }
    found->request = callback;
    found->request_data = data;
    found->requested_kinds = requested;
    sdk_requesting |= bit_of(context);
    return OK;
}
