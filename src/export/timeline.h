/* What Perfetto and Chrome JSON share: which tracks there are, and what lies on them. */
#ifndef GT_EXPORT_TIMELINE_H
#define GT_EXPORT_TIMELINE_H

#include "export/lanes.h"

/* Names may hold any bytes. Those that define something return a number for it other than 0. */
struct gt_painter {
    void (*begin_process)(void *context);
    uint64_t (*define_lane)(void *context, const struct gt_track *track, bool is_first,
                            const char *name);
    uint64_t (*define_counter)(void *context, const char *name);
    void (*draw_slice)(void *context, const struct gt_event *event, uint64_t lane);
    void (*draw_bytes)(void *context, uint64_t counter, const char *name, uint64_t time,
                       uint64_t bytes);
    void (*draw_loss)(void *context, const struct gt_loss *loss, const char *name);
    bool has_queue_tracks;
    /* For the readings of a whole GPU. *track is 0 at first, and is the painter's to set. */
    void (*draw_reading)(void *context, uint64_t *track, const char *name, uint64_t time,
                         double value);
};

void gt_paint_timeline(struct gt_job *job, const struct gt_painter *painter, void *context);

#endif
