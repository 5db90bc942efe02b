#include "analyze/blind.h"

static void add(gt_blind_stretches *stretches, uint64_t begin, uint64_t end)
{
    while (stretches->count && stretches->items[stretches->count - 1].end >= begin) {
        struct gt_blind_stretch last = stretches->items[--stretches->count];
        begin = GT_MIN(begin, last.begin);
        end = GT_MAX(end, last.end);
    }
    *GT_PUSH(stretches) = (struct gt_blind_stretch){begin, end};
}

/* A time without capture is marked at its middle alone. That lies in the gap that it made, and
 * costs the ranks that went on capturing one gap at most. */
gt_blind_stretches gt_find_blind_stretches(struct gt_trace *trace)
{
    gt_blind_stretches stretches = {0};
    uint64_t stopped = 0;
    struct gt_selection selection = {.kinds = GT_BIT(GT_LOSS) | GT_BIT(GT_NOTE), .ordered = true};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            const struct gt_record *record = gt_row(&batch, i);
            uint64_t middle = stopped + (record->begin - stopped) / 2;
            if (batch.kind == GT_LOSS)
                add(&stretches, record->begin, record->end);
            else if (record->type == GT_NOTE_STOPPED)
                stopped = record->begin;
            else if (record->type == GT_NOTE_STARTED && stopped)
                add(&stretches, middle, middle);
        }
    }
    gt_cursor_close(cursor);
    return stretches;
}

const struct gt_blind_stretch *gt_blind_in(const gt_blind_stretches *stretches, uint64_t begin,
                                           uint64_t end)
{
    size_t low = 0;
    for (size_t high = stretches->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (stretches->items[middle].end < begin)
            low = middle + 1;
        else
            high = middle;
    }
    return low < stretches->count && stretches->items[low].begin <= end ? &stretches->items[low]
                                                                        : NULL;
}
