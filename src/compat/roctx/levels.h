/* All that ROCTx does when no tool listens: it counts levels and hands out ids. */
#ifndef GT_COMPAT_ROCTX_LEVELS_H
#define GT_COMPAT_ROCTX_LEVELS_H

#include <stdatomic.h>
#include <stdint.h>

static _Thread_local int depth __attribute__((tls_model("initial-exec")));

static inline int push_level(const char *message)
{
    (void)message;
    return depth++;
}

static inline int pop_level(void)
{
    return depth ? --depth : -1;
}

static inline uint64_t new_range_id(const char *message)
{
    (void)message;
    static _Atomic uint64_t last;
    return atomic_fetch_add_explicit(&last, 1, memory_order_relaxed) + 1;
}

#endif
