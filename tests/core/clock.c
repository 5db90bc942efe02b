/* clock SEED: feeds a clock noisy readings of a drifting device while ticks are being converted.
 * The mapping must stay near the truth, never fall, and keep durations. */
#include "ring/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RATE = 100000000, STEPS = 20000, NOISE_NS = 1000, KERNEL_TICKS = 10000 };

int main(int count, char **arguments)
{
    static struct gt_clock clock;
    unsigned seed = count > 1 ? (unsigned)strtoul(arguments[1], NULL, 10) : 0;
    double ns_per_tick = 1e9 / RATE * (1 + (rand_r(&seed) % 401 - 200) * 1e-6), worst = 0,
           worst_duration = 0;
    uint64_t first_tick = (uint64_t)rand_r(&seed) << 16, ticks = first_tick, before = 0;
    for (int step = 0; step < STEPS; step++) {
        ticks += KERNEL_TICKS + (uint64_t)rand_r(&seed) % (rand_r(&seed) % 2 ? 1000 : 1000000);
        double truth = 5e9 + (double)(ticks - first_tick) * ns_per_tick;
        if (!step || rand_r(&seed) % 2)
            gt_clock_add(&clock, ticks, (uint64_t)truth + rand_r(&seed) % NOISE_NS, RATE,
                         20 * GT_MILLISECOND);
        uint64_t begin = gt_clock_time(&clock, ticks - KERNEL_TICKS),
                 end = gt_clock_time(&clock, ticks);
        gt_clock_settle(&clock, ticks);
        if (begin < before)
            return printf("the mapping fell at step %d\n", step);
        before = end;
        worst = fmax(worst, fabs((double)end - truth));
        worst_duration =
            fmax(worst_duration, fabs((double)(end - begin) / (KERNEL_TICKS * ns_per_tick) - 1));
    }
    printf("{\"error_ns\": %f, \"duration_error\": %f}\n", worst, worst_duration);
    return 0;
}
