/* When a recording's periods have capture on. */
#ifndef GT_COLLECT_SCHEDULE_H
#define GT_COLLECT_SCHEDULE_H

#include "ring/ring.h"

struct gt_phase {
    bool is_on;
    uint64_t until; /* since the recording began; UINT64_MAX for ever */
};

struct gt_phase gt_phase_at(const struct gt_plan *plan, uint64_t elapsed_ns);

#endif
