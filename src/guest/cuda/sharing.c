/* A program that is linked to CUPTI, as PyTorch is for its profiler, calls these in place of
 * CUPTI's. While we hold CUPTI they serve it beside us; otherwise they pass the call on. */
#include "guest/calls/library.h"
#include "guest/cuda/activity.h"
#include "guest/cuda/relay.h"
#include "guest/cuda/start.h"
#include "guest/cuda/switches.h"

#include <dlfcn.h>

static void *real(const char *name)
{
    void *library = gt_loaded_library("libcupti.so", NULL);
    return library ? dlsym(library, name) : NULL;
}

#define PASS_ON(name, ...) \
    (real(#name) ? ((__typeof__(&(name)))real(#name))(__VA_ARGS__) : GT_CUPTI_NOT_INITIALIZED)

GT_EXPORT int cuptiSubscribe(void **subscriber, gt_cupti_callback *callback, void *user)
{
    static char handle;
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiSubscribe, subscriber, callback, user);
    if (!subscriber || !callback)
        return GT_CUPTI_INVALID_PARAMETER;
    if (!gt_cuda_set_subscriber(callback, user))
        return GT_CUPTI_MULTIPLE_SUBSCRIBERS;
    *subscriber = &handle;
    return GT_CUPTI_SUCCESS;
}

GT_EXPORT int cuptiSubscribe_v2(void **subscriber, gt_cupti_callback *callback, void *user,
                                void *names)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiSubscribe_v2, subscriber, callback, user, names);
    return cuptiSubscribe(subscriber, callback, user);
}

GT_EXPORT int cuptiEnableCallback(uint32_t on, void *subscriber, uint32_t domain, uint32_t id)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiEnableCallback, on, subscriber, domain, id);
    return gt_cuda_switch_callback(GT_CUDA_PROGRAM, domain, id, on);
}

GT_EXPORT int cuptiEnableDomain(uint32_t on, void *subscriber, uint32_t domain)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiEnableDomain, on, subscriber, domain);
    return gt_cuda_switch_domain(GT_CUDA_PROGRAM, domain, on);
}

GT_EXPORT int cuptiEnableAllDomains(uint32_t on, void *subscriber)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiEnableAllDomains, on, subscriber);
    for (uint32_t domain = 1; domain < GT_CUDA_DOMAINS; domain++)
        gt_cuda_switch_domain(GT_CUDA_PROGRAM, domain, on);
    return GT_CUPTI_SUCCESS;
}

GT_EXPORT int cuptiUnsubscribe(void *subscriber)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiUnsubscribe, subscriber);
    gt_cuda_set_subscriber(NULL, NULL);
    return cuptiEnableAllDomains(0, subscriber);
}

GT_EXPORT int cuptiActivityRegisterCallbacks(gt_cupti_request *request, gt_cupti_complete *complete)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiActivityRegisterCallbacks, request, complete);
    if (!request || !complete)
        return GT_CUPTI_INVALID_PARAMETER;
    gt_cuda_relay_set_buffers(request, complete);
    return GT_CUPTI_SUCCESS;
}

GT_EXPORT int cuptiActivityRegisterTimestampCallback(gt_cupti_clock *clock)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiActivityRegisterTimestampCallback, clock);
    if (!clock)
        return GT_CUPTI_INVALID_PARAMETER;
    gt_cuda_relay_set_clock(clock);
    return GT_CUPTI_SUCCESS;
}

GT_EXPORT int cuptiGetTimestamp(uint64_t *time)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiGetTimestamp, time);
    if (!time)
        return GT_CUPTI_INVALID_PARAMETER;
    *time = gt_cuda_relay_now();
    return GT_CUPTI_SUCCESS;
}

/* The buffers that CUPTI sees are ours, so what describes the program's does not reach it. */
GT_EXPORT int cuptiActivitySetAttribute(uint32_t attribute, size_t *size, void *value)
{
    bool ours = attribute == GT_CUPTI_ZEROED_BUFFERS || attribute == GT_CUPTI_PER_THREAD_BUFFERS;
    if (ours && gt_cuda_holds_cupti())
        return GT_CUPTI_SUCCESS;
    return PASS_ON(cuptiActivitySetAttribute, attribute, size, value);
}

GT_EXPORT int cuptiActivityEnable(uint32_t kind)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiActivityEnable, kind);
    if (kind >= GT_CUDA_KINDS)
        return GT_CUPTI_INVALID_PARAMETER;
    gt_cuda_activity_flush(0); /* what ran before is not the profiler's */
    gt_cuda_relay_expect(kind);
    return gt_cuda_switch_kind(GT_CUDA_PROGRAM, kind, true);
}

GT_EXPORT int cuptiActivityDisable(uint32_t kind)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiActivityDisable, kind);
    return gt_cuda_switch_kind(GT_CUDA_PROGRAM, kind, false);
}

GT_EXPORT int cuptiActivityFlushAll(uint32_t flags)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiActivityFlushAll, flags);
    int status = gt_cuda_activity_flush(flags);
    gt_cuda_relay_flush();
    return status;
}

GT_EXPORT int cuptiFinalize(void)
{
    if (!gt_cuda_holds_cupti())
        return PASS_ON(cuptiFinalize, );
    for (uint32_t kind = 0; kind < GT_CUDA_KINDS; kind++)
        cuptiActivityDisable(kind);
    cuptiActivityFlushAll(0);
    return cuptiUnsubscribe(NULL);
}
