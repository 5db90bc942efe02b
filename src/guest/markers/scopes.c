/* Names the stack of open ranges when work is launched in it. A thread's pushes and the process's
 * start/stop ranges nest in the order in which they were opened. */
#include "base/hash.h"
#include "guest/markers/open.h"

#include <errno.h>

/* Every message may be new and ranges may never be closed, so all of this is bounded. */
enum { MAX_CACHED_SCOPES = 8192, MAX_PUSHES_WALKED = 1024, MAX_SHARED_IN_SCOPE = 64 };

static uint32_t scope_within(uint32_t parent, const struct gt_open_range *range)
{
    struct gt_map *cache = &gt_range_stack.scopes;
    uint64_t key = gt_hash((uint64_t)parent << 32 | range->domain->index, range->text, range->size);
    const struct gt_map_entry *known = gt_map_find(cache, key);
    if (GT_LIKELY(known))
        return (uint32_t)known->value;

    struct gt_scope scope = {
        .record.kind = GT_SCOPE, .parent = parent, .domain = gt_domain_definition(range->domain)};
    uint32_t id = gt_define(&scope, sizeof scope, range->text, range->size);
    if (!id)
        return parent;
    int saved = errno;
    gt_own_range_stack();
    if (cache->count == MAX_CACHED_SCOPES)
        gt_map_free(cache);
    struct gt_map_entry *entry = gt_map_put(cache, key);
    if (entry)
        entry->value = id;
    errno = saved;
    return id;
}

/* The oldest start/stop range that counts, among those opened after this generation. */
static const struct gt_open_range *first_shared_after(uint64_t generation)
{
    const struct gt_open_range *first = NULL, *range = gt_shared_ranges.newest;
    for (int count = 0; range && range->opened > generation && count < MAX_SHARED_IN_SCOPE;
         count++, range = range->outer)
        first = range;
    return first;
}

static struct gt_open_ranges resolve(uint64_t generation)
{
    struct gt_open_range *pushed = NULL, *known = gt_range_stack.top;
    for (int count = 0; known && known->resolved != generation; known = known->outer) {
        if (count++ == MAX_PUSHES_WALKED) {
            known = NULL;
            break;
        }
        pushed = known;
    }
    struct gt_open_ranges open = {known ? known->id : 0, known ? known->scope : 0};

    uint64_t covered = known ? known->opened : 0;
    bool locked = covered != generation;
    if (locked)
        pthread_mutex_lock(&gt_shared_ranges.lock);
    const struct gt_open_range *shared = locked ? first_shared_after(covered) : NULL;
    while (pushed || shared) {
        if (shared && (!pushed || shared->opened <= pushed->opened)) {
            open = (struct gt_open_ranges){shared->id, scope_within(open.scope, shared)};
            shared = shared->inner;
        } else {
            open = (struct gt_open_ranges){pushed->id, scope_within(open.scope, pushed)};
            pushed->scope = open.scope;
            pushed->resolved = generation;
            pushed = pushed->inner;
        }
    }
    if (locked)
        pthread_mutex_unlock(&gt_shared_ranges.lock);
    return open;
}

struct gt_open_ranges gt_open_ranges(void)
{
    struct gt_range_stack *stack = &gt_range_stack;
    uint64_t generation = atomic_load_explicit(&gt_shared_ranges.generation, memory_order_acquire);
    if (stack->changed || stack->seen != generation) {
        stack->open = resolve(generation);
        stack->changed = false;
        stack->seen = generation;
    }
    return stack->open;
}
