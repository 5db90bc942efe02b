/* The host's cheapest clock. */
#ifndef GT_RING_TICKS_H
#define GT_RING_TICKS_H

#include "base/base.h"

/* The processor's counter is safe only where the kernel keeps time by it too. */
#if defined(__x86_64__)
#define GT_CYCLE_CLOCK_SOURCE "tsc"
static inline uint64_t gt_cycles(void)
{
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define GT_CYCLE_CLOCK_SOURCE "arch_sys_counter"
static inline uint64_t gt_cycles(void)
{
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
}
#else
#error "gputap runs on x86-64 and AArch64"
#endif

static inline uint64_t gt_read_ticks(bool counts_cycles)
{
    return GT_LIKELY(counts_cycles) ? gt_cycles() : gt_now_ns();
}

bool gt_host_counts_cycles(void);
/* Host ticks and nanoseconds of one moment. */
void gt_read_host_pair(bool counts_cycles, uint64_t *ticks, uint64_t *ns);

#endif
