/* A hash map from non-zero 64-bit keys to 64-bit values or pointers, for guest and tool. A zeroed
 * map is empty. It has no lock, and a change moves its entries. */
#ifndef GT_BASE_MAP_H
#define GT_BASE_MAP_H

#include "base/base.h"

struct gt_map_entry {
    uint64_t key;
    union {
        uint64_t value;
        void *pointer;
    };
};

struct gt_map {
    struct gt_map_entry *entries;
    size_t capacity, count;
};

static inline size_t gt_map_home(const struct gt_map *map, uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (map->capacity - 1);
}

static inline struct gt_map_entry *gt_map_find(const struct gt_map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    for (size_t at = gt_map_home(map, key); map->entries[at].key;
         at = (at + 1) & (map->capacity - 1))
        if (map->entries[at].key == key)
            return &map->entries[at];
    return NULL;
}

/* The pointer stored under key, or NULL. */
static inline void *gt_map_pointer(const struct gt_map *map, uint64_t key)
{
    const struct gt_map_entry *entry = gt_map_find(map, key);
    return entry ? entry->pointer : NULL;
}

/* Finds the key's entry or adds one whose value is 0. Returns NULL when out of memory. */
struct gt_map_entry *gt_map_put(struct gt_map *map, uint64_t key);
void gt_map_remove(struct gt_map *map, struct gt_map_entry *entry);
/* Steps through the entries: start with NULL, and stop at NULL. */
struct gt_map_entry *gt_map_next(const struct gt_map *map, const struct gt_map_entry *entry);
void gt_map_free(struct gt_map *map);
/* Also frees what each entry points to. */
void gt_map_free_pointers(struct gt_map *map);

#endif
