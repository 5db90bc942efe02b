/* What the hooks of all enqueue functions do around the runtime's call. Work is described after the
 * runtime has accepted it, and with that its pointers. */
#ifndef GT_GUEST_OPENCL_ENQUEUE_H
#define GT_GUEST_OPENCL_ENQUEUE_H

#include "guest/opencl/layer.h"
#include "guest/opencl/queues.h"
#include "guest/origin.h"

struct gt_cl_enqueue {
    bool wanted;
    struct gt_cl_queue *queue; /* NULL if we cannot record on it */
    cl_event *event;           /* to pass to the runtime */
    cl_event own_event;
    struct gt_cl_command command;
    struct gt_work work;
};

void gt_cl_prepare(struct gt_cl_enqueue *enqueue, struct gt_cl_queue *queue);

/* `event` is the program's. `what` is a gt_capture bit. */
static inline void gt_cl_begin(struct gt_cl_enqueue *enqueue, uint32_t what, cl_command_queue queue,
                               cl_event *event)
{
    enqueue->event = event;
    enqueue->wanted = gt_capturing(what);
    if (enqueue->wanted)
        gt_cl_prepare(enqueue, gt_cl_queue(queue));
}

/* Call it as soon as the runtime returns. It says whether there is work to record. */
static inline bool gt_cl_accepted(struct gt_cl_enqueue *enqueue, cl_int status)
{
    if (!enqueue->wanted || status != GT_CL_SUCCESS)
        return false;
    if (GT_UNLIKELY(!enqueue->queue)) {
        gt_lose(GT_LOST_NOT_UNDERSTOOD, 1);
        return false;
    }
    if (enqueue->command.before)
        enqueue->command.after = gt_now_ns();
    return true;
}

/* After the work's record was stored, or could not be: watches the command until it ends. */
void gt_cl_watch(struct gt_cl_enqueue *enqueue, bool stored);

/* Records a copy or fill, if the runtime accepted it, and returns the status. */
cl_int gt_cl_end_copy(struct gt_cl_enqueue *enqueue, cl_int status, enum gt_copy_type type,
                      uint64_t bytes, bool blocking);

#endif
