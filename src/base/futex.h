/* Sleeping on a word, within a process or across processes. */
#ifndef GT_BASE_FUTEX_H
#define GT_BASE_FUTEX_H

#include "base/base.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Sleeps while the word has this value, for at most ns, or without limit if that is 0. */
static inline void gt_futex_wait(atomic_uint *word, uint32_t value, uint64_t ns)
{
    struct timespec limit = gt_timespec(ns);
    syscall(SYS_futex, word, FUTEX_WAIT, value, ns ? &limit : NULL);
}

static inline void gt_futex_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

#endif
