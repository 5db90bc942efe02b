/* Tools and their subscriptions, from registration to the end. */
#include "guest/amd/load.h"
#include "guest/calls/calls.h"
#include "guest/calls/lookups.h"
#include "guest/markers/ranges.h"
#include "guest/poller.h"
#include "guest/tools/tools.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define RUNTIME_APIS                                                    \
    (GPUTAP_API_BIT(GPUTAP_HIP) | GPUTAP_API_BIT(GPUTAP_CUDA_RUNTIME) | \
     GPUTAP_API_BIT(GPUTAP_OPENCL))
#define CALLBACK_PATIENCE (2 * GT_SECOND)

enum stage { UNUSED, RUNNING, WAITING, FINALIZING, ENDED };

struct gt_subscriptions gt_subscriptions;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* never held in a callback */
static struct tool {
    struct gputap_tool definition;
    _Atomic enum stage stage;
} tools[GT_MAX_TOOLS];
static atomic_uint tool_count, subscription_count;
static atomic_bool has_waiting_tools;

static uint32_t capture_of(uint32_t kinds, uint32_t apis)
{
    uint32_t capture = (kinds & GPUTAP_KERNEL ? GT_CAPTURE_KERNELS : 0) |
                       (kinds & GPUTAP_COPY ? GT_CAPTURE_COPIES : 0) |
                       (kinds & GPUTAP_RANGE ? GT_CAPTURE_MARKERS : 0) |
                       (kinds & GPUTAP_MEMORY ? GT_CAPTURE_MEMORY : 0);
    for (enum gt_api api = GT_API_HIP; kinds & GPUTAP_CALL && api < GT_API_ROCTX; api++)
        if ((apis ? apis : RUNTIME_APIS) & GPUTAP_API_BIT(api))
            capture |= gt_api_capture(api);
    return capture;
}

static void prepare(uint32_t capture)
{
    gt_prepare_for_tools(capture);
    unsigned ignored = GT_RANGES_IGNORED;
    if (capture & GT_CAPTURE_MARKERS)
        atomic_compare_exchange_strong(&gt_range_use, &ignored, GT_RANGES_UNDECIDED);
}

/* Call with the lock held. */
static void publish(void)
{
    uint32_t capture = 0;
    bool is_on = false;
    GT_FOR_EACH (index, gt_subscriptions.alive) {
        const struct gputap_subscription *request = &gt_subscriptions.all[index].request;
        uint32_t needed = capture_of(request->kinds, request->apis);
        capture |= needed;
        is_on |= needed && gt_subscriptions.started >> index & 1;
    }
    gt_capture_for_tools(capture, is_on);
    gt_routes_changed(GT_FN_NONE);
}

static enum gputap_status check_tool(gputap_tool_id id)
{
    if (!id || id > tool_count)
        return GPUTAP_INVALID;
    return tools[id - 1].stage == RUNNING ? GPUTAP_OK : GPUTAP_FINALIZED;
}

static enum gputap_status check_subscription(gputap_subscription_id id)
{
    return id && id <= subscription_count ? check_tool(gt_subscriptions.all[id - 1].tool + 1)
                                          : GPUTAP_INVALID;
}

/* The wait is bounded, since a callback may be waiting for this thread. */
static void wait_for_callbacks(uint32_t subscriptions)
{
    uint64_t deadline = gt_now_ns() + CALLBACK_PATIENCE;
    gt_sleep_ns(100 * GT_MICROSECOND);
    for (struct gt_tool_thread *thread = gt_tool_threads; thread; thread = thread->next)
        while (thread != gt_own_tool_thread && thread->in_callback & subscriptions &&
               gt_now_ns() < deadline)
            gt_sleep_ns(100 * GT_MICROSECOND);
}

static void stop_tool(uint32_t index)
{
    pthread_mutex_lock(&lock);
    gt_subscriptions.started &= ~gt_subscriptions.of_tool[index];
    publish();
    pthread_mutex_unlock(&lock);
}

static void finalize(uint32_t index, enum stage from)
{
    struct tool *tool = &tools[index];
    if (!atomic_compare_exchange_strong(&tool->stage, &from, FINALIZING))
        return;
    stop_tool(index);
    gputap_flush();
    gt_subscriptions.alive &= ~gt_subscriptions.of_tool[index];
    stop_tool(index);
    wait_for_callbacks(gt_subscriptions.of_tool[index]);
    if (tool->definition.finalize)
        tool->definition.finalize(index + 1, tool->definition.data);
    tool->stage = ENDED;
}

void gt_finalize_waiting_tools(void)
{
    if (has_waiting_tools && atomic_exchange(&has_waiting_tools, false))
        for (uint32_t index = 0; index < tool_count; index++)
            finalize(index, WAITING);
}

enum gputap_status gputap_finalize(gputap_tool_id id)
{
    enum gputap_status status = check_tool(id);
    enum stage running = RUNNING;
    if (status)
        return status;
    if (!gt_own_tool_thread || !gt_own_tool_thread->is_delivering) {
        finalize(id - 1, RUNNING);
    } else if (atomic_compare_exchange_strong(&tools[id - 1].stage, &running, WAITING)) {
        stop_tool(id - 1);
        has_waiting_tools = true;
    }
    return GPUTAP_OK;
}

static void finalize_all(void)
{
    if (gt_subscriptions.alive && gt_subscriptions.process == (uint32_t)getpid())
        gt_flush_sources();
    uint64_t deadline = gt_now_ns() + CALLBACK_PATIENCE;
    for (uint32_t index = 0; index < tool_count; index++) {
        finalize(index, RUNNING);
        finalize(index, WAITING);
        while (tools[index].stage == FINALIZING && gt_now_ns() < deadline)
            gt_sleep_ns(GT_MILLISECOND);
    }
}

void gt_finalize_tools_first(void)
{
    if (tool_count)
        (void)atexit(finalize_all);
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    gt_lock_catalog(true);
}

static void after_fork(void)
{
    gt_lock_catalog(false);
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    after_fork();
    gt_subscriptions.process = (uint32_t)getpid();
    gt_forget_queues();
    gt_forget_delivery();
    gt_forget_tapped_records();
}

static void set_up(void)
{
    gt_subscriptions.process = (uint32_t)getpid();
    pthread_atfork(before_fork, after_fork, after_fork_in_child);
    if (gt_amd_runtime_is_running())
        gt_miss_runtime(GT_API_HSA_CORE);
}

enum gputap_status gputap_register(const struct gputap_tool *tool, gputap_tool_id *id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!tool || tool->size != sizeof *tool || tool->later_kinds & ~(uint32_t)GPUTAP_ALL_KINDS)
        return GPUTAP_INVALID;
    int saved_errno = errno;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&lock);
    uint32_t index = tool_count;
    if (index < GT_MAX_TOOLS) {
        tools[index].definition = *tool;
        tools[index].stage = RUNNING;
        tool_count++;
    }
    pthread_mutex_unlock(&lock);
    if (index == GT_MAX_TOOLS)
        return GPUTAP_NO_ROOM;
    if (id)
        *id = index + 1;
    prepare(capture_of(tool->later_kinds, tool->later_apis));
    if (tool->initialize)
        tool->initialize(index + 1, tool->data);
    gt_amd_adopt_loaded_hip();
    gt_interpose_loaded(); /* which reaches the calls that the loader has yet to bind */
    gt_finalize_tools_first();
    errno = saved_errno;
    return GPUTAP_OK;
}

static void set_bit(atomic_uint *word, uint32_t index, bool on)
{
    if (on)
        *word |= 1U << index;
    else
        *word &= ~(1U << index);
}

static bool has_api(const struct gputap_subscription *request, uint32_t function)
{
    return (request->apis ? request->apis : RUNTIME_APIS) &
           GPUTAP_API_BIT(gt_function(function)->api);
}

static enum gt_kind row_of(uint32_t kind)
{
    enum gt_kind row = GT_KIND_COUNT - 1;
    while (row != GT_RUNTIME_EVENTS && gt_public_kind(row) != kind)
        row--;
    return row;
}

static void select_all(uint32_t index, uint32_t kind, bool on)
{
    for (uint32_t function = 1; kind == GPUTAP_CALL && function < GT_FN_COUNT; function++)
        if (has_api(&gt_subscriptions.all[index].request, function))
            set_bit(&gt_subscriptions.by_function[function], index, on);
    for (uint32_t operation = 0; kind != GPUTAP_CALL && operation < GT_MAX_OPERATIONS; operation++)
        set_bit(&gt_subscriptions.by_operation[row_of(kind)][operation], index, on);
}

static void add_subscription(uint32_t tool, const struct gputap_subscription *request)
{
    uint32_t index = subscription_count;
    gt_subscriptions.all[index] = (struct gt_subscription){*request, tool};
    set_bit(&gt_subscriptions.of_tool[tool], index, true);
    set_bit(&gt_subscriptions.batched, index, !request->on_event);
    set_bit(&gt_subscriptions.timed, index, !request->on_event || !request->untimed);
    set_bit(&gt_subscriptions.alive, index, true);
    gt_subscriptions.queued_kinds |=
        request->kinds & (GPUTAP_KERNEL | GPUTAP_COPY | (request->on_event ? 0 : GPUTAP_RANGE));
    GT_FOR_EACH (bit, request->kinds)
        select_all(index, 1U << bit, true);
    subscription_count++;
    publish();
}

enum gputap_status gputap_subscribe(gputap_tool_id tool, const struct gputap_subscription *request,
                                    gputap_subscription_id *id)
{
    if (!request || !id || request->size != sizeof *request || !request->kinds ||
        request->kinds & ~(uint32_t)GPUTAP_ALL_KINDS || (!request->on_event && !request->on_batch))
        return GPUTAP_INVALID;
    uint32_t capture = capture_of(request->kinds, request->apis);
    enum gputap_status status = check_tool(tool);
    if (status || capture & gt_missed_capture())
        return status ? status : GPUTAP_TOO_LATE;
    prepare(capture);
    pthread_mutex_lock(&lock);
    if (subscription_count < GT_MAX_SUBSCRIPTIONS) {
        add_subscription(tool - 1, request);
        *id = subscription_count;
    } else {
        status = GPUTAP_NO_ROOM;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

enum gputap_status gputap_select(gputap_subscription_id id, enum gputap_kind kind,
                                 uint32_t operation, int on)
{
    enum gputap_status status = check_subscription(id);
    if (status)
        return status;
    const struct gputap_subscription *request = &gt_subscriptions.all[id - 1].request;
    bool is_all = operation == GPUTAP_ALL_OPERATIONS;
    if (!gputap_kind_name(kind) || !(request->kinds & kind) ||
        (!is_all && !gputap_operation_name(kind, operation)) ||
        (!is_all && kind == GPUTAP_CALL && !has_api(request, operation)))
        return GPUTAP_INVALID;
    if (is_all)
        select_all(id - 1, kind, on);
    else if (kind == GPUTAP_CALL)
        set_bit(&gt_subscriptions.by_function[operation], id - 1, on);
    else
        set_bit(&gt_subscriptions.by_operation[row_of(kind)][operation], id - 1, on);
    if (kind == GPUTAP_CALL)
        gt_routes_changed(is_all ? GT_FN_NONE : (uint16_t)operation);
    return GPUTAP_OK;
}

static enum gputap_status turn(gputap_subscription_id id, bool on)
{
    pthread_mutex_lock(&lock);
    enum gputap_status status = check_subscription(id);
    if (!status) {
        set_bit(&gt_subscriptions.started, id - 1, on);
        publish();
    }
    pthread_mutex_unlock(&lock);
    if (!status && on)
        gt_tell_of_runtimes();
    return status;
}

enum gputap_status gputap_start(gputap_subscription_id id)
{
    return turn(id, true);
}

enum gputap_status gputap_stop(gputap_subscription_id id)
{
    return turn(id, false);
}

enum gputap_status gputap_push_external(gputap_tool_id tool, uint64_t value)
{
    enum gputap_status status = check_tool(tool);
    struct gt_tool_thread *thread = status ? NULL : gt_tool_thread();
    if (!thread)
        return status ? status : GPUTAP_NO_ROOM;
    struct gt_externals *stack = &thread->externals[tool - 1];
    if (stack->count == stack->capacity) {
        size_t capacity = 2 * stack->capacity + 8;
        uint64_t *below = realloc(stack->below, capacity * sizeof *below);
        if (!below)
            return GPUTAP_NO_ROOM;
        stack->below = below;
        stack->capacity = capacity;
    }
    stack->below[stack->count++] = stack->top;
    stack->top = value;
    return GPUTAP_OK;
}

enum gputap_status gputap_pop_external(gputap_tool_id tool, uint64_t *popped)
{
    enum gputap_status status = check_tool(tool);
    struct gt_externals *stack =
        !status && gt_own_tool_thread ? &gt_own_tool_thread->externals[tool - 1] : NULL;
    if (!stack || !stack->count)
        return status ? status : GPUTAP_INVALID;
    if (popped)
        *popped = stack->top;
    stack->top = stack->below[--stack->count];
    return GPUTAP_OK;
}
