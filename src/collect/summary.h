/* Totals in the place of events, for the ranks that --detail-ranks leaves out. */
#ifndef GT_COLLECT_SUMMARY_H
#define GT_COLLECT_SUMMARY_H

#include "trace/writer.h"

struct gt_summarizer {
    struct gt_map totals; /* a gt_summary with its text, by the hash of what it sums */
    struct gt_map busy;   /* by device: the spans of its work that are not counted yet */
    uint64_t operations;  /* in the totals */
    size_t spans;
};

static inline bool gt_is_summarized(enum gt_kind kind)
{
    return kind == GT_CALL || kind == GT_RANGE || gt_is_work(kind);
}

/* Adds rows whose times are converted. */
void gt_summarize(struct gt_summarizer *summarizer, enum gt_kind kind, const struct gt_rows *rows);
bool gt_summary_is_large(const struct gt_summarizer *summarizer);
/* Writes the totals and starts afresh. Work that is still to come begins after settled_ns. */
void gt_write_summary(struct gt_summarizer *summarizer, struct gt_writer *writer, uint32_t process,
                      uint64_t settled_ns);
void gt_summarizer_free(struct gt_summarizer *summarizer);

#endif
