#include "ring/clock.h"

#include <string.h>

/* A measured rate beats the nominal one after this many spreads, and is measured afresh later. */
enum { SPREADS_TO_TRUST = 5 };
#define LONGEST_BASELINE (10 * GT_SECOND)

static uint64_t slope_of(uint64_t ticks, uint64_t ns)
{
    return GT_MAX((uint64_t)(((__uint128_t)ns << 32) / ticks), 1);
}

static void measure_rate(struct gt_clock *clock, uint64_t ticks, uint64_t ns, uint64_t spread_ns)
{
    struct gt_clock_point *origin = &clock->origin;
    if (!origin->slope || ns - origin->ns >= SPREADS_TO_TRUST * spread_ns)
        origin->slope = slope_of(ticks - origin->ticks, ns - origin->ns);
    if (ns - origin->ns > LONGEST_BASELINE)
        *origin = (struct gt_clock_point){ticks, ns, origin->slope};
}

static void join(struct gt_clock_point *point)
{
    point->slope = slope_of(point[1].ticks - point->ticks, point[1].ns - point->ns);
}

/* Old stretches get coarser, so that work which is reported late still finds its place. */
static void thin_out(struct gt_clock *clock)
{
    struct gt_clock_point *points = clock->points;
    size_t half = GT_CLOCK_POINTS / 2, kept = half / 2;
    for (size_t i = 0; i < kept; i++)
        points[i] = points[2 * i];
    memmove(points + kept, points + half, half * sizeof *points);
    for (size_t i = 0; i < kept; i++)
        join(&points[i]);
    clock->count = kept + half;
}

static void append(struct gt_clock *clock, uint64_t ticks, uint64_t ns)
{
    if (clock->count == GT_CLOCK_POINTS)
        thin_out(clock);
    struct gt_clock_point *last = &clock->points[clock->count - 1];
    if (ticks <= last->ticks || ns <= last->ns)
        return;
    last[1] = (struct gt_clock_point){ticks, ns, clock->origin.slope};
    join(last);
    clock->count++;
}

void gt_clock_add(struct gt_clock *clock, uint64_t ticks, uint64_t ns, uint64_t ticks_per_second,
                  uint64_t spread_ns)
{
    if (!clock->count) {
        uint64_t slope = ticks_per_second ? slope_of(ticks_per_second, GT_SECOND) : 0;
        clock->points[clock->count++] = clock->origin = (struct gt_clock_point){ticks, ns, slope};
        return;
    }
    if (ticks <= clock->points[clock->count - 1].ticks || ticks <= clock->origin.ticks ||
        ns <= clock->origin.ns)
        return;
    measure_rate(clock, ticks, ns, spread_ns);
    append(clock, clock->settled, gt_clock_time(clock, clock->settled));

    /* A reading close behind the last point would bend durations by its error. So the new point is
     * put further along the line through it. */
    uint64_t spread_ticks = slope_of(clock->origin.slope, spread_ns);
    uint64_t target = GT_MAX(ticks, clock->points[clock->count - 1].ticks + spread_ticks);
    append(clock, target, ns + gt_clock_scale(target - ticks, clock->origin.slope));
}

struct gt_clock_stretch gt_clock_find(const struct gt_clock *clock, uint64_t ticks)
{
    const struct gt_clock_point *points = clock->points;
    if (ticks < points->ticks) {
        uint64_t earlier = gt_clock_scale(points->ticks - ticks, points->slope);
        return (struct gt_clock_stretch){{ticks, points->ns - GT_MIN(earlier, points->ns), 0}, 1};
    }
    size_t low = 0;
    for (size_t high = clock->count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(points[middle].ticks <= ticks ? &low : &high) = middle;
    }
    uint64_t end = low + 1 < clock->count ? points[low + 1].ticks : UINT64_MAX;
    return (struct gt_clock_stretch){points[low], end - points[low].ticks};
}
