/* The stacks of external ids: one for each context on each thread, which any thread may push to. */
#include "base/map.h"
#include "sdk.h"

#include <unistd.h>

struct stacks {
    uint32_t thread;
    struct stack {
        _Atomic uint64_t top; /* this and depth are read without the lock */
        atomic_uint depth;
        uint32_t capacity;
        uint64_t *below;
    } of[SDK_MAX_CONTEXTS];
};

_Atomic sdk_contexts sdk_pushing;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map threads;
static struct stacks main_stacks;
static THREAD_LOCAL struct stacks *own;
static pthread_key_t at_thread_end;

/* Call it with the lock. */
static struct stacks *stacks_of(uint32_t thread)
{
    if (thread == main_stacks.thread)
        return &main_stacks;
    struct gt_map_entry *entry = gt_map_put(&threads, thread);
    if (entry && !entry->pointer && (entry->pointer = calloc(1, sizeof(struct stacks))))
        ((struct stacks *)entry->pointer)->thread = thread;
    return entry ? entry->pointer : NULL;
}

/* The system gives the thread's id to another later. */
static void forget_thread(void *data)
{
    struct stacks *stacks = data;
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_find(&threads, stacks->thread);
    if (entry && entry->pointer == stacks) {
        gt_map_remove(&threads, entry);
        for (size_t i = 0; i < SDK_MAX_CONTEXTS; i++)
            free(stacks->of[i].below);
        free(stacks);
    }
    pthread_mutex_unlock(&lock);
    own = NULL;
}

static void name_main_thread(void)
{
    pthread_mutex_init(&lock, NULL);
    main_stacks.thread = (uint32_t)getpid();
    threads = (struct gt_map){0};
    own = NULL;
}

static __attribute__((constructor(101))) void prepare(void)
{
    name_main_thread();
    pthread_key_create(&at_thread_end, forget_thread);
    pthread_atfork(NULL, NULL, name_main_thread);
}

static void find_own(void)
{
    pthread_mutex_lock(&lock);
    own = stacks_of(sdk_thread_id());
    pthread_mutex_unlock(&lock);
    pthread_setspecific(at_thread_end, own);
}

static uint64_t top_of(const struct stacks *stacks, unsigned context)
{
    return (stacks && stacks->of[context].depth ? stacks : &main_stacks)->of[context].top;
}

uint64_t sdk_pushed_id(unsigned context, uint32_t thread)
{
    if (GT_UNLIKELY(!own))
        find_own();
    if (GT_LIKELY(own && own->thread == thread))
        return top_of(own, context);
    pthread_mutex_lock(&lock);
    uint64_t value = top_of(gt_map_pointer(&threads, thread), context);
    pthread_mutex_unlock(&lock);
    return value;
}

static bool push(struct stack *stack, uint64_t *value)
{
    if (stack->depth == stack->capacity) {
        uint32_t capacity = 2 * stack->capacity + 4;
        uint64_t *below = reallocarray(stack->below, capacity, sizeof *below);
        if (!below)
            return false;
        stack->below = below;
        stack->capacity = capacity;
    }
    stack->below[stack->depth] = stack->top;
    atomic_store_explicit(&stack->top, *value, memory_order_relaxed);
    atomic_store_explicit(&stack->depth, stack->depth + 1, memory_order_release);
    return true;
}

/* An empty stack gives 0. */
static bool pop(struct stack *stack, uint64_t *value)
{
    *value = stack->top;
    if (stack->depth) {
        atomic_store_explicit(&stack->depth, stack->depth - 1, memory_order_release);
        atomic_store_explicit(&stack->top, stack->below[stack->depth], memory_order_relaxed);
    }
    return true;
}

static rocprofiler_status_t change(bool (*how)(struct stack *, uint64_t *),
                                   rocprofiler_context_id_t context, uint64_t thread,
                                   uint64_t *value)
{
    if (!thread || thread > UINT32_MAX)
        return FAIL(INVALID_ARGUMENT);
    if (!sdk_find_context(context))
        return FAIL(CONTEXT_NOT_FOUND);
    unsigned index = (unsigned)context.handle - 1;
    if (!(sdk_pushing >> index & 1))
        sdk_pushing |= (sdk_contexts)1 << index;
    if (!own)
        find_own();
    pthread_mutex_lock(&lock);
    struct stacks *stacks = own && own->thread == thread ? own : stacks_of((uint32_t)thread);
    bool is_done = stacks && how(&stacks->of[index], value);
    pthread_mutex_unlock(&lock);
    return is_done ? OK : FAIL(OUT_OF_RESOURCES);
}

rocprofiler_status_t rocprofiler_push_external_correlation_id(rocprofiler_context_id_t context,
                                                              rocprofiler_thread_id_t thread,
                                                              rocprofiler_user_data_t external)
{
    return change(push, context, thread, &external.value);
}

rocprofiler_status_t rocprofiler_pop_external_correlation_id(rocprofiler_context_id_t context,
                                                             rocprofiler_thread_id_t thread,
                                                             rocprofiler_user_data_t *popped)
{
    uint64_t unused;
    return change(pop, context, thread, popped ? &popped->value : &unused);
}
