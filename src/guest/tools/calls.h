/* The steps of a call, for tools and for the recording beside them. They are inline, so that the
 * wrapper can have a copy for the usual case: an outermost call, and no recording. outer is the
 * number of calls around it. */
#ifndef GT_GUEST_TOOLS_CALLS_H
#define GT_GUEST_TOOLS_CALLS_H

#include "guest/tools/tools.h"

#define GT_STEP static inline __attribute__((always_inline))

/* These two are for a call that the recording takes. The second gives its end. */
void gt_begin_recorded_call(struct gt_tool_thread *thread, unsigned outer);
uint64_t gt_end_recorded_call(const struct gt_tapped_call *call, int32_t status);

GT_STEP void gt_call_all_back(struct gt_tool_thread *thread, unsigned outer,
                              enum gputap_phase phase, uint32_t listeners)
{
    struct gt_tapped_call *call = &thread->calls[outer];
    GT_FOR_EACH (index, listeners) {
        struct gt_share share = gt_share_of(thread, outer, index);
        call->event.call = share.call;
        call->event.parent = share.parent;
        call->event.external = share.external;
        if (phase == GPUTAP_ENTER)
            call->slots[index] = 0;
        gt_call_back(thread, index, &call->event, phase, &call->slots[index]);
    }
}

GT_STEP void gt_enter_call(struct gt_tool_thread *thread, unsigned outer, uint16_t function,
                           const struct gt_call_plan *plan, const void *arguments,
                           enum gt_argument_source source)
{
    struct gt_tapped_call *call = &thread->calls[outer];
    struct gputap_event *event = &call->event;
    uint32_t takers = gt_takers(thread, &gt_subscriptions.by_function[function]);
    uint32_t listeners = takers & ~gt_subscriptions.batched;
    thread->depth = outer + 1;
    call->plan = plan;
    call->arguments = arguments;
    call->source = source;
    call->takers = takers;
    call->call.id = gt_new_id();
    call->function = function;
    if (!listeners)
        return;
    if (event->operation != function) {
        event->kind = GPUTAP_CALL;
        event->operation = function;
        event->api = gt_function(function)->api;
        event->name = gt_function(function)->name;
    }
    event->process = gt_subscriptions.process;
    event->thread = gt_thread.tid;
    event->id = call->call.id;
    event->begin = event->end = 0;
    event->result = 0;
    call->result = NULL;
    gt_call_all_back(thread, outer, GPUTAP_ENTER, listeners);
}

GT_STEP void gt_begin_call(struct gt_tool_thread *thread, unsigned outer, bool is_recorded)
{
    struct gt_tapped_call *call = &thread->calls[outer];
    call->is_recorded = is_recorded;
    call->outer_call = (struct gt_call){gt_thread.call, gt_thread.call_begin};
    if (is_recorded) {
        gt_begin_recorded_call(thread, outer);
    } else if (call->takers) {
        call->call.begin = call->takers & gt_subscriptions.timed ? gt_ticks() : 0;
        if (!gt_thread.call) {
            gt_thread.call = call->call.id;
            gt_thread.call_begin = call->call.begin;
        }
    }
}

GT_STEP void gt_queue_call(struct gt_tool_thread *thread, unsigned outer, uint32_t takers,
                           uint64_t end, int32_t status)
{
    const struct gt_tapped_call *call = &thread->calls[outer];
    size_t size = sizeof(struct gt_entry) + sizeof(struct gt_record) +
                  gt_count_bits(takers) * sizeof(struct gt_share);
    struct gt_entry *entry = gt_begin_entry(thread, size);
    if (GT_UNLIKELY(!entry))
        return;
    entry->takers = takers;
    struct gt_share *share = entry->shares;
    GT_FOR_EACH (index, takers)
        *share++ = gt_share_of(thread, outer, index);
    *(struct gt_record *)share = (struct gt_record){.kind = GT_CALL,
                                                    .type = call->function,
                                                    .thread = gt_thread.tid,
                                                    .begin = call->call.begin,
                                                    .end = end,
                                                    .id = call->call.id,
                                                    .result = status};
    gt_end_entry(thread, entry, size);
}

GT_STEP void gt_leave_call(struct gt_tool_thread *thread, unsigned outer, bool is_recorded,
                           int32_t status, const void *result)
{
    struct gt_tapped_call *call = &thread->calls[outer];
    uint32_t takers = call->takers, batched = takers & gt_subscriptions.batched;
    bool is_timed = takers & gt_subscriptions.timed;
    call->result = result;
    uint64_t end = is_recorded ? gt_end_recorded_call(call, status) : is_timed ? gt_ticks() : 0;
    gt_thread.call = call->outer_call.id;
    gt_thread.call_begin = call->outer_call.begin;
    thread->depth = outer + 1; /* an exception may have left inner calls */
    if (takers != batched) {
        if (is_timed) {
            call->event.begin = gt_host_ns(thread, call->call.begin);
            call->event.end = gt_host_ns(thread, GT_MAX(end, call->call.begin));
        }
        call->event.result = status;
        gt_call_all_back(thread, outer, GPUTAP_EXIT, takers & ~batched);
    }
    if (batched)
        gt_queue_call(thread, outer, batched, end, status);
    thread->depth = outer;
}

#endif
