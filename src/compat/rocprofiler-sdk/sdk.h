/* What the files of librocprofiler-sdk share. It is one gputap tool, whose events it hands to the
 * contexts of all its clients. */
#ifndef GT_COMPAT_ROCPROFILER_SDK_SDK_H
#define GT_COMPAT_ROCPROFILER_SDK_SDK_H

#include "ring/ring.h"

#include <gputap/gputap.h>
#include <pthread.h>
#include <rocprofiler-sdk/rocprofiler.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(hidden)

#define OK ROCPROFILER_STATUS_SUCCESS
#define FAIL(cause) ROCPROFILER_STATUS_ERROR_##cause
#define KIND(name) ROCPROFILER_CALLBACK_TRACING_##name
#define BUFFERED(name) ROCPROFILER_BUFFER_TRACING_##name
#define PHASE(name) ROCPROFILER_CALLBACK_PHASE_##name
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE __attribute__((always_inline))
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* Within the library a kind is always a callback kind. */
typedef rocprofiler_callback_tracing_kind_t sdk_kind;

/* A set of contexts, with one bit for each. */
typedef uint64_t sdk_contexts;
enum { SDK_MAX_CONTEXTS = 64, SDK_MAX_OPERATIONS = 512 };
#define EACH_CONTEXT(index, set)                                                          \
    for (sdk_contexts rest_ = (set), index; rest_ && (index = __builtin_ctzll(rest_), 1); \
         rest_ &= rest_ - 1)

/* clients.c */
extern gputap_tool_id sdk_tool;
extern atomic_int sdk_initialized, sdk_finalized;
/* Finds the clients and runs their configure and initialize, or waits for the thread that does. If
 * there is none, the library stays uninitialized, and one may still come. */
void sdk_initialize(void);
extern atomic_bool sdk_has_looked;
static inline void sdk_look_once(void)
{
    if (GT_UNLIKELY(!atomic_load_explicit(&sdk_has_looked, memory_order_acquire)))
        sdk_initialize();
}
/* The contexts of the client whose initialize this thread is in, or NULL. */
sdk_contexts *sdk_configuring(void);
void sdk_warn(const char *format, ...) GT_PRINTF(1);

/* basics.c */
uint32_t sdk_thread_id(void);

/* contexts.c */
struct sdk_context {
    struct {
        rocprofiler_callback_tracing_cb_t function;
        void *data;
    } callbacks[KIND(LAST)];
    struct sdk_buffer *buffers[BUFFERED(LAST)];
    rocprofiler_external_correlation_id_request_cb_t request;
    void *request_data;
    uint32_t requested_kinds;
};
/* Who wants an operation. These change only while clients initialize. */
struct sdk_audience {
    sdk_contexts callbacks, buffers, buffers_with_arguments;
};
extern struct sdk_context sdk_context[SDK_MAX_CONTEXTS];
extern struct sdk_audience sdk_audience[KIND(LAST)][SDK_MAX_OPERATIONS];
extern sdk_contexts sdk_retiring;
extern _Atomic sdk_contexts sdk_active, sdk_alive;
extern unsigned sdk_context_count;
/* NULL for an unknown id. */
struct sdk_context *sdk_find_context(rocprofiler_context_id_t id);
static inline sdk_contexts sdk_everyone(const struct sdk_audience *audience)
{
    return audience->callbacks | audience->buffers | audience->buffers_with_arguments;
}
void sdk_stop_contexts(sdk_contexts set);

/* subscriptions.c */
void sdk_subscribe(void);
/* Has gputap report what this operation is made from, and says whether it still can. */
bool sdk_require(sdk_kind kind, int operation, sdk_contexts context);
/* Until then every call of HIP and RCCL is reported, since the first starts the clients. */
void sdk_end_configuration(void);
/* Has gputap report no more than the active contexts need. */
void sdk_follow_contexts(void);

/* names.c */
struct sdk_kind_facts {
    const char *const *names; /* of its operations, unless those are in api/ */
    uint16_t count;
    uint8_t buffered, requested;
};
extern const struct sdk_kind_facts sdk_kinds[KIND(LAST)];
/* The callback kind that tells of the same operations, or NONE. */
sdk_kind sdk_kind_of_buffered(rocprofiler_buffer_tracing_kind_t buffered);
const char *sdk_operation_name(sdk_kind kind, int operation);

/* functions.c */
enum sdk_stream_use { SDK_NO_STREAM, SDK_TAKES_STREAM, SDK_CREATES_STREAM, SDK_DESTROYS_STREAM };
struct sdk_function {
    uint16_t operation;
    uint8_t kind;
    uint8_t stream_use, stream_index;
    uint8_t allocation; /* a rocprofiler_memory_allocation_operation_t */
    bool has_strings, returns_status;
    bool makes_others; /* a context wants the stream or allocation that it makes */
};
/* By gputap's function number. */
extern struct sdk_function sdk_functions[];
void sdk_index_functions(void);
/* gputap's number for an operation, or 0. */
uint32_t sdk_function_number(sdk_kind kind, int operation);

/* arguments.c */
/* A copy that lasts, and is the same for equal texts. NULL when memory has run out. */
const char *sdk_keep_text(const char *text);
/* Has the strings in a copy of the call's arguments last. */
void sdk_keep_strings(const struct gputap_event *event, void *copy);

/* All APIs' payloads are a size, the arguments and the return value. */
static inline void *sdk_result(sdk_kind kind, void *payload)
{
    if (kind == KIND(HIP_RUNTIME_API) || kind == KIND(HIP_COMPILER_API))
        return &((rocprofiler_callback_tracing_hip_api_data_t *)payload)->retval;
    if (kind == KIND(RCCL_API))
        return &((rocprofiler_callback_tracing_rccl_api_data_t *)payload)->retval;
    return &((rocprofiler_callback_tracing_hsa_api_data_t *)payload)->retval;
}

/* buffers.c */
struct sdk_buffer *sdk_find_buffer(rocprofiler_buffer_id_t id);
/* Room for a record. Unless it is NULL, fill it in and call sdk_commit. */
void *sdk_reserve(struct sdk_buffer *buffer, size_t size);
void sdk_commit(struct sdk_buffer *buffer, size_t size);
/* Waits for the batches that are due. With closes, the buffers deliver no more. */
void sdk_settle_buffers(sdk_contexts owners, bool closes);

/* external_ids.c */
extern _Atomic sdk_contexts sdk_pushing;
uint64_t sdk_pushed_id(unsigned context, uint32_t thread);

/* agents.c */
void sdk_match_agents(void);
rocprofiler_agent_id_t sdk_agent_id(uint64_t hsa_agent);
rocprofiler_agent_id_t sdk_pool_owner(uint64_t pool);
const char *sdk_agent_name(rocprofiler_agent_id_t id);

/* runtimes.c */
/* Runtimes that ran before this library came do not start the clients, which are yet to load. */
extern atomic_bool sdk_is_loaded;
void sdk_on_runtime(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                    void *data);
/* The library that holds an address, or NULL. */
const char *sdk_file_of(const void *address);
/* Tells the clients of the runtimes that started before them. */
void sdk_announce_runtimes(void);
/* One of ROCr's exported functions, as declared in guest/amd/imports.h or locally. */
void *sdk_hsa_function(const char *name);
#define SDK_HSA(name) ((__typeof__(&(name)))sdk_hsa_function(#name))

/* calls.c, work.c and code_objects.c: the subscriptions' callbacks */
void sdk_on_call(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                 void *data);
void sdk_on_work(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                 void *data);
void sdk_on_code(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                 void *data);
void sdk_wait_for_work(void);
uint64_t sdk_kernel_id(uint64_t kernel_object);
void sdk_announce_unloads(sdk_contexts set);

/* markers.c */
void sdk_wrap_markers(void *const *tables);

#pragma GCC visibility pop

#endif
