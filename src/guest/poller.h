/* The guest's one thread, which collects finished work and sleeps while none is in flight. */
#ifndef GT_GUEST_POLLER_H
#define GT_GUEST_POLLER_H

#include "base/base.h"

#include <stdatomic.h>

struct gt_source {
    /* Records what has finished, and says whether anything is still in flight. The poller calls it
     * every few milliseconds until all sources say no. May be NULL. */
    bool (*poll)(void);
    /* Records what has finished, at exit. It is called more than once, also after the runtime has
     * gone, and never in a forked child. May be NULL. */
    void (*flush)(void);
    /* Records all that has finished, at once and on any thread. If NULL, poll does that. */
    void (*collect)(void);
    /* In the child of a fork, which has no other thread: forget the parent's locks and work. The
     * child starts with no sources. May be NULL. */
    void (*forked)(void);
    struct gt_source *next;
};

/* Adding a source again does nothing. Sources stay for the life of the process. */
void gt_poller_add(struct gt_source *source);

void gt_collect_sources(void);

extern atomic_uint gt_poller_awake __attribute__((visibility("hidden")));
void gt_poller_rouse(void);

/* Call after putting work in flight. It is one load while the poller runs. */
static inline void gt_poller_wake(void)
{
    if (GT_UNLIKELY(!atomic_load_explicit(&gt_poller_awake, memory_order_relaxed)))
        gt_poller_rouse();
}

#endif
