#include "guest/cuda/launches.h"

#include "base/map.h"
#include "guest/recorder.h"

#include <pthread.h>
#include <stdlib.h>

/* A kernel that never ends keeps its buffer, and with it all later launches, from settling. Past
 * this many, the oldest that have had a record go all the same. */
enum { MAX_LINGERING = 1 << 15 };

struct list {
    struct gt_cuda_launch *first, **end;
};

/* What launching threads touch. */
static struct {
    alignas(GT_CACHE_LINE) pthread_mutex_t lock;
    struct list fresh;
    struct gt_cuda_launch *spare;
    size_t pending;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER, .fresh.end = &shared.fresh.first};

static struct {
    alignas(GT_CACHE_LINE) struct list known;
    struct gt_map by_correlation;
} reader = {.known.end = &reader.known.first};

static void append(struct list *list, struct gt_cuda_launch *launch)
{
    launch->next = NULL;
    *list->end = launch;
    list->end = &launch->next;
}

static uint64_t key_of(uint32_t correlation)
{
    return (uint64_t)correlation + 1;
}

struct gt_cuda_launch *gt_cuda_launch_begin(enum gt_cuda_launch_type type, uint32_t correlation,
                                            const struct gt_work *origin)
{
    pthread_mutex_lock(&shared.lock);
    struct gt_cuda_launch *launch = shared.spare;
    if (launch)
        shared.spare = launch->next;
    else
        launch = malloc(sizeof *launch);
    if (launch) {
        __builtin_prefetch(shared.spare, 1);
        *launch = (struct gt_cuda_launch){.type = (uint8_t)type, .correlation = correlation};
        if (origin) {
            launch->wanted = true;
            launch->id = origin->record.id;
            launch->thread = origin->record.thread;
            launch->call = origin->call;
            launch->launched = origin->launched;
            launch->range = origin->range;
            launch->scope = origin->scope;
            launch->site = origin->site;
        }
        append(&shared.fresh, launch);
        shared.pending++;
    }
    pthread_mutex_unlock(&shared.lock);
    if (!launch && origin && origin->record.id)
        gt_withdraw(origin->record.id);
    return launch;
}

void gt_cuda_launch_end(struct gt_cuda_launch *launch, bool refused, uint64_t buffer_limit)
{
    launch->refused = refused;
    /* Pairs with the load in is_settled. */
    atomic_store_explicit(&launch->buffer_limit, buffer_limit, memory_order_release);
}

bool gt_cuda_launches_pending(void)
{
    pthread_mutex_lock(&shared.lock);
    bool pending = shared.pending;
    pthread_mutex_unlock(&shared.lock);
    return pending;
}

void gt_cuda_launches_update(void)
{
    pthread_mutex_lock(&shared.lock);
    struct gt_cuda_launch *launch = shared.fresh.first;
    shared.fresh = (struct list){.end = &shared.fresh.first};
    pthread_mutex_unlock(&shared.lock);

    for (struct gt_cuda_launch *next; launch; launch = next) {
        next = launch->next;
        append(&reader.known, launch);
        struct gt_map_entry *entry =
            gt_map_put(&reader.by_correlation, key_of(launch->correlation));
        if (entry)
            entry->pointer = launch;
    }
}

struct gt_cuda_launch *gt_cuda_launch_find(uint32_t correlation)
{
    return gt_map_pointer(&reader.by_correlation, key_of(correlation));
}

static bool is_settled(const struct gt_cuda_launch *launch, uint64_t oldest_buffer)
{
    uint64_t limit = atomic_load_explicit(&launch->buffer_limit, memory_order_acquire);
    if (!limit)
        return false;
    bool crowded = reader.by_correlation.count > MAX_LINGERING;
    return launch->refused || limit <= oldest_buffer ||
           (launch->answered && (launch->type == GT_CUDA_KERNEL || crowded));
}

static void forget(struct gt_cuda_launch *launch)
{
    if (launch->id)
        gt_withdraw(launch->id);
    struct gt_map_entry *entry = gt_map_find(&reader.by_correlation, key_of(launch->correlation));
    if (entry && entry->pointer == launch)
        gt_map_remove(&reader.by_correlation, entry);
}

size_t gt_cuda_launches_settle(uint64_t oldest_buffer)
{
    struct list settled = {.end = &settled.first};
    size_t count = 0, missing = 0;
    struct gt_cuda_launch *launch = reader.known.first;
    reader.known = (struct list){.end = &reader.known.first};
    for (struct gt_cuda_launch *next; launch; launch = next) {
        next = launch->next;
        if (is_settled(launch, oldest_buffer)) {
            missing += launch->type == GT_CUDA_KERNEL && launch->wanted && !launch->refused &&
                       !launch->answered;
            forget(launch);
            append(&settled, launch);
            count++;
        } else {
            append(&reader.known, launch);
        }
    }
    pthread_mutex_lock(&shared.lock);
    *settled.end = shared.spare;
    shared.spare = settled.first;
    shared.pending -= count;
    pthread_mutex_unlock(&shared.lock);
    return missing;
}
