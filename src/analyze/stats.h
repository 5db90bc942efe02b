/* Calls and times by name, for the report and the exporters. Work with impossible times counts in
 * a line's calls and bytes, and not in its times. */
#ifndef GT_ANALYZE_STATS_H
#define GT_ANALYZE_STATS_H

#include "analyze/table.h"
#include "trace/reader.h"

/* The name of a line of shapes. It is how a gt_kernel ends. */
struct gt_shape {
    uint64_t grid[3];
    uint32_t block[3];
    uint32_t symbol, shared_bytes, scratch_bytes;
};

struct gt_stats_lookup;

struct gt_stats {
    struct gt_table kernels; /* by demangled name; example -> symbol */
    struct gt_table shapes;  /* the name is a gt_shape; example -> device */
    struct gt_table copies;  /* the tag is a gt_copy_type */
    struct gt_table calls;   /* the tag is a gt_api */
    struct gt_table ranges;  /* marks too; tag -> string: the domain */
    struct gt_table memory;  /* the tag is a gt_memory_type; the name is "allocate" or "free" */

    struct gt_trace *trace;
    /* Leaves out the numbers that PyTorch adds to each operator's range. Set it before adding. */
    bool folds_operators;
    struct gt_stats_lookup *lookup;
};

/* Reads the selected events, which count in full even if they reach out of the span, and returns
 * sorted tables. The summaries that stand for such events count too. */
struct gt_stats *gt_stats_collect(struct gt_trace *trace, const struct gt_selection *selection);

/* The same in steps, for a caller that reads the events anyway. Other kinds are ignored. */
struct gt_stats *gt_stats_new(struct gt_trace *trace);
void gt_stats_add(struct gt_stats *stats, const struct gt_batch *batch);
void gt_stats_finish(struct gt_stats *stats);

void gt_stats_free(struct gt_stats *stats);

/* The line of a symbol or a range, which is added if it is new. The record is the one whose text
 * is the name. */
struct gt_line *gt_kernel_line(struct gt_stats *stats, uint32_t symbol);
struct gt_line *gt_range_line(struct gt_stats *stats, uint32_t domain,
                              const struct gt_record *record, const char *name);

/* Such as "host to device" and "pinned". */
const char *gt_copy_name(uint32_t type);
const char *gt_memory_name(uint32_t type);

/* The kind of the events that a summary stands for; none for a device's busy time. */
static inline enum gt_kind gt_summed_kind(const struct gt_summary *sum)
{
    static const enum gt_kind kinds[GT_SUMMARY_TYPE_COUNT] = {[GT_SUM_CALLS] = GT_CALL,
                                                              [GT_SUM_KERNELS] = GT_KERNEL,
                                                              [GT_SUM_COPIES] = GT_COPY,
                                                              [GT_SUM_RANGES] = GT_RANGE};
    return kinds[sum->record.type];
}

static inline const struct gt_shape *gt_shape_of(const struct gt_line *line)
{
    return (const struct gt_shape *)(const void *)line->name;
}

#endif
