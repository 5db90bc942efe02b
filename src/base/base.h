/* Small definitions that guest and tool share. */
#ifndef GT_BASE_BASE_H
#define GT_BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define GT_COUNT(array) (sizeof(array) / sizeof *(array))
#define GT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define GT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define GT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define GT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define GT_EXPORT __attribute__((visibility("default")))
#define GT_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

#define GT_MICROSECOND UINT64_C(1000)
#define GT_MILLISECOND UINT64_C(1000000)
#define GT_SECOND UINT64_C(1000000000)

static inline uint64_t gt_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * GT_SECOND + (uint64_t)now.tv_nsec;
}

/* The timeline of a host. It is also ROCr's system clock and that of rocprofv3's files. */
static inline uint64_t gt_now_ns(void)
{
    return gt_clock_ns(CLOCK_BOOTTIME);
}

static inline struct timespec gt_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / GT_SECOND), (long)(ns % GT_SECOND)};
}

static inline void gt_sleep_ns(uint64_t ns)
{
    struct timespec span = gt_timespec(ns);
    nanosleep(&span, NULL);
}

#endif
