/* The life of spans: their memory, their ids and the retirement of those. */
#include "spans.h"

THREAD_LOCAL struct sdk_thread sdk_thread;
struct sdk_counter sdk_last_id;

/* Spans that have ended on other threads. It is only pushed to or taken whole. */
static struct {
    _Alignas(GT_CACHE_LINE) struct sdk_span *_Atomic first;
} returned;
static pthread_key_t at_thread_end;

static void free_spares(void *unused)
{
    (void)unused;
    for (struct sdk_span *span; (span = sdk_thread.spare); free(span))
        sdk_thread.spare = span->outer;
}

static __attribute__((constructor(101))) void make_key(void)
{
    pthread_key_create(&at_thread_end, free_spares);
}

struct sdk_span *sdk_more_spans(void)
{
    pthread_setspecific(at_thread_end, &sdk_thread);
    struct sdk_span *span = atomic_exchange_explicit(&returned.first, NULL, memory_order_acquire);
    /* While clients initialize, more contexts may come. */
    size_t contexts = sdk_initialized > 0 ? sdk_context_count : SDK_MAX_CONTEXTS;
    size_t lines =
        (offsetof(struct sdk_span, of) + contexts * sizeof *span->of) / GT_CACHE_LINE + 1;
    if (!span && (span = aligned_alloc(GT_CACHE_LINE, lines * GT_CACHE_LINE)))
        span->outer = NULL;
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (!span && !atomic_flag_test_and_set(&has_warned))
        sdk_warn("out of memory, so tools miss operations");
    return span;
}

static void give_back(struct sdk_span *span)
{
    span->outer = atomic_load_explicit(&returned.first, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&returned.first, &span->outer, span,
                                                  memory_order_release, memory_order_relaxed))
        ;
}

void sdk_release(struct sdk_span *span)
{
    while (span && (!sdk_retiring || !--span->references)) {
        struct sdk_span *owner = span->owner;
        /* Like the other records of an operation, this one comes after a stop too. */
        if (sdk_retiring && span->id && !owner) {
            uint64_t now = gt_now_ns();
            SDK_STORE(sdk_retiring & (sdk_active | sdk_everyone(&span->audience)),
                      BUFFERED(CORRELATION_ID_RETIREMENT), correlation_id_retirement, now, span->id)
        }
        give_back(span);
        span = owner;
    }
}

void sdk_share_id(struct sdk_span *span)
{
    struct sdk_span *outer = sdk_enclosing();
    if (!outer) {
        sdk_take_id(span);
        return;
    }
    span->id = outer->id;
    span->ancestor = outer->ancestor;
    if (sdk_retiring) {
        outer->references++;
        span->owner = outer;
    }
    sdk_note_external_ids(span, false);
}

void sdk_find_external_ids(struct sdk_span *span, bool has_entered)
{
    unsigned kind = sdk_kinds[span->kind].requested;
    EACH_CONTEXT (index, sdk_living(sdk_everyone(&span->audience))) {
        const struct sdk_context *context = &sdk_context[index];
        rocprofiler_user_data_t *external = &span->of[index].external;
        if (context->requested_kinds >> kind & 1 &&
            (has_entered ||
             !context->request(span->thread, (rocprofiler_context_id_t){index + 1}, kind,
                               span->operation, span->id, external, context->request_data)))
            continue;
        external->value = sdk_pushing >> index & 1 ? sdk_pushed_id(index, span->thread) : 0;
    }
}
