/* A rocprofiler-sdk tool that prints all it is told, as lines of JSON. SDK_CALLBACKS and
 * SDK_BUFFERS name the kinds, SDK_ONLY the operations, and SDK_HABITS what else it does. */
#include <dlfcn.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KIND(name) ROCPROFILER_CALLBACK_TRACING_##name
#define BUFFERED(name) ROCPROFILER_BUFFER_TRACING_##name
#define NUMBER(from, field) printf(",\"" #field "\":%lu", (unsigned long)(from)->field)
#define HANDLE(from, field) printf(",\"" #field "\":%lu", (from)->field.handle)
#define TEXT(from, field) printf(",\"" #field "\":\"%s\"", (from)->field)
#define MUST(call) ((call) ? (void)(fputs("failed: " #call "\n", stderr), _exit(3)) : (void)0)

static rocprofiler_context_id_t context;
static rocprofiler_buffer_id_t buffer;
static rocprofiler_client_id_t *client;
static rocprofiler_client_finalize_t finalize_now;

static bool lists(const char *variable, const char *word)
{
    const char *list = getenv(variable), *found = list && word ? strstr(list, word) : NULL;
    return found && (found == list || found[-1] == ' ') && strchr(" ", found[strlen(word)]);
}

static void begin(const char *what)
{
    flockfile(stdout);
    printf("{\"tool\":\"" NAME "\",\"what\":\"%s\",\"on\":%d", what, gettid());
}

static void end(void)
{
    puts("}");
    funlockfile(stdout);
}

static int print_buffered_argument(rocprofiler_buffer_tracing_kind_t kind, int operation,
                                   uint32_t index, const void *value, int pointers,
                                   const char *type, const char *name, const char *text, void *data)
{
    (void)kind, (void)operation, (void)index, (void)type, (void)data;
    printf(",\"text.%s\":\"", name);
    for (; *text; text++)
        putchar(strchr("\"\\", *text) || *text < ' ' ? '?' : *text);
    printf("\",\"value.%s\":%lu", name, pointers ? *(uint64_t *)value : *(uint32_t *)value);
    return 0;
}

static int print_argument(rocprofiler_callback_tracing_kind_t kind, int operation, uint32_t index,
                          const void *value, int pointers, const char *type, const char *name,
                          const char *text, int followed, void *data)
{
    (void)kind, (void)followed;
    return print_buffered_argument(0, operation, index, value, pointers, type, name, text, data);
}

static void print_dispatch(const rocprofiler_kernel_dispatch_info_t *info)
{
    HANDLE(info, agent_id), HANDLE(info, queue_id), NUMBER(info, kernel_id);
    NUMBER(info, dispatch_id), NUMBER(info, grid_size.x), NUMBER(info, workgroup_size.x);
}

static void print_payload(rocprofiler_callback_tracing_record_t record)
{
    const union {
        rocprofiler_callback_tracing_hip_api_data_t hip;
        rocprofiler_callback_tracing_marker_api_data_t marker;
        rocprofiler_callback_tracing_hip_stream_data_t stream;
        rocprofiler_callback_tracing_kernel_dispatch_data_t kernel;
        rocprofiler_callback_tracing_memory_copy_data_t copy;
        rocprofiler_callback_tracing_memory_allocation_data_t memory;
        rocprofiler_callback_tracing_code_object_load_data_t object;
        rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t symbol;
        rocprofiler_callback_tracing_code_object_host_kernel_symbol_register_data_t host;
    } *of = record.payload;
    rocprofiler_iterate_callback_tracing_kind_operation_args(record, print_argument, 1, NULL);
    if (record.kind == KIND(HIP_RUNTIME_API)) {
        NUMBER(&of->hip.retval, int_retval);
    } else if (record.kind == KIND(MARKER_CORE_API)) {
        printf(",\"result\":%d", of->marker.retval.int32_t_retval);
    } else if (record.kind == KIND(HIP_STREAM)) {
        HANDLE(&of->stream, stream_id), HANDLE(&of->stream, stream_value);
    } else if (record.kind == KIND(KERNEL_DISPATCH)) {
        print_dispatch(&of->kernel.dispatch_info), NUMBER(&of->kernel, end_timestamp);
    } else if (record.kind == KIND(MEMORY_COPY)) {
        NUMBER(&of->copy, bytes), NUMBER(&of->copy, end_timestamp);
    } else if (record.kind == KIND(MEMORY_ALLOCATION)) {
        HANDLE(&of->memory, agent_id), HANDLE(&of->memory, address);
        NUMBER(&of->memory, allocation_size);
    } else if (record.kind == KIND(CODE_OBJECT) && record.operation == 1) {
        NUMBER(&of->object, code_object_id), HANDLE(&of->object, agent_id), TEXT(&of->object, uri);
        NUMBER(&of->object, load_base), NUMBER(&of->object, load_size);
    } else if (record.kind == KIND(CODE_OBJECT) && record.operation == 2) {
        NUMBER(&of->symbol, kernel_id), NUMBER(&of->symbol, code_object_id);
        TEXT(&of->symbol, kernel_name), NUMBER(&of->symbol, kernel_object);
        NUMBER(&of->symbol, sgpr_count), HANDLE(&of->symbol, kernel_address);
    } else if (record.kind == KIND(CODE_OBJECT)) {
        NUMBER(&of->host, kernel_id), TEXT(&of->host, device_function);
    }
}

static void act_up(void)
{
    int (*count_devices)(int *) = dlsym(RTLD_DEFAULT, "hipGetDeviceCount"), count;
    if (lists("SDK_HABITS", "calls"))
        MUST(count_devices(&count));
    if (lists("SDK_HABITS", "flushes")) {
        rocprofiler_status_t status = rocprofiler_flush_buffer(buffer);
        MUST(status && status != ROCPROFILER_STATUS_ERROR_BUFFER_BUSY);
    }
    if (lists("SDK_HABITS", "quits"))
        finalize_now(*client);
}

static void on_operation(rocprofiler_callback_tracing_record_t record,
                         rocprofiler_user_data_t *slot, void *data)
{
    (void)data;
    const char *kind, *name;
    MUST(rocprofiler_query_callback_tracing_kind_name(record.kind, &kind, NULL));
    MUST(rocprofiler_query_callback_tracing_kind_operation_name(record.kind, record.operation,
                                                                &name, NULL));
    begin("callback");
    printf(",\"kind\":\"%s\",\"name\":\"%s\",\"slot\":%lu", kind, name, slot->value);
    printf(",\"id\":%lu,\"external\":%lu,\"ancestor\":%lu", record.correlation_id.internal,
           record.correlation_id.external.value, record.correlation_id.ancestor);
    NUMBER(&record, phase), NUMBER(&record, thread_id);
    print_payload(record);
    end();
    slot->value = record.correlation_id.internal;
    if (record.kind == KIND(KERNEL_DISPATCH) || !strcmp(name, "hipLaunchKernel"))
        act_up();
}

#define PRINT_COMMON(record)                                                                \
    do {                                                                                    \
        const char *name;                                                                   \
        MUST(rocprofiler_query_buffer_tracing_kind_operation_name(                          \
            (record)->kind, (record)->operation, &name, NULL));                             \
        printf(",\"name\":\"%s\",\"id\":%lu,\"external\":%lu", name,                        \
               (record)->correlation_id.internal, (record)->correlation_id.external.value); \
        NUMBER(record, start_timestamp), NUMBER(record, end_timestamp);                     \
        NUMBER(record, thread_id);                                                          \
    } while (0)

static void print_record(rocprofiler_record_header_t header)
{
    const union {
        rocprofiler_buffer_tracing_hip_api_record_t call;
        rocprofiler_buffer_tracing_kernel_dispatch_record_t kernel;
        rocprofiler_buffer_tracing_memory_copy_record_t copy;
        rocprofiler_buffer_tracing_scratch_memory_record_t scratch;
        rocprofiler_buffer_tracing_correlation_id_retirement_record_t retirement;
    } *of = header.payload;
    if (header.kind == BUFFERED(CORRELATION_ID_RETIREMENT)) {
        printf(",\"id\":%lu", of->retirement.internal_correlation_id);
    } else if (header.kind == BUFFERED(KERNEL_DISPATCH)) {
        PRINT_COMMON(&of->kernel);
        print_dispatch(&of->kernel.dispatch_info);
    } else if (header.kind == BUFFERED(MEMORY_COPY)) {
        PRINT_COMMON(&of->copy);
        NUMBER(&of->copy, bytes), HANDLE(&of->copy, src_agent_id), HANDLE(&of->copy, dst_agent_id);
        HANDLE(&of->copy, src_address), HANDLE(&of->copy, dst_address);
    } else if (header.kind == BUFFERED(SCRATCH_MEMORY)) {
        PRINT_COMMON(&of->scratch);
        NUMBER(&of->scratch, allocation_size), HANDLE(&of->scratch, agent_id);
    } else {
        PRINT_COMMON(&of->call);
        NUMBER(&of->call.correlation_id, ancestor);
        rocprofiler_iterate_buffer_tracing_record_args(header, print_buffered_argument, NULL);
    }
}

static void on_batch(rocprofiler_context_id_t owner, rocprofiler_buffer_id_t from,
                     rocprofiler_record_header_t **headers, size_t count, void *data,
                     uint64_t dropped)
{
    (void)data;
    MUST(owner.handle != context.handle || from.handle != buffer.handle || dropped);
    for (size_t i = 0; i < count; i++) {
        const char *kind;
        MUST(rocprofiler_query_buffer_tracing_kind_name(headers[i]->kind, &kind, NULL));
        begin("record");
        printf(",\"kind\":\"%s\"", kind);
        print_record(*headers[i]);
        end();
    }
    if (lists("SDK_HABITS", "in_batches"))
        act_up();
}

struct selection {
    rocprofiler_tracing_operation_t operations[16];
    size_t count;
};

static int select_operation(rocprofiler_callback_tracing_kind_t kind, int operation, void *data)
{
    struct selection *selection = data;
    const char *name;
    MUST(rocprofiler_query_callback_tracing_kind_operation_name(kind, operation, &name, NULL));
    if (lists("SDK_ONLY", name))
        selection->operations[selection->count++] = operation;
    return 0;
}

static int configure_callbacks(rocprofiler_callback_tracing_kind_t kind, void *data)
{
    const char *name;
    struct selection selection = {0};
    MUST(rocprofiler_query_callback_tracing_kind_name(kind, &name, NULL));
    if (lists("SDK_CALLBACKS", name)) {
        MUST(rocprofiler_iterate_callback_tracing_kind_operations(kind, select_operation,
                                                                  &selection));
        MUST(rocprofiler_configure_callback_tracing_service(context, kind, selection.operations,
                                                            selection.count, on_operation, data));
    }
    return 0;
}

static int configure_buffer(rocprofiler_buffer_tracing_kind_t kind, void *data)
{
    (void)data;
    const char *name;
    MUST(rocprofiler_query_buffer_tracing_kind_name(kind, &name, NULL));
    if (lists("SDK_BUFFERS", name))
        MUST(rocprofiler_configure_buffer_tracing_service(context, kind, NULL, 0, buffer));
    return 0;
}

static rocprofiler_status_t print_agents(rocprofiler_agent_version_t version, const void **agents,
                                         size_t count, void *data)
{
    (void)version, (void)data;
    for (size_t i = 0; i < count; i++) {
        const rocprofiler_agent_v0_t *agent = agents[i];
        begin("agent");
        HANDLE(agent, id), NUMBER(agent, type), NUMBER(agent, logical_node_type_id);
        TEXT(agent, name), NUMBER(agent, cu_count), NUMBER(agent, mem_banks[0].size_in_bytes);
        NUMBER(&agent->runtime_visibility, hsa), NUMBER(&agent->runtime_visibility, hip);
        end();
    }
    return ROCPROFILER_STATUS_SUCCESS;
}

/* Even internal ids get an external one of their own. */
static int on_request(rocprofiler_thread_id_t thread, rocprofiler_context_id_t asker,
                      rocprofiler_external_correlation_id_request_kind_t kind, int operation,
                      uint64_t internal, rocprofiler_user_data_t *external, void *data)
{
    (void)asker, (void)kind, (void)operation, (void)data;
    MUST(thread != (uint64_t)gettid());
    external->value = internal * 1000;
    return (int)(internal % 2);
}

static int (*next_synchronize)(void);

static int on_synchronize(void)
{
    begin("intercepted"), end();
    return next_synchronize();
}

static void on_table(rocprofiler_intercept_table_t table, uint64_t version, uint64_t instance,
                     void **tables, uint64_t count, void *data)
{
    (void)data;
    begin("table");
    printf(",\"table\":%d,\"version\":%lu,\"instance\":%lu", table, version, instance);
    end();
    if (table == ROCPROFILER_HIP_RUNTIME_TABLE && count == 1) {
        int (**entries)(void) = tables[0];
        next_synchronize = entries[1 + ROCPROFILER_HIP_RUNTIME_API_ID_hipDeviceSynchronize];
        entries[1 + ROCPROFILER_HIP_RUNTIME_API_ID_hipDeviceSynchronize] = on_synchronize;
    }
}

static int initialize(rocprofiler_client_finalize_t finalize, void *data)
{
    begin("initialize"), end();
    finalize_now = finalize;
    MUST(rocprofiler_query_available_agents(ROCPROFILER_AGENT_INFO_VERSION_0, print_agents,
                                            sizeof(rocprofiler_agent_v0_t), NULL));
    MUST(rocprofiler_create_context(&context));
    MUST(rocprofiler_create_buffer(context, 4096, lists("SDK_HABITS", "in_batches") ? 1 : 3000,
                                   ROCPROFILER_BUFFER_POLICY_LOSSLESS, on_batch, NULL, &buffer));
    MUST(rocprofiler_iterate_callback_tracing_kinds(configure_callbacks, data));
    MUST(rocprofiler_iterate_buffer_tracing_kinds(configure_buffer, NULL));
    if (lists("SDK_HABITS", "correlates")) {
        rocprofiler_external_correlation_id_request_kind_t kind =
            ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_KERNEL_DISPATCH;
        MUST(rocprofiler_configure_external_correlation_id_request_service(context, &kind, 1,
                                                                           on_request, NULL));
        MUST(rocprofiler_push_external_correlation_id(context, getpid(),
                                                      (rocprofiler_user_data_t){7}));
    }
    MUST(rocprofiler_start_context(context));
    return 0;
}

static void finalize(void *data)
{
    (void)data;
    rocprofiler_status_t status = rocprofiler_flush_buffer(buffer);
    MUST(status && !lists("SDK_HABITS", "quits"));
    begin("finalize"), end();
    fflush(stdout);
}

rocprofiler_tool_configure_result_t *rocprofiler_configure(uint32_t version, const char *text,
                                                           uint32_t priority,
                                                           rocprofiler_client_id_t *id)
{
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
    client = id;
    begin("configure");
    printf(",\"version\":%u,\"text\":\"%s\",\"priority\":%u", version, text, priority);
    end();
    if (lists("SDK_HABITS", "intercepts"))
        MUST(rocprofiler_at_intercept_table_registration(on_table, 0, NULL));
    return lists("SDK_DECLINES", NAME) ? NULL : &result;
}
