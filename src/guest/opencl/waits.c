/* The ways in which a program learns that work has ended, or could notice that we hold its events.
 * Each records the finished work and lets its events go before the program goes on. */
#include "guest/opencl/layer.h"
#include "guest/opencl/queues.h"

#include <stdlib.h>

typedef void event_callback(cl_event event, cl_int status, void *data);

struct notice {
    event_callback *callback;
    void *data;
};

static cl_int finish(cl_command_queue queue)
{
    cl_int status = GT_NEXT(clFinish, finish)(queue);
    gt_cl_collect(NULL, 0);
    return status;
}

static cl_int wait_for_events(cl_uint count, const cl_event *events)
{
    cl_int status = GT_NEXT(clWaitForEvents, wait_for_events)(count, events);
    gt_cl_collect(events, status == GT_CL_SUCCESS ? count : 0);
    return status;
}

static cl_int get_event_info(cl_event event, GT_CL_QUERY)
{
    struct gt_cl_queue *queue;
    if (name == GT_CL_EVENT_REFERENCE_COUNT && (queue = gt_cl_queue_of_event(event)))
        return gt_cl_count_references(&queue->flight, event, size, value, size_out);
    cl_int status = gt_cl.clGetEventInfo(event, name, size, value, size_out);
    if (name == GT_CL_EVENT_COMMAND_EXECUTION_STATUS && status == GT_CL_SUCCESS && value) {
        cl_int execution;
        memcpy(&execution, value, sizeof execution);
        if (execution <= GT_CL_COMPLETE)
            gt_cl_collect(&event, 1);
    }
    return status;
}

static void notify(cl_event event, cl_int status, void *data)
{
    struct notice notice = *(struct notice *)data;
    free(data);
    gt_cl_collect(&event, 1);
    notice.callback(event, status, notice.data);
}

static cl_int set_event_callback(cl_event event, cl_int trigger, event_callback *callback,
                                 void *data)
{
    __auto_type set = GT_NEXT(clSetEventCallback, set_event_callback);
    struct notice *notice = trigger == GT_CL_COMPLETE && callback ? malloc(sizeof *notice) : NULL;
    if (!notice)
        return set(event, trigger, callback, data);
    *notice = (struct notice){callback, data};
    cl_int status = set(event, trigger, notify, notice);
    if (status != GT_CL_SUCCESS)
        free(notice);
    return status;
}

static cl_int release_queue(cl_command_queue queue)
{
    gt_cl_collect(NULL, 0);
    return GT_NEXT(clReleaseCommandQueue, release_queue)(queue);
}

static cl_int release_context(cl_context context)
{
    gt_cl_collect(NULL, 0);
    return GT_NEXT(clReleaseContext, release_context)(context);
}

static cl_int get_context_info(cl_context context, GT_CL_QUERY)
{
    if (name == GT_CL_CONTEXT_REFERENCE_COUNT)
        gt_cl_collect(NULL, 0);
    return gt_cl.clGetContextInfo(context, name, size, value, size_out);
}

void gt_cl_hook_waits(void)
{
    GT_HOOK(clFinish, finish);
    GT_HOOK(clWaitForEvents, wait_for_events);
    GT_HOOK(clGetEventInfo, get_event_info);
    GT_HOOK(clSetEventCallback, set_event_callback);
    GT_HOOK(clReleaseCommandQueue, release_queue);
    GT_HOOK(clReleaseContext, release_context);
    GT_HOOK(clGetContextInfo, get_context_info);
}
