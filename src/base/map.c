/* Linear probing, at most half full. */
#include "base/map.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 16 };

static struct gt_map_entry *probe(const struct gt_map *map, uint64_t key)
{
    size_t at = gt_map_home(map, key);
    while (map->entries[at].key && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

static bool grow(struct gt_map *map)
{
    struct gt_map larger = {.capacity = map->capacity ? 2 * map->capacity : FIRST_CAPACITY,
                            .count = map->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(map, entry));)
        *probe(&larger, entry->key) = *entry;
    free(map->entries);
    *map = larger;
    return true;
}

struct gt_map_entry *gt_map_put(struct gt_map *map, uint64_t key)
{
    if (2 * map->count >= map->capacity && !grow(map))
        return gt_map_find(map, key);
    struct gt_map_entry *entry = probe(map, key);
    if (!entry->key) {
        entry->key = key;
        map->count++;
    }
    return entry;
}

/* Later entries of the run move up into the hole, so that no tombstone is needed. */
void gt_map_remove(struct gt_map *map, struct gt_map_entry *entry)
{
    size_t mask = map->capacity - 1, hole = (size_t)(entry - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
        size_t distance = (at - gt_map_home(map, map->entries[at].key)) & mask;
        if (distance >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole] = (struct gt_map_entry){0};
    map->count--;
}

struct gt_map_entry *gt_map_next(const struct gt_map *map, const struct gt_map_entry *entry)
{
    for (size_t at = entry ? (size_t)(entry - map->entries) + 1 : 0; at < map->capacity; at++)
        if (map->entries[at].key)
            return &map->entries[at];
    return NULL;
}

void gt_map_free(struct gt_map *map)
{
    free(map->entries);
    *map = (struct gt_map){0};
}

void gt_map_free_pointers(struct gt_map *map)
{
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(map, entry));)
        free(entry->pointer);
    gt_map_free(map);
}
