/* How many of a launch's blocks fit on a compute unit at once, and what keeps more from fitting. */
#ifndef GT_ANALYZE_OCCUPANCY_H
#define GT_ANALYZE_OCCUPANCY_H

#include "analyze/stats.h"

struct gt_occupancy {
    uint64_t blocks;   /* 0 if unknown */
    uint64_t percent;  /* of the waves that the unit can hold */
    const char *limit; /* NULL if it is full */
};

struct gt_occupancy gt_occupancy_of(const struct gt_trace *trace, uint32_t device,
                                    const struct gt_shape *shape);

#endif
