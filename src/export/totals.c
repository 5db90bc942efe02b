#include "export/job.h"

#include <string.h>

enum { BATCH_BYTES = 8 << 20 };

/* As for qsort, on pointers to totals. */
typedef int comparison(const void *left, const void *right);

double gt_sums_mean(const struct gt_sums *times)
{
    return times->count ? (double)times->sum / (double)times->count : 0;
}

double gt_sums_variance(const struct gt_sums *times)
{
    if (times->count < 2)
        return 0;
    gt_wide square = (gt_wide)times->sum * times->sum;
    gt_wide whole_part = times->squares - square / times->count;
    double fraction = (double)(square % times->count) / (double)times->count;
    return ((double)whole_part - fraction) / (double)(times->count - 1);
}

double gt_sums_percent(const struct gt_sums *times, uint64_t whole)
{
    return whole ? 100 * (double)times->sum / (double)whole : 0;
}

static int by_name(const void *left, const void *right)
{
    const struct gt_total *a = *(struct gt_total *const *)left,
                          *b = *(struct gt_total *const *)right;
    if (a->domain != b->domain)
        return a->domain < b->domain ? -1 : 1;
    int order = memcmp(a->name, b->name, GT_MIN(a->size, b->size));
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

static int by_sum(const void *left, const void *right)
{
    uint64_t a = (*(struct gt_total *const *)left)->times.sum;
    uint64_t b = (*(struct gt_total *const *)right)->times.sum;
    return a == b ? by_name(left, right) : a > b ? -1 : 1;
}

static size_t total_size(const struct gt_total *total)
{
    return sizeof *total + total->size + 1;
}

static struct gt_total *read_total(struct gt_job *job, FILE *file, gt_buffer *buffer)
{
    struct gt_total head;
    if (gt_job_goes_on(job) && fread_unlocked(&head, sizeof head, 1, file)) {
        buffer->count = 0;
        struct gt_total *total = gt_append(buffer, NULL, total_size(&head));
        *total = head;
        if (fread_unlocked(total->name, head.size + 1, 1, file))
            return total;
    }
    if (ferror(file))
        gt_job_fail(job, "cannot read a temporary file for %s: %m", job->path);
    return NULL;
}

static void write_total(FILE *file, const struct gt_total *total)
{
    fwrite_unlocked(total, total_size(total), 1, file);
}

static FILE *rewound(struct gt_job *job, FILE *file)
{
    if (file && (fflush(file) || ferror(file) || fseek(file, 0, SEEK_SET)))
        gt_job_fail(job, "cannot write a temporary file for %s: %m", job->path);
    return file;
}

/* Takes both runs, either of which may be NULL. Totals that compare equal become one. */
static FILE *merge(struct gt_job *job, FILE *left, FILE *right, comparison *compare)
{
    if (!left || !right)
        return left ? left : right;
    FILE *merged = gt_scratch_file(job);
    gt_buffer buffers[2] = {{0}};
    struct gt_total *a = read_total(job, left, &buffers[0]);
    struct gt_total *b = read_total(job, right, &buffers[1]);
    while (merged && (a || b)) {
        int order = !b ? -1 : !a ? 1 : compare(&a, &b);
        if (!order)
            gt_add_sums(&a->times, &b->times);
        write_total(merged, order <= 0 ? a : b);
        if (order <= 0)
            a = read_total(job, left, &buffers[0]);
        if (order >= 0)
            b = read_total(job, right, &buffers[1]);
    }
    free(buffers[0].items);
    free(buffers[1].items);
    fclose(left);
    fclose(right);
    return rewound(job, merged);
}

static void add_run(struct gt_job *job, struct gt_runs *runs, struct gt_total **totals,
                    size_t count, comparison *compare)
{
    FILE *run = count ? gt_scratch_file(job) : NULL;
    if (!run)
        return;
    qsort(totals, count, sizeof *totals, compare);
    for (size_t i = 0; i < count; i++)
        write_total(run, totals[i]);
    rewound(job, run);
    FILE **level = runs->levels;
    for (; *level; *level++ = NULL)
        run = merge(job, *level, run, compare);
    *level = run;
}

static FILE *merge_all(struct gt_job *job, struct gt_runs *runs, comparison *compare)
{
    FILE *all = NULL;
    for (size_t level = 0; level < GT_RUN_LEVELS; level++)
        all = merge(job, runs->levels[level], all, compare);
    *runs = (struct gt_runs){0};
    return all;
}

void gt_save_totals(struct gt_job *job, struct gt_total **totals, size_t count)
{
    add_run(job, &job->ledger.by_name, totals, count, by_name);
}

/* Returns false when there were no more. */
static bool rank_batch(struct gt_job *job, FILE *named, struct gt_runs *ranked)
{
    GT_ARRAY(struct gt_total *) batch = {0};
    const struct gt_total *total;
    for (size_t bytes = 0;
         bytes < BATCH_BYTES && (total = read_total(job, named, &job->ledger.current));) {
        size_t size = total_size(total);
        gt_add_sums(&job->ledger.domains[total->domain], &total->times);
        *GT_PUSH(&batch) = memcpy(gt_allocated(malloc(size)), total, size);
        bytes += size;
    }
    add_run(job, ranked, batch.items, batch.count, by_sum);
    for (size_t i = 0; i < batch.count; i++)
        free(batch.items[i]);
    free(batch.items);
    return batch.count;
}

void gt_rank_totals(struct gt_job *job)
{
    gt_forget_names(job);
    FILE *named = merge_all(job, &job->ledger.by_name, by_name);
    if (!named)
        return;
    struct gt_runs ranked = {0};
    while (rank_batch(job, named, &ranked))
        ;
    fclose(named);
    job->ledger.ranking = merge_all(job, &ranked, by_sum);
}

const struct gt_total *gt_next_total(struct gt_job *job, uint64_t domains,
                                     const struct gt_total *total)
{
    FILE *ranking = total ? job->ledger.ranking : rewound(job, job->ledger.ranking);
    do
        total = ranking ? read_total(job, ranking, &job->ledger.current) : NULL;
    while (total && !(domains & GT_BIT(total->domain)));
    return total;
}

void gt_clear_totals(struct gt_job *job)
{
    struct gt_ledger *ledger = &job->ledger;
    for (size_t level = 0; level < GT_RUN_LEVELS; level++)
        if (ledger->by_name.levels[level])
            fclose(ledger->by_name.levels[level]);
    if (ledger->ranking)
        fclose(ledger->ranking);
    free(ledger->current.items);
    *ledger = (struct gt_ledger){0};
}
