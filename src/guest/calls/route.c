#include "guest/calls/route.h"

#include "guest/calls/library.h"
#include "guest/tools/tap.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

_Static_assert(sizeof(struct gt_route) == GT_ROUTE_BYTES &&
                   offsetof(struct gt_route, mask) == GT_ROUTE_MASK_AT &&
                   GT_HOLD_ANY == GT_HOLD_BITS && offsetof(struct gt_guest, process) == 0 &&
                   offsetof(struct gt_process_page, capture) == 0,
               "stubs.S relies on these");

enum { FIRST_CUDA = 12, CUDA_MAJORS = 2, WORK = GT_CAPTURE_KERNELS | GT_CAPTURE_COPIES };
static const char *const cuda_versions[CUDA_MAJORS] = {"libcudart.so.12", "libcudart.so.13"};

void gt_enter_wrapper(void);
void gt_table_stubs(void);
struct gt_route gt_table_routes[GT_FN_COUNT];

_Thread_local const struct gt_route *gt_current_route;
_Atomic gt_code gt_known_next[GT_FN_COUNT];
_Atomic gt_stream_watcher gt_watcher;

static _Atomic gt_code hooks[GT_FN_COUNT];
static atomic_bool notes_streams[GT_API_COUNT], was_patched[GT_API_COUNT];
static atomic_uint latest_cuda = FIRST_CUDA + CUDA_MAJORS - 1;
/* Counts the changes of all that routes derive from. There is no lock, because the first calls come
 * from constructors, which hold the loader's. */
static atomic_uint changes;

static enum gt_api api_of(uint16_t id)
{
    return gt_function(id)->api;
}

static bool is_hip(enum gt_api api)
{
    return api == GT_API_HIP || api == GT_API_HIP_COMPILER;
}

/* ROCm 6 renamed the functions that take device properties. It keeps their old symbols, with the
 * layouts of ROCm 5, and these go round the table or on to a function of another name. */
static uint16_t renamed(uint16_t id)
{
    switch (id) {
    case GT_FN_hipGetDeviceProperties: return GT_FN_hipGetDevicePropertiesR0000;
    case GT_FN_hipChooseDevice: return GT_FN_hipChooseDeviceR0000;
    case GT_FN_hipChooseDeviceR0600: return GT_FN_hipChooseDevice;
    default: return id;
    }
}

static bool table_sees(const struct gt_route *route)
{
    return route->symbol && route->inner_id == route->id && gt_table_routes[route->id].real;
}

static void derive(struct gt_route *route, const struct gt_call_plan *plan)
{
    enum gt_api api = api_of(route->id);
    bool passes = table_sees(route), streams = plan->stream && notes_streams[api];
    gt_code hook = passes ? NULL : hooks[route->id];
    /* These hooks rely on gt_current_route: to run once, or to know their runtime. */
    bool always = (hook && (route->symbol || is_hip(api))) ||
                  (streams && api == GT_API_HIP && gt_watcher) || plan == &gt_plan_without_memory;
    route->next = hook ? hook : route->real;
    route->passes = passes;
    bool is_wanted = !gt_guest.is_tapped || gt_tap_wants_function(route->id, plan->capture);
    route->mask = passes ? 0 : (is_wanted ? plan->capture : 0) | (streams ? WORK : 0);
    route->target = always && !passes ? gt_enter_wrapper : route->next;
}

static void update(struct gt_route *route)
{
    for (unsigned seen = changes + 1; route->plan && seen != changes;) {
        seen = changes;
        derive(route, route->plan);
    }
}

/* Updates the routes of one function, or with GT_FN_NONE all. */
void gt_routes_changed(uint16_t id)
{
    changes++;
    for (struct gt_route *route = gt_symbol_routes; route < gt_symbol_routes_end; route++)
        if (!id || route->id == id)
            update(route);
    for (unsigned each = id; each < (id ? id + 1U : GT_FN_COUNT); each++)
        update(&gt_table_routes[each]);
}

void gt_hook(uint16_t id, gt_code hook)
{
    hooks[id] = hook;
    gt_routes_changed(id);
}

void gt_note_streams(enum gt_api api)
{
    notes_streams[api] = true;
    gt_routes_changed(GT_FN_NONE);
}

void gt_watch_stream_calls(gt_stream_watcher after)
{
    gt_watcher = after;
    gt_routes_changed(GT_FN_NONE);
}

unsigned gt_called_major(void)
{
    return gt_current_route ? gt_current_route->major : 0;
}

enum gt_api gt_called_api(void)
{
    const struct gt_call_plan *plan = gt_current_route ? gt_current_route->plan : NULL;
    return plan && plan->id ? api_of(plan->id) : GT_API_NONE;
}

/* Asking for the version would start the runtime, and file names need not tell it. */
static unsigned hip_major(void)
{
    static atomic_uint major;
    if (!major)
        major = gt_loaded_symbol("hipLaunchKernelExC", NULL)            ? 7
                : gt_loaded_symbol("hipGetDevicePropertiesR0600", NULL) ? 6
                                                                        : 5;
    return major;
}

/* Lets one thread run a back end's start function while the others wait. The wait is bounded, since
 * a waiting thread may hold the loader's lock. */
static void start_once(void (*start)(void), _Atomic(const void *) *runner)
{
    static const char done = 0;
    const void *self = &gt_current_route, *nobody = NULL;
    if (!gt_join()->capture || !start)
        return;
    if (atomic_compare_exchange_strong(runner, &nobody, self)) {
        start();
        *runner = &done;
    }
    uint64_t deadline = gt_now_ns() + 2 * GT_SECOND;
    while (*runner != &done && *runner != self && gt_now_ns() < deadline)
        gt_sleep_ns(100 * GT_MICROSECOND);
}

/* Only a program that could not have called the function untraced gets here. */
static int missing_function(void)
{
    enum { NOT_INITIALIZED_OR_INTERNAL_ERROR = 3 }; /* in HIP, CUDA and NCCL */
    return NOT_INITIALIZED_OR_INTERNAL_ERROR;
}

static bool is_rccl(gt_code function)
{
    Dl_info info;
    return dladdr((void *)function, &info) && strstr(basename(info.dli_fname), "rccl");
}

static void remember_next(uint16_t id, gt_code real)
{
    gt_code unknown = NULL;
    atomic_compare_exchange_strong(&gt_known_next[id], &unknown, real);
}

/* Returns the row that describes the calls. */
static uint16_t bind_symbol(struct gt_route *route)
{
    static _Atomic(const void *) hip_starter, cuda_starter, nccl_starter;
    enum gt_api api = api_of(route->id);
    const char *version = route->symbol + strlen(route->symbol) + 1;
    gt_code real = route->real; /* set if dlsym gives the stub */
    if (!real)
        real = (gt_code)gt_loaded_symbol(route->symbol, api == GT_API_NCCL ? NULL : version);
    route->real = real ? real : (gt_code)missing_function;
    if (!real)
        gt_warn("%s was called, but no library that is loaded defines it", route->symbol);

    if (api == GT_API_CUDA_RUNTIME) {
        unsigned char major = FIRST_CUDA + (strcmp(version, cuda_versions[0]) != 0);
        route->major = major;
        latest_cuda = major;
        start_once(gt_cuda_runtime_start, &cuda_starter);
        return gt_function_in_major(route->id, route->major);
    }
    remember_next(route->id, route->real);
    if (api == GT_API_NCCL) {
        start_once(gt_collectives_start, &nccl_starter);
        return is_rccl(route->real) ? gt_function_named(GT_API_RCCL, route->symbol) : route->id;
    }
    route->inner_id = renamed(route->id);
    route->major = (unsigned char)(route->inner_id == route->id ? hip_major() : 5);
    start_once(gt_hip_start, &hip_starter);
    return gt_function_in_major(route->id, route->major);
}

const struct gt_call_plan *gt_prepare_route(struct gt_route *route)
{
    int saved_errno = errno;
    const struct gt_route *outer = gt_current_route;
    gt_current_route = route;
    uint16_t row =
        route->symbol ? bind_symbol(route) : gt_function_in_major(route->id, route->major);
    const struct gt_call_plan *plan = gt_call_plan(row);
    derive(route, plan);
    route->plan = plan;
    update(route);
    gt_current_route = outer;
    errno = saved_errno;
    return plan;
}

static gt_code find_cuda_function(uint16_t id)
{
    static _Atomic gt_code known[CUDA_MAJORS][GT_FN_COUNT];
    const struct gt_route *route = gt_current_route;
    if (route && route->id == id)
        return route->real;
    bool in_cuda = route && api_of(route->id) == GT_API_CUDA_RUNTIME;
    unsigned index = (in_cuda ? route->major : latest_cuda) - FIRST_CUDA;
    if (!known[index][id])
        known[index][id] = (gt_code)gt_loaded_symbol(gt_function(id)->name, cuda_versions[index]);
    return known[index][id];
}

gt_code gt_find_next(uint16_t id)
{
    static atomic_bool is_absent[GT_FN_COUNT];
    enum gt_api api = api_of(id);
    if (api == GT_API_CUDA_RUNTIME)
        return find_cuda_function(id);
    if ((!is_hip(api) && api != GT_API_NCCL) || is_absent[id])
        return NULL;
    gt_code real = (gt_code)gt_loaded_symbol(gt_function(id)->name, NULL);
    remember_next(id, real);
    is_absent[id] = !real;
    return gt_known_next[id];
}

gt_code *gt_table_entry(const struct gt_table *table, uint16_t id)
{
    int position = api_of(id) == table->api ? gt_function_position(id, table->count) : -1;
    return position >= 0 ? &table->entries[position] : NULL;
}

static void patch_entry(gt_code *entry, uint16_t id, unsigned major, bool wraps)
{
    struct gt_route *route = &gt_table_routes[id];
    gt_code stub = (gt_code)((char *)gt_table_stubs + (size_t)id * GT_STUB_BYTES);
    gt_code hook = hooks[id];
    if (*entry != stub && *entry != hook) {
        route->id = id;
        route->major = (unsigned char)major;
        route->real = *entry;
        gt_known_next[id] = *entry;
        route->target = gt_enter_wrapper;
    }
    if (wraps || (hook && is_hip(api_of(id))))
        __atomic_store_n(entry, stub, __ATOMIC_RELEASE);
    else if (hook)
        __atomic_store_n(entry, hook, __ATOMIC_RELEASE);
}

void gt_patch_table(const struct gt_table *table)
{
    bool asked = gt_join()->capture & gt_api_capture(table->api);
    unsigned major = is_hip(table->api) && !table->major ? hip_major() : table->major;
    bool wraps = asked || notes_streams[table->api] || (gt_guest.is_tapped && is_hip(table->api));
    size_t unknown = 0;
    for (size_t i = 0; i < table->count; i++)
        unknown += table->entries[i] != NULL;
    const char *example = "";
    for (unsigned id = 1; id < GT_FN_COUNT; id++) {
        gt_code *entry = gt_table_entry(table, (uint16_t)id);
        if (!entry || !*entry)
            continue;
        patch_entry(entry, (uint16_t)id, major, wraps);
        example = gt_function(id)->name;
        unknown--;
    }
    bool is_first = !atomic_exchange(&was_patched[table->api], true);
    gt_routes_changed(GT_FN_NONE);
    if (unknown && asked && is_first)
        gt_warn(
            "the runtime is newer than gputap: calls of the %zu functions that follow %s in its "
            "dispatch table are not recorded",
            unknown, example);
}
