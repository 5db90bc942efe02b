/* A rocprofiler-sdk tool that only counts HIP calls and kernels. COUNT_BY is buffer, callback, or
 * nothing for a context that stays stopped. */
#include <rocprofiler-sdk/rocprofiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 18 };

static rocprofiler_buffer_id_t buffer;
static unsigned long calls, kernels;

static void on_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *slot,
                    void *data)
{
    (void)slot, (void)data;
    calls += record.phase == ROCPROFILER_CALLBACK_PHASE_EXIT;
}

static void on_records(rocprofiler_context_id_t context, rocprofiler_buffer_id_t from,
                       rocprofiler_record_header_t **headers, size_t count, void *data,
                       uint64_t dropped)
{
    (void)context, (void)from, (void)data, (void)dropped;
    unsigned long dispatches = 0;
    for (size_t i = 0; i < count; i++)
        dispatches += headers[i]->kind == ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH;
    kernels += dispatches;
    if (count > dispatches)
        calls += count - dispatches;
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *data)
{
    (void)finalize_early;
    const char *mode = getenv("COUNT_BY");
    rocprofiler_context_id_t context = {0};
    rocprofiler_create_context(&context);
    rocprofiler_create_buffer(context, BUFFER_BYTES, BUFFER_BYTES / 2,
                              ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records, data, &buffer);
    rocprofiler_configure_buffer_tracing_service(
        context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL, 0, buffer);
    if (mode && !strcmp(mode, "callback"))
        rocprofiler_configure_callback_tracing_service(
            context, ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API, NULL, 0, on_call, data);
    else
        rocprofiler_configure_buffer_tracing_service(
            context, ROCPROFILER_BUFFER_TRACING_HIP_RUNTIME_API, NULL, 0, buffer);
    return mode && *mode ? (int)rocprofiler_start_context(context) : 0;
}

static void finalize(void *data)
{
    (void)data;
    rocprofiler_flush_buffer(buffer);
    fprintf(stderr, "counted: calls=%lu kernels=%lu\n", calls, kernels);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *text,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client)
{
    (void)version, (void)text, (void)priority, (void)client;
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
    return &result;
}
