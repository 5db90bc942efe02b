/* Where work comes from: the thread, call and ranges of its launch. */
#ifndef GT_GUEST_ORIGIN_H
#define GT_GUEST_ORIGIN_H

#include "guest/recorder.h"

/* Fills in thread, call, launched, range and scope from the calling thread. */
static inline void gt_note_origin(struct gt_work *work)
{
    work->record.thread = gt_thread_id();
    work->call = gt_thread.call;
    work->launched = gt_thread.call ? gt_thread.call_begin : gt_ticks();
}

#endif
