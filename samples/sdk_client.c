/* A rocprofiler-sdk tool that counts a program's kernels and their time on the GPU:
 *
 *     LD_PRELOAD=libsdk_client.so ./program */
#include <rocprofiler-sdk/registration.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <stdio.h>

enum { MAX_KERNELS = 1 << 16, BUFFER_BYTES = 1 << 16 };

static struct {
    const char *name;
    unsigned long launches, ns;
} kernels[MAX_KERNELS];
static rocprofiler_buffer_id_t buffer;

static void on_symbol(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *slot,
                      void *data)
{
    (void)slot, (void)data;
    const rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t *symbol =
        record.payload;
    if (symbol->kernel_id < MAX_KERNELS)
        kernels[symbol->kernel_id].name = symbol->kernel_name;
}

static void on_records(rocprofiler_context_id_t context, rocprofiler_buffer_id_t from,
                       rocprofiler_record_header_t **headers, size_t count, void *data,
                       uint64_t dropped)
{
    (void)context, (void)from, (void)data, (void)dropped;
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_buffer_tracing_kernel_dispatch_record_t *record = headers[i]->payload;
        rocprofiler_kernel_id_t id = record->dispatch_info.kernel_id;
        if (id < MAX_KERNELS) {
            kernels[id].launches++;
            kernels[id].ns += record->end_timestamp - record->start_timestamp;
        }
    }
}

static int initialize(rocprofiler_client_finalize_t finalize_early, void *data)
{
    (void)finalize_early;
    rocprofiler_context_id_t context = {0};
    rocprofiler_tracing_operation_t symbols = ROCPROFILER_CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER;
    rocprofiler_status_t status;
    if ((status = rocprofiler_create_context(&context)) ||
        (status = rocprofiler_configure_callback_tracing_service(
             context, ROCPROFILER_CALLBACK_TRACING_CODE_OBJECT, &symbols, 1, on_symbol, data)) ||
        (status = rocprofiler_create_buffer(context, BUFFER_BYTES, BUFFER_BYTES,
                                            ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_records, data,
                                            &buffer)) ||
        (status = rocprofiler_configure_buffer_tracing_service(
             context, ROCPROFILER_BUFFER_TRACING_KERNEL_DISPATCH, NULL, 0, buffer)) ||
        (status = rocprofiler_start_context(context)))
        fprintf(stderr, "sdk_client: %s\n", rocprofiler_get_status_string(status));
    return (int)status;
}

static void finalize(void *data)
{
    (void)data;
    rocprofiler_flush_buffer(buffer);
    for (size_t id = 1; id < MAX_KERNELS; id++)
        if (kernels[id].launches)
            fprintf(stderr, "%lu x %s: %lu ns\n", kernels[id].launches, kernels[id].name,
                    kernels[id].ns);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *text,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *client)
{
    (void)version, (void)text, (void)priority;
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
    client->name = "sdk_client";
    return &result;
}
