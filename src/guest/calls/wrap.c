/* The one wrapper of all functions, and its counterpart for calls that a vendor reports. */
#include "guest/calls/capture.h"
#include "guest/calls/peek.h"
#include "guest/calls/route.h"
#include "guest/tools/calls.h"

/* As stubs.S saves it. */
struct frame {
    uint64_t integers[GT_INTEGER_REGISTERS];
    double floats[GT_FLOAT_REGISTERS];
    void *result_address; /* AArch64's x8 */
    uint64_t padding, frame_pointer, return_address;
    uint64_t stack[];
};
_Static_assert(offsetof(struct frame, stack) == GT_STACK_ARGUMENTS_AT, "see stubs.h");

#define FOUR(array, at) (array)[at], (array)[(at) + 1], (array)[(at) + 2], (array)[(at) + 3]
#define EIGHT(array, at) FOUR(array, at), FOUR(array, (at) + 4)
#define FOUR_OF(type) type, type, type, type
#define EIGHT_WORDS FOUR_OF(uint64_t), FOUR_OF(uint64_t)
#if defined(__x86_64__)
#define INTEGERS(frame) FOUR((frame)->integers, 0), (frame)->integers[4], (frame)->integers[5]
#define REGISTER_TYPES FOUR_OF(uint64_t), uint64_t, uint64_t, FOUR_OF(double)
#else
#define INTEGERS(frame) EIGHT((frame)->integers, 0)
#define REGISTER_TYPES EIGHT_WORDS, FOUR_OF(double)
#endif
#define REGISTERS(frame) INTEGERS(frame), FOUR((frame)->floats, 0)

/* Passing more words than a function takes is harmless, but they are not ours to read. */
__attribute__((no_sanitize("address"), noinline)) static uint64_t
call_with_stack(gt_code function, const struct frame *frame, unsigned words)
{
    const uint64_t *stack = frame->stack;
    if (words <= 4)
        return ((uint64_t(*)(REGISTER_TYPES, FOUR_OF(uint64_t)))function)(REGISTERS(frame),
                                                                          FOUR(stack, 0));
    return ((uint64_t(*)(REGISTER_TYPES, EIGHT_WORDS, EIGHT_WORDS, EIGHT_WORDS))function)(
        REGISTERS(frame), EIGHT(stack, 0), EIGHT(stack, 8), EIGHT(stack, 16));
}

/* Calls the function with the frame's arguments. A struct is returned by its address. */
static inline uint64_t forward(gt_code function, const struct frame *frame,
                               const struct gt_call_plan *plan)
{
#if defined(__aarch64__)
    if (GT_UNLIKELY(plan->returns_struct)) {
        struct result {
            char bytes[GT_STRUCT_RESULT_BYTES];
        } *result = frame->result_address;
        *result = ((struct result(*)(REGISTER_TYPES))function)(REGISTERS(frame));
        return (uintptr_t)result;
    }
#endif
    if (plan->stack_words)
        return call_with_stack(function, frame, plan->stack_words);
    return ((uint64_t(*)(REGISTER_TYPES))function)(REGISTERS(frame));
}

static inline uintptr_t stream_of(const struct gt_call_plan *plan, const void *arguments,
                                  enum gt_argument_source source)
{
    uintptr_t stream = 0;
    if (plan->stream)
        memcpy(&stream, (const char *)arguments + plan->stream->at[source], sizeof stream);
    if (GT_UNLIKELY(plan->stream_field)) {
        uintptr_t field;
        stream =
            gt_peek(&field, stream + plan->stream_field->offset, sizeof field, false) ? field : 0;
    }
    return !stream && plan->is_per_thread ? GT_PER_THREAD_STREAM : stream;
}

/* The outermost call's stream holds. Returns what to put back afterwards. */
static inline uintptr_t note_stream(const struct gt_call_plan *plan, const void *arguments,
                                    enum gt_argument_source source)
{
    uintptr_t outer = gt_thread.stream;
    if ((plan->stream || plan->is_per_thread) && !outer && !gt_thread.call)
        gt_thread.stream = stream_of(plan, arguments, source);
    return outer;
}

/* For functions that give their status through a pointer, which the program may leave null. */
__attribute__((noinline)) static uint64_t forward_for_status(gt_code function, struct frame *frame,
                                                             const struct gt_call_plan *plan,
                                                             int32_t *status)
{
    int32_t **argument = (int32_t **)((char *)frame + plan->status->at[GT_IN_FRAME]);
    int32_t *programs = *argument;
    *status = 0;
    if (!programs)
        *argument = status;
    uint64_t result = forward(function, frame, plan);
    *status = **argument;
    *argument = programs;
    return result;
}

static inline __attribute__((always_inline)) uint64_t
forward_with_status(gt_code function, struct frame *frame, const struct gt_call_plan *plan,
                    int32_t *status)
{
    if (GT_UNLIKELY(plan->status))
        return forward_for_status(function, frame, plan, status);
    uint64_t result = forward(function, frame, plan);
    *status = plan->returns_status ? (int32_t)result : 0;
    return result;
}

static inline uint64_t record(gt_code function, struct frame *frame,
                              const struct gt_call_plan *plan, uint32_t capture)
{
    int32_t status;
    struct gt_call call = gt_call_enter(plan->id);
    uint64_t result = forward_with_status(function, frame, plan, &status);
    struct gt_record done = gt_call_leave(call, plan->id, status);
    if (GT_UNLIKELY(capture & GT_CAPTURE_ARGUMENTS)) {
        struct gt_record copy = done;
        uint64_t word = result;
        gt_emit_with_arguments(&copy, plan, frame, GT_IN_FRAME,
                               plan->returns_struct ? (const void *)result : &word);
    } else {
        struct gt_record *place = gt_reserve(sizeof done);
        if (GT_LIKELY(place)) {
            *place = done;
            gt_commit(sizeof done);
        }
    }
    return result;
}

/* A forked child has its parent's routes, and has yet to join. */
static inline uint32_t joined_capture_word(void)
{
    uint32_t capture = gt_capture_word();
    if (GT_LIKELY(!(capture & GT_NOT_JOINED)))
        return capture;
    gt_join();
    return gt_capture_word();
}

static inline bool is_wanted(uint32_t capture, uint32_t what)
{
    return capture & what && !(capture & (GT_HOLD_ANY | GT_TAPPED));
}

/* With tools in the process. */
__attribute__((noinline)) static uint64_t tap(gt_code function, struct frame *frame,
                                              const struct gt_route *route)
{
    const struct gt_call_plan *plan = route->plan;
    bool is_rccl = plan->capture == GT_CAPTURE_COLLECTIVES;
    uint16_t id = is_rccl ? plan->id : route->id;
    struct gt_tool_thread *thread = gt_own_tool_thread;
    int32_t status;
    uint64_t result;
    if (GT_LIKELY(thread && !thread->depth && !gt_membership.page && plan->id)) {
        gt_enter_call(thread, 0, id, plan, frame, GT_IN_FRAME);
        gt_begin_call(thread, 0, false);
        result = forward_with_status(function, frame, plan, &status);
        gt_leave_call(thread, 0, false, status,
                      plan->returns_struct ? (const void *)result : &result);
        return result;
    }
    unsigned depth = gt_tap_enter(id, plan, frame, GT_IN_FRAME);
    if (GT_UNLIKELY(!depth))
        return forward(function, frame, plan);
    gt_tap_begin(depth, plan->capture);
    result = forward_with_status(function, frame, plan, &status);
    gt_tap_leave(depth, status, plan->returns_struct ? (const void *)result : &result);
    return result;
}

uint64_t gt_wrap(struct frame *frame, struct gt_route *route)
{
    const struct gt_call_plan *plan = atomic_load_explicit(&route->plan, memory_order_acquire);
    if (GT_UNLIKELY(!plan))
        plan = gt_prepare_route(route);
    const struct gt_route *outer = gt_current_route;
    /* A runtime hands over its table in the middle of its first call, which has been seen. */
    bool is_seen =
        outer && atomic_load_explicit(&outer->inner_id, memory_order_relaxed) == route->id;
    if (GT_UNLIKELY(is_seen || atomic_load_explicit(&route->passes, memory_order_relaxed)))
        return forward(route->real, frame, plan);

    gt_code next = atomic_load_explicit(&route->next, memory_order_relaxed);
    uint32_t capture = joined_capture_word();
    uintptr_t outer_stream = note_stream(plan, frame, GT_IN_FRAME);
    uint64_t result;
    gt_current_route = route;
    if (GT_LIKELY(is_wanted(capture, plan->capture))) {
        result = record(next, frame, plan, capture);
    } else if (capture & GT_TAPPED) {
        result = tap(next, frame, route);
    } else {
        if (GT_UNLIKELY(!plan->id) && gt_capturing(gt_api_capture(gt_function(route->id)->api)))
            gt_lose(GT_LOST_NO_RESOURCES, 1);
        result = forward(next, frame, plan);
    }

    gt_stream_watcher watcher = atomic_load_explicit(&gt_watcher, memory_order_relaxed);
    if (GT_UNLIKELY(watcher) && plan->stream && !outer && plan->returns_status &&
        !(int32_t)result && gt_function(route->id)->api == GT_API_HIP)
        watcher(route->id, stream_of(plan, frame, GT_IN_FRAME));
    gt_current_route = outer;
    gt_thread.stream = outer_stream;
    return result;
}

static bool was_interposed(uint16_t id)
{
    return gt_current_route && gt_function(id)->api == GT_API_CUDA_RUNTIME &&
           gt_function(gt_current_route->id)->api == GT_API_CUDA_RUNTIME;
}

void gt_reported_enter_as(struct gt_reported_call *call, uint16_t id, unsigned major,
                          const void *parameters, uint32_t what)
{
    call->plan = NULL;
    call->tap_depth = 0;
    call->outer_stream = gt_thread.stream;
    if (was_interposed(id))
        return;
    const struct gt_call_plan *plan = gt_call_plan(gt_function_in_major(id, major));
    uint32_t capture = joined_capture_word();
    if (parameters)
        note_stream(plan, parameters, GT_IN_STRUCT);
    if (!is_wanted(capture, what)) {
        if (capture & GT_TAPPED)
            call->tap_depth = gt_tap_enter(id, plan, parameters, GT_IN_STRUCT);
        if (call->tap_depth && gt_tap_begin(call->tap_depth, what))
            call->plan = plan;
        return;
    }
    if (GT_UNLIKELY(!plan->id)) {
        gt_lose(GT_LOST_NO_RESOURCES, 1);
        return;
    }
    call->plan = plan;
    call->call = gt_call_enter(plan->id);
}

void gt_reported_leave(struct gt_reported_call *call, const void *parameters, int32_t status)
{
    const struct gt_call_plan *plan = call->plan;
    if (GT_UNLIKELY(call->tap_depth)) {
        int64_t result = status;
        gt_tap_leave(call->tap_depth, plan && plan->returns_status ? status : 0,
                     plan && plan->returns_status ? &result : NULL);
    } else if (plan) {
        struct gt_record done =
            gt_call_leave(call->call, plan->id, plan->returns_status ? status : 0);
        if (parameters && gt_capture_word() & GT_CAPTURE_ARGUMENTS)
            gt_emit_with_arguments(&done, plan, parameters, GT_IN_STRUCT, NULL);
        else
            GT_EMIT(&done);
    }
    gt_thread.stream = call->outer_stream;
}
