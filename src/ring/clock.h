/* Converts the ticks of a clock to host nanoseconds, from pairs of readings taken as a run goes.
 * The mapping never falls, and never changes for ticks that were settled. */
#ifndef GT_RING_CLOCK_H
#define GT_RING_CLOCK_H

#include "base/base.h"

enum { GT_CLOCK_POINTS = 512 };

struct gt_clock_point {
    uint64_t ticks, ns;
    uint64_t slope; /* from here on: nanoseconds a tick, times 2^32 */
};

/* A zeroed clock has no reading yet. */
struct gt_clock {
    struct gt_clock_point points[GT_CLOCK_POINTS];
    struct gt_clock_point origin; /* an early reading, and the clock's rate since then */
    size_t count, recent;
    uint64_t settled;
};

/* ticks_per_second is the nominal rate, or 0. Without one, convert only after two readings. A
 * reading's error is spread over at least spread_ns. */
void gt_clock_add(struct gt_clock *clock, uint64_t ticks, uint64_t ns, uint64_t ticks_per_second,
                  uint64_t spread_ns);

static inline void gt_clock_settle(struct gt_clock *clock, uint64_t ticks)
{
    clock->settled = GT_MAX(clock->settled, ticks);
}

static inline uint64_t gt_clock_scale(uint64_t ticks, uint64_t slope)
{
    return (uint64_t)((__uint128_t)ticks * slope >> 32);
}

uint64_t gt_clock_search(struct gt_clock *clock, uint64_t ticks);

static inline uint64_t gt_clock_convert(struct gt_clock *clock, uint64_t ticks)
{
    const struct gt_clock_point *point = &clock->points[clock->recent];
    if (GT_UNLIKELY(ticks < point->ticks ||
                    (clock->recent + 1 < clock->count && ticks >= point[1].ticks)))
        return gt_clock_search(clock, ticks);
    return point->ns + gt_clock_scale(ticks - point->ticks, point->slope);
}

#endif
