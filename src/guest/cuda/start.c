#include "guest/cuda/start.h"

#include "guest/calls/calls.h"
#include "guest/calls/library.h"
#include "guest/cuda/activity.h"
#include "guest/cuda/callbacks.h"
#include "guest/cuda/cupti.h"
#include "guest/cuda/devices.h"
#include "guest/cuda/runtimes.h"
#include "guest/cuda/switches.h"
#include "guest/tools/tap.h"
#include "ring/environment.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { VERSION_PER_MAJOR = 1000, VERSION_PER_MINOR = 10, MESSAGE_BYTES = PATH_MAX + 256 };
enum state { UNTRIED, TRYING, FAILED, RUNNING };

static _Atomic enum state state;
static _Thread_local bool starting_here;
static pid_t owner;
static struct {
    atomic_bool taken;
    gt_cupti_callback *_Atomic callback;
    void *user;
} subscriber;

static void give_up(enum gt_loss_type cause, const char *why, const char *detail)
{
    char reason[MESSAGE_BYTES];
    snprintf(reason, sizeof reason, "CUDA kernels and copies are not recorded: %s%s", why, detail);
    gt_lose_stretch(cause, 0, gt_ticks(), gt_ticks(), reason);
}

/* The driver loads one tool. Returns where another one lies, or NULL. */
static const char *other_tool(void)
{
    const char *path = getenv(GT_CUDA_INJECTION);
    const char *slash = path ? strrchr(path, '/') : NULL;
    bool is_other = path && *path && !strstr(slash ? slash : path, "libgputap");
    return is_other ? path : getenv(GT_NCU_VARIABLE);
}

static void finish(void)
{
    if (getpid() != owner)
        return;
    int saved = errno;
    gt_cuda_define_devices();
    if (state == RUNNING)
        gt_cuda_activity_finish();
    errno = saved;
}

/* Exit handlers run in reverse, so this one goes before those that the runtime has by now. */
static void finish_before_runtime(void)
{
    static atomic_flag done = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&done))
        (void)atexit(finish);
}

bool gt_cuda_set_subscriber(gt_cupti_callback *callback, void *user)
{
    if (atomic_exchange(&subscriber.taken, callback != NULL) && callback)
        return false;
    if (callback)
        subscriber.user = user;
    subscriber.callback = callback;
    return true;
}

static void on_callback(void *unused, uint32_t domain, uint32_t id, const void *data)
{
    (void)unused;
    if (domain >= GT_CUDA_DOMAINS || id >= GT_CUDA_CALLBACKS)
        return;
    uint8_t parties =
        atomic_load_explicit(&gt_cuda_callback_parties[domain][id], memory_order_relaxed);
    if (GT_LIKELY(parties & GT_CUDA_US)) {
        int saved = errno;
        if (domain != GT_CUPTI_RESOURCE)
            gt_cuda_on_call(domain, id, data);
        else if (id == GT_CUPTI_CONTEXT_CREATED)
            finish_before_runtime();
        else
            gt_cuda_on_resource(id, data);
        errno = saved;
    }
    gt_cupti_callback *callback = parties & GT_CUDA_PROGRAM ? subscriber.callback : NULL;
    if (callback)
        callback(subscriber.user, domain, id, data);
}

static void label_versions(unsigned driver, const char *path)
{
    char text[MESSAGE_BYTES];
    uint32_t version = 0;
    gt_cupti.version(&version);
    snprintf(text, sizeof text, "%u.%u,CUPTI=%u %s", driver / VERSION_PER_MAJOR,
             driver % VERSION_PER_MAJOR / VERSION_PER_MINOR, version, path);
    gt_label(GT_LABEL_RUNTIME, GT_API_CUDA_DRIVER, text);
}

/* Parameters are laid out as the runtime's version has them, and CUPTI comes with the runtime. */
static unsigned major_of_cupti(void)
{
    enum { FIRST_VERSION_OF_13 = 130000, VERSIONS_PER_MAJOR = 10000, BEFORE = 12 };
    uint32_t version = 0;
    gt_cupti.version(&version);
    return version >= FIRST_VERSION_OF_13 ? version / VERSIONS_PER_MAJOR : BEFORE;
}

static bool take_cupti(void)
{
    unsigned driver = gt_cuda_driver_version();
    const char *path = gt_cupti_open(driver / VERSION_PER_MAJOR);
    if (!path) {
        give_up(GT_LOST_BY_VENDOR, "no libcupti of CUDA 12 or later was found. ",
                "Install NVIDIA's CUPTI, or give its path in GPUTAP_CUPTI");
        return false;
    }
    label_versions(driver, path);
    int status = gt_cuda_subscribe(on_callback);
    if (status == GT_CUPTI_SUCCESS)
        status = gt_cuda_activity_start();
    if (status == GT_CUPTI_SUCCESS)
        gt_cuda_callbacks_start(major_of_cupti());
    else if (status == GT_CUPTI_MULTIPLE_SUBSCRIBERS)
        give_up(GT_LOST_TO_OTHER_TOOL, "another tool, such as nsys, ncu or cuda-gdb, holds ", path);
    else
        give_up(GT_LOST_BY_VENDOR, "CUPTI answered ", gt_cupti_explain(status));
    return status == GT_CUPTI_SUCCESS;
}

static bool start(void)
{
    if (!gt_join()->capture)
        return false;
    if (other_tool()) {
        give_up(GT_LOST_TO_OTHER_TOOL,
                "another tool, such as nsys or ncu, holds the driver: ", other_tool());
        return false;
    }
    bool taken = take_cupti();
    owner = getpid();
    (void)atexit(finish);
    return taken;
}

bool gt_cuda_holds_cupti(void)
{
    int saved = errno;
    enum state untried = UNTRIED;
    if (atomic_compare_exchange_strong(&state, &untried, TRYING)) {
        starting_here = true; /* subscribing may start the driver, which comes back here */
        gt_runtime_event(GT_API_CUDA_DRIVER, GPUTAP_ENTER, NULL);
        state = start() ? RUNNING : FAILED;
        gt_runtime_event(GT_API_CUDA_DRIVER, GPUTAP_EXIT, NULL);
    }
    for (uint64_t limit = gt_now_ns() + GT_SECOND;
         state == TRYING && !starting_here && gt_now_ns() < limit;)
        gt_sleep_ns(GT_MILLISECOND);
    errno = saved;
    return state == RUNNING;
}

/* The driver calls this as it starts, if the variable names us. */
GT_EXPORT int InitializeInjection(void);
int InitializeInjection(void)
{
    gt_cuda_holds_cupti();
    return 1;
}

void gt_cuda_runtime_start(void)
{
    if (other_tool())
        gt_cuda_holds_cupti();
}

/* With a static runtime under another tool, nothing else of ours ever runs. */
__attribute__((destructor)) static void look_for_other_tool(void)
{
    if (state == UNTRIED && other_tool() && gt_loaded_library("libcuda.so", NULL))
        gt_cuda_holds_cupti();
}
