/* Tells tools of the runtimes that start, and remembers what these were hooked for. */
#include "guest/tools/tools.h"

#include <sys/syscall.h>
#include <unistd.h>

static struct runtime {
    atomic_bool has_started;
    void *_Atomic table;
    atomic_uint entered; /* the subscriptions that know */
    atomic_uint missed;  /* the gt_capture bits that it started without */
    uint64_t slots[GT_MAX_SUBSCRIPTIONS];
} runtimes[GT_API_COUNT];

static void tell(enum gt_api api, enum gputap_phase phase, uint32_t listeners)
{
    struct gt_tool_thread *thread = listeners ? gt_tool_thread() : NULL;
    struct gputap_event event = {.kind = GPUTAP_RUNTIME,
                                 .operation = api,
                                 .api = api,
                                 .process = gt_subscriptions.process,
                                 .thread = (uint32_t)syscall(SYS_gettid),
                                 .begin = gt_now_ns(),
                                 .name = gputap_api_name((enum gputap_api)api),
                                 .runtime.table = runtimes[api].table};
    event.end = event.begin;
    GT_FOR_EACH (index, thread ? listeners : 0) {
        if (phase == GPUTAP_ENTER)
            runtimes[api].slots[index] = 0;
        gt_call_back(thread, index, &event, phase, &runtimes[api].slots[index]);
    }
}

/* Returns those that entered. */
static uint32_t enter(enum gt_api api)
{
    uint32_t wanting = gt_subscriptions.by_operation[GT_RUNTIME_EVENTS][api] &
                       gt_subscriptions.started & ~gt_subscriptions.batched;
    uint32_t fresh = wanting & ~atomic_fetch_or(&runtimes[api].entered, wanting);
    tell(api, GPUTAP_ENTER, fresh);
    return fresh;
}

static uint32_t hooked_at_start(enum gt_api api)
{
    enum { WORK = GT_CAPTURE_KERNELS | GT_CAPTURE_COPIES | GT_CAPTURE_MEMORY };
    switch (api) {
    case GT_API_HSA_CORE: return WORK | GT_CAPTURE_DRIVER;
    case GT_API_CUDA_DRIVER: return WORK | GT_CAPTURE_DRIVER | GT_CAPTURE_API;
    case GT_API_OPENCL: return WORK | GT_CAPTURE_API;
    default: return 0;
    }
}

void gt_runtime_event(enum gt_api api, enum gputap_phase phase, void *table)
{
    struct runtime *runtime = &runtimes[api];
    runtime->table = table;
    if (phase == GPUTAP_ENTER) {
        gt_join();
        runtime->has_started = false;
        runtime->entered = 0;
        runtime->missed = 0;
        enter(api);
        /* Devices and kernels are named once, so a tool that comes later would lack them. */
        runtime->missed = hooked_at_start(api) & ~(gt_guest.is_tapped ? gt_join()->capture : 0);
        return;
    }
    enter(api);
    uint32_t listeners = runtime->entered;
    runtime->has_started = true;
    tell(api, GPUTAP_EXIT, listeners);
}

void gt_tell_of_runtimes(void)
{
    for (enum gt_api api = GT_API_HIP; api < GT_API_COUNT; api++)
        if (runtimes[api].has_started)
            tell(api, GPUTAP_EXIT, enter(api));
}

uint32_t gt_missed_capture(void)
{
    uint32_t missed = 0;
    for (size_t api = 0; api < GT_API_COUNT; api++)
        missed |= runtimes[api].missed;
    return missed;
}

void gt_miss_runtime(enum gt_api api)
{
    runtimes[api].missed = hooked_at_start(api);
}
