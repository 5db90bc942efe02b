/* From the user's list to passes: which counters the GPU measures together. */
#ifndef GT_COUNTERS_PASSES_H
#define GT_COUNTERS_PASSES_H

#include "counters/metrics.h"

/* A name for a list. It stands for those of the list that a GPU has. */
struct gt_counter_set {
    const char *name, *list;
};
extern const struct gt_counter_set gt_counter_sets[]; /* ends with a NULL name */

struct gt_placement {
    struct gt_metric *counter;
    uint32_t pass;
};

/* A zeroed one is empty. */
struct gt_passes {
    gt_metric_list asked;  /* in the user's order, each once */
    gt_metric_list needed; /* these, and all that they use */
    GT_ARRAY(struct gt_placement) placements;
    uint32_t count;
    /* By a metric's index + 1. The first gives its position in asked, from 1. */
    struct gt_map is_asked, is_needed;
};

/* Adds the fewest passes for a list of names and sets, which commas or spaces divide. */
bool gt_plan_passes(struct gt_passes *passes, struct gt_metrics *metrics, const char *list,
                    struct gt_error *error);
void gt_free_passes(struct gt_passes *passes);

#endif
