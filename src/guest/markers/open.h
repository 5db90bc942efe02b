/* The ranges that are open. ranges.c keeps them, also while capture is off, and scopes.c reads them
 * when work is launched. */
#ifndef GT_GUEST_MARKERS_OPEN_H
#define GT_GUEST_MARKERS_OPEN_H

#include "base/map.h"
#include "guest/markers/ranges.h"
#include "guest/origin.h"

#include <pthread.h>

struct gt_open_range {
    struct gt_open_range *outer, *inner; /* in its list, by the order of opening */
    struct gt_open_range *below;         /* the next outer one of its domain */
    struct gt_domain *domain;
    uint64_t id;       /* 0 if it was not recorded */
    uint64_t opened;   /* the generation of the shared ranges just after it was opened */
    uint64_t resolved; /* the generation that scope is right for, or GT_UNRESOLVED */
    uint32_t scope, size, capacity;
    int32_t level;
    bool selected; /* by --range */
    char text[];
};
#define GT_UNRESOLVED UINT64_MAX

struct gt_domain_stack {
    struct gt_open_range *top;
    size_t skipped; /* pushes above top that found no memory */
};

/* What a thread has pushed. */
struct gt_range_stack {
    struct gt_open_range *top, *spare;
    struct gt_domain_stack *domains;
    uint32_t domain_count;
    bool changed;  /* since open was worked out */
    uint64_t seen; /* the generation that open is right for */
    struct gt_open_ranges open;
    struct gt_map scopes; /* from a hash of parent, domain and text */
};
extern _Thread_local struct gt_range_stack gt_range_stack
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* The start/stop ranges, which all threads share. */
struct gt_shared_ranges {
    _Atomic uint64_t generation; /* counts starts and stops */
    pthread_mutex_t lock;        /* guards the rest; taken before any lock of the recorder */
    struct gt_open_range *newest;
    struct gt_map by_id;
    size_t selected; /* open ranges of either kind that --range names */
};
extern struct gt_shared_ranges gt_shared_ranges __attribute__((visibility("hidden")));

/* Has the calling thread's stack freed when the thread ends. */
void gt_own_range_stack(void);
/* -> string, or 0 for a default domain. */
uint32_t gt_domain_definition(struct gt_domain *domain);

#endif
