#include "guest/markers/open.h"

#include <errno.h>
#include <stdlib.h>

#define HOT static inline __attribute__((always_inline))

enum { USUAL_CAPACITY = 160 }; /* ranges of this capacity are kept for reuse */

atomic_uint gt_range_use;
_Thread_local struct gt_range_stack gt_range_stack;
struct gt_shared_ranges gt_shared_ranges = {.lock = PTHREAD_MUTEX_INITIALIZER};

static pthread_key_t stack_key;
static struct gt_message selection = {.size = SIZE_MAX}; /* --range; no message has that size */

uint32_t gt_domain_definition(struct gt_domain *domain)
{
    if (!domain->name)
        return 0;
    uint32_t known = atomic_load_explicit(&domain->definition, memory_order_acquire);
    if (!known) {
        known = gt_define_string(domain->name);
        atomic_store_explicit(&domain->definition, known, memory_order_release);
    }
    return known;
}

static void count_selected(bool opened)
{
    pthread_mutex_lock(&gt_shared_ranges.lock);
    if (opened ? gt_shared_ranges.selected++ == 0 : --gt_shared_ranges.selected == 0)
        gt_hold(GT_HOLD_OUTSIDE_RANGE, !opened);
    pthread_mutex_unlock(&gt_shared_ranges.lock);
    gt_matched(GT_MATCHED_RANGE);
}

static struct gt_open_range *allocate_range(size_t size)
{
    size_t capacity = GT_MAX(size, (size_t)USUAL_CAPACITY);
    int saved = errno;
    struct gt_open_range *range = calloc(1, sizeof *range + capacity);
    errno = saved;
    if (range)
        range->capacity = (uint32_t)capacity;
    return range;
}

static void lose_range(void)
{
    if (gt_capturing(GT_CAPTURE_MARKERS))
        gt_lose(GT_LOST_NO_RESOURCES, 1);
}

/* Messages are mostly short, and two moves that overlap beat a call of memcpy. */
HOT void copy_text(char *to, const char *from, size_t size)
{
    if (size >= 16 && size <= 32) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else if (size >= 8 && size < 16) {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    } else if (size >= 4 && size < 8) {
        memcpy(to, from, 4);
        memcpy(to + size - 4, from + size - 4, 4);
    } else {
        memcpy(to, from, size);
    }
}

/* Returns the id of the record, or 0 if it could not be stored. */
HOT uint64_t store(struct gt_domain *domain, struct gt_message message, enum gt_range_type type)
{
    uint64_t now = gt_ticks();
    uint32_t definition = domain->name ? gt_domain_definition(domain) : 0;
    uint64_t id = gt_new_id();
    uint32_t size = (uint32_t)GT_MIN(message.size, (size_t)GT_MAX_BYTES);
    struct gt_range *place = gt_reserve(sizeof *place + size);
    if (GT_UNLIKELY(!place))
        return 0;
    uint8_t flags = (type == GT_MARK ? 0 : GT_UNFINISHED) | (size < message.size ? GT_CUT : 0);
    *place = (struct gt_range){.record = {.kind = GT_RANGE,
                                          .flags = flags,
                                          .type = type,
                                          .thread = gt_thread.tid,
                                          .begin = now,
                                          .end = type == GT_MARK ? now : 0,
                                          .id = id,
                                          .size = size},
                               .parent = gt_range_stack.top ? gt_range_stack.top->id : 0,
                               .domain = definition,
                               .api = domain->api};
    copy_text((char *)(place + 1), message.text, size);
    gt_commit(sizeof *place + size);
    return id;
}

/* The range that --range names is itself inside the selection. */
HOT void open_range(struct gt_open_range *range, struct gt_domain *domain,
                    struct gt_message message, enum gt_range_type type)
{
    range->domain = domain;
    range->size = (uint32_t)message.size;
    copy_text(range->text, message.text, message.size);
    range->selected =
        message.size == selection.size && !memcmp(message.text, selection.text, message.size);
    if (GT_UNLIKELY(range->selected))
        count_selected(true);
    range->id = gt_capturing(GT_CAPTURE_MARKERS) ? store(domain, message, type) : 0;
}

HOT void close_range(const struct gt_open_range *range)
{
    if (range->id)
        gt_finish(range->id, GT_HOST_TICKS, 0, gt_ticks(), 0);
    if (GT_UNLIKELY(range->selected))
        count_selected(false);
}

static inline void append(struct gt_open_range **last, struct gt_open_range *range)
{
    range->outer = *last;
    range->inner = NULL;
    if (*last)
        (*last)->inner = range;
    *last = range;
}

static inline void detach(struct gt_open_range **last, const struct gt_open_range *range)
{
    if (range->outer)
        range->outer->inner = range->inner;
    *(range->inner ? &range->inner->outer : last) = range->outer;
}

static bool add_domain_stacks(struct gt_range_stack *stack, uint32_t index)
{
    uint32_t count = 2 * index + GT_FIRST_NAMED_DOMAIN;
    int saved = errno;
    struct gt_domain_stack *domains = realloc(stack->domains, count * sizeof *domains);
    gt_own_range_stack();
    errno = saved;
    if (!domains)
        return false;
    memset(domains + stack->domain_count, 0, (count - stack->domain_count) * sizeof *domains);
    stack->domains = domains;
    stack->domain_count = count;
    return true;
}

static inline struct gt_open_range *take_range(struct gt_range_stack *stack, size_t size)
{
    struct gt_open_range *range = stack->spare;
    if (GT_UNLIKELY(!range || size > USUAL_CAPACITY))
        return allocate_range(size);
    stack->spare = range->outer;
    return range;
}

int gt_range_push(struct gt_domain *domain, struct gt_message message)
{
    struct gt_range_stack *stack = &gt_range_stack;
    if (GT_UNLIKELY(domain->index >= stack->domain_count) &&
        !add_domain_stacks(stack, domain->index)) {
        lose_range();
        return -1;
    }
    struct gt_domain_stack *own = &stack->domains[domain->index];
    struct gt_open_range *range = own->skipped ? NULL : take_range(stack, message.size);
    if (GT_UNLIKELY(!range)) {
        own->skipped++;
        lose_range();
        return -1;
    }
    range->below = own->top;
    range->level = own->top ? own->top->level + 1 : 0;
    range->opened = atomic_load_explicit(&gt_shared_ranges.generation, memory_order_relaxed);
    range->resolved = GT_UNRESOLVED;
    own->top = range;
    stack->changed = true;
    open_range(range, domain, message, GT_PUSH_POP);
    append(&stack->top, range);
    return range->level;
}

int gt_range_pop(struct gt_domain *domain)
{
    struct gt_range_stack *stack = &gt_range_stack;
    if (GT_UNLIKELY(domain->index >= stack->domain_count))
        return -1;
    struct gt_domain_stack *own = &stack->domains[domain->index];
    struct gt_open_range *range = own->top;
    if (GT_UNLIKELY(own->skipped || !range)) {
        own->skipped -= own->skipped != 0;
        return -1;
    }
    close_range(range);
    own->top = range->below;
    stack->changed = true;
    /* Ranges of other domains may outlast it, and it is no longer part of their scopes. */
    for (struct gt_open_range *inner = range->inner; inner; inner = inner->inner)
        inner->resolved = GT_UNRESOLVED;
    detach(&stack->top, range);

    int level = range->level;
    if (GT_LIKELY(range->capacity == USUAL_CAPACITY)) {
        range->outer = stack->spare;
        stack->spare = range;
    } else {
        free(range);
    }
    return level;
}

const struct gt_open_range *gt_range_open(struct gt_domain *domain, struct gt_message message)
{
    if (gt_range_push(domain, message) >= 0)
        return gt_range_stack.top;
    gt_range_pop(domain);
    return NULL;
}

void gt_range_close(struct gt_domain *domain, const struct gt_open_range *range)
{
    if (domain->index >= gt_range_stack.domain_count)
        return;
    struct gt_open_range **top = &gt_range_stack.domains[domain->index].top, **link = top;
    while (*link && *link != range)
        link = &(*link)->below;
    struct gt_open_range *found = *link;
    if (!found)
        return;
    *link = found->below;
    found->below = *top;
    *top = found;
    gt_range_pop(domain);
}

static uint64_t shared_key(enum gt_id_source source, uint64_t id)
{
    return id * GT_ID_SOURCES + source;
}

static bool share(struct gt_open_range *range, uint64_t key)
{
    struct gt_shared_ranges *shared = &gt_shared_ranges;
    int saved = errno;
    pthread_mutex_lock(&shared->lock);
    struct gt_map_entry *entry = gt_map_put(&shared->by_id, key);
    bool added = entry && !entry->pointer;
    if (added) {
        entry->pointer = range;
        append(&shared->newest, range);
        range->opened = atomic_fetch_add(&shared->generation, 1) + 1;
    }
    pthread_mutex_unlock(&shared->lock);
    errno = saved;
    return added;
}

void gt_range_start(struct gt_domain *domain, struct gt_message message, enum gt_id_source source,
                    uint64_t id)
{
    struct gt_open_range *range = allocate_range(message.size);
    if (!range) {
        lose_range();
        return;
    }
    open_range(range, domain, message, GT_START_STOP);
    if (share(range, shared_key(source, id)))
        return;
    if (range->id)
        gt_withdraw(range->id);
    lose_range();
    if (range->selected)
        count_selected(false);
    free(range);
}

void gt_range_stop(enum gt_id_source source, uint64_t id)
{
    struct gt_shared_ranges *shared = &gt_shared_ranges;
    if (id > UINT64_MAX / GT_ID_SOURCES)
        return;
    pthread_mutex_lock(&shared->lock);
    struct gt_map_entry *entry = gt_map_find(&shared->by_id, shared_key(source, id));
    struct gt_open_range *range = entry ? entry->pointer : NULL;
    if (range) {
        gt_map_remove(&shared->by_id, entry);
        detach(&shared->newest, range);
        atomic_fetch_add(&shared->generation, 1);
    }
    pthread_mutex_unlock(&shared->lock);
    if (range)
        close_range(range);
    free(range);
}

void gt_mark(struct gt_domain *domain, struct gt_message message)
{
    if (gt_capturing(GT_CAPTURE_MARKERS))
        store(domain, message, GT_MARK);
}

static void free_ranges(struct gt_open_range *range)
{
    while (range) {
        struct gt_open_range *outer = range->outer;
        free(range);
        range = outer;
    }
}

/* What the thread left open stays unfinished in the trace, but selects nothing any more. */
static void free_stack(void *value)
{
    struct gt_range_stack *stack = value;
    for (const struct gt_open_range *range = stack->top; range; range = range->outer)
        if (range->selected)
            count_selected(false);
    free_ranges(stack->top);
    free_ranges(stack->spare);
    free(stack->domains);
    gt_map_free(&stack->scopes);
    *stack = (struct gt_range_stack){0};
}

void gt_own_range_stack(void)
{
    pthread_setspecific(stack_key, &gt_range_stack);
}

static void lock_shared(void)
{
    pthread_mutex_lock(&gt_shared_ranges.lock);
}

static void unlock_shared(void)
{
    pthread_mutex_unlock(&gt_shared_ranges.lock);
}

/* The records are the parent's to finish. Returns how many of the ranges are selected. */
static size_t disown(struct gt_open_range *range)
{
    size_t selected = 0;
    for (; range; range = range->outer) {
        range->id = 0;
        selected += range->selected;
    }
    return selected;
}

static void enter_child(void)
{
    size_t selected = disown(gt_range_stack.top) + disown(gt_shared_ranges.newest);
    if (gt_shared_ranges.selected && !selected)
        gt_hold(GT_HOLD_OUTSIDE_RANGE, true);
    gt_shared_ranges.selected = selected;
    gt_range_stack.changed = true;
    unlock_shared();
}

static bool asked_for(void)
{
    const struct gt_settings *settings = gt_join();
    return (settings->capture & GT_CAPTURE_MARKERS) || settings->range_name[0];
}

void gt_lose_markers(enum gt_loss_type cause, const char *which)
{
    if (asked_for())
        gt_lose_stretch(cause, 0, gt_ticks(), gt_ticks(), which);
}

static bool prepared;

static void prepare(void)
{
    const char *name = gt_join()->range_name;
    if (*name)
        selection = (struct gt_message){name, strlen(name)};
    prepared = !pthread_key_create(&stack_key, free_stack) &&
               !pthread_atfork(lock_shared, unlock_shared, enter_child);
    if (!prepared)
        gt_lose_markers(GT_LOST_NO_RESOURCES, "all markers, for lack of memory or thread keys");
}

bool gt_decide_range_use(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool wanted = asked_for() && !pthread_once(&once, prepare) && prepared;
    atomic_store_explicit(&gt_range_use, wanted ? GT_RANGES_WANTED : GT_RANGES_IGNORED,
                          memory_order_release);
    return wanted;
}
