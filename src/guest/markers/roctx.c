/* Traces the ROCTx library that the program brought, AMD's or ours. Calls always go on to that
 * library, which gives the return values and serves any other tool. No roctx symbol of ours can be
 * found with dlsym or a weak reference, so a program without ROCTx stays without.
 *
 *   librocprofiler-sdk-roctx        we wrap its tables as it registers them
 *   libroctx64, linked              we interpose, which roctracer cannot displace
 *   libroctx64, through dlsym       we take its tracer callback as it is loaded (loads.c) */
#include "guest/markers/roctx.h"
#include "guest/calls/library.h"
#include "guest/markers/ranges.h"
#include "guest/markers/roctx_abi.h"
#include "guest/origin.h"
#include "guest/tools/tap.h"

#include <dlfcn.h>

#define ROCTX64_VERSION "ROCTX_4.1"
#define REGISTER_TABLES "rocprofiler_register_library_api_table"

static struct gt_domain domain = {.api = GT_API_ROCTX, .index = GT_ROCTX_DOMAIN};

/* Set while a call that we record goes on to the library, which may report it to us again. */
static _Thread_local bool forwarding __attribute__((tls_model("initial-exec")));

static inline bool recording(void)
{
    return !forwarding && gt_ranges_wanted();
}

static inline void trace_mark(const struct gt_roctx_core *next, const char *message)
{
    if (!recording()) {
        next->mark(message);
        return;
    }
    gt_mark(&domain, gt_message(message));
    forwarding = true;
    next->mark(message);
    forwarding = false;
}

static inline int trace_push(const struct gt_roctx_core *next, const char *message)
{
    if (!recording())
        return next->push(message);
    gt_range_push(&domain, gt_message(message));
    forwarding = true;
    int level = next->push(message);
    forwarding = false;
    return level;
}

static inline int trace_pop(const struct gt_roctx_core *next)
{
    if (!recording())
        return next->pop();
    gt_range_pop(&domain);
    forwarding = true;
    int level = next->pop();
    forwarding = false;
    return level;
}

static uint64_t trace_start(const struct gt_roctx_core *next, enum gt_id_source source,
                            const char *message)
{
    if (!recording())
        return next->start(message);
    forwarding = true;
    uint64_t id = next->start(message);
    forwarding = false;
    gt_range_start(&domain, gt_message(message), source, id);
    return id;
}

static void trace_stop(const struct gt_roctx_core *next, enum gt_id_source source, uint64_t id)
{
    if (!recording()) {
        next->stop(id);
        return;
    }
    gt_range_stop(source, id);
    forwarding = true;
    next->stop(id);
    forwarding = false;
}

/* librocprofiler-sdk-roctx */

static struct {
    struct gt_roctx_core core;
    struct gt_roctx_control control;
    struct gt_roctx_names names;
} sdk;

static void sdk_mark(const char *message)
{
    trace_mark(&sdk.core, message);
}

static int sdk_push(const char *message)
{
    return trace_push(&sdk.core, message);
}

static int sdk_pop(void)
{
    return trace_pop(&sdk.core);
}

static uint64_t sdk_start(const char *message)
{
    return trace_start(&sdk.core, GT_ID_OF_SDK_ROCTX, message);
}

static void sdk_stop(uint64_t id)
{
    trace_stop(&sdk.core, GT_ID_OF_SDK_ROCTX, id);
}

/* As in rocprofv3, a pause is for the whole process, whichever thread it names. */
static int sdk_pause(uint64_t thread)
{
    gt_program_pause(true);
    return sdk.control.pause(thread);
}

static int sdk_resume(uint64_t thread)
{
    gt_program_pause(false);
    return sdk.control.resume(thread);
}

static int sdk_name_thread(const char *name)
{
    if (name && gt_ranges_wanted())
        gt_label(GT_LABEL_THREAD, gt_thread_id(), name);
    return sdk.names.thread(name);
}

static int sdk_name_device(const char *name, int device)
{
    if (name && device >= 0 && gt_ranges_wanted())
        gt_label(GT_LABEL_DEVICE, (uint64_t)device, name);
    return sdk.names.device(name, device);
}

static int sdk_name_stream(const char *name, const struct ihipStream_t *stream)
{
    if (name && gt_hip_stream_number && gt_ranges_wanted())
        gt_label(GT_LABEL_STREAM, gt_hip_stream_number((uintptr_t)stream), name);
    return sdk.names.stream(name, stream);
}

static void wrap_tables(struct gt_roctx_core *core, struct gt_roctx_control *control,
                        struct gt_roctx_names *names)
{
    static atomic_flag wrapped = ATOMIC_FLAG_INIT;
    if (core->size < sizeof *core || control->size < sizeof *control ||
        names->size < sizeof *names || atomic_flag_test_and_set(&wrapped)) {
        gt_lose_markers(GT_LOST_NOT_UNDERSTOOD,
                        "the markers of an unknown or second librocprofiler-sdk-roctx");
        return;
    }
    sdk.core = *core;
    sdk.control = *control;
    sdk.names = *names;
    core->mark = sdk_mark;
    core->push = sdk_push;
    core->pop = sdk_pop;
    core->start = sdk_start;
    core->stop = sdk_stop;
    control->pause = sdk_pause;
    control->resume = sdk_resume;
    names->thread = sdk_name_thread;
    names->device = sdk_name_device;
    names->stream = sdk_name_stream;
    static void *tables[GT_ROCTX_TABLES];
    memcpy(tables, (void *[]){core, control, names}, sizeof tables);
    gt_runtime_event(GT_API_ROCTX, GPUTAP_EXIT, tables);
}

/* Every ROCm library registers here, and goes on to rocprofiler-register if the program has it. */
GT_EXPORT int gt_stub_register_tables(const char *library, uint32_t (*import)(void),
                                      uint32_t version, void **tables, uint64_t table_count,
                                      uint64_t *handle)
{
    /* A search of all libraries would start those that are still waiting for our caller. */
    void *registrar = gt_loaded_library("librocprofiler-register", NULL);
    __typeof__(&rocprofiler_register_library_api_table) next =
        registrar ? dlsym(registrar, REGISTER_TABLES) : NULL;
    int status =
        next ? next(library, import, version, tables, table_count, handle) : GT_REGISTER_NO_TOOLS;
    bool is_roctx = library && !strcmp(library, "roctx");
    if (is_roctx && table_count < GT_ROCTX_TABLES)
        gt_lose_markers(GT_LOST_NOT_UNDERSTOOD, "the markers of an unknown ROCTx library");
    else if (is_roctx)
        wrap_tables(tables[GT_ROCTX_CORE_TABLE], tables[GT_ROCTX_CONTROL_TABLE],
                    tables[GT_ROCTX_NAME_TABLE]);
    return status;
}
__asm__(".symver gt_stub_register_tables," REGISTER_TABLES "@GPUTAP_UNVERSIONED");

/* libroctx64, linked. Only a caller that was linked with it asks for this symbol version, so the
 * library is there. */

static struct gt_roctx_core roctx64;
static atomic_bool roctx64_found;

/* Threads that race here find the same functions. Waiting for one another instead could deadlock
 * with a constructor that makes a marker under the loader's lock. */
static void find_roctx64(void)
{
    struct gt_roctx_core found = {.mark = gt_loaded_symbol("roctxMarkA", ROCTX64_VERSION),
                                  .push = gt_loaded_symbol("roctxRangePushA", ROCTX64_VERSION),
                                  .pop = gt_loaded_symbol("roctxRangePop", ROCTX64_VERSION),
                                  .start = gt_loaded_symbol("roctxRangeStartA", ROCTX64_VERSION),
                                  .stop = gt_loaded_symbol("roctxRangeStop", ROCTX64_VERSION)};
    static atomic_flag claimed = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&claimed)) {
        roctx64 = found;
        atomic_store_explicit(&roctx64_found, true, memory_order_release);
    }
    while (!atomic_load_explicit(&roctx64_found, memory_order_acquire))
        gt_sleep_ns(GT_MICROSECOND);
}

static inline const struct gt_roctx_core *linked(void)
{
    if (GT_UNLIKELY(!atomic_load_explicit(&roctx64_found, memory_order_acquire)))
        find_roctx64();
    return &roctx64;
}

GT_EXPORT void gt_roctx64_mark(const char *message)
{
    trace_mark(linked(), message);
}

GT_EXPORT int gt_roctx64_push(const char *message)
{
    return trace_push(linked(), message);
}

GT_EXPORT int gt_roctx64_pop(void)
{
    return trace_pop(linked());
}

GT_EXPORT uint64_t gt_roctx64_start(const char *message)
{
    return trace_start(linked(), GT_ID_OF_ROCTX64, message);
}

GT_EXPORT void gt_roctx64_stop(uint64_t id)
{
    trace_stop(linked(), GT_ID_OF_ROCTX64, id);
}

__asm__(".symver gt_roctx64_mark,roctxMarkA@" ROCTX64_VERSION "\n"
        ".symver gt_roctx64_push,roctxRangePushA@" ROCTX64_VERSION "\n"
        ".symver gt_roctx64_pop,roctxRangePop@" ROCTX64_VERSION "\n"
        ".symver gt_roctx64_start,roctxRangeStartA@" ROCTX64_VERSION "\n"
        ".symver gt_roctx64_stop,roctxRangeStop@" ROCTX64_VERSION);

/* libroctx64, through dlsym */

static __attribute__((noinline)) int trace_report(uint32_t tracer_domain, uint32_t operation,
                                                  const struct gt_roctx_arguments *arguments)
{
    if (!gt_ranges_wanted() || tracer_domain != GT_ROCTX_TRACER_DOMAIN)
        return 0;
    switch (operation) {
    case GT_ROCTX_MARK: gt_mark(&domain, gt_message(arguments->message)); break;
    case GT_ROCTX_PUSH: gt_range_push(&domain, gt_message(arguments->message)); break;
    case GT_ROCTX_POP: gt_range_pop(&domain); break;
    case GT_ROCTX_START:
        gt_range_start(&domain, gt_message(arguments->message), GT_ID_OF_ROCTX64, arguments->id);
        break;
    case GT_ROCTX_STOP: gt_range_stop(GT_ID_OF_ROCTX64, arguments->id); break;
    default: gt_lose(GT_LOST_NOT_UNDERSTOOD, 1);
    }
    return 0;
}

static _Atomic gt_roctx_callback other_tool;

void gt_roctx64_share_callback(gt_roctx_callback callback)
{
    other_tool = callback;
}

static __attribute__((noinline)) int report_to_both(gt_roctx_callback other, uint32_t tracer_domain,
                                                    uint32_t operation, void *data)
{
    if (!forwarding)
        trace_report(tracer_domain, operation, data);
    return other(tracer_domain, operation, data);
}

/* Linked calls come here too, so the way out is kept short. */
int gt_roctx64_report(uint32_t tracer_domain, uint32_t operation, void *data)
{
    bool ignored = atomic_load_explicit(&gt_range_use, memory_order_relaxed) == GT_RANGES_IGNORED;
    gt_roctx_callback other = atomic_load_explicit(&other_tool, memory_order_acquire);
    if (GT_UNLIKELY(other))
        return report_to_both(other, tracer_domain, operation, data);
    return GT_LIKELY(ignored || forwarding) ? 0 : trace_report(tracer_domain, operation, data);
}
