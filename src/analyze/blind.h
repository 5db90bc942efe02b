/* The times at which the trace cannot tell an idle GPU from one whose work it lacks: capture was
 * off, or records were lost. */
#ifndef GT_ANALYZE_BLIND_H
#define GT_ANALYZE_BLIND_H

#include "support/memory.h"
#include "trace/reader.h"

struct gt_blind_stretch {
    uint64_t begin, end;
};
typedef GT_ARRAY(struct gt_blind_stretch) gt_blind_stretches;

/* In order and apart. The caller frees the items. */
gt_blind_stretches gt_find_blind_stretches(struct gt_trace *trace);
/* The first that touches a span, or NULL. */
const struct gt_blind_stretch *gt_blind_in(const gt_blind_stretches *stretches, uint64_t begin,
                                           uint64_t end);

#endif
