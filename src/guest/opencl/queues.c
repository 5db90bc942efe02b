#include "guest/opencl/queues.h"

#include "guest/opencl/layer.h"

#include <stdlib.h>

struct gt_cl_handles gt_cl_queues;
static atomic_uint streams;
static atomic_bool hiding; /* on any queue */

static void read_properties(struct gt_cl_queue *queue, cl_command_queue handle)
{
    cl_ulong properties = 0;
    (void)GT_CL_ASK(clGetCommandQueueInfo, handle, CL_QUEUE_PROPERTIES, &properties);
    queue->profiles = properties & GT_CL_QUEUE_PROFILING_ENABLE;
    if (properties & GT_CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        queue->flight.unordered = true;
}

/* An entry outlives its queue, whose events the program may still ask about. */
static struct gt_cl_queue *add_queue(cl_command_queue handle, const struct gt_cl_request *request)
{
    cl_device_id own_device;
    if (!handle || !GT_CL_ASK(clGetCommandQueueInfo, handle, CL_QUEUE_DEVICE, &own_device))
        return NULL;
    struct gt_cl_device *device = gt_cl_device(own_device);
    if (!device)
        return NULL;
    struct gt_cl_queue *queue = gt_cl_find(&gt_cl_queues, handle);
    bool reused = queue && !gt_cl_in_flight(&queue->flight);
    if (!reused) {
        if (!(queue = calloc(1, sizeof *queue)))
            return NULL;
        queue->entry.handle = handle;
        gt_cl_flight_init(&queue->flight, &device->clock);
    }
    queue->device = device;
    queue->own_device = own_device;
    queue->stream = ++streams;
    queue->first_thread = queue->early_samples = 0;
    queue->flight.clock = &device->clock;
    queue->flight.unordered = false;
    queue->request = *request;
    read_properties(queue, handle);
    if (request->hides_profiling)
        hiding = true;
    if (!reused)
        gt_cl_insert(&gt_cl_queues, &queue->entry);
    return queue;
}

struct gt_cl_queue *gt_cl_adopt_queue(cl_command_queue handle)
{
    return add_queue(handle, &(struct gt_cl_request){0});
}

struct gt_cl_queue *gt_cl_queue_of_event(cl_event event)
{
    cl_command_queue handle;
    return GT_CL_ASK(clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE, &handle)
               ? gt_cl_find(&gt_cl_queues, handle)
               : NULL;
}

/* If the runtime refuses our request, the program gets its answer to the original. */
static cl_command_queue create_queue(cl_context context, cl_device_id device, cl_ulong properties,
                                     cl_int *status)
{
    __auto_type create = GT_NEXT(clCreateCommandQueue, create_queue);
    cl_command_queue queue = NULL;
    if (!(properties & GT_CL_QUEUE_PROFILING_ENABLE))
        queue = create(context, device, properties | GT_CL_QUEUE_PROFILING_ENABLE, status);
    struct gt_cl_request request = {.hides_profiling = queue != NULL};
    if (!queue)
        queue = create(context, device, properties, status);
    add_queue(queue, &request);
    return queue;
}

/* Keeps the list in the request and writes ours, unless the queue should stay as it is. */
static bool add_profiling(const cl_ulong *list, struct gt_cl_request *request, cl_ulong *ours)
{
    size_t count = 0;
    bool found = false;
    for (; list && list[count]; count += 2) {
        if (count + 2 >= GT_CL_MAX_QUEUE_PROPERTIES)
            return false;
        ours[count] = request->list[count] = list[count];
        ours[count + 1] = request->list[count + 1] = list[count + 1];
        if (list[count] != GT_CL_QUEUE_PROPERTIES)
            continue;
        if (list[count + 1] & (GT_CL_QUEUE_PROFILING_ENABLE | GT_CL_QUEUE_ON_DEVICE))
            return false;
        ours[count + 1] |= GT_CL_QUEUE_PROFILING_ENABLE;
        found = true;
    }
    request->count = list ? count + 1 : 0;
    if (!found) {
        ours[count] = GT_CL_QUEUE_PROPERTIES;
        ours[count + 1] = GT_CL_QUEUE_PROFILING_ENABLE;
    }
    return true;
}

cl_command_queue gt_cl_create_queue(gt_cl_queue_maker *create, cl_context context,
                                    cl_device_id device, const cl_ulong *list, cl_int *status)
{
    struct gt_cl_request request = {0};
    cl_ulong ours[GT_CL_MAX_QUEUE_PROPERTIES + 2] = {0};
    cl_command_queue queue = NULL;
    if (add_profiling(list, &request, ours))
        queue = create(context, device, ours, status);
    request.hides_profiling = request.hides_list = queue != NULL;
    if (!queue)
        queue = create(context, device, list, status);
    add_queue(queue, &request);
    return queue;
}

static cl_command_queue create_queue_with_properties(cl_context context, cl_device_id device,
                                                     const cl_ulong *list, cl_int *status)
{
    return gt_cl_create_queue(
        GT_NEXT(clCreateCommandQueueWithProperties, create_queue_with_properties), context, device,
        list, status);
}

static void hide_profiling_flag(void *value)
{
    cl_ulong properties;
    memcpy(&properties, value, sizeof properties);
    properties &= ~(cl_ulong)GT_CL_QUEUE_PROFILING_ENABLE;
    memcpy(value, &properties, sizeof properties);
}

static cl_int get_queue_info(cl_command_queue handle, GT_CL_QUERY)
{
    if (name == GT_CL_QUEUE_REFERENCE_COUNT)
        gt_cl_collect(NULL, 0); /* our events refer to it */
    if (name != GT_CL_QUEUE_PROPERTIES && name != GT_CL_QUEUE_PROPERTIES_ARRAY)
        return gt_cl.clGetCommandQueueInfo(handle, name, size, value, size_out);

    const struct gt_cl_queue *queue = gt_cl_find(&gt_cl_queues, handle);
    size_t unused;
    if (name == GT_CL_QUEUE_PROPERTIES_ARRAY && queue && queue->request.hides_list &&
        gt_cl.clGetCommandQueueInfo(handle, name, 0, NULL, &unused) == GT_CL_SUCCESS)
        return gt_cl_answer(queue->request.list, queue->request.count * sizeof(cl_ulong), size,
                            value, size_out);
    cl_int status = gt_cl.clGetCommandQueueInfo(handle, name, size, value, size_out);
    if (name == GT_CL_QUEUE_PROPERTIES && status == GT_CL_SUCCESS && value && queue &&
        queue->request.hides_profiling)
        hide_profiling_flag(value);
    return status;
}

static cl_int set_queue_property(cl_command_queue handle, cl_ulong properties, cl_uint enable,
                                 cl_ulong *old)
{
    struct gt_cl_queue *queue = gt_cl_find(&gt_cl_queues, handle);
    cl_ulong kept = queue && !enable ? GT_CL_QUEUE_PROFILING_ENABLE : 0;
    cl_int status = GT_NEXT(clSetCommandQueueProperty,
                            set_queue_property)(handle, properties & ~kept, enable, old);
    if (status != GT_CL_SUCCESS || !queue)
        return status;
    if (old && queue->request.hides_profiling)
        hide_profiling_flag(old);
    if (properties & GT_CL_QUEUE_PROFILING_ENABLE) {
        queue->request.hides_profiling = !enable;
        hiding = true;
    }
    read_properties(queue, handle);
    return status;
}

static cl_int get_profiling_info(cl_event event, GT_CL_QUERY)
{
    const struct gt_cl_queue *queue = hiding ? gt_cl_queue_of_event(event) : NULL;
    if (queue && queue->request.hides_profiling)
        return GT_CL_PROFILING_INFO_NOT_AVAILABLE;
    cl_int status = gt_cl.clGetEventProfilingInfo(event, name, size, value, size_out);
    if (status == GT_CL_SUCCESS)
        gt_cl_collect(&event, 1);
    return status;
}

void gt_cl_hook_queues(void)
{
    GT_HOOK(clCreateCommandQueue, create_queue);
    GT_HOOK(clCreateCommandQueueWithProperties, create_queue_with_properties);
    GT_HOOK(clGetCommandQueueInfo, get_queue_info);
    GT_HOOK(clSetCommandQueueProperty, set_queue_property);
    GT_HOOK(clGetEventProfilingInfo, get_profiling_info);
}
