#include "export/lanes.h"

/* Slices go to the first lane that fits. Past these, two more are tried in turn, so that thousands
 * of overlapping ranges cost no more each than a few. */
enum { FIRST_LANES = 16, TRIES = FIRST_LANES + 2 };

struct track {
    GT_ARRAY(struct gt_lane) lanes;
    size_t turn;
};

static inline struct gt_map_entry *entry_of(struct gt_map *map, uint64_t key)
{
    struct gt_map_entry *entry = gt_map_find(map, key);
    return entry ? entry : gt_map_entry(map, key);
}

static struct track *find_track(struct gt_lanes *lanes, const struct gt_track *track)
{
    uint64_t agent = track->agent ? track->agent->position : 0;
    uint64_t thread = track->thread ? track->thread->id : 0;
    struct gt_map_entry *owner =
        entry_of(&lanes->owners, (uint64_t)track->type << 56 | agent << 32 | thread);
    if (!owner->value)
        owner->value = lanes->owners.count;
    struct gt_map_entry *entry = entry_of(&lanes->tracks, owner->value << 32 | track->number);
    if (!entry->pointer)
        entry->pointer = gt_zeroed(1, sizeof(struct track));
    return entry->pointer;
}

static bool fits(struct gt_lane *lane, const struct gt_record *record, bool nests)
{
    while (lane->ends.count && lane->ends.items[lane->ends.count - 1] <= record->begin)
        lane->ends.count--;
    return !lane->ends.count || (nests && record->end <= lane->ends.items[lane->ends.count - 1]);
}

struct gt_lane *gt_find_lane(struct gt_lanes *lanes, const struct gt_track *track,
                             const struct gt_record *record)
{
    struct track *own = find_track(lanes, track);
    size_t count = own->lanes.count;
    struct gt_lane *lane = NULL;
    for (size_t i = 0; !lane && i < GT_MIN(count, TRIES); i++) {
        size_t tried = i < FIRST_LANES ? i : FIRST_LANES + own->turn++ % (count - FIRST_LANES);
        if (fits(&own->lanes.items[tried], record, track->type == GT_THREAD_TRACK))
            lane = &own->lanes.items[tried];
    }
    if (!lane) {
        lane = GT_PUSH(&own->lanes);
        *lane = (struct gt_lane){.is_first = !count};
    }
    *GT_PUSH(&lane->ends) = record->end;
    return lane;
}

void gt_free_lanes(struct gt_lanes *lanes)
{
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&lanes->tracks, entry));) {
        struct track *track = entry->pointer;
        for (size_t i = 0; i < track->lanes.count; i++)
            free(track->lanes.items[i].ends.items);
        free(track->lanes.items);
        free(track);
    }
    gt_map_free(&lanes->tracks);
    gt_map_free(&lanes->owners);
    *lanes = (struct gt_lanes){0};
}
