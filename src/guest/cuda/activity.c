#include "guest/cuda/activity.h"

#include "guest/cuda/cupti.h"
#include "guest/cuda/graphs.h"
#include "guest/cuda/launches.h"
#include "guest/cuda/records.h"
#include "guest/cuda/relay.h"
#include "guest/cuda/switches.h"
#include "guest/poller.h"
#include "guest/recorder.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

/* CUPTI hands a buffer back only when all its work has ended, so a buffer's size is what a kill can
 * lose. It follows the rate of launches, such that a buffer fills in about BUFFER_SPAN. */
enum { SMALLEST_BUFFER = 1 << 10, LARGEST_BUFFER = 64 << 10, MAX_SPARE_BUFFERS = 32 };
#define BUFFER_SPAN (2 * GT_MILLISECOND)
#define FLUSH_PERIOD (10 * GT_MILLISECOND)
/* A thread that has waited for the GPU flushes too, in at most this share of its time. */
enum { TIME_PER_FLUSH_TIME = 400 };
#define MAX_FLUSH_CREDIT ((int64_t)(2 * GT_MILLISECOND))
#define LONGEST_WAIT GT_SECOND
enum { LAUNCHES_BEFORE_SLEEP = 256 };

struct buffer {
    TAILQ_ENTRY(buffer) link;
    uint64_t number;
    size_t size;
    alignas(uint64_t) uint8_t records[];
};

static struct {
    pthread_mutex_t lock;
    TAILQ_HEAD(, buffer) lent, spare; /* lent is in order of number; spare ones are the largest */
    size_t spare_count, size;
    uint64_t last_request_ns;
    _Atomic uint64_t next_number;
} buffers = {.lock = PTHREAD_MUTEX_INITIALIZER,
             .lent = TAILQ_HEAD_INITIALIZER(buffers.lent),
             .spare = TAILQ_HEAD_INITIALIZER(buffers.spare),
             .size = SMALLEST_BUFFER,
             .next_number = 1};

static pthread_mutex_t reading = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t flushing = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static atomic_bool collecting, exiting, forked;
static atomic_uint unwanted_launches;

static void adapt_size(void)
{
    uint64_t now = gt_now_ns();
    uint64_t lasted = now - buffers.last_request_ns;
    buffers.last_request_ns = now;
    if (lasted < BUFFER_SPAN / 2)
        buffers.size = GT_MIN(buffers.size * 2, (size_t)LARGEST_BUFFER);
    for (; lasted > 2 * BUFFER_SPAN && buffers.size > SMALLEST_BUFFER; lasted /= 2)
        buffers.size /= 2;
}

static void lend_buffer(uint8_t **records, size_t *size, size_t *max_records)
{
    pthread_mutex_lock(&buffers.lock);
    adapt_size();
    struct buffer *buffer = buffers.size == LARGEST_BUFFER ? TAILQ_FIRST(&buffers.spare) : NULL;
    if (buffer) {
        TAILQ_REMOVE(&buffers.spare, buffer, link);
        buffers.spare_count--;
    } else {
        buffer = malloc(sizeof *buffer + buffers.size);
    }
    if (buffer) {
        buffer->number = buffers.next_number++;
        buffer->size = buffers.size;
        memset(buffer->records, 0, sizeof(struct gt_cupti_record));
        TAILQ_INSERT_TAIL(&buffers.lent, buffer, link);
    }
    pthread_mutex_unlock(&buffers.lock);
    *records = buffer ? buffer->records : NULL;
    *size = buffer ? buffer->size : 0;
    *max_records = 0;
}

static void release_buffer(uint8_t *records)
{
    struct buffer *buffer = (struct buffer *)(records - offsetof(struct buffer, records));
    pthread_mutex_lock(&buffers.lock);
    TAILQ_REMOVE(&buffers.lent, buffer, link);
    if (buffer->size == LARGEST_BUFFER && buffers.spare_count < MAX_SPARE_BUFFERS) {
        TAILQ_INSERT_HEAD(&buffers.spare, buffer, link);
        buffers.spare_count++;
    } else {
        free(buffer);
    }
    pthread_mutex_unlock(&buffers.lock);
}

static void read_buffer(void *context, uint32_t stream, uint8_t *records, size_t size, size_t used)
{
    (void)context, (void)stream, (void)size;
    if (!records || forked)
        return;
    pthread_mutex_lock(&reading);
    gt_cuda_launches_update();
    for (struct gt_cupti_record *record = NULL;
         gt_cupti.next_record(records, used, &record) == GT_CUPTI_SUCCESS;)
        gt_cuda_store(record, exiting);
    pthread_mutex_unlock(&reading);
    gt_cuda_relay(records, used);
    release_buffer(records);
}

uint64_t gt_cuda_next_buffer(void)
{
    return atomic_load_explicit(&buffers.next_number, memory_order_relaxed);
}

/* No record is of kind 0. */
static bool is_empty(const struct buffer *buffer)
{
    return !__atomic_load_n((const uint32_t *)buffer->records, __ATOMIC_RELAXED);
}

static void settle(void)
{
    pthread_mutex_lock(&buffers.lock);
    const struct buffer *first = TAILQ_FIRST(&buffers.lent);
    while (first && is_empty(first))
        first = TAILQ_NEXT(first, link);
    uint64_t oldest = first ? first->number : buffers.next_number;
    pthread_mutex_unlock(&buffers.lock);

    size_t dropped = 0;
    gt_cupti.dropped(NULL, 0, &dropped);
    pthread_mutex_lock(&reading);
    gt_cuda_launches_update();
    size_t missing = gt_cuda_launches_settle(oldest);
    pthread_mutex_unlock(&reading);
    gt_cuda_nodes_settle(oldest);
    /* The kernels that got no record are among those that CUPTI says it dropped, if it does. The
     * two counts may learn of a kernel at different flushes. */
    static size_t all_missing, all_dropped;
    size_t counted = GT_MAX(all_missing, all_dropped);
    all_missing += missing;
    all_dropped += dropped;
    if (GT_MAX(all_missing, all_dropped) > counted)
        gt_lose(GT_LOST_BY_VENDOR, GT_MAX(all_missing, all_dropped) - counted);
}

static bool begin_flush(void)
{
    struct timespec limit = gt_timespec(gt_clock_ns(CLOCK_REALTIME) + LONGEST_WAIT);
    return !forked && pthread_mutex_timedlock(&flushing, &limit) == 0;
}

int gt_cuda_activity_flush(uint32_t flags)
{
    if (!begin_flush())
        return GT_CUPTI_NOT_INITIALIZED;
    int status = gt_cupti.flush(flags);
    settle();
    pthread_mutex_unlock(&flushing);
    return status;
}

static bool poll_buffers(void)
{
    static uint64_t last_flush_ns;
    if (gt_now_ns() - last_flush_ns >= FLUSH_PERIOD && begin_flush()) {
        /* Checked under the lock: CUPTI may be gone once gt_cuda_activity_finish has returned. */
        if (!exiting)
            gt_cuda_activity_flush(0);
        pthread_mutex_unlock(&flushing);
        last_flush_ns = gt_now_ns();
    }
    return !exiting && gt_cuda_launches_pending();
}

void gt_cuda_activity_waited(void)
{
    static _Atomic uint64_t paid_until_ns; /* the time by which the flushes so far are earned */
    uint64_t begin = gt_now_ns();
    if ((begin < paid_until_ns && !exiting) || !gt_cuda_launches_pending())
        return;
    gt_cuda_activity_flush(0);
    uint64_t cost = GT_MIN(gt_now_ns() - begin, (uint64_t)MAX_FLUSH_CREDIT);
    uint64_t saved =
        GT_MIN(begin - paid_until_ns, (uint64_t)MAX_FLUSH_CREDIT * TIME_PER_FLUSH_TIME);
    paid_until_ns = begin - saved + cost * TIME_PER_FLUSH_TIME;
}

void gt_cuda_activity_finish(void)
{
    if (exiting || !begin_flush())
        return;
    uint64_t limit = gt_now_ns() + LONGEST_WAIT;
    while (gt_cuda_activity_flush(0) == GT_CUPTI_SUCCESS && gt_cuda_launches_pending() &&
           gt_now_ns() < limit)
        gt_sleep_ns(GT_MILLISECOND);
    exiting = true;
    gt_cuda_activity_flush(GT_CUPTI_FORCED);
    pthread_mutex_unlock(&flushing);
}

static int collect(bool on)
{
    static const struct {
        uint32_t kind, capture;
    } kinds[] = {{GT_CUPTI_KERNEL, GT_CAPTURE_KERNELS},
                 {GT_CUPTI_COPY, GT_CAPTURE_COPIES},
                 {GT_CUPTI_PEER_COPY, GT_CAPTURE_COPIES},
                 {GT_CUPTI_FILL, GT_CAPTURE_COPIES},
                 {GT_CUPTI_MEMORY, GT_CAPTURE_MEMORY}};
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int status = GT_CUPTI_SUCCESS;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; status == GT_CUPTI_SUCCESS && i < GT_COUNT(kinds); i++)
        if (gt_capture_word() & kinds[i].capture)
            status = gt_cuda_switch_kind(GT_CUDA_US, kinds[i].kind, on);
    collecting = on;
    pthread_mutex_unlock(&lock);
    return status;
}

bool gt_cuda_activity_prepare(void)
{
    if (GT_LIKELY(!(gt_capture_word() & (GT_HOLD_STOPPED | GT_HOLD_PAUSED)))) {
        if (GT_UNLIKELY(!collecting || unwanted_launches)) {
            unwanted_launches = 0;
            collect(true);
        }
        return true;
    }
    if (collecting && ++unwanted_launches >= LAUNCHES_BEFORE_SLEEP)
        collect(false);
    return collecting || gt_cuda_kind_parties[GT_CUPTI_KERNEL];
}

static void collect_now(void)
{
    if (!exiting && gt_cuda_launches_pending())
        gt_cuda_activity_flush(0);
}

static void forget_parent(void)
{
    forked = true;
}

static uint64_t read_ticks(void)
{
    return gt_ticks();
}

int gt_cuda_activity_start(void)
{
    static struct gt_source source = {
        .poll = poll_buffers, .collect = collect_now, .forked = forget_parent};
    int status = gt_cupti.set_clock(read_ticks);
    if (status == GT_CUPTI_SUCCESS)
        status = gt_cupti.set_buffers(lend_buffer, read_buffer);
    /* Also when capture is off: CUPTI must see graphs being instantiated to trace all of them. */
    if (status == GT_CUPTI_SUCCESS)
        status = collect(true);
    if (status == GT_CUPTI_SUCCESS)
        gt_poller_add(&source);
    return status;
}
