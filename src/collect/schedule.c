#include "collect/schedule.h"

static uint64_t capped(__uint128_t ns)
{
    return (uint64_t)GT_MIN(ns, UINT64_MAX);
}

struct gt_phase gt_phase_at(const struct gt_plan *plan, uint64_t elapsed_ns)
{
    uint64_t begin = 0;
    for (uint32_t i = 0; i < GT_MIN(plan->period_count, GT_MAX_PERIODS); i++) {
        const struct gt_period *period = &plan->periods[i];
        uint64_t cycle = capped((__uint128_t)period->delay_ns + period->length_ns);
        if (!cycle)
            continue;
        uint64_t round = (elapsed_ns - begin) / cycle;
        if (!period->repeats || round < period->repeats) {
            __uint128_t start = (__uint128_t)begin + (__uint128_t)round * cycle + period->delay_ns;
            bool is_on = elapsed_ns >= start;
            return (struct gt_phase){is_on, capped(is_on ? start + period->length_ns : start)};
        }
        begin += period->repeats * cycle;
    }
    return (struct gt_phase){!plan->period_count, UINT64_MAX};
}
