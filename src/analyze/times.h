/* The distribution of some durations, in bounded memory. Count, total, extremes and deviation are
 * exact. So are quantiles of up to GT_EXACT_TIMES values; of more, they are within 0.4%. A zeroed
 * one is empty. */
#ifndef GT_ANALYZE_TIMES_H
#define GT_ANALYZE_TIMES_H

#include "support/memory.h"

enum { GT_EXACT_TIMES = 1024, GT_BUCKET_BITS = 7 };

struct gt_times {
    uint64_t count, total, min, max;
    /* The part of count and total that came as sums, which deviation and quantiles leave out. */
    uint64_t summed_count, summed_total;
    /* Of the distances from origin, which is the first value: this keeps rounding small. */
    double squares;
    uint64_t origin;
    /* The values themselves while bucket_count is 0, and then how many fell in each bucket. */
    uint64_t *cells;
    uint32_t first_bucket, bucket_count;
};

/* Each doubling of the time is divided into 2^GT_BUCKET_BITS buckets. */
static inline uint32_t gt_time_bucket(uint64_t ns)
{
    uint32_t shift = 63 - GT_BUCKET_BITS - (uint32_t)__builtin_clzll(ns | 1U << GT_BUCKET_BITS);
    return (shift << GT_BUCKET_BITS) + (uint32_t)(ns >> shift);
}

/* For gt_times_add alone. */
void gt_times_keep(struct gt_times *times, uint64_t ns);

static inline void gt_times_add(struct gt_times *times, uint64_t ns)
{
    uint32_t cell = gt_time_bucket(ns) - times->first_bucket;
    if (GT_LIKELY(cell < times->bucket_count))
        times->cells[cell]++;
    else
        gt_times_keep(times, ns);
    double distance = (double)(int64_t)(ns - times->origin);
    times->squares += distance * distance;
    times->count++;
    times->total += ns;
    times->min = GT_MIN(times->min, ns);
    times->max = GT_MAX(times->max, ns);
}

static inline uint64_t gt_times_samples(const struct gt_times *times)
{
    return times->count - times->summed_count;
}

/* Adds values of which only these figures are known. */
void gt_times_add_sum(struct gt_times *times, uint64_t count, uint64_t total, uint64_t min,
                      uint64_t max);
void gt_times_merge(struct gt_times *times, const struct gt_times *other);
double gt_times_mean(const struct gt_times *times);
/* The sample's standard deviation; 0 for fewer than two values. */
double gt_times_deviation(const struct gt_times *times);
/* Interpolates between the two nearest values: 0.5 gives the median. */
uint64_t gt_times_quantile(const struct gt_times *times, double share);
void gt_times_free(struct gt_times *times);

#endif
