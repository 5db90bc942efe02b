/* OpenCL does not say which clock its profiling times come from, and clGetDeviceAndHostTimer is
 * optional. What always holds is that a command's QUEUED time falls within its enqueue call. Such
 * samples tell us whether the clock is one that we can read, and then we publish pairs for it. If
 * it is none, the samples themselves give the offset. It moves in steps, which would distort
 * durations if they were published as pairs, so it is added here. */
#include "guest/opencl/clock.h"

#include "guest/recorder.h"

#define PAIR_INTERVAL (10 * GT_MILLISECOND)
#define RESOLUTION (2 * GT_MICROSECOND) /* of the coarsest device clocks, twice */
enum {
    DRIFT_DIVISOR = 2000, /* clocks may drift apart by 500 ppm, the most that NTP slews */
    EARLY_SAMPLES = 16,   /* of which each is held against the reference */
};

struct pair {
    uint64_t ticks, host, error;
};

static bool read_pair(const struct gt_cl_clock *clock, enum gt_cl_reference reference,
                      struct pair *pair)
{
    cl_ulong ticks = 0, unused;
    uint64_t before = gt_now_ns();
    if (reference != GT_CL_DEVICE_TIMER)
        ticks = gt_clock_ns(reference == GT_CL_MONOTONIC ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_RAW);
    else if (!gt_cl.clGetDeviceAndHostTimer ||
             gt_cl.clGetDeviceAndHostTimer(clock->device, &ticks, &unused) != GT_CL_SUCCESS)
        return false;
    uint64_t error = (gt_now_ns() - before) / 2;
    *pair = (struct pair){.ticks = ticks, .host = before + error, .error = error};
    return true;
}

/* The better of two readings, since a thread may lose the processor within one. */
static bool read_good_pair(const struct gt_cl_clock *clock, enum gt_cl_reference reference,
                           struct pair *pair)
{
    struct pair second;
    if (!read_pair(clock, reference, pair) || !read_pair(clock, reference, &second))
        return false;
    if (second.error < pair->error)
        *pair = second;
    return true;
}

static void publish(struct gt_cl_clock *clock, enum gt_cl_reference reference,
                    const struct pair *pair)
{
    if (!clock->numbers[reference])
        clock->numbers[reference] = gt_new_clock();
    gt_clock_pair(clock->numbers[reference], pair->ticks, pair->host, GT_SECOND);
    clock->paired_at = pair->host;
}

/* Until the first command ends, either host clock may turn out to be the device's. */
static void publish_candidates(struct gt_cl_clock *clock)
{
    unsigned last = clock->samples ? clock->reference : GT_CL_MONOTONIC;
    struct pair pair;
    for (unsigned at = clock->reference; at <= last && at < GT_CL_NO_REFERENCE; at++)
        if (read_good_pair(clock, at, &pair))
            publish(clock, at, &pair);
}

void gt_cl_clock_init(struct gt_cl_clock *clock, cl_device_id device)
{
    *clock = (struct gt_cl_clock){.lock = PTHREAD_MUTEX_INITIALIZER, .device = device};
}

static bool agrees(const struct pair *pair, uint64_t queued, uint64_t before, uint64_t after)
{
    int64_t tolerance = (int64_t)(RESOLUTION + pair->error + (pair->host - before) / DRIFT_DIVISOR);
    uint64_t host = pair->host + (queued - pair->ticks);
    return (int64_t)(host - before) >= -tolerance && (int64_t)(host - after) <= tolerance;
}

static void check_reference(struct gt_cl_clock *clock, uint64_t queued, uint64_t before,
                            uint64_t after)
{
    unsigned at = clock->reference;
    struct pair pair;
    while (at < GT_CL_NO_REFERENCE &&
           !(read_good_pair(clock, at, &pair) && agrees(&pair, queued, before, after)))
        at++;
    if (at < GT_CL_NO_REFERENCE)
        publish(clock, at, &pair);
    clock->reference = at; /* after its number and first pair */
}

/* The offset is the least that the samples allow, so that work never seems to end after its wait.
 * What older samples say counts for less as the clocks drift. */
static void estimate_offset(struct gt_cl_clock *clock, uint64_t queued, uint64_t before,
                            uint64_t after)
{
    int64_t least = (int64_t)(before - queued), most = (int64_t)(after - queued), offset = least;
    if (clock->samples) {
        uint64_t apart = GT_MAX(before, clock->sampled_at) - GT_MIN(before, clock->sampled_at);
        int64_t earlier = clock->offset - (int64_t)(apart / DRIFT_DIVISOR);
        offset = GT_MIN(GT_MAX(least, earlier), most);
    }
    clock->offset = offset;
    clock->sampled_at = before;
}

void gt_cl_clock_sample(struct gt_cl_clock *clock, uint64_t queued, uint64_t before, uint64_t after)
{
    pthread_mutex_lock(&clock->lock);
    bool early = clock->samples < EARLY_SAMPLES;
    if (early || before / PAIR_INTERVAL != clock->sampled_at / PAIR_INTERVAL)
        check_reference(clock, queued, before, after);
    estimate_offset(clock, queued, before, after);
    clock->samples += early;
    pthread_mutex_unlock(&clock->lock);
}

void gt_cl_clock_keep(struct gt_cl_clock *clock, bool busy)
{
    if (!busy && !clock->used)
        return;
    pthread_mutex_lock(&clock->lock);
    if (!busy || gt_now_ns() - clock->paired_at >= PAIR_INTERVAL) {
        clock->used = false;
        publish_candidates(clock);
    }
    pthread_mutex_unlock(&clock->lock);
}

void gt_cl_clock_finish(struct gt_cl_clock *clock, uint64_t id, uint64_t begin, uint64_t end)
{
    unsigned reference = atomic_load_explicit(&clock->reference, memory_order_acquire);
    if (reference < GT_CL_NO_REFERENCE) {
        if (!atomic_load_explicit(&clock->used, memory_order_relaxed))
            clock->used = true;
        gt_finish(id, clock->numbers[reference], begin, end, GT_CL_SUCCESS);
        return;
    }
    /* Work that was queued long ago has drifted from its sample, but it has ended by now. */
    int64_t offset = clock->offset, most = (int64_t)(gt_now_ns() - end);
    uint64_t shift = (uint64_t)GT_MIN(offset, most);
    gt_finish(id, GT_HOST_NANOSECONDS, begin + shift, end + shift, GT_CL_SUCCESS);
}
