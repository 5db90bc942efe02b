/* libroctracer64 is one tool of gputap.h. This is what its files share. */
#ifndef GT_COMPAT_ROCTRACER_ADAPTER_H
#define GT_COMPAT_ROCTRACER_ADAPTER_H

#include "base/base.h"
#include "gputap/gputap.h"
#include "trace/schema.h"

#include <roctracer/roctracer_ext.h>
#include <stdatomic.h>

#pragma GCC visibility push(hidden)

enum { GT_MAX_OPS = 1024, GT_MAX_FUNCTIONS = GT_FIRST_DYNAMIC_ID };
enum { GT_DISPATCH_OP, GT_COPY_OP, GT_BARRIER_OP, GT_HIP_OPS, GT_HSA_OPS };

struct gt_listener {
    activity_rtapi_callback_t callback;
    void *argument;
    struct gt_listener *next;
};

/* What the client has asked of an operation. */
struct gt_wish {
    const struct gt_listener *_Atomic listener; /* never freed */
    struct gt_pool *_Atomic pool; /* stays when recording ends, for what is on its way */
    atomic_bool is_recorded;
};

/* control.c */
extern struct gt_wish gt_wishes[ACTIVITY_DOMAIN_NUMBER][GT_MAX_OPS];
extern gputap_tool_id gt_tool;
/* Keeps the reason for roctracer_error_string. */
roctracer_status_t gt_refuse(roctracer_status_t status, const char *reason);

/* functions.c. By function, 1 more than its op, or 0. */
extern _Atomic uint16_t gt_op_of_function[GT_MAX_FUNCTIONS];
void gt_number_hsa_functions(void);
/* Says whether this was the first time. table is HIP's, or NULL. */
bool gt_number_hip_functions(const void *table);
/* Has a HIP that is loaded start far enough for its runtime event, and says whether there is one.
 */
bool gt_rouse_hip(void);
bool gt_knows_hip(void);
uint32_t gt_op_count(uint32_t domain);
/* Of the HIP or the ROCr that the program has loaded; else NULL. */
void *gt_runtime_function(const char *library, const char *name);

static inline activity_domain_t gt_domain_of(uint32_t api)
{
    return api <= GPUTAP_HIP_COMPILER ? ACTIVITY_DOMAIN_HIP_API : ACTIVITY_DOMAIN_HSA_API;
}

/* The subscriptions' callbacks, in callbacks.c and records.c. */
typedef void gt_on_event(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                         void *data);
gt_on_event gt_on_call, gt_on_range, gt_on_work, gt_on_transfer_call;
void gt_on_calls(const struct gputap_event *const *events, size_t count, void *data);

/* pools.c. The lock is held while a buffer is handed over, and may be taken again. */
void gt_lock_pools(void);
void gt_unlock_pools(void);
/* These two need the lock. The first takes NULL for the default, and gives NULL if it is not open.
 */
struct gt_pool *gt_find_pool(roctracer_pool_t *pool);
/* Zeroed records that lie together, in the wish's pool; NULL if it has none. */
activity_record_t *gt_add_records(const struct gt_wish *wish, size_t count);
/* Has what has ended put into the pools, unless this thread is handing one over. */
void gt_fill_pools(void);
void gt_forget_records(void);

#pragma GCC visibility pop

#endif
