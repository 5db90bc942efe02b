/* For programs that hold the recorder without src/guest/tools. */
#include <stdint.h>
#include <stdlib.h>

void gt_find_tools(void)
{
}

void gt_tap_loss(uint64_t count)
{
    (void)count;
}

static void unreachable(void)
{
    abort();
}

#define NEVER_CALLED(name) \
    void never_##name(void) __asm__(#name) __attribute__((alias("unreachable")))
NEVER_CALLED(gt_tap);
NEVER_CALLED(gt_tap_definition);
NEVER_CALLED(gt_tap_clock_pair);
NEVER_CALLED(gt_tap_wants_function);
NEVER_CALLED(gt_tap_enter);
NEVER_CALLED(gt_tap_begin);
NEVER_CALLED(gt_tap_leave);
