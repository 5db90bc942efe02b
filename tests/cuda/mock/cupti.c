/* libcupti. A record takes its place in a buffer at the launch, and the buffer comes back only when
 * all its work has ended. MOCK_CUPTI=taken has another subscriber; MOCK_CUPTI=drops loses each
 * tenth kernel. */
#include "mock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DOMAINS = 7, IDS = 1024, KINDS = 64, DROP_EACH = 10 };

struct buffer {
    struct buffer *next;
    uint8_t *records;
    size_t size, used;
    uint64_t end;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *oldest, *newest;
static CUpti_CallbackFunc subscriber;
static void *subscriber_data;
static atomic_bool callbacks[DOMAINS][IDS], kinds[KINDS];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static CUpti_TimestampCallbackFunc read_clock = mock_now;
static struct reading {
    uint64_t mock, theirs;
} first;
static atomic_size_t kernels, dropped;

static bool asked_to(const char *behaviour)
{
    const char *asked = getenv("MOCK_CUPTI");
    return asked && !strcmp(asked, behaviour);
}

static size_t size_of(const CUpti_Activity *record)
{
    return record->kind == CUPTI_ACTIVITY_KIND_RUNTIME ? sizeof(CUpti_ActivityAPI)
                                                       : sizeof(CUpti_ActivityKernel9);
}

/* A record's start and end, or its one time. */
static uint64_t *times_of(CUpti_Activity *record)
{
    size_t offset = offsetof(CUpti_ActivityKernel9, start);
    if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME)
        offset = offsetof(CUpti_ActivityAPI, start);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2)
        offset = offsetof(CUpti_ActivityMemory3, timestamp);
    return (uint64_t *)((char *)record + offset);
}

static void on_callback(CUpti_CallbackDomain domain, uint32_t id, const void *data)
{
    if (!subscriber || !callbacks[domain][id])
        return;
    subscriber(subscriber_data, domain, id, data);
    /* The real one goes on if a callback is switched off in its call, and then reports wrongly. */
    if (!callbacks[domain][id] && domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        abort();
}

static void on_work(const struct mock_work *work)
{
    size_t size = size_of(&work->any);
    if (!kinds[work->any.kind])
        return;
    if (work->any.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && ++kernels % DROP_EACH == 0 &&
        asked_to("drops")) {
        dropped++;
        return;
    }
    pthread_mutex_lock(&lock);
    if (!newest || size > newest->size - newest->used) {
        size_t max_records;
        struct buffer *buffer = calloc(1, sizeof *buffer);
        request(&buffer->records, &buffer->size, &max_records);
        *(newest ? &newest->next : &oldest) = buffer;
        newest = buffer;
    }
    CUpti_Activity *record = memcpy(newest->records + newest->used, work, size);
    times_of(record)[0] = work->begin;
    times_of(record)[1] = work->end;
    newest->used += size;
    newest->end = work->end > newest->end ? work->end : newest->end;
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void attach(void)
{
    static const struct mock_tool tool = {on_callback, on_work};
    mock_attach(&tool);
}

static struct reading read_clocks(void)
{
    enum { TIGHT_NS = 1000 };
    for (;;) {
        uint64_t before = mock_now(), theirs = read_clock(), span = mock_now() - before;
        if (span < TIGHT_NS)
            return (struct reading){before + span / 2, theirs};
    }
}

static void deliver(struct buffer *buffer, struct reading now)
{
    double rate = (double)(now.theirs - first.theirs) / (double)(now.mock - first.mock);
    for (CUpti_Activity *record = NULL;
         !cuptiActivityGetNextRecord(buffer->records, buffer->used, &record);) {
        uint64_t *times = times_of(record);
        bool ended = times[1] <= now.mock;
        for (int i = 0; i < 2; i++)
            times[i] = ended ? now.theirs - (uint64_t)((double)(now.mock - times[i]) * rate) : 0;
    }
    complete(NULL, 0, buffer->records, buffer->size, buffer->used);
    free(buffer);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    struct buffer *ready = NULL, **ready_end = &ready;
    pthread_mutex_lock(&lock);
    struct reading now = read_clocks();
    newest = NULL;
    for (struct buffer **place = &oldest, *buffer; (buffer = *place);) {
        if (buffer->end > now.mock && !(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)) {
            newest = buffer;
            place = &buffer->next;
            continue;
        }
        *place = buffer->next;
        buffer->next = NULL;
        *ready_end = buffer;
        ready_end = &buffer->next;
    }
    pthread_mutex_unlock(&lock);
    for (struct buffer *next; ready; ready = next) {
        next = ready->next;
        deliver(ready, now);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + size_of(*record) : buffer;
    if (next >= buffer + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
    (void)context, (void)stream;
    *count = atomic_exchange(&dropped, 0);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete)
{
    request = on_request;
    complete = on_complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
    read_clock = clock;
    first = read_clocks();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    kinds[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    if (subscriber || asked_to("taken"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    subscriber = callback;
    subscriber_data = data;
    *handle = (CUpti_SubscriberHandle)&subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle)
{
    *(CUpti_CallbackFunc *)handle = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    mock_attach(NULL);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (handle != (CUpti_SubscriberHandle)&subscriber || (int)domain >= DOMAINS || id >= IDS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    callbacks[domain][id] = on;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain)
{
    CUptiResult status = CUPTI_SUCCESS;
    for (uint32_t id = 0; id < IDS; id++)
        status = cuptiEnableCallback(on, handle, domain, id);
    return status;
}

#define DRIVER(name)                                                      \
    {                                                                     \
        CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name, #name \
    }

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    static const struct {
        CUpti_CallbackDomain domain;
        uint32_t id;
        const char *name;
    } names[] = {DRIVER(cuInit),
                 DRIVER(cuLaunchKernel),
                 DRIVER(cuMemcpy),
                 DRIVER(cuMemcpyAsync),
                 DRIVER(cuMemsetD8Async),
                 DRIVER(cuGraphLaunch),
                 DRIVER(cuCtxSynchronize),
                 DRIVER(cuProfilerStart),
                 DRIVER(cuProfilerStop),
                 DRIVER(cuMemAlloc_v2),
                 DRIVER(cuMemFree_v2),
                 {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000,
                  "cudaLaunchKernel_v7000"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (names[i].domain == domain && names[i].id == id) {
            *name = names[i].name;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = 130001;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result ? "CUPTI_ERROR_UNKNOWN" : "CUPTI_SUCCESS";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    *device = 0;
    return context ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t per_thread, uint32_t *id)
{
    (void)context, (void)per_thread;
    *id = mock_stream_id(stream);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id)
{
    *id = mock_node_id(node);
    return CUPTI_SUCCESS;
}
