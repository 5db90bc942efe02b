/* ROCTx. A call is an operation of its own kind, and a range is one more from its push or start to
 * its pop or stop. gputap's ranges would not do: clients get every function and its result. */
#include "base/map.h"
#include "guest/markers/roctx_abi.h"
#include "spans.h"

#define CORE(name) KIND(MARKER_CORE_API), ROCPROFILER_MARKER_CORE_API_ID_roctx##name
#define CONTROL(name) KIND(MARKER_CONTROL_API), ROCPROFILER_MARKER_CONTROL_API_ID_roctx##name
#define NAMING(name) KIND(MARKER_NAME_API), ROCPROFILER_MARKER_NAME_API_ID_roctx##name
#define RANGE(name) KIND(MARKER_CORE_RANGE_API), ROCPROFILER_MARKER_CORE_RANGE_API_ID_roctx##name

static struct gt_roctx_core core;
static struct gt_roctx_control control;
static struct gt_roctx_names names;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map started; /* a range's id plus 1 -> its span */
static THREAD_LOCAL int level;
static THREAD_LOCAL bool is_in_callback;

/* Every function has at most two arguments, of a word each. */
static struct sdk_span *begin(sdk_kind kind, int operation, uintptr_t first, uintptr_t second)
{
    sdk_look_once();
    struct sdk_span *span = is_in_callback ? NULL : sdk_open(kind, operation, sdk_thread_id());
    if (!span)
        return NULL;
    span->payload.marker = (rocprofiler_callback_tracing_marker_api_data_t){
        .size = sizeof span->payload.marker,
        .args.roctxNameHipStream = {(const void *)first, (const void *)second}};
    is_in_callback = true;
    sdk_take_id(span);
    sdk_enter(span);
    is_in_callback = false;
    span->marker.begin = span->audience.buffers ? gputap_now() : 0;
    return span;
}

static int64_t end(struct sdk_span *span, int64_t result)
{
    if (span) {
        uint64_t now = span->audience.buffers ? gputap_now() : 0;
        bool was_in_callback = is_in_callback;
        span->payload.marker.retval.int64_t_retval = result;
        is_in_callback = true;
        sdk_exit(span);
        is_in_callback = was_in_callback;
        sdk_store_call(span, span->marker.begin, now);
        sdk_close(span);
    }
    return result;
}

/* The message must last to the range's end. */
static struct sdk_span *begin_range(sdk_kind kind, int operation, const char *message)
{
    if (message && sdk_audience[kind][operation].callbacks & sdk_active)
        message = strdup(message);
    else
        message = NULL;
    struct sdk_span *span = begin(kind, operation, (uintptr_t)message, 0);
    if (!span)
        free((void *)message);
    return span; /* NOLINT(clang-analyzer-unix.Malloc): the span has the message */
}

static void end_range(struct sdk_span *span, int64_t result)
{
    const char *message = span->payload.marker.args.roctxThreadRangeA.message;
    end(span, result);
    free((void *)message);
}

static void on_mark(const char *message)
{
    struct sdk_span *call = begin(CORE(MarkA), (uintptr_t)message, 0);
    struct sdk_span *range = begin(RANGE(MarkA), (uintptr_t)message, 0);
    core.mark(message);
    end(range, 0);
    end(call, 0);
}

static int on_push(const char *message)
{
    struct sdk_span *call = begin(CORE(RangePushA), (uintptr_t)message, 0);
    int result = (int)end(call, core.push(message));
    struct sdk_span *range = begin_range(RANGE(ThreadRangeA), message);
    level++;
    if (range) {
        range->marker.level = level;
        sdk_push(&sdk_thread.ranges, range);
    }
    return result;
}

static int on_pop(void)
{
    struct sdk_span *range = sdk_thread.ranges;
    if (range && range->marker.level == level) {
        sdk_thread.ranges = range->outer;
        end_range(range, level - 1);
    }
    level -= level > 0;
    struct sdk_span *call = begin(CORE(RangePop), 0, 0);
    return (int)end(call, core.pop());
}

static uint64_t on_start(const char *message)
{
    struct sdk_span *call = begin(CORE(RangeStartA), (uintptr_t)message, 0);
    uint64_t id = end(call, core.start(message));
    struct sdk_span *range = begin_range(RANGE(ProcessRangeA), message);
    if (range) {
        pthread_mutex_lock(&lock);
        struct gt_map_entry *entry = gt_map_put(&started, id + 1);
        if (entry)
            entry->pointer = range;
        pthread_mutex_unlock(&lock);
        if (!entry)
            end_range(range, id);
    }
    return id;
}

static void on_stop(uint64_t id)
{
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_find(&started, id + 1);
    struct sdk_span *range = entry ? entry->pointer : NULL;
    if (entry)
        gt_map_remove(&started, entry);
    pthread_mutex_unlock(&lock);
    if (range)
        end_range(range, id);
    struct sdk_span *call = begin(CORE(RangeStop), id, 0);
    core.stop(id);
    end(call, 0);
}

static int on_thread_id(uint64_t *thread)
{
    struct sdk_span *call = begin(CORE(GetThreadId), (uintptr_t)thread, 0);
    struct sdk_span *range = begin(RANGE(GetThreadId), (uintptr_t)thread, 0);
    return (int)end(call, end(range, core.thread_id(thread)));
}

static int on_pause(uint64_t thread)
{
    struct sdk_span *call = begin(CONTROL(ProfilerPause), thread, 0);
    return (int)end(call, control.pause(thread));
}

static int on_resume(uint64_t thread)
{
    struct sdk_span *call = begin(CONTROL(ProfilerResume), thread, 0);
    return (int)end(call, control.resume(thread));
}

static int on_name_thread(const char *name)
{
    struct sdk_span *call = begin(NAMING(NameOsThread), (uintptr_t)name, 0);
    return (int)end(call, names.thread(name));
}

static int on_name_agent(const char *name, const struct hsa_agent_s *agent)
{
    struct sdk_span *call = begin(NAMING(NameHsaAgent), (uintptr_t)name, (uintptr_t)agent);
    return (int)end(call, names.agent(name, agent));
}

static int on_name_device(const char *name, int device)
{
    struct sdk_span *call = begin(NAMING(NameHipDevice), (uintptr_t)name, (unsigned)device);
    return (int)end(call, names.device(name, device));
}

static int on_name_stream(const char *name, const struct ihipStream_t *stream)
{
    struct sdk_span *call = begin(NAMING(NameHipStream), (uintptr_t)name, (uintptr_t)stream);
    return (int)end(call, names.stream(name, stream));
}

void sdk_wrap_markers(void *const *tables)
{
    struct gt_roctx_core *its_core = tables[GT_ROCTX_CORE_TABLE];
    struct gt_roctx_control *its_control = tables[GT_ROCTX_CONTROL_TABLE];
    struct gt_roctx_names *its_names = tables[GT_ROCTX_NAME_TABLE];
    if (its_core->size < sizeof core || its_control->size < sizeof control ||
        its_names->size < sizeof names) {
        sdk_warn("tools get no markers from this librocprofiler-sdk-roctx, which is too old");
        return;
    }
    core = *its_core;
    control = *its_control;
    names = *its_names;
    *its_core = (struct gt_roctx_core){core.size, on_mark, on_push,     on_pop,
                                       on_start,  on_stop, on_thread_id};
    *its_control = (struct gt_roctx_control){control.size, on_pause, on_resume};
    *its_names = (struct gt_roctx_names){names.size, on_name_thread, on_name_agent, on_name_device,
                                         on_name_stream};
}
