/* What is asked of gputap. A subscription is made when a client first needs it, and runs while a
 * context that needs it is active. */
#include "api/api.h"
#include "sdk.h"

#define API(name) GPUTAP_API_BIT(GPUTAP_##name)
#define HSA_APIS (API(HSA_CORE) | API(HSA_AMD) | API(HSA_IMAGE) | API(HSA_FINALIZER))

enum { RUNTIMES, HIP, HSA, RCCL, CODE, HOST_CODE, KERNELS, COPIES, SCRATCH, SOURCES };
static struct source {
    uint32_t kind, apis;
    __typeof__(&sdk_on_call) on_event;
    bool never_stops;
    bool is_running;
    gputap_subscription_id id;
    sdk_contexts users;
} sources[SOURCES] = {
    [RUNTIMES] = {GPUTAP_RUNTIME, .on_event = sdk_on_runtime, .never_stops = true},
    [HIP] = {GPUTAP_CALL, API(HIP) | API(HIP_COMPILER), .on_event = sdk_on_call},
    [HSA] = {GPUTAP_CALL, HSA_APIS, .on_event = sdk_on_call},
    [RCCL] = {GPUTAP_CALL, API(RCCL), .on_event = sdk_on_call},
    [CODE] = {GPUTAP_CALL, API(HSA_CORE), .on_event = sdk_on_code, .never_stops = true},
    [HOST_CODE] = {GPUTAP_CALL, API(HIP_COMPILER), .on_event = sdk_on_code, .never_stops = true},
    [KERNELS] = {GPUTAP_KERNEL, .on_event = sdk_on_work},
    [COPIES] = {GPUTAP_COPY, .on_event = sdk_on_work},
    [SCRATCH] = {GPUTAP_MEMORY, .on_event = sdk_on_work},
};

static bool is_needed[GT_FN_COUNT]; /* of those that start the clients, and start as selected */

static bool starts_clients(const struct source *source)
{
    return source == &sources[HIP] || source == &sources[RCCL];
}

static bool subscribe(struct source *source)
{
    struct gputap_subscription request = {.size = sizeof request,
                                          .kinds = source->kind,
                                          .apis = source->apis,
                                          .on_event = source->on_event};
    return source->id || (!gputap_subscribe(sdk_tool, &request, &source->id) &&
                          !gputap_select(source->id, source->kind, GPUTAP_ALL_OPERATIONS, 0));
}

static bool need(unsigned index, uint32_t operation, sdk_contexts context)
{
    struct source *source = &sources[index];
    if (starts_clients(source) && operation != GPUTAP_ALL_OPERATIONS)
        is_needed[operation] = true;
    else if (!subscribe(source) || gputap_select(source->id, source->kind, operation, 1))
        return false;
    source->users |= context;
    return true;
}

static bool need_call(unsigned index, uint32_t function, sdk_contexts context)
{
    return !function || need(index, function, context);
}

static bool need_code(sdk_contexts context)
{
    return need(CODE, GT_FN_hsa_executable_freeze, context) &&
           need(CODE, GT_FN_hsa_executable_destroy, context);
}

/* Streams and allocations are made from calls. */
static bool need_calls_that_make(sdk_kind kind, sdk_contexts context)
{
    for (uint32_t function = 1; function < GT_FN_COUNT; function++) {
        struct sdk_function *facts = &sdk_functions[function];
        bool is_stream = kind == KIND(HIP_STREAM);
        if (!(is_stream ? facts->stream_use : facts->allocation))
            continue;
        if (!need(is_stream ? HIP : HSA, function, context))
            return false;
        facts->makes_others = true;
    }
    return true;
}

void sdk_end_configuration(void)
{
    for (const struct source *source = sources; source < sources + SOURCES; source++)
        for (uint32_t function = 1; starts_clients(source) && function < GT_FN_COUNT; function++)
            if (!is_needed[function] && source->apis >> gputap_function_api(function) & 1)
                gputap_select(source->id, GPUTAP_CALL, function, 0);
}

bool sdk_require(sdk_kind kind, int operation, sdk_contexts context)
{
    uint32_t function = sdk_function_number(kind, operation);
    switch (kind) {
    case KIND(HIP_RUNTIME_API):
    case KIND(HIP_COMPILER_API):
        return need_call(HIP, function, context) &&
               (function != GT_FN_hipGetDevicePropertiesR0000 ||
                need(HIP, GT_FN_hipGetDeviceProperties, context));
    case KIND(HSA_CORE_API):
    case KIND(HSA_AMD_EXT_API):
    case KIND(HSA_IMAGE_EXT_API):
    case KIND(HSA_FINALIZE_EXT_API): return need_call(HSA, function, context);
    case KIND(RCCL_API): return need_call(RCCL, function, context);
    case KIND(HIP_STREAM):
    case KIND(MEMORY_ALLOCATION): return need_calls_that_make(kind, context);
    case KIND(CODE_OBJECT):
        return need_code(context) &&
               (operation != ROCPROFILER_CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER ||
                need(HOST_CODE, GT_FN___hipRegisterFunction, context));
    case KIND(KERNEL_DISPATCH):
        return need(KERNELS, GPUTAP_ALL_OPERATIONS, context) && need_code(context);
    case KIND(MEMORY_COPY): return need(COPIES, GPUTAP_ALL_OPERATIONS, context);
    case KIND(SCRATCH_MEMORY): return need(SCRATCH, GPUTAP_SCRATCH_MEMORY, context);
    default: return true;
    }
}

void sdk_follow_contexts(void)
{
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&lock);
    for (struct source *source = sources; source < sources + SOURCES; source++) {
        bool runs = source->never_stops || source->users & sdk_active ||
                    (starts_clients(source) && !sdk_has_looked);
        if (source->id && runs != source->is_running) {
            source->is_running = runs;
            (runs ? gputap_start : gputap_stop)(source->id);
        }
    }
    pthread_mutex_unlock(&lock);
}

void sdk_subscribe(void)
{
    need(RUNTIMES, GPUTAP_ALL_OPERATIONS, 0);
    need(HIP, GPUTAP_ALL_OPERATIONS, 0);
    need(RCCL, GPUTAP_ALL_OPERATIONS, 0);
    sdk_follow_contexts();
    sdk_is_loaded = true;
}
