/* A program gets the functions of extensions as pointers into a driver, which bypass all layers. We
 * put our own in place of those that make queues or enqueue work. */
#include "guest/opencl/enqueue.h"

#include <stdlib.h>

enum extension { CREATE_QUEUE, COMMAND_BUFFER, COPY, FILL, SET, EXTENSION_COUNT };

struct platform {
    struct gt_cl_entry entry;
    _Atomic gt_code functions[EXTENSION_COUNT];
};

static struct gt_cl_handles platforms;
static _Atomic gt_code latest[EXTENSION_COUNT]; /* for objects whose platform we cannot tell */

static gt_code original(enum extension extension, cl_device_id device)
{
    cl_platform_id handle = NULL;
    (void)GT_CL_ASK(clGetDeviceInfo, device, CL_DEVICE_PLATFORM, &handle);
    for (const struct platform *platform = gt_cl_find(&platforms, handle); platform;
         platform = gt_cl_find_older(&platform->entry))
        if (platform->functions[extension])
            return platform->functions[extension];
    return latest[extension];
}

static gt_code original_for(enum extension extension, cl_command_queue handle)
{
    const struct gt_cl_queue *queue = gt_cl_queue(handle);
    return original(extension, queue ? queue->own_device : NULL);
}
#define ORIGINAL(extension, hook, queue) ((__typeof__(&(hook)))original_for(extension, queue))

static cl_command_queue create_queue(cl_context context, cl_device_id device, const cl_ulong *list,
                                     cl_int *status)
{
    return gt_cl_create_queue((gt_cl_queue_maker *)original(CREATE_QUEUE, device), context, device,
                              list, status);
}

/* Only the driver knows where the two ends of unified shared memory lie. */
static cl_int copy(cl_command_queue queue, cl_uint blocking, void *target, const void *source,
                   size_t size, GT_CL_EVENTS)
{
    __auto_type next = ORIGINAL(COPY, copy, queue);
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = next(queue, blocking, target, source, size, wait_count, waits, enqueue.event);
    return gt_cl_end_copy(&enqueue, status, GT_COPY_OTHER, size, blocking);
}

static cl_int fill(cl_command_queue queue, void *target, const void *pattern, size_t pattern_size,
                   size_t size, GT_CL_EVENTS)
{
    __auto_type next = ORIGINAL(FILL, fill, queue);
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status =
        next(queue, target, pattern, pattern_size, size, wait_count, waits, enqueue.event);
    return gt_cl_end_copy(&enqueue, status, GT_FILL, size, false);
}

static cl_int set(cl_command_queue queue, void *target, cl_int byte, size_t size, GT_CL_EVENTS)
{
    __auto_type next = ORIGINAL(SET, set, queue);
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = next(queue, target, byte, size, wait_count, waits, enqueue.event);
    return gt_cl_end_copy(&enqueue, status, GT_FILL, size, false);
}

/* Its commands have no events, and so no times. */
static cl_int enqueue_command_buffer(cl_uint count, cl_command_queue *queues, void *buffer,
                                     GT_CL_EVENTS)
{
    static atomic_flag explained = ATOMIC_FLAG_INIT;
    cl_int status =
        ORIGINAL(COMMAND_BUFFER, enqueue_command_buffer,
                 count && queues ? *queues : NULL)(count, queues, buffer, wait_count, waits, event);
    if (status == GT_CL_SUCCESS &&
        (gt_capturing(GT_CAPTURE_KERNELS) || gt_capturing(GT_CAPTURE_COPIES))) {
        gt_lose(GT_LOST_NOT_UNDERSTOOD, 1);
        if (!atomic_flag_test_and_set(&explained))
            gt_warn("the commands in OpenCL command buffers are not recorded; each run of a buffer "
                    "counts as one lost operation");
    }
    return status;
}

static const struct {
    const char *name;
    gt_code hook;
} hooks[EXTENSION_COUNT] = {
    [CREATE_QUEUE] = {"clCreateCommandQueueWithPropertiesKHR", (gt_code)create_queue},
    [COMMAND_BUFFER] = {"clEnqueueCommandBufferKHR", (gt_code)enqueue_command_buffer},
    [COPY] = {"clEnqueueMemcpyINTEL", (gt_code)copy},
    [FILL] = {"clEnqueueMemFillINTEL", (gt_code)fill},
    [SET] = {"clEnqueueMemsetINTEL", (gt_code)set},
};

static gt_code replace(cl_platform_id handle, enum extension extension, gt_code function)
{
    struct platform *platform = gt_cl_find(&platforms, handle);
    if (!platform) {
        if (!(platform = calloc(1, sizeof *platform)))
            return function;
        platform->entry.handle = handle;
        gt_cl_insert(&platforms, &platform->entry);
    }
    /* A command buffer does not tell its platform, so only one platform's can pass through us. */
    gt_code other = latest[extension];
    if (extension == COMMAND_BUFFER && other && other != function) {
        gt_warn("the command buffers of a second OpenCL platform are neither recorded nor counted");
        return function;
    }
    latest[extension] = platform->functions[extension] = function;
    return hooks[extension].hook;
}

static void *get_function(cl_platform_id platform, const char *name)
{
    void *function =
        GT_NEXT(clGetExtensionFunctionAddressForPlatform, get_function)(platform, name);
    for (unsigned i = 0; function && i < EXTENSION_COUNT; i++)
        if (strcmp(name, hooks[i].name) == 0)
            return (void *)replace(platform, i, (gt_code)function);
    return function;
}

void gt_cl_hook_extensions(void)
{
    GT_HOOK(clGetExtensionFunctionAddressForPlatform, get_function);
}
