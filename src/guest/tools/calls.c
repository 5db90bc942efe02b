/* Calls at any depth, and beside a recording. */
#include "guest/tools/calls.h"

#include "guest/calls/capture.h"

bool gt_tap_wants_function(uint16_t function, uint32_t capture_bit)
{
    /* RCCL's calls come by NCCL's routes. */
    return gt_membership.capture & capture_bit || capture_bit == GT_CAPTURE_COLLECTIVES ||
           gt_subscriptions.by_function[function] & gt_subscriptions.started;
}

unsigned gt_tap_enter(uint16_t function, const struct gt_call_plan *plan, const void *arguments,
                      enum gt_argument_source source)
{
    struct gt_tool_thread *thread = gt_tool_thread();
    if (GT_UNLIKELY(!thread || thread->depth == GT_MAX_NESTING || !plan->id)) {
        if (gt_takers(thread, &gt_subscriptions.by_function[function]) ||
            gt_records_now(plan->capture))
            gt_lose(GT_LOST_NO_RESOURCES, 1);
        return 0;
    }
    unsigned outer = thread->depth;
    gt_enter_call(thread, outer, function, plan, arguments, source);
    return outer + 1;
}

static bool is_inside_recorded_call(const struct gt_tool_thread *thread, unsigned outer)
{
    while (outer--)
        if (thread->calls[outer].is_recorded)
            return true;
    return false;
}

void gt_begin_recorded_call(struct gt_tool_thread *thread, unsigned outer)
{
    struct gt_tapped_call *call = &thread->calls[outer];
    if (!is_inside_recorded_call(thread, outer))
        gt_thread.call = 0;
    call->call = gt_call_enter_as(call->call.id, call->plan->id);
}

bool gt_tap_begin(unsigned depth, uint32_t capture_bit)
{
    struct gt_tool_thread *thread = gt_own_tool_thread;
    bool is_recorded = gt_records_now(capture_bit) && !gt_in_callback(thread);
    gt_begin_call(thread, depth - 1, is_recorded);
    return is_recorded || thread->calls[depth - 1].takers;
}

uint64_t gt_end_recorded_call(const struct gt_tapped_call *call, int32_t status)
{
    struct gt_record done = gt_call_leave(call->call, call->plan->id, status);
    if (call->arguments && gt_membership.capture & GT_CAPTURE_ARGUMENTS)
        gt_emit_with_arguments(&done, call->plan, call->arguments, call->source, call->result);
    else
        GT_EMIT(&done);
    return done.end;
}

void gt_tap_leave(unsigned depth, int32_t status, const void *result)
{
    struct gt_tool_thread *thread = gt_own_tool_thread;
    gt_leave_call(thread, depth - 1, thread->calls[depth - 1].is_recorded, status, result);
}
