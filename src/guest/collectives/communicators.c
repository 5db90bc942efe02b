/* A communicator's id is made only of what all its ranks pass when they create it, so they agree on
 * it without talking. */
#include "guest/collectives/communicators.h"

#include "base/hash.h"
#include "base/map.h"
#include "guest/calls/calls.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct unique_id {
    char bytes[128];
};

enum derivation { SPLIT, SHRINK, DERIVATIONS };

struct communicator {
    uint64_t id; /* 0 if we did not see it created */
    uint64_t collectives, children[DERIVATIONS];
    int rank, ranks;          /* ranks is 0 until the library has told us */
    uint64_t (*with_peer)[2]; /* by peer and direction */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map communicators;

static _Thread_local struct awaited {
    gt_communicator *place;
    uint64_t id;
    struct awaited *next;
} * awaited;
static _Thread_local bool in_group;

/* Takes the lock, also when it returns NULL. */
static struct communicator *acquire(gt_communicator handle)
{
    pthread_mutex_lock(&lock);
    int saved = errno;
    struct gt_map_entry *entry = handle ? gt_map_put(&communicators, (uintptr_t)handle) : NULL;
    if (entry && !entry->pointer)
        entry->pointer = calloc(1, sizeof(struct communicator));
    errno = saved;
    return entry ? entry->pointer : NULL;
}

static void release(void)
{
    pthread_mutex_unlock(&lock);
}

static void forget(gt_communicator handle)
{
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_find(&communicators, (uintptr_t)handle);
    struct communicator *known = entry ? entry->pointer : NULL;
    if (entry)
        gt_map_remove(&communicators, entry);
    release();
    if (known)
        free(known->with_peer);
    free(known);
}

static void introduce(gt_communicator handle, uint64_t id)
{
    forget(handle);
    struct communicator *communicator = acquire(handle);
    if (communicator)
        communicator->id = id;
    release();
}

static int created(int status, gt_communicator *place, uint64_t id)
{
    if (!gt_nccl_accepted(status) || !place)
        return status;
    if (*place || !in_group) {
        introduce(*place, id);
        return status;
    }
    int saved = errno;
    struct awaited *late = malloc(sizeof *late);
    errno = saved;
    if (late) {
        *late = (struct awaited){place, id, awaited};
        awaited = late;
    }
    return status;
}

void gt_communicators_group_started(void)
{
    in_group = true;
}

void gt_communicators_group_ended(int status)
{
    in_group = false;
    while (awaited) {
        struct awaited *late = awaited;
        awaited = late->next;
        created(status, late->place, late->id);
        free(late);
    }
}

static uint64_t child_id(gt_communicator parent, enum derivation how, int color)
{
    struct communicator *known = acquire(parent);
    uint64_t id = 0;
    if (known && known->id) {
        uint64_t facts[] = {how, known->children[how]++, (uint64_t)color};
        id = gt_hash(known->id, facts, sizeof facts);
    }
    release();
    return id;
}

static int init_rank(gt_communicator *place, int ranks, struct unique_id id, int rank)
{
    int status = GT_NEXT(ncclCommInitRank, init_rank)(place, ranks, id, rank);
    return created(status, place, gt_hash(0, &id, sizeof id));
}

static int init_configured(gt_communicator *place, int ranks, struct unique_id id, int rank,
                           void *config)
{
    int status = GT_NEXT(ncclCommInitRankConfig, init_configured)(place, ranks, id, rank, config);
    return created(status, place, gt_hash(0, &id, sizeof id));
}

static int init_scalable(gt_communicator *place, int ranks, int rank, int id_count,
                         struct unique_id *ids, void *config)
{
    int status =
        GT_NEXT(ncclCommInitRankScalable, init_scalable)(place, ranks, rank, id_count, ids, config);
    bool readable = gt_nccl_accepted(status) && ids && id_count > 0;
    return created(status, place, readable ? gt_hash(0, ids, sizeof *ids) : 0);
}

static int init_all(gt_communicator *places, int count, const int *devices)
{
    int status = GT_NEXT(ncclCommInitAll, init_all)(places, count, devices);
    uint64_t now = gt_now_ns(), id = gt_hash((uint64_t)getpid(), &now, sizeof now);
    for (int at = 0; places && at < count; at++)
        created(status, &places[at], id);
    return status;
}

static int split(gt_communicator parent, int color, int key, gt_communicator *place, void *config)
{
    int status = GT_NEXT(ncclCommSplit, split)(parent, color, key, place, config);
    return gt_nccl_accepted(status) ? created(status, place, child_id(parent, SPLIT, color))
                                    : status;
}

static int shrink(gt_communicator parent, int *excluded, int count, gt_communicator *place,
                  void *config, int flags)
{
    int status = GT_NEXT(ncclCommShrink, shrink)(parent, excluded, count, place, config, flags);
    return gt_nccl_accepted(status) ? created(status, place, child_id(parent, SHRINK, 0)) : status;
}

static int destroy(gt_communicator handle)
{
    forget(handle);
    return GT_NEXT(ncclCommDestroy, destroy)(handle);
}

static int abort_communicator(gt_communicator handle)
{
    forget(handle);
    return GT_NEXT(ncclCommAbort, abort_communicator)(handle);
}

void gt_hook_communicators(void)
{
    GT_HOOK(ncclCommInitRank, init_rank);
    GT_HOOK(ncclCommInitRankConfig, init_configured);
    GT_HOOK(ncclCommInitRankScalable, init_scalable);
    GT_HOOK(ncclCommInitAll, init_all);
    GT_HOOK(ncclCommSplit, split);
    GT_HOOK(ncclCommShrink, shrink);
    GT_HOOK(ncclCommDestroy, destroy);
    GT_HOOK(ncclCommAbort, abort_communicator);
}

static bool ask(uint16_t function, gt_communicator handle, int *answer)
{
    int (*query)(gt_communicator, int *) = (int (*)(gt_communicator, int *))gt_next(function);
    return query && query(handle, answer) == GT_NCCL_SUCCESS;
}

void gt_describe_communicator(gt_communicator handle, struct gt_collective *collective)
{
    const struct communicator *known = acquire(handle);
    struct communicator facts = known ? *known : (struct communicator){0};
    release();
    if (known && !facts.ranks && ask(GT_FN_ncclCommUserRank, handle, &facts.rank) &&
        ask(GT_FN_ncclCommCount, handle, &facts.ranks)) {
        struct communicator *communicator = acquire(handle);
        if (communicator) {
            communicator->rank = facts.rank;
            communicator->ranks = facts.ranks;
        }
        release();
    }
    collective->communicator = facts.id;
    collective->rank = facts.ranks ? facts.rank : -1;
    collective->ranks = facts.ranks;
}

uint64_t gt_count_exchange(gt_communicator handle, enum gt_direction direction, int peer)
{
    uint64_t sequence = 0;
    struct communicator *known = acquire(handle);
    if (known && direction == GT_AMONG_ALL) {
        sequence = ++known->collectives;
    } else if (known && peer >= 0 && peer < known->ranks) {
        int saved = errno;
        if (!known->with_peer)
            known->with_peer = calloc((size_t)known->ranks, sizeof *known->with_peer);
        errno = saved;
        sequence = known->with_peer ? ++known->with_peer[peer][direction] : 0;
    }
    release();
    return sequence;
}
