#include "ring/ticks.h"

#include "base/file.h"

#include <string.h>

bool gt_host_counts_cycles(void)
{
    char source[64];
    gt_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                 sizeof source);
    return !strcmp(source, GT_CYCLE_CLOCK_SOURCE "\n");
}

void gt_read_host_pair(bool counts_cycles, uint64_t *ticks, uint64_t *ns)
{
    /* The quickest of a few tries is the one that nothing interrupted. */
    enum { TRIES = 5 };
    *ticks = *ns = gt_now_ns();
    uint64_t quickest = UINT64_MAX;
    for (int i = 0; counts_cycles && i < TRIES; i++) {
        uint64_t before = gt_cycles(), now = gt_now_ns(), took = gt_cycles() - before;
        if (took < quickest) {
            quickest = took;
            *ticks = before + took / 2;
            *ns = now;
        }
    }
}
