/* The functions that need no state, and those that only old programs call. */
#include "adapter.h"

#include <dlfcn.h>

uint32_t roctracer_version_major(void)
{
    return ROCTRACER_VERSION_MAJOR;
}

uint32_t roctracer_version_minor(void)
{
    return ROCTRACER_VERSION_MINOR;
}

roctracer_status_t roctracer_get_timestamp(roctracer_timestamp_t *timestamp)
{
    if (!timestamp)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "a pointer is null");
    *timestamp = gputap_now();
    return ROCTRACER_STATUS_SUCCESS;
}

/* records.c says why the bits are inverted. */
roctracer_status_t roctracer_activity_push_external_correlation_id(activity_correlation_id_t id)
{
    enum gputap_status status = gputap_push_external(gt_tool, ~id);
    return status ? gt_refuse(ROCTRACER_STATUS_ERROR, gputap_status_text(status))
                  : ROCTRACER_STATUS_SUCCESS;
}

roctracer_status_t
roctracer_activity_pop_external_correlation_id(activity_correlation_id_t *last_id)
{
    uint64_t popped = UINT64_MAX;
    enum gputap_status status = gputap_pop_external(gt_tool, &popped);
    if (last_id)
        *last_id = ~popped;
    return status ? gt_refuse(ROCTRACER_STATUS_ERROR_MISMATCHED_EXTERNAL_CORRELATION_ID,
                              "this thread has pushed no external id")
                  : ROCTRACER_STATUS_SUCCESS;
}

/* These take each domain that can be enabled, and give the first failure. */
#define FOR_ALL_DOMAINS(function, ...)                                                            \
    static const activity_domain_t domains[] = {ACTIVITY_DOMAIN_HSA_API, ACTIVITY_DOMAIN_HSA_OPS, \
                                                ACTIVITY_DOMAIN_HIP_OPS, ACTIVITY_DOMAIN_HIP_API, \
                                                ACTIVITY_DOMAIN_ROCTX};                           \
    roctracer_status_t status = ROCTRACER_STATUS_SUCCESS;                                         \
    for (size_t i = 0; !status && i < GT_COUNT(domains); i++)                                     \
        status = function(domains[i], ##__VA_ARGS__);                                             \
    return status

GT_EXPORT roctracer_status_t roctracer_enable_callback(activity_rtapi_callback_t callback,
                                                       void *arg)
{
    FOR_ALL_DOMAINS(roctracer_enable_domain_callback, callback, arg);
}

GT_EXPORT roctracer_status_t roctracer_disable_callback(void)
{
    FOR_ALL_DOMAINS(roctracer_disable_domain_callback);
}

GT_EXPORT roctracer_status_t roctracer_enable_activity_expl(roctracer_pool_t *pool)
{
    FOR_ALL_DOMAINS(roctracer_enable_domain_activity_expl, pool);
}

GT_EXPORT roctracer_status_t roctracer_enable_activity(void)
{
    return roctracer_enable_activity_expl(NULL);
}

GT_EXPORT roctracer_status_t roctracer_disable_activity(void)
{
    FOR_ALL_DOMAINS(roctracer_disable_domain_activity);
}

/* These four have no effect in AMD's library either. */
GT_EXPORT int roctracer_load(void)
{
    return 1;
}

GT_EXPORT void roctracer_unload(void)
{
}

GT_EXPORT void roctracer_flush_buf(void)
{
}

GT_EXPORT void roctracer_mark(const char *message)
{
    (void)message;
}

/* When HSA_TOOLS_LIB is what brings this library in, ROCr has not heard of the guest. */
static void *guest_function(const char *name)
{
    Dl_info info;
    void *guest = dladdr(gputap_status_text(GPUTAP_OK), &info)
                      ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                      : NULL;
    return guest ? dlsym(guest, name) : NULL;
}

GT_EXPORT const uint32_t HSA_AMD_TOOL_PRIORITY = 50;

GT_EXPORT bool OnLoad(void *table, uint64_t version, uint64_t failed_count,
                      const char *const *failed_tools)
{
    __typeof__(&OnLoad) on_load = guest_function("OnLoad");
    return on_load && on_load(table, version, failed_count, failed_tools);
}

GT_EXPORT void OnUnload(void)
{
    __typeof__(&OnUnload) on_unload = guest_function("OnUnload");
    if (on_unload)
        on_unload();
}
