/* The statuses of librocprofiler-sdk in each phase, and its buffers under pressure. Markers are the
 * source of records, so no GPU is needed. */
#include <pthread.h>
#include <rocprofiler-sdk-roctx/roctx.h>
#include <rocprofiler-sdk/experimental/thread_trace.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define SUCCEEDS(call) CHECK(rocprofiler_##call == ROCPROFILER_STATUS_SUCCESS)
#define FAILS(cause, call) CHECK(rocprofiler_##call == ROCPROFILER_STATUS_ERROR_##cause)
#define MARKERS ROCPROFILER_BUFFER_TRACING_MARKER_CORE_API
#define HIP ROCPROFILER_CALLBACK_TRACING_HIP_RUNTIME_API

enum { THREADS = 3, MARKS = 20000 };

static struct sink {
    rocprofiler_context_id_t context;
    rocprofiler_buffer_id_t buffer;
    uint64_t records, dropped, last_external;
    int is_held, thread;
} lossy, lossless;
static sem_t let_go;
static int threads_announced, finalized;
static rocprofiler_client_id_t *client;
static rocprofiler_client_finalize_t finalize_now;
static const rocprofiler_context_id_t no_context = {99};
static const rocprofiler_buffer_id_t no_buffer = {99};

static void fail(int line, const char *condition)
{
    fprintf(stderr, "line %d: %s\n", line, condition);
    _exit(1);
}

static void on_batch(rocprofiler_context_id_t context, rocprofiler_buffer_id_t buffer,
                     rocprofiler_record_header_t **headers, size_t count, void *data,
                     uint64_t dropped)
{
    (void)context;
    struct sink *sink = data;
    if (sink->is_held)
        sem_wait(&let_go);
    const rocprofiler_buffer_tracing_marker_api_record_t *last = headers[count - 1]->payload;
    CHECK(count * sizeof *last <= 4096);
    *sink = (struct sink){sink->context,
                          buffer,
                          sink->records + count,
                          dropped,
                          last->correlation_id.external.value,
                          0,
                          gettid()};
    FAILS(BUFFER_BUSY, flush_buffer(buffer));
    FAILS(BUFFER_BUSY, destroy_buffer(buffer));
    roctxMarkA("unseen");
}

static void on_call(rocprofiler_callback_tracing_record_t record, rocprofiler_user_data_t *slot,
                    void *data)
{
    (void)record, (void)slot, (void)data;
}

static void on_thread(rocprofiler_runtime_library_t library, void *data)
{
    (void)data;
    threads_announced += library == ROCPROFILER_LIBRARY;
}

static rocprofiler_status_t on_agents(rocprofiler_agent_version_t version, const void **agents,
                                      size_t count, void *data)
{
    (void)version, (void)agents, (void)count, (void)data;
    return ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND;
}

static void open_sink(struct sink *sink, rocprofiler_buffer_policy_t policy)
{
    SUCCEEDS(create_context(&sink->context));
    FAILS(CONTEXT_ID_NOT_ZERO, create_context(&sink->context));
    SUCCEEDS(create_buffer(sink->context, 4096, 4096, policy, on_batch, sink, &sink->buffer));
    SUCCEEDS(configure_buffer_tracing_service(sink->context, MARKERS, NULL, 0, sink->buffer));
    FAILS(SERVICE_ALREADY_CONFIGURED,
          configure_buffer_tracing_service(sink->context, MARKERS, NULL, 0, sink->buffer));
}

static void configure_badly(rocprofiler_context_id_t context)
{
    rocprofiler_buffer_id_t buffer = {0};
    int operation = -1;
    FAILS(INVALID_ARGUMENT, create_context(NULL));
    FAILS(INVALID_ARGUMENT, create_buffer(context, 1, 1, 1, NULL, NULL, &buffer));
    FAILS(CONTEXT_NOT_FOUND, create_buffer(no_context, 1, 1, 1, on_batch, NULL, &buffer));
    FAILS(OUT_OF_RESOURCES, create_buffer(context, SIZE_MAX, 1, 1, on_batch, NULL, &buffer));
    FAILS(BUFFER_NOT_FOUND, configure_buffer_tracing_service(context, 5, NULL, 0, no_buffer));
    FAILS(NOT_IMPLEMENTED,
          configure_buffer_tracing_service(context, ROCPROFILER_BUFFER_TRACING_KFD_QUEUE, NULL, 0,
                                           lossy.buffer));
    FAILS(KIND_NOT_FOUND, configure_callback_tracing_service(context, 99, NULL, 0, on_call, NULL));
    FAILS(INVALID_ARGUMENT, configure_callback_tracing_service(context, HIP, NULL, 0, NULL, NULL));
    FAILS(INVALID_ARGUMENT,
          configure_callback_tracing_service(context, HIP, NULL, 1, on_call, NULL));
    FAILS(OPERATION_NOT_FOUND,
          configure_callback_tracing_service(context, HIP, &operation, 1, on_call, NULL));
    SUCCEEDS(configure_callback_tracing_service(context, HIP, NULL, 0, on_call, NULL));
    FAILS(THREAD_NOT_FOUND,
          assign_callback_thread(lossy.buffer, (rocprofiler_callback_thread_t){9}));
    FAILS(NOT_IMPLEMENTED, configure_buffer_dispatch_counting_service(context, buffer, NULL, NULL));
    FAILS(NOT_IMPLEMENTED,
          query_pc_sampling_agent_configurations((rocprofiler_agent_id_t){1}, NULL, NULL));
    FAILS(NOT_IMPLEMENTED, thread_trace_decoder_create(NULL, NULL));
}

static int initialize(rocprofiler_client_finalize_t finalize, void *data)
{
    (void)data;
    int state;
    finalize_now = finalize;
    SUCCEEDS(is_initialized(&state)), CHECK(state == -1);
    FAILS(CONFIGURATION_LOCKED, force_configure(NULL));
    SUCCEEDS(at_internal_thread_create(on_thread, on_thread, ROCPROFILER_LIBRARY, NULL));
    open_sink(&lossy, ROCPROFILER_BUFFER_POLICY_DISCARD);
    open_sink(&lossless, ROCPROFILER_BUFFER_POLICY_LOSSLESS);
    rocprofiler_callback_thread_t thread;
    SUCCEEDS(create_callback_thread(&thread));
    SUCCEEDS(assign_callback_thread(lossless.buffer, thread));
    CHECK(threads_announced == 4);
    configure_badly(lossy.context);
    return 0;
}

static void finalize(void *data)
{
    (void)data;
    int state;
    finalized++;
    finalize_now(*client);
    SUCCEEDS(is_finalized(&state)), CHECK(state == -1);
    SUCCEEDS(flush_buffer(lossless.buffer));
}

static rocprofiler_tool_configure_result_t *
configure(uint32_t version, const char *text, uint32_t priority, rocprofiler_client_id_t *id)
{
    (void)version, (void)text, (void)priority;
    static rocprofiler_tool_configure_result_t result = {sizeof result, initialize, finalize, NULL};
    client = id;
    return &result;
}

static void ask_badly(void)
{
    rocprofiler_context_id_t context = {0};
    const char *name;
    int state;
    FAILS(CONFIGURATION_LOCKED, create_context(&context));
    FAILS(CONFIGURATION_LOCKED,
          configure_callback_tracing_service(lossy.context, 1, NULL, 0, on_call, NULL));
    FAILS(CONTEXT_NOT_FOUND, start_context(context));
    FAILS(CONTEXT_NOT_FOUND, context_is_valid(no_context, &state));
    FAILS(CONTEXT_NOT_FOUND, pop_external_correlation_id(no_context, 1, NULL));
    FAILS(BUFFER_NOT_FOUND, flush_buffer(no_buffer));
    FAILS(INVALID_ARGUMENT, context_is_active(lossy.context, NULL));
    FAILS(INVALID_ARGUMENT, is_initialized(NULL));
    FAILS(INVALID_ARGUMENT, get_timestamp(NULL));
    FAILS(INVALID_ARGUMENT, iterate_buffer_tracing_kinds(NULL, NULL));
    FAILS(KIND_NOT_FOUND, query_callback_tracing_kind_operation_name(-1, 0, &name, NULL));
    FAILS(OPERATION_NOT_FOUND, query_callback_tracing_kind_operation_name(HIP, 477, &name, NULL));
    FAILS(INCOMPATIBLE_ABI, query_available_agents(1, on_agents, 4096, NULL));
    FAILS(AGENT_NOT_FOUND, query_available_agents(1, on_agents, sizeof(rocprofiler_agent_t), NULL));
    for (int status = -1; status <= ROCPROFILER_STATUS_LAST; status++)
        CHECK(!rocprofiler_get_status_string(status) ==
              (status < 0 || status == ROCPROFILER_STATUS_LAST));
}

static void *mark_often(void *unused)
{
    for (int i = 0; i < MARKS; i++)
        roctxMarkA("mark");
    return unused;
}

/* The lossy buffer's callback is stuck meanwhile. */
static void press(void)
{
    pthread_t threads[THREADS];
    lossy.is_held = 1;
    SUCCEEDS(start_context(lossy.context)), SUCCEEDS(start_context(lossless.context));
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, mark_often, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    sem_post(&let_go);
    SUCCEEDS(flush_buffer(lossy.buffer)), SUCCEEDS(flush_buffer(lossless.buffer));
    CHECK(lossless.records == THREADS * MARKS && !lossless.dropped);
    CHECK(lossy.dropped && lossy.records + lossy.dropped == THREADS * MARKS);
    CHECK(lossy.thread != lossless.thread && lossy.thread != gettid());
    SUCCEEDS(destroy_buffer(lossy.buffer));
    FAILS(BUFFER_NOT_FOUND, flush_buffer(lossy.buffer));
}

static uint64_t external_of_a_mark(void)
{
    roctxMarkA("mark");
    SUCCEEDS(flush_buffer(lossless.buffer));
    return lossless.last_external;
}

static void push_and_pop(void)
{
    rocprofiler_user_data_t id;
    for (id.value = 1; id.value <= 20; id.value++)
        SUCCEEDS(push_external_correlation_id(lossless.context, gettid(), id));
    for (int top = 20; top >= 0; top--) {
        CHECK(external_of_a_mark() == (uint64_t)top);
        SUCCEEDS(pop_external_correlation_id(lossless.context, gettid(), &id));
        CHECK(id.value == (uint64_t)top);
    }
}

static void count_in_a_child(void)
{
    int status;
    roctxMarkA("the parent's");
    lossless.records = 0;
    if (!fork()) {
        external_of_a_mark();
        _exit(lossless.records != 1);
    }
    CHECK(wait(&status) > 0 && !status);
    SUCCEEDS(stop_context(lossless.context));
    external_of_a_mark();
    CHECK(lossless.records == 1);
}

int main(void)
{
    int state;
    sem_init(&let_go, 0, 0);
    SUCCEEDS(is_initialized(&state)), CHECK(state == 0);
    SUCCEEDS(force_configure(configure));
    FAILS(CONFIGURATION_LOCKED, force_configure(configure));
    ask_badly();
    press();
    push_and_pop();
    count_in_a_child();
    finalize_now(*client);
    SUCCEEDS(is_finalized(&state)), CHECK(state == 1 && finalized == 1);
    FAILS(FINALIZED, flush_buffer(lossless.buffer));
    FAILS(CONFIGURATION_LOCKED, start_context(lossless.context));
    SUCCEEDS(stop_context(lossless.context));
    puts("ok");
}
