#include "guest/cuda/callbacks.h"

#include "guest/calls/calls.h"
#include "guest/cuda/activity.h"
#include "guest/cuda/cupti.h"
#include "guest/cuda/devices.h"
#include "guest/cuda/graphs.h"
#include "guest/cuda/launches.h"
#include "guest/cuda/runtimes.h"
#include "guest/cuda/switches.h"
#include "guest/cuda/symbols.h"
#include "guest/origin.h"
#include "guest/poller.h"

#include <fnmatch.h>

enum role {
    NO_ROLE,
    LAUNCHES, /* the shape follows the function */
    LAUNCHES_BY_CONFIGURATION,
    LAUNCHES_GRAPH,
    COPIES,
    COPIES_AND_WAITS,
    ALLOCATES,
    WAITS,
    STARTS_RUNTIME,
    RESUMES,
    PAUSES,
};

enum { WORK = GT_CAPTURE_KERNELS | GT_CAPTURE_COPIES, RECORDS = WORK | GT_CAPTURE_MEMORY };

/* Driver functions go by name, so that new variants need no change here. The first match counts. */
static const struct {
    const char *pattern;
    enum role role;
    uint32_t needed_for;
} driver_roles[] = {
    {"cuLaunchKernelEx*", LAUNCHES_BY_CONFIGURATION, WORK | GT_CAPTURE_API},
    {"cuLaunchKernel*", LAUNCHES, WORK | GT_CAPTURE_API},
    {"cuLaunchCooperativeKernel", LAUNCHES, WORK | GT_CAPTURE_API},
    {"cuLaunchCooperativeKernel_*", LAUNCHES, WORK | GT_CAPTURE_API},
    {"cuGraphLaunch*", LAUNCHES_GRAPH, RECORDS | GT_CAPTURE_API},
    {"cuMemcpy*Async*", COPIES, WORK | GT_CAPTURE_API},
    {"cuMemcpy*", COPIES_AND_WAITS, WORK | GT_CAPTURE_API},
    {"cuMemset*", COPIES, WORK | GT_CAPTURE_API},
    {"cuMem*Alloc*", ALLOCATES, GT_CAPTURE_MEMORY},
    {"cuMemFree*", ALLOCATES, GT_CAPTURE_MEMORY},
    {"cuMemHost*egister*", ALLOCATES, GT_CAPTURE_MEMORY},
    {"cuMem*[Mm]ap", ALLOCATES, GT_CAPTURE_MEMORY},
    {"cuMemCreate", ALLOCATES, GT_CAPTURE_MEMORY},
    {"cuMemRelease", ALLOCATES, GT_CAPTURE_MEMORY},
    {"cu*Synchronize*", WAITS, RECORDS},
    {"cuInit", STARTS_RUNTIME, GT_CAPTURE_API},
    {"cuModuleGetLoadingMode", STARTS_RUNTIME, GT_CAPTURE_API},
    {"cuProfilerStart", RESUMES, GT_CAPTURE_ALL},
    {"cuProfilerStop", PAUSES, GT_CAPTURE_ALL},
};

/* A runtime call, the driver call that it makes, and what a driver call may nest. */
enum { MAX_DEPTH = 4 };
/* In place of a function id. */
enum { NOT_IN_TABLE = UINT16_MAX, LEFT_OUT = UINT16_MAX - 1 };

struct frame {
    struct gt_reported_call reported;
    struct gt_cuda_launch *launch;
    uint16_t domain, id;
    bool is_reported, captured;
};

static _Thread_local struct {
    unsigned depth;
    struct frame frames[MAX_DEPTH];
} stack;

static unsigned cuda_major;
static uint8_t roles[GT_CUDA_CALLBACKS];
static _Atomic uint16_t functions[GT_CUPTI_RUNTIME + 1][GT_CUDA_CALLBACKS];
static struct gt_cuda_symbols symbols = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uint16_t look_up(uint32_t domain, uint32_t id, const char *name)
{
    if (domain == GT_CUPTI_RUNTIME && name[0] == '_') {
        uint16_t launch = gt_function_named(GT_API_CUDA_RUNTIME, name + strlen("__"));
        return launch && strstr(name, "LaunchKernel") ? launch : LEFT_OUT;
    }
    enum gt_api api = domain == GT_CUPTI_DRIVER ? GT_API_CUDA_DRIVER : GT_API_CUDA_RUNTIME;
    uint16_t function = gt_function_of_callback(api, id, cuda_major);
    if (!function && (gt_capture_word() & gt_api_capture(api)))
        gt_warn("calls of %s are counted as lost: this gputap does not know the function", name);
    return function ? function : NOT_IN_TABLE;
}

static uint16_t function_of(uint32_t domain, uint32_t id, const char *name)
{
    uint16_t function = atomic_load_explicit(&functions[domain][id], memory_order_relaxed);
    if (GT_UNLIKELY(!function))
        functions[domain][id] = function = look_up(domain, id, name ? name : "");
    return function;
}

static void note_shape(struct gt_kernel *kernel, enum role role, const void *const *parameters)
{
    const struct gt_cuda_shape *shape =
        role == LAUNCHES ? (const void *)(parameters + 1) : *parameters;
    if (!shape)
        return;
    for (size_t i = 0; i < GT_COUNT(kernel->grid); i++) {
        kernel->block[i] = shape->block[i];
        kernel->grid[i] = (uint64_t)shape->grid[i] * shape->block[i];
    }
    kernel->shared_bytes = shape->shared_bytes;
}

/* Stores the record that stands for the work until CUPTI's comes, if size is not 0. */
static struct gt_cuda_launch *announce(struct gt_work *work, size_t size,
                                       enum gt_cuda_launch_type type,
                                       const struct gt_cupti_call *call)
{
    gt_cuda_note_place(work, call->context, call->context_id, size ? gt_thread.stream : 0);
    gt_note_origin(work);
    work->record.flags = GT_UNFINISHED;
    work->record.begin = work->launched;
    work->record.id = gt_new_id();
    if (!size || !gt_emit_text(work, size, NULL, 0))
        work->record.id = 0;
    return gt_cuda_launch_begin(type, call->correlation, work);
}

static struct gt_cuda_launch *begin_kernel(enum role role, const struct gt_cupti_call *call)
{
    struct gt_kernel kernel = {.work.record.kind = GT_KERNEL};
    struct gt_symbol details = {0};
    if (!gt_capturing(GT_CAPTURE_KERNELS) ||
        !gt_cuda_symbol(&symbols, call->symbol, &details, &kernel.symbol))
        return gt_cuda_launch_begin(GT_CUDA_KERNEL, call->correlation, NULL);
    note_shape(&kernel, role, call->parameters);
    return announce(&kernel.work, sizeof kernel, GT_CUDA_KERNEL, call);
}

/* Only CUPTI's records tell a graph's nodes, so one kernel stands for them all. */
static struct gt_cuda_launch *begin_graph(const struct gt_cupti_call *call)
{
    static atomic_uint symbol;
    if (!gt_capturing(0))
        return gt_cuda_launch_begin(GT_CUDA_GRAPH, call->correlation, NULL);
    if (!symbol) {
        struct gt_symbol definition = {.record.kind = GT_SYMBOL};
        symbol = GT_DEFINE(&definition, "(CUDA graph)");
    }
    struct gt_kernel kernel = {.work.record.kind = GT_KERNEL, .symbol = symbol};
    return announce(&kernel.work, gt_capturing(GT_CAPTURE_KERNELS) ? sizeof kernel : 0,
                    GT_CUDA_GRAPH, call);
}

static struct gt_cuda_launch *begin_launch(enum role role, const struct gt_cupti_call *call)
{
    if (!(gt_capture_word() & RECORDS) || !gt_cuda_activity_prepare())
        return NULL;
    if (role == LAUNCHES || role == LAUNCHES_BY_CONFIGURATION)
        return begin_kernel(role, call);
    if (role == LAUNCHES_GRAPH)
        return begin_graph(call);
    enum gt_cuda_launch_type type = role == ALLOCATES ? GT_CUDA_ALLOCATION : GT_CUDA_COPY;
    if (!gt_capturing(0))
        return gt_cuda_launch_begin(type, call->correlation, NULL);
    struct gt_copy copy = {.work.record.kind = GT_COPY};
    bool shown = type == GT_CUDA_COPY && gt_capturing(GT_CAPTURE_COPIES);
    return announce(&copy.work, shown ? sizeof copy : 0, type, call);
}

static void enter_driver(struct frame *frame, uint16_t function, const struct gt_cupti_call *call)
{
    enum role role = roles[frame->id];
    /* Work that no runtime call accounts for gets the driver's, so that all work has a call. */
    bool stands_in =
        role >= LAUNCHES && role <= WAITS && !gt_thread.call && gt_capturing(GT_CAPTURE_API);
    if (stands_in || role == STARTS_RUNTIME)
        gt_cuda_note_driver_use();
    uint32_t capture = stands_in ? GT_CAPTURE_API : GT_CAPTURE_DRIVER;
    if (frame->is_reported)
        gt_reported_enter_as(&frame->reported, function, cuda_major, call->parameters, capture);
    else if (gt_capturing(capture))
        gt_lose(GT_LOST_NOT_UNDERSTOOD, 1);
    if (role >= LAUNCHES && role <= ALLOCATES)
        frame->launch = begin_launch(role, call);
}

static void enter(uint32_t domain, uint32_t id, const struct gt_cupti_call *call)
{
    if (stack.depth == MAX_DEPTH) {
        gt_lose(GT_LOST_NO_RESOURCES, 1);
        return;
    }
    uint16_t function = function_of(domain, id, call->name);
    struct frame *frame = &stack.frames[stack.depth];
    *frame = (struct frame){
        .domain = (uint16_t)domain, .id = (uint16_t)id, .is_reported = function != NOT_IN_TABLE};
    if (domain == GT_CUPTI_DRIVER) {
        stack.depth++;
        enter_driver(frame, function, call);
    } else if (function == LEFT_OUT) {
        return;
    } else if (frame->is_reported) {
        gt_reported_enter_as(&frame->reported, function, cuda_major, call->parameters,
                             GT_CAPTURE_API);
        if (frame->reported.plan)
            stack.depth++;
        else
            gt_reported_leave(&frame->reported, call->parameters, 0);
    } else if (gt_capturing(GT_CAPTURE_API)) {
        gt_lose(GT_LOST_NOT_UNDERSTOOD, 1);
    }
}

static void act_after(enum role role)
{
    if (role == RESUMES || role == PAUSES)
        gt_program_pause(role == PAUSES);
    if (role == WAITS || role == COPIES_AND_WAITS || role == PAUSES)
        gt_cuda_activity_waited();
}

static void leave(uint32_t domain, uint32_t id, const struct gt_cupti_call *call)
{
    /* A callback that went on during its call has no frame. */
    struct frame *frame = stack.depth ? &stack.frames[stack.depth - 1] : NULL;
    if (!frame || frame->domain != domain || frame->id != id)
        return;
    int32_t status = call->result ? *(const int32_t *)call->result : 0;
    if (frame->launch) {
        gt_cuda_launch_end(frame->launch, status || frame->captured, gt_cuda_next_buffer());
        gt_poller_wake();
    }
    if (frame->is_reported)
        gt_reported_leave(&frame->reported, call->parameters, status);
    stack.depth--;
    if (domain == GT_CUPTI_DRIVER)
        act_after(roles[id]);
}

void gt_cuda_on_call(uint32_t domain, uint32_t id, const struct gt_cupti_call *call)
{
    if (GT_UNLIKELY(gt_cuda_asking_driver()))
        return;
    if (call->site == GT_CUPTI_ENTER)
        enter(domain, id, call);
    else
        leave(domain, id, call);
}

void gt_cuda_on_resource(uint32_t id, const struct gt_cupti_resource *resource)
{
    if (id == GT_CUPTI_NODE_CREATED) {
        struct frame *frame = stack.depth ? &stack.frames[stack.depth - 1] : NULL;
        if (frame)
            frame->captured = true;
        gt_cuda_node_created(resource->graph_event);
    } else if (id == GT_CUPTI_NODE_CLONED) {
        gt_cuda_node_cloned(resource->graph_event);
    } else if (id == GT_CUPTI_NODE_DESTROYING) {
        gt_cuda_node_destroyed(resource->graph_event, gt_cuda_next_buffer());
    }
}

static void assign_role(uint32_t id, uint32_t capture)
{
    const char *name = NULL;
    if (gt_cupti.callback_name(GT_CUPTI_DRIVER, id, &name) != GT_CUPTI_SUCCESS || !name)
        return;
    size_t i = 0;
    while (i < GT_COUNT(driver_roles) && fnmatch(driver_roles[i].pattern, name, 0) != 0)
        i++;
    if (i < GT_COUNT(driver_roles) && (driver_roles[i].needed_for & capture)) {
        roles[id] = (uint8_t)driver_roles[i].role;
        gt_cuda_switch_callback(GT_CUDA_US, GT_CUPTI_DRIVER, id, true);
    }
}

void gt_cuda_callbacks_start(unsigned major)
{
    static const uint32_t events[] = {GT_CUPTI_CONTEXT_CREATED, GT_CUPTI_NODE_CREATED,
                                      GT_CUPTI_NODE_CLONED, GT_CUPTI_NODE_DESTROYING};
    uint32_t capture = gt_capture_word();
    cuda_major = major;
    for (uint32_t id = 1; id < GT_CUDA_CALLBACKS; id++)
        assign_role(id, capture);
    for (size_t i = 0; i < GT_COUNT(events); i++)
        gt_cuda_switch_callback(GT_CUDA_US, GT_CUPTI_RESOURCE, events[i], true);
    if (capture & GT_CAPTURE_DRIVER)
        gt_cuda_switch_domain(GT_CUDA_US, GT_CUPTI_DRIVER, true);
    gt_cuda_runtimes_start(major);
}
