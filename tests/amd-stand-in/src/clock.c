/* The host clock and the clocks of the GPUs. */
#include "fakekfd.h"

#include <time.h>

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}

uint64_t now_ns(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

/* Each GPU counts from its own origin, so a missing or mixed-up conversion shows. */
uint64_t gpu_ticks(unsigned gpu, uint64_t ns)
{
    int64_t ppm = config()->drift_ppm;
    ns += (int64_t)(ns / 1000000) * ppm + (int64_t)(ns % 1000000) * ppm / 1000000;
    return ns / (1000000 / config()->arch->clock_khz) + (gpu + 1) * 1000000000000ull;
}

int clock_counters(struct kfd_ioctl_get_clock_counters_args *args)
{
    uint64_t now = now_ns();
    args->gpu_clock_counter = args->gpu_id ? gpu_ticks(args->gpu_id - FIRST_GPU_ID, now) : 0;
    args->cpu_clock_counter = read_clock(CLOCK_MONOTONIC_RAW);
    args->system_clock_counter = now;
    args->system_clock_freq = 1000000000;
    return 0;
}
