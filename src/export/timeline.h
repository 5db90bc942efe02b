/* What Perfetto and Chrome JSON share: which tracks there are, and what lies on them. */
#ifndef GT_EXPORT_TIMELINE_H
#define GT_EXPORT_TIMELINE_H

#include "export/lanes.h"

/* A reading is of a whole GPU, and so of no process. */
enum gt_counter_track_type { GT_BYTES_TRACK, GT_HARDWARE_TRACK, GT_READING_TRACK };

struct gt_counter_track {
    char *name;
    enum gt_counter_track_type type;
    uint64_t number; /* the painter's */
};

/* Names may hold any bytes. Those that define something return a number for it other than 0. */
struct gt_painter {
    void (*begin_process)(void *context);
    uint64_t (*define_lane)(void *context, const struct gt_track *track, bool is_first,
                            const char *name);
    uint64_t (*define_counter)(void *context, const struct gt_counter_track *counter);
    void (*draw_slice)(void *context, const struct gt_event *event, uint64_t lane);
    void (*draw_value)(void *context, const struct gt_counter_track *counter, uint64_t time,
                       double value);
    void (*draw_loss)(void *context, const struct gt_loss *loss, const char *name);
    bool has_queue_tracks;
};

void gt_paint_timeline(struct gt_job *job, const struct gt_painter *painter, void *context);

#endif
