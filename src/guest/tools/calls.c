/* Calls, for tools and for the recording beside them. */
#include "guest/calls/capture.h"
#include "guest/tools/tools.h"

#include <errno.h>

void gt_call_back(struct gt_tool_thread *thread, uint32_t subscription,
                  const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot)
{
    const struct gputap_subscription *request = &gt_subscriptions.all[subscription].request;
    unsigned outer = atomic_load_explicit(&thread->in_callback, memory_order_relaxed);
    atomic_store_explicit(&thread->in_callback, outer | 1U << subscription, memory_order_relaxed);
    /* A thread that finalizes gives the store time to arrive, which spares each call a fence. */
    atomic_signal_fence(memory_order_seq_cst);
    if (GT_LIKELY(gt_subscriptions.alive >> subscription & 1)) {
        int saved_errno = *thread->errno_place;
        request->on_event(event, phase, slot, request->data);
        *thread->errno_place = saved_errno;
    }
    atomic_store_explicit(&thread->in_callback, outer, memory_order_release);
}

bool gt_tap_wants_function(uint16_t function, uint32_t capture_bit)
{
    /* RCCL's calls come by NCCL's routes. */
    return gt_membership.capture & capture_bit || capture_bit == GT_CAPTURE_COLLECTIVES ||
           gt_subscriptions.by_function[function] & gt_subscriptions.started;
}

static inline void call_all_back(struct gt_tool_thread *thread, unsigned outer,
                                 enum gputap_phase phase, uint32_t listeners)
{
    struct gt_tapped_call *call = &thread->calls[outer];
    GT_FOR_EACH (index, listeners) {
        struct gt_share share = gt_share_of(thread, outer, index);
        gt_apply_share(&call->event, &share);
        if (phase == GPUTAP_ENTER)
            call->slots[index] = 0;
        gt_call_back(thread, index, &call->event, phase, &call->slots[index]);
    }
}

unsigned gt_tap_enter(uint16_t function, const struct gt_call_plan *plan, const void *arguments,
                      enum gt_argument_source source)
{
    struct gt_tool_thread *thread = gt_tool_thread();
    uint32_t takers = gt_takers(thread, &gt_subscriptions.by_function[function]);
    if (GT_UNLIKELY(!thread || thread->depth == GT_MAX_NESTING || !plan->id)) {
        if (takers || gt_records_now(plan->capture))
            gt_lose(GT_LOST_NO_RESOURCES, 1);
        return 0;
    }
    unsigned outer = thread->depth++;
    struct gt_tapped_call *call = &thread->calls[outer];
    call->plan = plan;
    call->arguments = arguments;
    call->source = source;
    call->takers = takers;
    call->call.id = gt_new_id();
    call->event.operation = function;
    uint32_t listeners = takers & ~gt_subscriptions.batched;
    if (listeners) {
        const struct gt_function *row = gt_function(function);
        struct gputap_event *event = &call->event;
        event->kind = GPUTAP_CALL;
        event->api = row->api;
        event->name = row->name;
        event->process = gt_subscriptions.process;
        event->thread = gt_thread.tid;
        event->id = call->call.id;
        event->begin = event->end = 0;
        event->result = 0;
        call->result = NULL;
        call_all_back(thread, outer, GPUTAP_ENTER, listeners);
    }
    return outer + 1;
}

static bool is_inside_recorded_call(const struct gt_tool_thread *thread, unsigned outer)
{
    while (outer--)
        if (thread->calls[outer].is_recorded)
            return true;
    return false;
}

bool gt_tap_begin(unsigned depth, uint32_t capture_bit)
{
    struct gt_tool_thread *thread = gt_own_tool_thread;
    struct gt_tapped_call *call = &thread->calls[depth - 1];
    call->is_recorded = gt_records_now(capture_bit) && !gt_in_callback(thread);
    call->outer_call = (struct gt_call){gt_thread.call, gt_thread.call_begin};
    if (call->is_recorded) {
        if (!is_inside_recorded_call(thread, depth - 1))
            gt_thread.call = 0;
        call->call = gt_call_enter_as(call->call.id, call->plan->id);
    } else if (call->takers) {
        call->call.begin = gt_ticks();
        if (!gt_thread.call) {
            gt_thread.call = call->call.id;
            gt_thread.call_begin = call->call.begin;
        }
    }
    return call->is_recorded || call->takers;
}

static uint64_t record(const struct gt_tapped_call *call, int32_t status)
{
    struct gt_record done = gt_call_leave(call->call, call->plan->id, status);
    if (call->arguments && gt_membership.capture & GT_CAPTURE_ARGUMENTS)
        gt_emit_with_arguments(&done, call->plan, call->arguments, call->source, call->result);
    else
        GT_EMIT(&done);
    return done.end;
}

static inline void queue(struct gt_tool_thread *thread, unsigned outer, uint32_t takers,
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
                                                    .type = (uint16_t)call->event.operation,
                                                    .thread = gt_thread.tid,
                                                    .begin = call->call.begin,
                                                    .end = end,
                                                    .id = call->call.id,
                                                    .result = status};
    gt_end_entry(thread, entry, size);
}

void gt_tap_leave(unsigned depth, int32_t status, const void *result)
{
    struct gt_tool_thread *thread = gt_own_tool_thread;
    struct gt_tapped_call *call = &thread->calls[depth - 1];
    call->result = result;
    uint64_t end = call->is_recorded ? record(call, status) : call->takers ? gt_ticks() : 0;
    gt_thread.call = call->outer_call.id;
    gt_thread.call_begin = call->outer_call.begin;
    thread->depth = depth; /* an exception may have left inner calls */
    uint32_t batched = call->takers & gt_subscriptions.batched;
    if (call->takers != batched) {
        call->event.begin = gt_host_ns(thread, call->call.begin);
        call->event.end = gt_host_ns(thread, GT_MAX(end, call->call.begin));
        call->event.result = status;
        call_all_back(thread, depth - 1, GPUTAP_EXIT, call->takers & ~batched);
    }
    if (batched)
        queue(thread, depth - 1, batched, end, status);
    thread->depth = depth - 1;
}
