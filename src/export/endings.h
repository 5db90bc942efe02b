/* Events come by their start. These are the ends still to come, earliest first. */
#ifndef GT_EXPORT_ENDINGS_H
#define GT_EXPORT_ENDINGS_H

#include "support/memory.h"

struct gt_ending {
    uint64_t time, value;
    uint32_t thread;
};

/* A heap. A zeroed one is empty; free its items. */
typedef GT_ARRAY(struct gt_ending) gt_endings;

void gt_add_ending(gt_endings *endings, struct gt_ending ending);
/* Takes the earliest, unless there is none up to that time. */
bool gt_take_ending(gt_endings *endings, uint64_t time, struct gt_ending *ending);

#endif
