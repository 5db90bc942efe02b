#include "collect/summary.h"

#include <xxhash.h>

enum { MOST_TOTALS = 1 << 16, MOST_SPANS = 1 << 18 };

struct span {
    uint64_t begin, end;
};
typedef GT_ARRAY(struct span) span_list;

static struct gt_summary subject_of(const struct gt_record *record)
{
    struct gt_summary subject = {.record = {.kind = GT_SUMMARY, .type = GT_SUM_CALLS}};
    if (gt_is_work(record->kind))
        subject.device = ((const struct gt_work *)record)->device;
    if (record->kind == GT_CALL) {
        subject.function = record->type;
    } else if (record->kind == GT_KERNEL) {
        subject.record.type = GT_SUM_KERNELS;
        subject.symbol = ((const struct gt_kernel *)record)->symbol;
    } else if (record->kind == GT_COPY) {
        subject.record.type = GT_SUM_COPIES;
        subject.copy_type = record->type;
    } else {
        subject.record.type = GT_SUM_RANGES;
        subject.record.size = record->size;
    }
    return subject;
}

static struct gt_summary *total_of(struct gt_summarizer *summarizer, const struct gt_record *record,
                                   const void *text)
{
    struct gt_summary subject = subject_of(record);
    uint64_t key =
        XXH3_64bits_withSeed(text, subject.record.size, XXH3_64bits(&subject, sizeof subject));
    struct gt_map_entry *entry = gt_map_entry(&summarizer->totals, key | 1);
    if (!entry->pointer) {
        struct gt_summary *total = entry->pointer =
            gt_zeroed(1, sizeof subject + subject.record.size);
        *total = subject;
        total->record.begin = total->min_ns = UINT64_MAX;
        if (subject.record.size)
            memcpy(total + 1, text, subject.record.size);
    }
    return entry->pointer;
}

static void add_span(struct gt_summarizer *summarizer, const struct gt_work *work)
{
    struct gt_map_entry *entry = gt_map_entry(&summarizer->busy, work->device + UINT64_C(1));
    span_list *spans = entry->pointer =
        entry->pointer ? entry->pointer : gt_zeroed(1, sizeof *spans);
    *GT_PUSH(spans) = (struct span){work->record.begin, work->record.end};
    summarizer->spans++;
}

void gt_summarize(struct gt_summarizer *summarizer, enum gt_kind kind, const struct gt_rows *rows)
{
    size_t count = gt_row_count(rows, kind), text_at = 0;
    for (size_t row = 0; row < count; row++) {
        const struct gt_record *record = gt_row_at(rows, kind, row);
        struct gt_summary *total =
            total_of(summarizer, record, record->size ? rows->bytes.items + text_at : NULL);
        text_at += record->size;
        total->count++;
        total->record.begin = GT_MIN(total->record.begin, record->begin);
        total->record.end = GT_MAX(total->record.end, record->end);
        if (kind == GT_COPY)
            total->bytes += ((const struct gt_copy *)record)->bytes;
        if (record->flags & GT_BAD_TIME) {
            total->untimed++;
            continue;
        }
        uint64_t duration = record->end - record->begin;
        total->total_ns += duration;
        total->min_ns = GT_MIN(total->min_ns, duration);
        total->max_ns = GT_MAX(total->max_ns, duration);
        if (gt_is_work(kind))
            add_span(summarizer, (const struct gt_work *)record);
    }
    summarizer->operations += count;
}

bool gt_summary_is_large(const struct gt_summarizer *summarizer)
{
    return summarizer->totals.count >= MOST_TOTALS || summarizer->spans >= MOST_SPANS;
}

static int by_span_begin(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

/* Joins the spans that overlap, and counts and drops those that later work cannot touch. */
static struct gt_summary count_busy(span_list *spans, uint64_t settled_ns)
{
    struct gt_summary busy = {
        .record = {.kind = GT_SUMMARY, .type = GT_SUM_BUSY, .begin = UINT64_MAX}};
    qsort(spans->items, spans->count, sizeof *spans->items, by_span_begin);
    size_t kept = 0;
    for (size_t i = 0; i < spans->count;) {
        struct span joined = spans->items[i++];
        for (; i < spans->count && spans->items[i].begin <= joined.end; i++)
            joined.end = GT_MAX(joined.end, spans->items[i].end);
        if (joined.end > settled_ns && spans->count - i < MOST_SPANS) {
            spans->items[kept++] = joined;
            continue;
        }
        busy.record.begin = GT_MIN(busy.record.begin, joined.begin);
        busy.record.end = joined.end;
        busy.total_ns += joined.end - joined.begin;
    }
    spans->count = kept;
    return busy;
}

void gt_write_summary(struct gt_summarizer *summarizer, struct gt_writer *writer, uint32_t process,
                      uint64_t settled_ns)
{
    struct gt_rows rows = {0};
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&summarizer->busy, entry));) {
        struct gt_summary busy = count_busy(entry->pointer, settled_ns);
        busy.device = (uint32_t)(entry->key - 1);
        if (busy.record.end)
            gt_writer_add(writer, process, &rows, &busy.record, NULL, 0);
    }
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&summarizer->totals, entry));) {
        struct gt_summary *total = entry->pointer;
        total->min_ns = GT_MIN(total->min_ns, total->max_ns);
        gt_writer_add(writer, process, &rows, &total->record, total + 1, 0);
    }
    gt_writer_write(writer, process, GT_SUMMARY, &rows, 0);
    gt_rows_free(&rows);
    gt_map_free_pointers(&summarizer->totals);
    summarizer->operations = summarizer->spans = 0;
}

void gt_summarizer_free(struct gt_summarizer *summarizer)
{
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&summarizer->busy, entry));)
        free(((span_list *)entry->pointer)->items);
    gt_map_free_pointers(&summarizer->busy);
    gt_map_free_pointers(&summarizer->totals);
}
