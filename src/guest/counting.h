/* The recording's plan for counters, for any back end that can measure them. */
#ifndef GT_GUEST_COUNTING_H
#define GT_GUEST_COUNTING_H

#include "ring/counting.h"

/* NULL if nothing is counted. */
const struct gt_counting_plan *gt_counting_plan(void);
/* Steps through the counters of a kind of device: start with NULL, and stop at NULL. */
const struct gt_planned_counter *gt_next_planned(const char *architecture,
                                                 const struct gt_planned_counter *counter);
const char *gt_planned_text(const struct gt_planned_counter *counter, enum gt_planned_text which);
uint32_t gt_define_counter(const struct gt_planned_counter *counter, uint32_t device);

bool gt_counts_symbol(const char *symbol);
/* For a kernel's launch of this number, from 1. */
bool gt_counts_iteration(uint64_t iteration);

#endif
