/* Statuses, the version, the time and the thread. */
#include "sdk.h"

#include <sys/syscall.h>
#include <unistd.h>

#define STATUS(name, text) [ROCPROFILER_STATUS_##name] = {"ROCPROFILER_STATUS_" #name, text}
static const struct {
    const char *name, *text;
} statuses[ROCPROFILER_STATUS_LAST] = {
    STATUS(SUCCESS, "success"),
    STATUS(ERROR, "an error of no particular kind"),
    STATUS(ERROR_CONTEXT_NOT_FOUND, "no such context"),
    STATUS(ERROR_BUFFER_NOT_FOUND, "no such buffer"),
    STATUS(ERROR_KIND_NOT_FOUND, "no such kind"),
    STATUS(ERROR_OPERATION_NOT_FOUND, "the kind has no such operation"),
    STATUS(ERROR_THREAD_NOT_FOUND, "no such callback thread"),
    STATUS(ERROR_AGENT_NOT_FOUND, "no such agent"),
    STATUS(ERROR_COUNTER_NOT_FOUND, "no such counter"),
    STATUS(ERROR_CONTEXT_ERROR, "the context failed"),
    STATUS(ERROR_CONTEXT_INVALID, "the context cannot be used"),
    STATUS(ERROR_CONTEXT_NOT_STARTED, "the context is stopped"),
    STATUS(ERROR_CONTEXT_CONFLICT, "an active context is in the way"),
    STATUS(ERROR_CONTEXT_ID_NOT_ZERO, "a new context's id must start as 0"),
    STATUS(ERROR_BUFFER_BUSY, "the buffer's callback is running"),
    STATUS(ERROR_SERVICE_ALREADY_CONFIGURED, "this was configured before"),
    STATUS(ERROR_CONFIGURATION_LOCKED, "this is not the time for that"),
    STATUS(ERROR_NOT_IMPLEMENTED, "gputap does not provide this service"),
    STATUS(ERROR_INCOMPATIBLE_ABI, "the tool was built for a later interface"),
    STATUS(ERROR_INVALID_ARGUMENT, "an argument is null or out of range"),
    STATUS(ERROR_METRIC_NOT_VALID_FOR_AGENT, "the agent lacks this metric"),
    STATUS(ERROR_FINALIZED, "the tools have been finalized"),
    STATUS(ERROR_HSA_NOT_LOADED, "ROCr has not started"),
    STATUS(ERROR_DIM_NOT_FOUND, "the counter has no such dimension"),
    STATUS(ERROR_PROFILE_COUNTER_NOT_FOUND, "the configuration lacks this counter"),
    STATUS(ERROR_AST_GENERATION_FAILED, "a counter's expression cannot be parsed"),
    STATUS(ERROR_AST_NOT_FOUND, "the counter has no expression"),
    STATUS(ERROR_AQL_NO_EVENT_COORD, "the event has no coordinates"),
    STATUS(ERROR_INCOMPATIBLE_KERNEL, "the driver is too old"),
    STATUS(ERROR_OUT_OF_RESOURCES, "out of memory, or past a limit"),
    STATUS(ERROR_PROFILE_NOT_FOUND, "no such counter configuration"),
    STATUS(ERROR_AGENT_DISPATCH_CONFLICT, "device and dispatch counting exclude each other"),
    STATUS(INTERNAL_NO_AGENT_CONTEXT, "the context does not count on this agent"),
    STATUS(ERROR_SAMPLE_RATE_EXCEEDED, "the last sample is still being taken"),
    STATUS(ERROR_NO_PROFILE_QUEUE, "there is no queue to count on"),
    STATUS(ERROR_NO_HARDWARE_COUNTERS, "no hardware counter is selected"),
    STATUS(ERROR_AGENT_MISMATCH, "the configuration is for another agent"),
    STATUS(ERROR_NOT_AVAILABLE, "the runtime has started without this service"),
    STATUS(ERROR_EXCEEDS_HW_LIMIT, "the hardware cannot count so much at once"),
    STATUS(ERROR_AGENT_ARCH_NOT_SUPPORTED, "the agent's architecture is not supported"),
    STATUS(ERROR_PERMISSION_DENIED, "permission denied"),
};

const char *rocprofiler_get_status_name(rocprofiler_status_t status)
{
    return (unsigned)status < GT_COUNT(statuses) ? statuses[status].name : NULL;
}

const char *rocprofiler_get_status_string(rocprofiler_status_t status)
{
    return (unsigned)status < GT_COUNT(statuses) ? statuses[status].text : NULL;
}

rocprofiler_status_t rocprofiler_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch)
{
    if (major)
        *major = ROCPROFILER_VERSION_MAJOR;
    if (minor)
        *minor = ROCPROFILER_VERSION_MINOR;
    if (patch)
        *patch = ROCPROFILER_VERSION_PATCH;
    return OK;
}

rocprofiler_status_t rocprofiler_get_version_triplet(rocprofiler_version_triplet_t *version)
{
    return version ? rocprofiler_get_version(&version->major, &version->minor, &version->patch)
                   : FAIL(INVALID_ARGUMENT);
}

rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *now)
{
    if (now)
        *now = gputap_now();
    return now ? OK : FAIL(INVALID_ARGUMENT);
}

static THREAD_LOCAL uint32_t thread_id;

uint32_t sdk_thread_id(void)
{
    return GT_LIKELY(thread_id) ? thread_id : (thread_id = (uint32_t)syscall(SYS_gettid));
}

static void forget_thread_id(void)
{
    thread_id = 0;
}

static __attribute__((constructor(101))) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_thread_id);
}

rocprofiler_status_t rocprofiler_get_thread_id(rocprofiler_thread_id_t *thread)
{
    if (thread)
        *thread = sdk_thread_id();
    return thread ? OK : FAIL(INVALID_ARGUMENT);
}
