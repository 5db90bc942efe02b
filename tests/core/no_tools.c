/* For programs that hold the recorder without src/guest/tools. */
#include "guest/tools/tools.h"

#include <stdlib.h>

struct gt_subscriptions gt_subscriptions;
_Thread_local struct gt_tool_thread *gt_own_tool_thread;
atomic_uint gt_deliverer_awake;

void gt_find_tools(void)
{
}

void gt_tap_loss(uint64_t count)
{
    (void)count;
}

static void fail(void)
{
    abort();
}

#define NEVER_CALLED(name) void never_##name(void) __asm__(#name) __attribute__((alias("fail")))
NEVER_CALLED(gt_tap);
NEVER_CALLED(gt_extend_queue);
NEVER_CALLED(gt_rouse_deliverer);
NEVER_CALLED(gt_host_stretch);
NEVER_CALLED(gt_tap_definition);
NEVER_CALLED(gt_tap_clock_pair);
NEVER_CALLED(gt_tap_wants_function);
NEVER_CALLED(gt_tap_enter);
NEVER_CALLED(gt_tap_begin);
NEVER_CALLED(gt_tap_leave);
