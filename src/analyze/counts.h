/* Joins each counted kernel with its values, from all passes, and derives its metrics. */
#ifndef GT_ANALYZE_COUNTS_H
#define GT_ANALYZE_COUNTS_H

#include "counters/metrics.h"
#include "trace/reader.h"

/* One counter of the user's list, for one kernel. */
struct gt_count {
    uint32_t counter;              /* the definition */
    const struct gt_tensor *value; /* with no values if it was not measured */
};

struct gt_counts;

/* For the kernels of a selection, whose kinds are ignored. Memory grows only with the kernels that
 * were in flight together. */
struct gt_counts *gt_counts_open(struct gt_trace *trace, struct gt_selection selection);
/* Takes each counted kernel once, in the order of their start. A device's kernels all have the same
 * counters, in the user's order; they are valid until the next call. */
size_t gt_counts_of(struct gt_counts *join, uint32_t process, const struct gt_kernel *kernel,
                    const struct gt_count **counts);
void gt_counts_close(struct gt_counts *join);

typedef void gt_count_visitor(void *context, uint32_t process, const struct gt_kernel *kernel,
                              const struct gt_count *counts, size_t count);
/* Does all of that. */
void gt_visit_counts(struct gt_trace *trace, struct gt_selection selection, gt_count_visitor *visit,
                     void *context);

#endif
