#include "export/lanes.h"

/* A slice goes to the first of these lanes that it fits. The others hold one slice at a time and
 * form a heap by its end, so that thousands of overlapping ranges cost little more than a few. */
enum { FIRST_LANES = 8 };

struct track {
    GT_ARRAY(struct gt_lane) lanes;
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

static uint64_t end_of(const struct gt_lane *lane)
{
    return lane->ends.items[0];
}

/* Moves a lane whose end has changed to its place in the heap, and returns that. */
static struct gt_lane *settle(struct gt_lane *heap, size_t count, size_t at)
{
    struct gt_lane lane = heap[at];
    for (; at && end_of(&heap[(at - 1) / 2]) > end_of(&lane); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && end_of(&heap[child + 1]) < end_of(&heap[child]);
        if (end_of(&heap[child]) >= end_of(&lane))
            break;
        heap[at] = heap[child];
    }
    heap[at] = lane;
    return &heap[at];
}

struct gt_lane *gt_find_lane(struct gt_lanes *lanes, const struct gt_track *track,
                             const struct gt_record *record)
{
    struct track *own = find_track(lanes, track);
    size_t at = 0, tried = GT_MIN(own->lanes.count, FIRST_LANES + 1);
    while (at < tried &&
           !fits(&own->lanes.items[at], record, track->type == GT_THREAD_TRACK && at < FIRST_LANES))
        at++;
    if (at == tried) {
        at = own->lanes.count;
        *GT_PUSH(&own->lanes) = (struct gt_lane){.is_first = !at};
    }
    struct gt_lane *lane = &own->lanes.items[at];
    *GT_PUSH(&lane->ends) = record->end;
    if (at < FIRST_LANES)
        return lane;
    return settle(own->lanes.items + FIRST_LANES, own->lanes.count - FIRST_LANES, at - FIRST_LANES);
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
