/* One reading of some processes in the order of time, which feeds the analyses. */
#ifndef GT_ANALYZE_SWEEP_H
#define GT_ANALYZE_SWEEP_H

#include "analyze/analysis.h"

/* A GPU's timeline as far as one group of processes used it. */
struct gt_usage {
    struct gt_timeline timeline;
    struct gt_step step;
    uint32_t group;
};
typedef GT_ARRAY(struct gt_usage *) gt_usages;

/* Adds a usage for each GPU that the processes use. The first reading of a process, which has to be
 * of that process alone, also counts it in the analysis. */
void gt_sweep(struct gt_analysis *analysis, const bool *processes, bool first_reading,
              gt_usages *usages);

#endif
