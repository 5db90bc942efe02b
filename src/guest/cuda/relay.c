#include "guest/cuda/relay.h"

#include "guest/cuda/cupti.h"
#include "guest/cuda/switches.h"
#include "guest/recorder.h"

#include <pthread.h>

struct reading {
    uint64_t ticks, theirs;
};

/* The lock is recursive because the profiler's callbacks may call CUPTI. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct {
    gt_cupti_request *request;
    gt_cupti_complete *complete;
    gt_cupti_clock *_Atomic clock;
    struct reading first;
    bool expects[GT_CUDA_KINDS], expects_any;
    uint8_t *buffer;
    size_t size, used, records, max_records;
} profiler;

uint64_t gt_cuda_relay_now(void)
{
    gt_cupti_clock *clock = profiler.clock;
    return clock ? clock() : gt_clock_ns(CLOCK_REALTIME);
}

/* The tightest of a few tries, in case one is interrupted. */
static struct reading read_clocks(void)
{
    enum { TRIES = 4 };
    struct reading best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = gt_ticks();
        uint64_t theirs = gt_cuda_relay_now();
        uint64_t span = gt_ticks() - before;
        if (span < shortest) {
            shortest = span;
            best = (struct reading){before + span / 2, theirs};
        }
    }
    return best;
}

void gt_cuda_relay_set_buffers(gt_cupti_request *request, gt_cupti_complete *complete)
{
    pthread_mutex_lock(&lock);
    profiler.request = request;
    profiler.complete = complete;
    pthread_mutex_unlock(&lock);
}

void gt_cuda_relay_set_clock(gt_cupti_clock *clock)
{
    pthread_mutex_lock(&lock);
    profiler.clock = clock;
    profiler.first = read_clocks();
    pthread_mutex_unlock(&lock);
}

/* PyTorch does not flush unless it has a buffer out, so there is one for as long as it collects. */
static void take_buffer(void)
{
    if (profiler.buffer || !profiler.request)
        return;
    profiler.size = profiler.used = profiler.records = profiler.max_records = 0;
    profiler.request(&profiler.buffer, &profiler.size, &profiler.max_records);
}

static void return_buffer(void)
{
    uint8_t *buffer = profiler.buffer;
    profiler.buffer = NULL;
    if (buffer)
        profiler.complete(NULL, 0, buffer, profiler.size, profiler.used);
}

void gt_cuda_relay_expect(uint32_t kind)
{
    pthread_mutex_lock(&lock);
    if (!profiler.first.ticks)
        profiler.first = read_clocks();
    profiler.expects[kind] = profiler.expects_any = true;
    take_buffer();
    pthread_mutex_unlock(&lock);
}

static void convert_times(uint8_t *record, uint32_t kind, struct reading now)
{
    const struct gt_cupti_times *times = gt_cupti_times;
    while (times->kind != kind)
        if (++times == gt_cupti_times + GT_COUNT(gt_cupti_times))
            return;
    double rate = (double)(int64_t)(now.theirs - profiler.first.theirs) /
                  (double)GT_MAX(now.ticks - profiler.first.ticks, 1);
    for (size_t i = 0; i < times->count; i++) {
        uint8_t *place = record + times->offset + i * sizeof(uint64_t);
        uint64_t time;
        memcpy(&time, place, sizeof time);
        if (time)
            time = now.theirs - (uint64_t)(int64_t)((double)(int64_t)(now.ticks - time) * rate);
        memcpy(place, &time, sizeof time);
    }
}

static void pass_on(const struct gt_cupti_record *record, size_t size, struct reading now)
{
    if (record->kind >= GT_CUDA_KINDS || !profiler.expects[record->kind])
        return;
    bool counted_out = profiler.max_records && profiler.records == profiler.max_records;
    if (counted_out || size > profiler.size - profiler.used)
        return_buffer();
    take_buffer();
    if (!profiler.buffer || size > profiler.size - profiler.used)
        return;
    uint8_t *copy = memcpy(profiler.buffer + profiler.used, record, size);
    convert_times(copy, record->kind, now);
    profiler.used += size;
    profiler.records++;
}

void gt_cuda_relay(uint8_t *records, size_t used)
{
    pthread_mutex_lock(&lock);
    struct gt_cupti_record *next = NULL;
    bool more =
        profiler.expects_any && gt_cupti.next_record(records, used, &next) == GT_CUPTI_SUCCESS;
    struct reading now = more ? read_clocks() : profiler.first;
    while (more) {
        const struct gt_cupti_record *record = next;
        more = gt_cupti.next_record(records, used, &next) == GT_CUPTI_SUCCESS;
        const uint8_t *end = more ? (const uint8_t *)next : records + used;
        pass_on(record, (size_t)(end - (const uint8_t *)record), now);
    }
    pthread_mutex_unlock(&lock);
}

void gt_cuda_relay_flush(void)
{
    pthread_mutex_lock(&lock);
    return_buffer();
    profiler.expects_any = false;
    for (uint32_t kind = 0; kind < GT_CUDA_KINDS; kind++) {
        profiler.expects[kind] = false;
        if (gt_cuda_kind_parties[kind] & GT_CUDA_PROGRAM)
            gt_cuda_relay_expect(kind);
    }
    pthread_mutex_unlock(&lock);
}
