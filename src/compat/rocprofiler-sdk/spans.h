/* A span is one operation from its start to its end: a call, a range, a kernel or a copy. It holds
 * the contexts that were active at its start, and their ids. */
#ifndef GT_COMPAT_ROCPROFILER_SDK_SPANS_H
#define GT_COMPAT_ROCPROFILER_SDK_SPANS_H

#include "sdk.h"

#pragma GCC visibility push(hidden)

struct sdk_span {
    union {
        uint64_t size;
        rocprofiler_callback_tracing_hip_api_data_t hip;
        rocprofiler_callback_tracing_hsa_api_data_t hsa;
        rocprofiler_callback_tracing_rccl_api_data_t rccl;
        rocprofiler_callback_tracing_marker_api_data_t marker;
        rocprofiler_callback_tracing_hip_stream_data_t stream;
        rocprofiler_callback_tracing_kernel_dispatch_data_t kernel;
        rocprofiler_callback_tracing_memory_copy_data_t copy;
        rocprofiler_callback_tracing_memory_allocation_data_t allocation;
        rocprofiler_callback_tracing_scratch_memory_data_t scratch;
        rocprofiler_callback_tracing_runtime_initialization_data_t runtime;
    } payload;
    /* The rest lies together, since a kernel's goes from one processor's cache to another's. */
    _Alignas(GT_CACHE_LINE) struct sdk_span *outer; /* on its thread, or the next that is free */
    struct sdk_span *owner; /* whose id it shares and keeps from retiring, or NULL */
    struct sdk_audience audience;
    uint64_t id, ancestor;
    uint32_t thread;
    sdk_kind kind;
    int operation;
    atomic_uint references; /* counted only if a context wants retirements */
    union {
        struct {
            uint64_t begin;
            int level;
        } marker;
        struct {
            uint64_t id, kernel;
        } dispatch;
    };
    struct {
        rocprofiler_user_data_t external, user_data;
    } of[]; /* each context */
};

struct sdk_thread {
    struct sdk_span *calls, *ranges; /* the innermost that is open */
    struct sdk_span *spare;
    bool delivers; /* it is a callback thread, whose own doings no client sees */
};
extern THREAD_LOCAL struct sdk_thread sdk_thread;

/* A count that is often written, and so has a cache line to itself. */
struct sdk_counter {
    _Alignas(GT_CACHE_LINE) _Atomic uint64_t value;
};
extern struct sdk_counter sdk_last_id;

static inline uint64_t sdk_count(struct sdk_counter *counter)
{
    return atomic_fetch_add_explicit(&counter->value, 1, memory_order_relaxed) + 1;
}

struct sdk_span *sdk_more_spans(void);
/* Fills in the external ids. Once the enter callbacks have run, no client is asked again. */
void sdk_find_external_ids(struct sdk_span *span, bool has_entered);
/* Ends a span on any thread. Its id retires when the last span that shares it has ended. */
void sdk_release(struct sdk_span *span);
extern sdk_contexts sdk_requesting;

/* NULL if no active context wants the operation. It has no ids yet. */
static inline struct sdk_span *sdk_open_for(const struct sdk_audience *audience, sdk_kind kind,
                                            int operation, uint32_t thread)
{
    sdk_contexts active = atomic_load_explicit(&sdk_active, memory_order_relaxed);
    if (!(sdk_everyone(audience) & active) || sdk_thread.delivers)
        return NULL;
    struct sdk_span *span = GT_LIKELY(sdk_thread.spare) ? sdk_thread.spare : sdk_more_spans();
    if (GT_UNLIKELY(!span))
        return NULL;
    sdk_thread.spare = span->outer;
    span->audience = (struct sdk_audience){audience->callbacks & active, audience->buffers & active,
                                           audience->buffers_with_arguments & active};
    span->owner = NULL;
    span->id = span->ancestor = 0;
    span->thread = thread;
    span->kind = kind;
    span->operation = operation;
    atomic_store_explicit(&span->references, 1, memory_order_relaxed);
    EACH_CONTEXT (index, sdk_everyone(&span->audience))
        span->of[index].external.value = span->of[index].user_data.value = 0;
    return span;
}

static inline struct sdk_span *sdk_open(sdk_kind kind, int operation, uint32_t thread)
{
    return sdk_open_for(&sdk_audience[kind][operation], kind, operation, thread);
}

/* The innermost span of this thread that has an id, or NULL. */
static inline struct sdk_span *sdk_enclosing(void)
{
    struct sdk_span *span = sdk_thread.calls;
    while (span && !span->id)
        span = span->outer;
    return span ? span : sdk_thread.ranges;
}

static inline void sdk_note_external_ids(struct sdk_span *span, bool has_entered)
{
    if (sdk_everyone(&span->audience) &
        (sdk_requesting | atomic_load_explicit(&sdk_pushing, memory_order_relaxed)))
        sdk_find_external_ids(span, has_entered);
}

static inline void sdk_take_id(struct sdk_span *span)
{
    const struct sdk_span *outer = sdk_enclosing();
    span->id = sdk_count(&sdk_last_id);
    span->ancestor = outer ? outer->id : 0;
    sdk_note_external_ids(span, false);
}

/* Takes the id of the enclosing span, or a new one if there is none. */
void sdk_share_id(struct sdk_span *span);

static inline rocprofiler_correlation_id_t sdk_correlation(const struct sdk_span *span,
                                                           unsigned context)
{
    return (rocprofiler_correlation_id_t){span->id, span->of[context].external, span->ancestor};
}

/* Those of the contexts whose client has not been finalized. */
static inline sdk_contexts sdk_living(sdk_contexts set)
{
    return set & atomic_load_explicit(&sdk_alive, memory_order_relaxed);
}

static inline void sdk_notify(struct sdk_span *span, sdk_contexts set,
                              rocprofiler_callback_phase_t phase)
{
    EACH_CONTEXT (index, sdk_living(set)) {
        const struct sdk_context *context = &sdk_context[index];
        context->callbacks[span->kind].function(
            (rocprofiler_callback_tracing_record_t){{index + 1},
                                                    span->thread,
                                                    sdk_correlation(span, index),
                                                    span->kind,
                                                    span->operation,
                                                    phase,
                                                    &span->payload},
            &span->of[index].user_data, context->callbacks[span->kind].data);
    }
}

/* A client may push an external id in its enter callback. */
static inline void sdk_enter(struct sdk_span *span)
{
    if (span->audience.callbacks) {
        sdk_notify(span, span->audience.callbacks, PHASE(ENTER));
        sdk_note_external_ids(span, true);
    }
}

static inline void sdk_exit(struct sdk_span *span)
{
    sdk_notify(span, span->audience.callbacks, PHASE(EXIT));
}

static inline void sdk_push(struct sdk_span **stack, struct sdk_span *span)
{
    span->outer = *stack;
    *stack = span;
}

/* sdk_release for a span that this thread has opened. */
static inline void sdk_close(struct sdk_span *span)
{
    if (GT_UNLIKELY(sdk_retiring))
        sdk_release(span);
    else
        sdk_push(&sdk_thread.spare, span);
}

/* Stores a record of the kind in the buffer of each context of the set. The fields after size and
 * kind may refer to that context as index. */
#define SDK_STORE(set, buffered, type, ...)                                            \
    EACH_CONTEXT (index, sdk_living(set)) {                                            \
        struct sdk_buffer *buffer_ = sdk_context[index].buffers[buffered];             \
        rocprofiler_buffer_tracing_##type##_record_t *record_ =                        \
            sdk_reserve(buffer_, sizeof *record_);                                     \
        if (GT_LIKELY(record_)) {                                                      \
            *record_ = (__typeof__(*record_)){sizeof *record_, buffered, __VA_ARGS__}; \
            sdk_commit(buffer_, sizeof *record_);                                      \
        }                                                                              \
    }

/* The records of all APIs' calls have one layout. */
static inline void sdk_store_call(const struct sdk_span *span, uint64_t begin, uint64_t end)
{
    SDK_STORE(span->audience.buffers, sdk_kinds[span->kind].buffered, hip_api, span->operation,
              sdk_correlation(span, index), begin, end, span->thread)
}

#pragma GCC visibility pop

#endif
