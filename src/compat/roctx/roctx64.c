/* libroctx64.so.4 */
#include "base/base.h"
#include "compat/roctx/levels.h"
#include "guest/markers/roctx_abi.h"

#include <roctracer/roctx.h>

static _Atomic gt_roctx_callback tracer;

GT_EXPORT void roctxRegisterTracerCallback(gt_roctx_callback callback)
{
    atomic_store_explicit(&tracer, callback, memory_order_release);
}

static inline void report(enum gt_roctx_operation operation, const char *message, uint64_t id)
{
    gt_roctx_callback callback = atomic_load_explicit(&tracer, memory_order_acquire);
    if (callback)
        callback(GT_ROCTX_TRACER_DOMAIN, operation, &(struct gt_roctx_arguments){message, id});
}

uint32_t roctx_version_major(void)
{
    return ROCTX_VERSION_MAJOR;
}

uint32_t roctx_version_minor(void)
{
    return ROCTX_VERSION_MINOR;
}

void roctxMarkA(const char *message)
{
    report(GT_ROCTX_MARK, message, 0);
}

int roctxRangePushA(const char *message)
{
    report(GT_ROCTX_PUSH, message, 0);
    return push_level(message);
}

int roctxRangePop(void)
{
    report(GT_ROCTX_POP, NULL, 0);
    return pop_level();
}

roctx_range_id_t roctxRangeStartA(const char *message)
{
    roctx_range_id_t id = new_range_id(message);
    report(GT_ROCTX_START, message, id);
    return id;
}

void roctxRangeStop(roctx_range_id_t id)
{
    report(GT_ROCTX_STOP, NULL, id);
}
