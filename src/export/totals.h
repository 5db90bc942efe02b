/* rocprofv3's statistics by name. They are sorted on disk, so any number of names will do. */
#ifndef GT_EXPORT_TOTALS_H
#define GT_EXPORT_TOTALS_H

#include "export/export.h"
#include "support/memory.h"

#include <stdio.h>

struct gt_job;

/* The sum of squares is exact, so that long and nearly equal times keep their spread. */
typedef unsigned __int128 gt_wide __attribute__((aligned(8)));

struct gt_sums {
    uint64_t calls;
    uint64_t count, sum, min, max; /* of those whose times can be trusted */
    gt_wide squares;
};

static inline void gt_add_sums(struct gt_sums *to, const struct gt_sums *from)
{
    to->calls += from->calls;
    if (!from->count)
        return;
    to->min = to->count ? GT_MIN(to->min, from->min) : from->min;
    to->max = GT_MAX(to->max, from->max);
    to->count += from->count;
    to->sum += from->sum;
    to->squares += from->squares;
}

double gt_sums_mean(const struct gt_sums *times);
double gt_sums_variance(const struct gt_sums *times); /* of a sample */
double gt_sums_percent(const struct gt_sums *times, uint64_t whole);

struct gt_total {
    struct gt_sums times;
    uint32_t domain, size;
    char name[]; /* any bytes, and a NUL */
};

enum { GT_MERGED_RUNS = 16, GT_RUN_LEVELS = 16 };

/* Sorted files of totals. Every GT_MERGED_RUNS of one level become one of the next. */
struct gt_runs {
    FILE *files[GT_MERGED_RUNS * GT_RUN_LEVELS];
    size_t count;
    uint64_t batches;
};

struct gt_ledger {
    struct gt_runs by_name;
    FILE *ranking;
    gt_buffer current;
    struct gt_sums domains[GT_DOMAIN_COUNT]; /* once ranked */
};

/* Reorders the array. */
void gt_save_totals(struct gt_job *job, struct gt_total **totals, size_t count);
/* Orders all that was counted since the last gt_clear_totals by falling sum. */
void gt_rank_totals(struct gt_job *job);
/* Steps through the ranked totals of some domains: start with NULL, and stop at NULL. */
const struct gt_total *gt_next_total(struct gt_job *job, uint64_t domains,
                                     const struct gt_total *total);
void gt_clear_totals(struct gt_job *job);

#endif
