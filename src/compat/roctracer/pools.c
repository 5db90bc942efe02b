/* Pools of activity records. The delivering thread fills them, so one buffer each is enough. */
#include "adapter.h"

#include <pthread.h>
#include <string.h>

struct gt_pool {
    roctracer_properties_t properties;
    activity_record_t *records;
    size_t count, capacity;
    struct gt_pool *next;
};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct gt_pool *pools, *_Atomic default_pool;
static _Thread_local bool is_handing_over;

void gt_lock_pools(void)
{
    pthread_mutex_lock(&lock);
}

void gt_unlock_pools(void)
{
    pthread_mutex_unlock(&lock);
}

struct gt_pool *gt_find_pool(roctracer_pool_t *wanted)
{
    struct gt_pool *pool = pools;
    while (pool && pool != (wanted ? wanted : default_pool))
        pool = pool->next;
    return pool;
}

static void hand_over(struct gt_pool *pool)
{
    const roctracer_properties_t *properties = &pool->properties;
    is_handing_over = true;
    if (pool->count && properties->buffer_callback_fun)
        properties->buffer_callback_fun((const char *)pool->records,
                                        (const char *)(pool->records + pool->count),
                                        properties->buffer_callback_arg);
    is_handing_over = false;
    pool->count = 0;
}

activity_record_t *gt_add_records(const struct gt_wish *wish, size_t count)
{
    struct gt_pool *pool = wish->pool;
    if (!pool)
        return NULL;
    if (count > pool->capacity - pool->count)
        hand_over(pool);
    activity_record_t *first = pool->records + pool->count;
    for (; count; count--)
        memset(&pool->records[pool->count++], 0, sizeof *first);
    return first;
}

void gt_fill_pools(void)
{
    if (!is_handing_over)
        gputap_flush();
}

/* What a forked child finds in the pools is its parent's. */
void gt_forget_records(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    for (struct gt_pool *pool = pools; pool; pool = pool->next)
        pool->count = 0;
}

static void resize(struct gt_pool *pool, size_t capacity)
{
    char *memory = (char *)pool->records;
    size_t bytes = capacity * sizeof *pool->records;
    if (pool->properties.alloc_fun)
        pool->properties.alloc_fun(&memory, bytes, pool->properties.alloc_arg);
    else if (capacity)
        memory = malloc(bytes);
    else
        free(memory);
    pool->records = capacity ? (activity_record_t *)memory : NULL;
    pool->capacity = capacity;
}

static roctracer_status_t open_pool(const roctracer_properties_t *properties,
                                    roctracer_pool_t **result)
{
    if (!result && default_pool)
        return gt_refuse(ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED,
                         "there is a default pool already");
    struct gt_pool *pool = calloc(1, sizeof *pool);
    if (pool) {
        pool->properties = *properties;
        resize(pool, GT_MAX(properties->buffer_size / sizeof *pool->records, 2U));
    }
    if (!pool || !pool->records) {
        free(pool);
        return gt_refuse(ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION, "no memory for the pool");
    }
    pool->next = pools;
    pools = pool;
    if (result)
        *result = pool;
    else
        default_pool = pool;
    return ROCTRACER_STATUS_SUCCESS;
}

roctracer_status_t roctracer_open_pool_expl(const roctracer_properties_t *properties,
                                            roctracer_pool_t **pool)
{
    if (!properties)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "a pool needs properties");
    gt_lock_pools();
    roctracer_status_t status = open_pool(properties, pool);
    gt_unlock_pools();
    return status;
}

static void close_pool(struct gt_pool *pool)
{
    struct gt_pool **link = &pools, *if_default = pool;
    while (*link != pool)
        link = &(*link)->next;
    *link = pool->next;
    atomic_compare_exchange_strong(&default_pool, &if_default, NULL);
    for (size_t domain = 0; domain < ACTIVITY_DOMAIN_NUMBER; domain++)
        for (size_t op = 0; op < gt_op_count(domain); op++)
            if (gt_wishes[domain][op].pool == pool)
                gt_wishes[domain][op].pool = NULL;
    resize(pool, 0);
    free(pool);
}

/* Without a default pool there is nothing to do. */
static roctracer_status_t flush(roctracer_pool_t *wanted, bool closes)
{
    if (is_handing_over)
        return gt_refuse(ROCTRACER_STATUS_ERROR, "a buffer's callback cannot flush or close pools");
    gt_fill_pools();
    gt_lock_pools();
    struct gt_pool *pool = gt_find_pool(wanted);
    bool is_unknown = wanted && !pool;
    if (pool)
        hand_over(pool);
    if (pool && closes)
        close_pool(pool);
    gt_unlock_pools();
    return is_unknown ? gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "this is no open pool")
                      : ROCTRACER_STATUS_SUCCESS;
}

roctracer_status_t roctracer_flush_activity_expl(roctracer_pool_t *pool)
{
    return flush(pool, false);
}

roctracer_status_t roctracer_close_pool_expl(roctracer_pool_t *pool)
{
    return flush(pool, true);
}

roctracer_pool_t *roctracer_default_pool_expl(roctracer_pool_t *pool)
{
    return pool ? atomic_exchange(&default_pool, pool) : default_pool;
}

roctracer_status_t roctracer_open_pool(const roctracer_properties_t *properties)
{
    return roctracer_open_pool_expl(properties, NULL);
}

roctracer_status_t roctracer_flush_activity(void)
{
    return flush(NULL, false);
}

roctracer_status_t roctracer_close_pool(void)
{
    return flush(NULL, true);
}

roctracer_pool_t *roctracer_default_pool(void)
{
    return default_pool;
}

roctracer_status_t roctracer_next_record(const activity_record_t *record,
                                         const activity_record_t **next)
{
    if (!record || !next)
        return gt_refuse(ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT, "a pointer is null");
    *next = record + 1;
    return ROCTRACER_STATUS_SUCCESS;
}
