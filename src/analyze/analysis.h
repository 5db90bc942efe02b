/* All that the report knows of a trace's events, from one reading of each process. Processes that
 * share a GPU at the same time are read once more, together, for that GPU's timeline. */
#ifndef GT_ANALYZE_ANALYSIS_H
#define GT_ANALYZE_ANALYSIS_H

#include "analyze/collectives.h"
#include "analyze/devices.h"
#include "analyze/origins.h"
#include "analyze/steps.h"
#include "analyze/timeline.h"

struct gt_analysis_options {
    uint64_t from, to;    /* as in a selection */
    const char *step;     /* the range that marks a step; NULL for "step", or else graphs */
    const char *exchange; /* the range in which ranks meet; NULL for their collectives */
};

struct gt_analysis {
    struct gt_trace *trace;
    struct gt_analysis_options options;
    struct gt_stats *stats;
    struct gt_gpus gpus;
    struct gt_timeline *timelines; /* by GPU */
    bool *device_used;             /* by device definition */
    bool *totals_only;             /* by process */
    struct gt_origins origins;
    struct gt_collectives collectives;
    struct gt_steps steps;
    gt_blind_stretches blind;
    uint64_t bad_times, shifted;
    const char *why_no_exchanges;
    struct gt_line **ranges; /* by a gt_idle's range */

    uint8_t *call_classes, *kernel_classes;
};

struct gt_analysis *gt_analyze(struct gt_trace *trace, struct gt_analysis_options options);
void gt_analysis_free(struct gt_analysis *analysis);

#endif
