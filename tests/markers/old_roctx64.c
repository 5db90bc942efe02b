/* A libroctx64 of 2022 and before, with a callback for each operation. */
#include "guest/markers/roctx_abi.h"

#include <string.h>

static gt_roctx_old_callback callbacks[GT_ROCTX_OPERATIONS];
static int depth;
static uint64_t last_id;

static __attribute__((constructor)) void clear_callbacks(void)
{
    memset(callbacks, 0, sizeof callbacks);
}

bool RegisterApiCallback(uint32_t operation, gt_roctx_old_callback callback, void *context)
{
    callbacks[operation] = callback;
    return !context;
}

bool RemoveApiCallback(uint32_t operation)
{
    return RegisterApiCallback(operation, NULL, NULL);
}

static void report(enum gt_roctx_operation operation, const char *message, uint64_t id)
{
    struct gt_roctx_arguments arguments = {message, id};
    if (callbacks[operation])
        callbacks[operation](GT_ROCTX_TRACER_DOMAIN, operation, &arguments, NULL);
}

void roctxMarkA(const char *message)
{
    report(GT_ROCTX_MARK, message, 0);
}

int roctxRangePushA(const char *message)
{
    report(GT_ROCTX_PUSH, message, 0);
    return depth++;
}

int roctxRangePop(void)
{
    report(GT_ROCTX_POP, NULL, 0);
    return --depth;
}

uint64_t roctxRangeStartA(const char *message)
{
    report(GT_ROCTX_START, message, ++last_id);
    return last_id;
}

void roctxRangeStop(uint64_t id)
{
    report(GT_ROCTX_STOP, NULL, id);
}
