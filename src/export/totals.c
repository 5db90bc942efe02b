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

/* Leaves one run in place of those from first on. Totals that compare equal become one. */
static void merge(struct gt_job *job, struct gt_runs *runs, size_t first, comparison *compare)
{
    FILE **files = runs->files + first, *merged = gt_scratch_file(job);
    size_t count = runs->count - first;
    gt_buffer *buffers = gt_zeroed(count, sizeof *buffers);
    struct gt_total **heads = gt_zeroed(count, sizeof *heads);
    for (size_t i = 0; i < count; i++)
        heads[i] = read_total(job, files[i], &buffers[i]);
    while (merged) {
        size_t least = 0;
        for (size_t i = 1; i < count; i++) {
            int order = !heads[i] ? 1 : !heads[least] ? -1 : compare(&heads[i], &heads[least]);
            if (order < 0) {
                least = i;
            } else if (!order) {
                gt_add_sums(&heads[least]->times, &heads[i]->times);
                heads[i] = read_total(job, files[i], &buffers[i]);
            }
        }
        if (!heads[least])
            break;
        write_total(merged, heads[least]);
        heads[least] = read_total(job, files[least], &buffers[least]);
    }
    for (size_t i = 0; i < count; i++) {
        free(buffers[i].items);
        fclose(files[i]);
    }
    free(buffers);
    free(heads);
    files[0] = rewound(job, merged);
    runs->count = first + (merged != NULL);
}

static void add_run(struct gt_job *job, struct gt_runs *runs, struct gt_total **totals,
                    size_t count, comparison *compare)
{
    FILE *run = count && !job->failed ? gt_scratch_file(job) : NULL;
    if (!run)
        return;
    qsort(totals, count, sizeof *totals, compare);
    for (size_t i = 0; i < count; i++)
        write_total(run, totals[i]);
    runs->files[runs->count++] = rewound(job, run);
    for (uint64_t made = ++runs->batches; made % GT_MERGED_RUNS == 0 && !job->failed;
         made /= GT_MERGED_RUNS)
        merge(job, runs, runs->count - GT_MERGED_RUNS, compare);
}

static FILE *merge_all(struct gt_job *job, struct gt_runs *runs, comparison *compare)
{
    if (runs->count > 1)
        merge(job, runs, 0, compare);
    FILE *all = runs->count ? runs->files[0] : NULL;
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
    for (size_t i = 0; i < ledger->by_name.count; i++)
        fclose(ledger->by_name.files[i]);
    if (ledger->ranking)
        fclose(ledger->ranking);
    free(ledger->current.items);
    *ledger = (struct gt_ledger){0};
}
