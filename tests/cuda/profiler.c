/* A profiler inside the program, which uses CUPTI as PyTorch's does. It prints what it got. */
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BUFFER_BYTES = 20000, TICKS_PER_NS = 3 };

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                           CUPTI_ACTIVITY_KIND_RUNTIME};
static CUpti_SubscriberHandle subscriber;
static uint64_t begin;
static struct {
    long buffers_out, kernels, launch_records, launch_callbacks, strays, longest_ns;
} seen;

static void check(CUptiResult status)
{
    if (status != CUPTI_SUCCESS) {
        fprintf(stderr, "CUPTI gave the profiler %d\n", status);
        exit(1);
    }
}

/* Unlike any clock that gputap uses. */
static uint64_t own_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec) * TICKS_PER_NS;
}

static void request(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *max_records = 0;
    seen.buffers_out++;
}

static void count(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityAPI *call = (const void *)record;
    const char *name = "";
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        long ns = (long)(kernel->end - kernel->start) / TICKS_PER_NS;
        seen.kernels++;
        seen.strays += kernel->start < begin || kernel->end > own_clock();
        seen.longest_ns = ns > seen.longest_ns ? ns : seen.longest_ns;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
        cuptiGetCallbackName(CUPTI_CB_DOMAIN_RUNTIME_API, call->cbid, &name);
        seen.launch_records += strstr(name, "cudaLaunchKernel") != NULL;
        seen.strays += call->start < begin || call->end > own_clock();
    } else {
        seen.strays++;
    }
}

static void complete(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL;
         cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
        count(record);
    seen.buffers_out--;
    free(buffer);
}

static void on_call(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    const CUpti_CallbackData *call = data;
    (void)id;
    seen.strays += user != &seen || domain != CUPTI_CB_DOMAIN_RUNTIME_API;
    seen.launch_callbacks +=
        call->callbackSite == CUPTI_API_ENTER && strstr(call->functionName, "cudaLaunchKernel");
}

void profiler_start(void)
{
    memset(&seen, 0, sizeof seen);
    begin = own_clock();
    check(cuptiSubscribe(&subscriber, on_call, &seen));
    check(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
    check(cuptiActivityRegisterTimestampCallback(own_clock));
    check(cuptiActivityRegisterCallbacks(request, complete));
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        check(cuptiActivityEnable(kinds[i]));
}

void profiler_stop(void)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        check(cuptiActivityDisable(kinds[i]));
    if (seen.buffers_out)
        check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    check(cuptiUnsubscribe(subscriber));
    printf(
        "{\"kernels\": %ld, \"launch_records\": %ld, \"launch_callbacks\": %ld, \"strays\": %ld, "
        "\"buffers_out\": %ld, \"longest_ns\": %ld}\n",
        seen.kernels, seen.launch_records, seen.launch_callbacks, seen.strays, seen.buffers_out,
        seen.longest_ns);
}

void profiler_finalize(void)
{
    check(cuptiFinalize());
}
