/* Viewers need the slices of a track to nest. What overlaps in another way keeps its true times and
 * goes to a further lane of the same track. */
#ifndef GT_EXPORT_LANES_H
#define GT_EXPORT_LANES_H

#include "export/events.h"

enum gt_track_type {
    GT_THREAD_TRACK = 1, /* the only one whose slices nest */
    GT_SPAN_TRACK,       /* start/stop ranges */
    GT_UNFINISHED_TRACK,
    GT_STREAM_TRACK,
    GT_QUEUE_TRACK,
    GT_COPY_TRACK,
    GT_MEMORY_TRACK,
};

struct gt_track {
    enum gt_track_type type;
    const struct gt_agent *agent;   /* or NULL */
    const struct gt_thread *thread; /* or NULL */
    uint32_t number;                /* of a stream or queue */
};

struct gt_lane {
    GT_ARRAY(uint64_t) ends; /* of its open slices */
    bool is_first;
    uint64_t number; /* the format's own, 0 at first */
};

/* A zeroed one is empty. */
struct gt_lanes {
    struct gt_map owners, tracks;
};

/* The track of a call or range. */
static inline struct gt_track gt_host_track(const struct gt_event *event)
{
    bool nests = event->domain != GT_MARKER_DOMAIN || event->record->type != GT_START_STOP;
    return (struct gt_track){nests ? GT_THREAD_TRACK : GT_SPAN_TRACK, NULL, event->thread, 0};
}

/* A track's records must come by rising start. The lane is valid until the next call. */
struct gt_lane *gt_find_lane(struct gt_lanes *lanes, const struct gt_track *track,
                             const struct gt_record *record);
void gt_free_lanes(struct gt_lanes *lanes);

#endif
