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
    size_t count;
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

/* A straight part of the mapping, kept by the caller from one conversion to the next. A zeroed one
 * is empty. It holds until the next gt_clock_add. */
struct gt_clock_stretch {
    struct gt_clock_point from;
    uint64_t ticks;
};

struct gt_clock_stretch gt_clock_find(const struct gt_clock *clock, uint64_t ticks);

static inline uint64_t gt_clock_convert(const struct gt_clock *clock,
                                        struct gt_clock_stretch *stretch, uint64_t ticks)
{
    if (GT_UNLIKELY(ticks - stretch->from.ticks >= stretch->ticks))
        *stretch = gt_clock_find(clock, ticks);
    return stretch->from.ns + gt_clock_scale(ticks - stretch->from.ticks, stretch->from.slope);
}

static inline uint64_t gt_clock_time(const struct gt_clock *clock, uint64_t ticks)
{
    return gt_clock_convert(clock, &(struct gt_clock_stretch){0}, ticks);
}

#endif
