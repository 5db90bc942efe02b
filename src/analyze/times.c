#include "analyze/times.h"

#include <math.h>
#include <string.h>

enum { OCTAVE = 1 << GT_BUCKET_BITS };

static uint64_t bucket_middle(uint32_t bucket)
{
    uint32_t shift = GT_MAX(bucket / OCTAVE, 1) - 1;
    return ((uint64_t)(bucket - shift * OCTAVE) << shift) + (UINT64_C(1) << shift) / 2;
}

/* The histogram spans only the octaves from its least value to its greatest. */
static void count_in_bucket(struct gt_times *times, uint32_t bucket, uint64_t count)
{
    if (bucket - times->first_bucket >= times->bucket_count) {
        uint32_t first = bucket / OCTAVE * OCTAVE, end = first + OCTAVE;
        if (!times->bucket_count)
            times->first_bucket = first;
        end = GT_MAX(end, times->first_bucket + times->bucket_count);
        first = GT_MIN(first, times->first_bucket);
        uint64_t *cells = gt_zeroed(end - first, sizeof *cells);
        if (times->cells)
            memcpy(cells + (times->first_bucket - first), times->cells,
                   times->bucket_count * sizeof *cells);
        free(times->cells);
        times->cells = cells;
        times->first_bucket = first;
        times->bucket_count = end - first;
    }
    times->cells[bucket - times->first_bucket] += count;
}

/* Makes a histogram of the exact values, if there are any. */
static void give_up_values(struct gt_times *times)
{
    if (times->bucket_count)
        return;
    uint64_t *values = times->cells;
    times->cells = NULL;
    for (uint64_t i = 0; i < gt_times_samples(times); i++)
        count_in_bucket(times, gt_time_bucket(values[i]), 1);
    free(values);
}

void gt_times_keep(struct gt_times *times, uint64_t ns)
{
    uint64_t samples = gt_times_samples(times);
    if (!times->count)
        times->min = ns;
    if (!samples)
        times->origin = ns;
    if (samples >= GT_EXACT_TIMES) {
        give_up_values(times);
        count_in_bucket(times, gt_time_bucket(ns), 1);
        return;
    }
    bool full = !(samples & (samples - 1));
    if (full)
        times->cells =
            gt_allocated(reallocarray(times->cells, GT_MAX(2 * samples, 1), sizeof *times->cells));
    times->cells[samples] = ns;
}

static double distance_sum(const struct gt_times *times)
{
    return (double)(int64_t)(times->total - times->summed_total -
                             times->origin * gt_times_samples(times));
}

static void add_figures(struct gt_times *times, uint64_t count, uint64_t total, uint64_t min,
                        uint64_t max)
{
    times->min = times->count ? GT_MIN(times->min, min) : min;
    times->max = GT_MAX(times->max, max);
    times->count += count;
    times->total += total;
}

void gt_times_add_sum(struct gt_times *times, uint64_t count, uint64_t total, uint64_t min,
                      uint64_t max)
{
    if (!count)
        return;
    add_figures(times, count, total, min, max);
    times->summed_count += count;
    times->summed_total += total;
}

static void merge_histogram(struct gt_times *times, const struct gt_times *other)
{
    if (!gt_times_samples(times))
        times->origin = other->origin;
    give_up_values(times);
    for (uint32_t i = 0; i < other->bucket_count; i++)
        count_in_bucket(times, other->first_bucket + i, other->cells[i]);
    double shift = (double)(int64_t)(other->origin - times->origin);
    times->squares += other->squares +
                      shift * (2 * distance_sum(other) + shift * (double)gt_times_samples(other));
    add_figures(times, gt_times_samples(other), other->total - other->summed_total, other->min,
                other->max);
}

void gt_times_merge(struct gt_times *times, const struct gt_times *other)
{
    if (other->bucket_count)
        merge_histogram(times, other);
    else
        for (uint64_t i = 0; i < gt_times_samples(other); i++)
            gt_times_add(times, other->cells[i]);
    gt_times_add_sum(times, other->summed_count, other->summed_total, other->min, other->max);
}

double gt_times_mean(const struct gt_times *times)
{
    return times->count ? (double)times->total / (double)times->count : 0;
}

double gt_times_deviation(const struct gt_times *times)
{
    if (gt_times_samples(times) < 2)
        return 0;
    double sum = distance_sum(times), count = (double)gt_times_samples(times);
    return sqrt(fmax(times->squares - sum * sum / count, 0) / (count - 1));
}

static int compare_values(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The order of the values means nothing, so even a const distribution may have them sorted. */
static void sort_values(const struct gt_times *times)
{
    for (uint64_t i = 1; i < gt_times_samples(times); i++)
        if (times->cells[i] < times->cells[i - 1]) {
            qsort(times->cells, gt_times_samples(times), sizeof *times->cells, compare_values);
            return;
        }
}

static uint64_t value_of_rank(const struct gt_times *times, uint64_t rank)
{
    rank = GT_MIN(rank, gt_times_samples(times) - 1);
    if (!times->bucket_count)
        return times->cells[rank];
    uint32_t cell = 0;
    while (rank >= times->cells[cell])
        rank -= times->cells[cell++];
    uint64_t middle = bucket_middle(times->first_bucket + cell);
    return GT_MAX(times->min, GT_MIN(middle, times->max));
}

uint64_t gt_times_quantile(const struct gt_times *times, double share)
{
    if (!gt_times_samples(times))
        return 0;
    if (!times->bucket_count)
        sort_values(times);
    double place = share * (double)(gt_times_samples(times) - 1);
    uint64_t rank = (uint64_t)place;
    uint64_t below = value_of_rank(times, rank), above = value_of_rank(times, rank + 1);
    return below + (uint64_t)((place - (double)rank) * (double)(above - below));
}

void gt_times_free(struct gt_times *times)
{
    free(times->cells);
    *times = (struct gt_times){0};
}
