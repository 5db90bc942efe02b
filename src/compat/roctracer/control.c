/* Turns what a client enables into subscriptions. */
#include "adapter.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define HIP_APIS (GPUTAP_API_BIT(GPUTAP_HIP) | GPUTAP_API_BIT(GPUTAP_HIP_COMPILER))
#define HSA_APIS (GPUTAP_API_BIT(GPUTAP_HSA_CORE) | GPUTAP_API_BIT(GPUTAP_HSA_AMD))
#define ALL_OPS UINT32_MAX
#define TOO_LATE                                                                                   \
    "libroctracer64 was loaded after ROCr had started, which is too late for kernels, copies and " \
    "HSA's calls; put it into LD_PRELOAD"

struct gt_wish gt_wishes[ACTIVITY_DOMAIN_NUMBER][GT_MAX_OPS];
gputap_tool_id gt_tool;

enum { HIP_CALLBACKS, HSA_CALLBACKS, HIP_RECORDS, HSA_RECORDS, TRANSFERS, WORK, RANGES, FEEDS };

/* A subscription, which is made when it is first needed. */
static struct feed {
    struct gputap_subscription request;
    gputap_subscription_id id;
    bool is_started;
    bool selects[GT_MAX_FUNCTIONS];
} feeds[FEEDS];

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP; /* after that of the pools */
static struct gt_listener *listeners;
static bool is_stopped;
static roctracer_ext_properties_t watchers;
static _Thread_local const char *last_reason = "";

roctracer_status_t gt_refuse(roctracer_status_t status, const char *reason)
{
    last_reason = reason;
    return status;
}

const char *roctracer_error_string(void)
{
    return strdup(last_reason);
}

static bool records_hip_work(uint32_t op)
{
    return gt_wishes[ACTIVITY_DOMAIN_HIP_OPS][op].is_recorded;
}

static bool wants_function(size_t feed, uint32_t function)
{
    uint32_t api = gputap_function_api(function), op = gt_op_of_function[function];
    if (!op || !(feeds[feed].request.apis & GPUTAP_API_BIT(api)))
        return false;
    const struct gt_wish *wish = &gt_wishes[gt_domain_of(api)][op - 1];
    if (feed != TRANSFERS)
        return feeds[feed].request.on_event ? wish->listener != NULL : wish->is_recorded;
    const char *name = gputap_operation_name(GPUTAP_CALL, function);
    return records_hip_work(GT_COPY_OP) && (strstr(name, "hipMemcpy") || strstr(name, "hipMemset"));
}

static enum gputap_status subscribe(struct feed *feed)
{
    enum gputap_status status = GPUTAP_OK;
    if (!feed->id && !(status = gputap_subscribe(gt_tool, &feed->request, &feed->id)) &&
        feed->request.apis)
        gputap_select(feed->id, GPUTAP_CALL, GPUTAP_ALL_OPERATIONS, false);
    return status;
}

static bool is_wanted(size_t feed)
{
    bool any = false;
    if (feed == WORK)
        return records_hip_work(GT_DISPATCH_OP) || records_hip_work(GT_COPY_OP) ||
               gt_wishes[ACTIVITY_DOMAIN_HSA_OPS][GT_COPY_OP].is_recorded;
    for (uint32_t op = 0; feed == RANGES && op < gt_op_count(ACTIVITY_DOMAIN_ROCTX); op++)
        any |= gt_wishes[ACTIVITY_DOMAIN_ROCTX][op].listener != NULL;
    for (uint32_t function = 1; feed != RANGES && gputap_function_api(function); function++) {
        bool wants = wants_function(feed, function);
        if (wants != feeds[feed].selects[function])
            gputap_select(feeds[feed].id, GPUTAP_CALL, function, wants);
        any |= feeds[feed].selects[function] = wants;
    }
    return any;
}

/* Call with the lock held. */
static void follow_wishes(void)
{
    for (size_t i = 0; i < FEEDS; i++) {
        struct feed *feed = &feeds[i];
        bool runs = feed->id && is_wanted(i) && (!is_stopped || i == RANGES);
        if (runs == feed->is_started)
            continue;
        feed->is_started = runs;
        (runs ? gputap_start : gputap_stop)(feed->id);
    }
}

/* Returns FEEDS for what has no effect. */
static size_t feed_of(uint32_t domain, bool is_callback)
{
    switch (domain) {
    case ACTIVITY_DOMAIN_HIP_API: return is_callback ? HIP_CALLBACKS : HIP_RECORDS;
    case ACTIVITY_DOMAIN_HSA_API: return is_callback ? HSA_CALLBACKS : HSA_RECORDS;
    case ACTIVITY_DOMAIN_HIP_OPS:
    case ACTIVITY_DOMAIN_HSA_OPS: return is_callback ? FEEDS : WORK;
    case ACTIVITY_DOMAIN_ROCTX: return is_callback ? RANGES : FEEDS;
    default: return FEEDS;
    }
}

static roctracer_status_t prepare(uint32_t domain, size_t feed)
{
    static pthread_once_t numbered = PTHREAD_ONCE_INIT;
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (domain == ACTIVITY_DOMAIN_HSA_API)
        pthread_once(&numbered, gt_number_hsa_functions);
    enum gputap_status status = feed == FEEDS ? GPUTAP_OK : subscribe(&feeds[feed]);
    if (!status && feed == WORK)
        status = subscribe(&feeds[TRANSFERS]);
    /* Few clients look at the status. */
    if (status == GPUTAP_TOO_LATE && !atomic_flag_test_and_set(&has_warned))
        fputs("gputap: " TOO_LATE "\n", stderr);
    return status ? gt_refuse(ROCTRACER_STATUS_ERROR,
                              status == GPUTAP_TOO_LATE ? TOO_LATE : gputap_status_text(status))
                  : ROCTRACER_STATUS_SUCCESS;
}

/* With neither a listener nor a pool, it disables. */
static roctracer_status_t set(uint32_t domain, uint32_t op, bool is_callback,
                              const struct gt_listener *listener, struct gt_pool *pool)
{
    uint32_t count = gt_op_count(domain);
    bool enables = listener || pool;
    if (!count && domain != ACTIVITY_DOMAIN_EXT_API)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID, "there is no such domain");
    if (op != ALL_OPS && op >= count)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "there is no such operation");
    if ((listener && domain == ACTIVITY_DOMAIN_HSA_EVT) ||
        (pool && domain == ACTIVITY_DOMAIN_HIP_OPS && op == GT_BARRIER_OP))
        return gt_refuse(ROCTRACER_STATUS_ERROR_NOT_IMPLEMENTED,
                         "gputap has neither HSA's events nor HIP's barriers");
    pthread_mutex_lock(&lock);
    roctracer_status_t status =
        enables ? prepare(domain, feed_of(domain, is_callback)) : ROCTRACER_STATUS_SUCCESS;
    for (uint32_t each = 0; !status && each < count; each++) {
        struct gt_wish *wish = &gt_wishes[domain][each];
        if (op != ALL_OPS && op != each)
            continue;
        if (pool)
            wish->pool = pool;
        if (is_callback)
            wish->listener = listener;
        else
            wish->is_recorded = enables;
    }
    follow_wishes();
    pthread_mutex_unlock(&lock);
    return status;
}

static const struct gt_listener *listener_of(activity_rtapi_callback_t callback, void *argument)
{
    pthread_mutex_lock(&lock);
    struct gt_listener *listener = listeners;
    while (listener && (listener->callback != callback || listener->argument != argument))
        listener = listener->next;
    if (!listener && (listener = malloc(sizeof *listener))) {
        *listener = (struct gt_listener){callback, argument, listeners};
        listeners = listener;
    }
    pthread_mutex_unlock(&lock);
    return listener;
}

static roctracer_status_t enable_callback(uint32_t domain, uint32_t op,
                                          activity_rtapi_callback_t callback, void *argument)
{
    if (!callback)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "the callback is null");
    const struct gt_listener *listener = listener_of(callback, argument);
    return listener ? set(domain, op, true, listener, NULL)
                    : gt_refuse(ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION, "out of memory");
}

static roctracer_status_t enable_activity(uint32_t domain, uint32_t op, roctracer_pool_t *wanted)
{
    gt_fill_pools(); /* what has ended belongs in the pools that it was meant for */
    gt_lock_pools();
    struct gt_pool *pool = gt_find_pool(wanted);
    roctracer_status_t status =
        pool ? set(domain, op, false, NULL, pool)
        : wanted
            ? gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "this is no open pool")
            : gt_refuse(ROCTRACER_STATUS_ERROR_DEFAULT_POOL_UNDEFINED, "there is no default pool");
    gt_unlock_pools();
    return status;
}

/* A client's number must not pass for ALL_OPS. */
static uint32_t one(uint32_t op)
{
    return GT_MIN(op, (uint32_t)GT_MAX_OPS);
}

roctracer_status_t roctracer_enable_op_callback(activity_domain_t domain, uint32_t op,
                                                activity_rtapi_callback_t callback, void *arg)
{
    return enable_callback(domain, one(op), callback, arg);
}

roctracer_status_t roctracer_enable_domain_callback(activity_domain_t domain,
                                                    activity_rtapi_callback_t callback, void *arg)
{
    return enable_callback(domain, ALL_OPS, callback, arg);
}

roctracer_status_t roctracer_disable_op_callback(activity_domain_t domain, uint32_t op)
{
    return set(domain, one(op), true, NULL, NULL);
}

roctracer_status_t roctracer_disable_domain_callback(activity_domain_t domain)
{
    return set(domain, ALL_OPS, true, NULL, NULL);
}

roctracer_status_t roctracer_enable_op_activity_expl(activity_domain_t domain, uint32_t op,
                                                     roctracer_pool_t *pool)
{
    return enable_activity(domain, one(op), pool);
}

roctracer_status_t roctracer_enable_op_activity(activity_domain_t domain, uint32_t op)
{
    return enable_activity(domain, one(op), NULL);
}

roctracer_status_t roctracer_enable_domain_activity_expl(activity_domain_t domain,
                                                         roctracer_pool_t *pool)
{
    return enable_activity(domain, ALL_OPS, pool);
}

roctracer_status_t roctracer_enable_domain_activity(activity_domain_t domain)
{
    return enable_activity(domain, ALL_OPS, NULL);
}

roctracer_status_t roctracer_disable_op_activity(activity_domain_t domain, uint32_t op)
{
    return set(domain, one(op), false, NULL, NULL);
}

roctracer_status_t roctracer_disable_domain_activity(activity_domain_t domain)
{
    return set(domain, ALL_OPS, false, NULL, NULL);
}

static void turn(bool stops)
{
    pthread_mutex_lock(&lock);
    void (*watcher)(void) = is_stopped == stops ? NULL
                            : stops             ? watchers.stop_cb
                                                : watchers.start_cb;
    is_stopped = stops;
    follow_wishes();
    pthread_mutex_unlock(&lock);
    if (watcher)
        watcher();
}

void roctracer_start(void)
{
    turn(false);
}

void roctracer_stop(void)
{
    turn(true);
}

roctracer_status_t roctracer_set_properties(roctracer_domain_t domain, void *properties)
{
    if (domain != ACTIVITY_DOMAIN_EXT_API)
        return gt_op_count(domain) && domain != ACTIVITY_DOMAIN_ROCTX
                   ? ROCTRACER_STATUS_SUCCESS
                   : gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID, "it has no properties");
    if (!properties)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "the properties are null");
    pthread_mutex_lock(&lock);
    watchers = *(roctracer_ext_properties_t *)properties;
    pthread_mutex_unlock(&lock);
    return ROCTRACER_STATUS_SUCCESS;
}

/* Here no tool and no recording sees that HIP is asked for its names. */
static void on_runtime(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                       void *unused)
{
    (void)slot, (void)unused;
    if (event->api != GPUTAP_HIP || phase != GPUTAP_EXIT)
        return;
    pthread_mutex_lock(&lock);
    if (gt_number_hip_functions(event->runtime.table))
        follow_wishes();
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    gt_forget_records();
}

static void describe(size_t feed, uint32_t kinds, uint32_t apis, gt_on_event *on_event)
{
    feeds[feed].request = (struct gputap_subscription){sizeof(struct gputap_subscription),
                                                       kinds,
                                                       apis,
                                                       on_event,
                                                       .on_batch = gt_on_calls,
                                                       .untimed = true};
}

static void initialize(gputap_tool_id tool, void *unused)
{
    (void)unused;
    describe(HIP_CALLBACKS, GPUTAP_CALL, HIP_APIS, gt_on_call);
    describe(HSA_CALLBACKS, GPUTAP_CALL, HSA_APIS, gt_on_call);
    describe(HIP_RECORDS, GPUTAP_CALL, HIP_APIS, NULL);
    describe(HSA_RECORDS, GPUTAP_CALL, HSA_APIS, NULL);
    describe(TRANSFERS, GPUTAP_CALL, HIP_APIS, gt_on_transfer_call);
    describe(WORK, GPUTAP_KERNEL | GPUTAP_COPY, 0, gt_on_work);
    describe(RANGES, GPUTAP_RANGE, 0, gt_on_range);
    struct gputap_subscription runtimes = {sizeof runtimes, GPUTAP_RUNTIME, .on_event = on_runtime};
    gputap_subscription_id id;
    if (!gputap_subscribe(tool, &runtimes, &id))
        gputap_start(id);
}

/* A client may enable anything at any time, so the runtimes are hooked for all of it. */
__attribute__((constructor)) static void register_tool(void)
{
    const struct gputap_tool tool = {.size = sizeof tool,
                                     .initialize = initialize,
                                     .later_kinds =
                                         GPUTAP_CALL | GPUTAP_KERNEL | GPUTAP_COPY | GPUTAP_RANGE,
                                     .later_apis = HIP_APIS | HSA_APIS};
    pthread_atfork(NULL, NULL, after_fork_in_child);
    gputap_register(&tool, &gt_tool);
}
