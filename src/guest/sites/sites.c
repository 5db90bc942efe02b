#include "guest/sites/sites.h"

#include "base/hash.h"
#include "guest/origin.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum { MOST_REMEMBERED = 1 << 18 };

_Thread_local struct gt_site_memory *gt_site_memory;

static pthread_key_t memory_key;
static bool has_key;

static void free_memory(void *value)
{
    struct gt_site_memory *memory = value;
    gt_site_memory = NULL;
    gt_map_free(&memory->sites);
    gt_map_free(&memory->objects);
    gt_map_free(&memory->walks);
    free(memory);
}

static void create_key(void)
{
    has_key = !pthread_key_create(&memory_key, free_memory);
}

struct gt_site_memory *gt_new_site_memory(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    int saved = errno;
    pthread_once(&once, create_key);
    gt_site_memory = has_key ? calloc(1, sizeof *gt_site_memory) : NULL;
    if (gt_site_memory)
        pthread_setspecific(memory_key, gt_site_memory);
    else if (!atomic_flag_test_and_set(&warned))
        gt_warn("some work has no operator or stack, for lack of memory or thread keys");
    errno = saved;
    return gt_site_memory;
}

void gt_remember(struct gt_map *map, uint64_t key, uint64_t value)
{
    if (map->count == MOST_REMEMBERED)
        gt_map_free(map);
    struct gt_map_entry *entry = gt_map_put(map, key);
    if (entry)
        entry->value = value;
}

static uint32_t site_within(struct gt_site_memory *memory, uint32_t parent,
                            const struct gt_running_operator *running)
{
    uint32_t size = GT_MIN(running->size, (uint32_t)GT_LONGEST_OPERATOR);
    uint64_t key = gt_hash(parent, running->name, size);
    const struct gt_map_entry *known = gt_map_find(&memory->sites, key);
    if (GT_LIKELY(known))
        return (uint32_t)known->value;
    struct gt_site site = {.record = {.kind = GT_SITE,
                                      .flags = size < running->size ? GT_CUT : 0,
                                      .type = GT_SITE_OPERATOR},
                           .parent = parent};
    uint32_t id = gt_define(&site, sizeof site, running->name, size);
    if (id)
        gt_remember(&memory->sites, key, id);
    gt_matched(GT_MATCHED_OPERATOR);
    return id;
}

static uint32_t operator_site(struct gt_site_memory *memory)
{
    uint32_t site = 0;
    for (struct gt_running_operator *running = memory->operators;
         running < memory->operators + memory->depth; running++) {
        if (!running->site)
            running->site = site_within(memory, site, running);
        site = running->site;
        if (!site)
            break;
    }
    return site;
}

uint32_t gt_find_site(void)
{
    struct gt_site_memory *memory = gt_own_site_memory();
    if (!memory)
        return 0;
    int saved = errno;
    gt_close_ended_annotations();
    uint32_t site = operator_site(memory);
    if (gt_capture_word() & GT_CAPTURE_STACKS)
        site = gt_stack_site(memory, site);
    errno = saved;
    return site;
}
