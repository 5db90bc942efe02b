/* What a recording counts for each kernel: a file in its folder, which the tool has planned. A
 * guest only measures and stores; metrics are derived when the trace is read. */
#ifndef GT_RING_COUNTING_H
#define GT_RING_COUNTING_H

#include "base/base.h"

#define GT_COUNTING_FILE "counters"

enum { GT_MAX_ITERATION_RANGES = 64, GT_MAX_COUNTING_TEXT = 4096 };

/* The file's start. gt_planned_counters follow. */
struct gt_counting_plan {
    uint32_t pass;     /* that this run measures */
    uint32_t rotation; /* if not 0, the passes take turns, each for so many kernels */
    uint32_t range_count;
    struct {
        uint32_t first, last;
    } iterations[GT_MAX_ITERATION_RANGES]; /* each kernel's launches, from 1; none for all */
    char included[GT_MAX_COUNTING_TEXT], excluded[GT_MAX_COUNTING_TEXT]; /* patterns, or empty */
    char warning[GT_MAX_COUNTING_TEXT];
};

enum gt_planned_text {
    GT_PLANNED_ARCHITECTURE, /* the name of the devices that it is for */
    GT_PLANNED_NAME,
    GT_PLANNED_UNIT,
    GT_PLANNED_DESCRIPTION,
    GT_PLANNED_EXPRESSION,
    GT_PLANNED_BLOCK,
    GT_PLANNED_TEXT_COUNT
};

/* The fields are those of a gt_counter. One that several passes measure comes once for each. */
struct gt_planned_counter {
    uint32_t size; /* with the texts and padding */
    uint32_t type, position, passes, pass, event;
    uint32_t has_level, level_event; /* an event for the slot before its own */
    char texts[];                    /* each ends with a NUL */
};

#endif
