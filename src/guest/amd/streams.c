/* Small numbers for HIP's streams, in the order of their first use. */
#include "base/map.h"
#include "guest/amd/amd.h"
#include "guest/origin.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map numbers; /* by handle */
static atomic_uint streams_seen;
static atomic_uint epoch; /* changes when a handle may come back as another stream's */

enum { RECENT_STREAMS = 4, HANDLE_SHIFT = 4 };
static _Thread_local struct {
    struct recent {
        uintptr_t handle;
        uint32_t number, epoch;
    } recent[RECENT_STREAMS];
    uint32_t own_number; /* of the per-thread default stream */
} this_thread __attribute__((tls_model("initial-exec")));

static uint32_t look_up(uintptr_t stream)
{
    if (stream == GT_PER_THREAD_STREAM) {
        if (!this_thread.own_number)
            this_thread.own_number = ++streams_seen;
        return this_thread.own_number;
    }
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_put(&numbers, stream);
    if (entry && !entry->value)
        entry->value = ++streams_seen;
    uint32_t number = entry ? (uint32_t)entry->value : ++streams_seen;
    pthread_mutex_unlock(&lock);
    return number;
}

uint32_t gt_hip_stream_number(uintptr_t stream)
{
    if (stream <= GT_HIP_LEGACY_STREAM)
        return 0;
    struct recent *recent = &this_thread.recent[(stream >> HANDLE_SHIFT) % RECENT_STREAMS];
    uint32_t now = atomic_load_explicit(&epoch, memory_order_relaxed);
    if (GT_UNLIKELY(recent->handle != stream || recent->epoch != now))
        *recent = (struct recent){stream, look_up(stream), now};
    return recent->number;
}

void gt_amd_note_origin(struct gt_work *work)
{
    gt_note_origin(work);
    work->stream = gt_hip_stream_number(gt_thread.stream);
    work->graph = gt_amd_replay.graph;
    work->node = gt_amd_replay.number;
}

/* The number goes first, since another thread may get the handle as soon as it is free. */
static int on_destroy(uintptr_t stream)
{
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_find(&numbers, stream);
    if (entry) {
        gt_map_remove(&numbers, entry);
        epoch++;
    }
    pthread_mutex_unlock(&lock);
    /* What the runtime submits while it destroys the stream must not bring the number back. */
    gt_thread.stream = 0;
    return GT_NEXT(hipStreamDestroy, on_destroy)(stream);
}

void gt_amd_hook_streams(void)
{
    gt_note_streams(GT_API_HIP);
    GT_HOOK(hipStreamDestroy, on_destroy);
}

void gt_amd_forget_streams(void)
{
    pthread_mutex_init(&lock, NULL);
    numbers = (struct gt_map){0};
    epoch++;
}
