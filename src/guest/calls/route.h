/* The ways into a wrapper: one route for each interposed symbol, and one for each table entry. */
#ifndef GT_GUEST_CALLS_ROUTE_H
#define GT_GUEST_CALLS_ROUTE_H

#include "guest/calls/calls.h"
#include "guest/calls/plan.h"

/* stubs.S lays out the members up to symbol. */
struct gt_route {
    /* The stub enters the wrapper while one of these gt_capture bits is on. Otherwise it jumps to
     * target, which is the wrapper too until the route is prepared, or if it must see every call.
     */
    _Atomic gt_code target;
    atomic_uint mask;
    uint16_t id;
    atomic_bool passes; /* an interposed call that the dispatch table will see */
    atomic_uchar major;
    const char *symbol; /* and after its NUL the version; NULL for a table's entry */
    _Atomic gt_code real;
    _Atomic gt_code next;                    /* the hook, or real */
    const struct gt_call_plan *_Atomic plan; /* released once the route is prepared */
    _Atomic uint16_t inner_id; /* as what an interposed call may arrive a second time */
};

extern struct gt_route gt_symbol_routes[], gt_symbol_routes_end[];

/* The route of the innermost wrapper that the thread is in. */
extern _Thread_local const struct gt_route *gt_current_route
    __attribute__((tls_model("initial-exec")));

typedef void (*gt_stream_watcher)(uint16_t id, uintptr_t stream);
extern _Atomic gt_stream_watcher gt_watcher __attribute__((visibility("hidden")));

/* At a route's first call: finds the vendor's function and starts the back end. */
const struct gt_call_plan *gt_prepare_route(struct gt_route *route);

#endif
