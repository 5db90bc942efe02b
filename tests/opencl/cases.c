/* Programs that look closely at the runtime. The first argument names one. */
#include "common.h"

#include <CL/cl_ext.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { SIDE = 32, PIXEL = 4 };

static struct setup setup;
static cl_kernel alpha;
static char host[BUFFER_BYTES];
static const size_t origin[3];

static cl_command_queue new_queue(cl_command_queue_properties properties)
{
    return MAKE(clCreateCommandQueue, setup.context, setup.devices[0], properties);
}

static cl_mem new_buffer(cl_mem_flags flags, size_t size)
{
    return MAKE(clCreateBuffer, setup.context, flags, size, NULL);
}

static const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};

static cl_mem new_image(void)
{
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = SIDE, .image_height = SIDE};
    return MAKE(clCreateImage, setup.context, 0, &format, &shape, NULL);
}

static void copy_buffers(cl_command_queue q)
{
    cl_mem a = setup.buffer, b = new_buffer(0, 9000);
    CL(clEnqueueWriteBuffer(q, a, CL_FALSE, 0, 101, host, 0, NULL, NULL));
    CL(clEnqueueReadBuffer(q, a, CL_TRUE, 0, 102, host, 0, NULL, NULL));
    CL(clEnqueueCopyBuffer(q, a, b, 1, 2, 103, 0, NULL, NULL));
    CL(clEnqueueFillBuffer(q, a, "abcd", 4, 8, 104, 0, NULL, NULL));
    CL(clEnqueueWriteBufferRect(q, a, CL_TRUE, origin, origin, (size_t[]){3, 5, 7}, 0, 0, 0, 0,
                                host, 0, NULL, NULL));
    CL(clEnqueueReadBufferRect(q, a, CL_TRUE, origin, origin, (size_t[]){53, 2, 1}, 64, 0, 0, 0,
                               host, 0, NULL, NULL));
    CL(clEnqueueCopyBufferRect(q, a, b, origin, origin, (size_t[]){9, 6, 2}, 0, 0, 0, 0, 0, NULL,
                               NULL));
    const cl_map_flags ways[] = {CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION};
    for (size_t i = 0; i < GT_COUNT(ways); i++) {
        void *mapped = MAKE(clEnqueueMapBuffer, q, a, CL_TRUE, ways[i], 0, 110 + i, 0, NULL, NULL);
        CL(clEnqueueUnmapMemObject(q, a, mapped, 0, NULL, NULL));
    }
    CL(clEnqueueMigrateMemObjects(q, 1, &b, 0, 0, NULL, NULL));
}

static void copy_images(cl_command_queue q)
{
    cl_mem a = new_image(), b = new_image();
    size_t row;
    CL(clEnqueueWriteImage(q, a, CL_TRUE, origin, (size_t[]){10, 1, 1}, 0, 0, host, 0, NULL, NULL));
    CL(clEnqueueReadImage(q, a, CL_TRUE, origin, (size_t[]){10, 2, 1}, 0, 0, host, 0, NULL, NULL));
    CL(clEnqueueCopyImage(q, a, b, origin, origin, (size_t[]){10, 3, 1}, 0, NULL, NULL));
    CL(clEnqueueCopyImageToBuffer(q, a, setup.buffer, origin, (size_t[]){10, 4, 1}, 0, 0, NULL,
                                  NULL));
    CL(clEnqueueCopyBufferToImage(q, setup.buffer, a, 0, origin, (size_t[]){10, 5, 1}, 0, NULL,
                                  NULL));
    CL(clEnqueueFillImage(q, a, host, origin, (size_t[]){10, 6, 1}, 0, NULL, NULL));
    void *mapped = MAKE(clEnqueueMapImage, q, a, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, origin,
                        (size_t[]){10, 7, 1}, &row, NULL, 0, NULL, NULL);
    CL(clEnqueueUnmapMemObject(q, a, mapped, 0, NULL, NULL));
}

static void copy_shared(cl_command_queue q)
{
    char *a = clSVMAlloc(setup.context, CL_MEM_READ_WRITE, 4096, 0);
    char *b = clSVMAlloc(setup.context, CL_MEM_READ_WRITE, 2048, 0);
    CL(clEnqueueSVMMemcpy(q, CL_FALSE, a + 8, host, 301, 0, NULL, NULL));
    CL(clEnqueueSVMMemcpy(q, CL_TRUE, host, a + 16, 302, 0, NULL, NULL));
    CL(clEnqueueSVMMemcpy(q, CL_TRUE, b, a, 303, 0, NULL, NULL));
    CL(clEnqueueSVMMemFill(q, a, "", 1, 304, 0, NULL, NULL));
    CL(clEnqueueSVMMap(q, CL_TRUE, CL_MAP_WRITE, a, 305, 0, NULL, NULL));
    CL(clEnqueueSVMUnmap(q, a, 0, NULL, NULL));
    CL(clEnqueueSVMMigrateMem(q, 1, (const void **)&b, NULL, CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL,
                              NULL));
}

static void copies(void)
{
    cl_command_queue queue = new_queue(0);
    copy_buffers(queue);
    copy_images(queue);
    copy_shared(queue);
    CL(clFinish(queue));
}

static void memory(void)
{
    cl_mem buffer = new_buffer(0, 1000), pinned = new_buffer(CL_MEM_ALLOC_HOST_PTR, 2000);
    cl_mem image = new_image();
    cl_mem flat = MAKE(clCreateImage2D, setup.context, 0, &format, 16, 16, 0, NULL);
    cl_mem listed = MAKE(clCreateBufferWithProperties, setup.context, NULL, 0, 5000, NULL);
    cl_mem part = MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                       &(cl_buffer_region){0, 100});
    void *shared = clSVMAlloc(setup.context, CL_MEM_READ_WRITE, 3000, 0);
    void *queued = clSVMAlloc(setup.context, CL_MEM_READ_WRITE, 6000, 0);
    check(clCreateBuffer(setup.context, 0, 0, NULL, NULL) != NULL, "an empty buffer");
    CL(clRetainMemObject(pinned));
    /* The part keeps its buffer, and the second reference the pinned one. */
    const cl_mem order[] = {buffer, pinned, image, part, flat, listed, pinned};
    for (size_t i = 0; i < GT_COUNT(order); i++)
        CL(clReleaseMemObject(order[i]));
    clSVMFree(setup.context, shared);
    cl_command_queue queue = new_queue(0);
    CL(clEnqueueSVMFree(queue, 1, &queued, NULL, NULL, 0, NULL, NULL));
    CL(clFinish(queue));
}

static void nothing(void *unused)
{
    (void)unused;
}

static void shapes(void)
{
    cl_command_queue queue = new_queue(0);
    CL(clEnqueueNDRangeKernel(queue, alpha, 3, NULL, (size_t[]){8, 4, 6}, (size_t[]){4, 2, 3}, 0,
                              NULL, NULL));
    CL(clEnqueueNDRangeKernel(queue, alpha, 2, NULL, (size_t[]){8, 4}, NULL, 0, NULL, NULL));
    CL(clEnqueueTask(queue, alpha, 0, NULL, NULL));
    CL(clEnqueueNativeKernel(queue, nothing, host, 1, 0, NULL, NULL, 0, NULL, NULL));
    cl_kernel tiled = make_kernel(&setup, "tiled", 0);
    for (size_t bytes = 64; bytes <= 128; bytes *= 2) {
        CL(clSetKernelArg(tiled, 2, bytes, NULL));
        launch(queue, tiled, NULL, NULL);
    }
    /* These get each other's handles. */
    for (int i = 0; i < 20; i++) {
        cl_kernel kernel = make_kernel(&setup, i % 2 ? "beta" : "alpha", 0);
        launch(queue, kernel, NULL, NULL);
        CL(clFinish(queue));
        gt_sleep_ns(GT_MILLISECOND);
        CL(clReleaseKernel(kernel));
    }
}

/* Prints each kernel's duration as the runtime has it, and the host's times around it. */
static void times(void)
{
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_kernel spin = make_kernel(&setup, "spin", 2000);
    for (int i = 0; i < 100; i++) {
        cl_event event;
        cl_ulong begin, end;
        uint64_t before = gt_now_ns();
        launch(queue, spin, NULL, &event);
        CL(clWaitForEvents(1, &event));
        uint64_t after = gt_now_ns();
        CL(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof begin, &begin, NULL));
        CL(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", before, end - begin, after);
        gt_sleep_ns(i % 10 ? 0 : 20 * GT_MILLISECOND);
    }
}

#define SHOW(function, object, name)                                                             \
    do {                                                                                         \
        cl_ulong value[8] = {0};                                                                 \
        size_t size = 0;                                                                         \
        cl_int status = function(object, name, sizeof value, value, &size);                      \
        printf("%d %s: %d %zu %" PRIx64 " %" PRIx64 " %" PRIx64 ", short %d\n", __LINE__, #name, \
               status, size, value[0], value[1], value[2],                                       \
               function(object, name, 1, value, NULL));                                          \
    } while (0)

static void show_counts(cl_command_queue queue, cl_event event)
{
    SHOW(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT);
    SHOW(clGetCommandQueueInfo, queue, CL_QUEUE_REFERENCE_COUNT);
    SHOW(clGetContextInfo, setup.context, CL_CONTEXT_REFERENCE_COUNT);
    SHOW(clGetMemObjectInfo, setup.buffer, CL_MEM_REFERENCE_COUNT);
    SHOW(clGetKernelInfo, alpha, CL_KERNEL_REFERENCE_COUNT);
}

static void show_profiling(cl_event event)
{
    cl_ulong time;
    printf("profiling: %d\n",
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
}

/* PoCL's threads drop their references a little after the wait. Ours and those of two events stay.
 */
static void settle(cl_command_queue queue)
{
    CL(clFinish(queue));
    cl_uint count = CL_UINT_MAX;
    for (int i = 0; i < 5000 && count > 3; i++) {
        gt_sleep_ns(GT_MILLISECOND);
        CL(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof count, &count, NULL));
    }
    gt_sleep_ns(20 * GT_MILLISECOND);
}

static void inspect_queue(cl_command_queue queue)
{
    SHOW(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
    SHOW(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES_ARRAY);
    cl_event gate = MAKE(clCreateUserEvent, setup.context), event;
    launch(queue, alpha, gate, &event);
    show_counts(queue, event);
    show_profiling(event);
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
    launch(queue, alpha, NULL, NULL);
    settle(queue);
    show_counts(queue, event);
    SHOW(clGetEventInfo, gate, CL_EVENT_REFERENCE_COUNT);
    show_profiling(gate);
    CL(clReleaseCommandQueue(queue));
    show_profiling(event);
    CL(clReleaseEvent(event));
    CL(clReleaseEvent(gate));
    SHOW(clGetContextInfo, setup.context, CL_CONTEXT_REFERENCE_COUNT);
}

static void show_refusals(void)
{
    cl_command_queue queue = new_queue(0);
    cl_event untouched = NULL;
    const size_t *wild = (const size_t *)8, grid = GRID;
    cl_int statuses[9];
    clCreateCommandQueue(setup.context, setup.devices[0], 1 << 20, &statuses[0]);
    clCreateCommandQueueWithProperties(setup.context, setup.devices[0], (cl_ulong[]){7, 7, 0},
                                       &statuses[1]);
    statuses[2] = clEnqueueNDRangeKernel(NULL, alpha, 1, NULL, &grid, NULL, 0, NULL, &untouched);
    statuses[3] = clEnqueueNDRangeKernel(queue, make_kernel(&setup, "tiled", 0), 1, NULL, &grid,
                                         NULL, 0, NULL, &untouched);
    statuses[4] = clEnqueueNDRangeKernel(queue, alpha, 9, NULL, wild, wild, 0, NULL, &untouched);
    statuses[5] = clEnqueueReadImage(queue, NULL, CL_TRUE, wild, wild, 0, 0, host, 0, NULL, NULL);
    clEnqueueMapBuffer(queue, setup.buffer, CL_TRUE, CL_MAP_READ, BUFFER_BYTES, 1, 0, NULL, NULL,
                       &statuses[6]);
    statuses[7] = clWaitForEvents(1, NULL);
    statuses[8] = clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 0, NULL, NULL);
    for (size_t i = 0; i < GT_COUNT(statuses); i++)
        printf("refusal %zu: %d\n", i, statuses[i]);
    check(untouched != NULL, "the event of a refused launch");
}

/* Prints all that could give a tracer away. */
static void inspect(void)
{
    const cl_queue_properties *lists[] = {
        NULL,
        (cl_ulong[]){0},
        (cl_ulong[]){CL_QUEUE_PROPERTIES, 0, 0},
        (cl_ulong[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
        (cl_ulong[]){CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
    };
    for (size_t i = 0; i < GT_COUNT(lists); i++)
        inspect_queue(
            MAKE(clCreateCommandQueueWithProperties, setup.context, setup.devices[0], lists[i]));
    inspect_queue(new_queue(0));
    inspect_queue(new_queue(CL_QUEUE_PROFILING_ENABLE));
    show_refusals();
}

static void die(cl_event event, cl_int status, void *data)
{
    (void)event, (void)status, (void)data;
    raise(SIGKILL);
}

static void wait_by(const char *way, cl_command_queue queue, cl_event last)
{
    cl_int status = CL_QUEUED;
    cl_ulong time;
    cl_event marker;
    if (!strcmp(way, "finish"))
        CL(clFinish(queue));
    else if (!strcmp(way, "event") || !strcmp(way, "backlog"))
        CL(clWaitForEvents(1, &last));
    else if (!strcmp(way, "read"))
        CL(clEnqueueReadBuffer(new_queue(0), setup.buffer, CL_TRUE, 0, 1, host, 1, &last, NULL));
    else if (!strcmp(way, "map"))
        MAKE(clEnqueueMapBuffer, queue, setup.buffer, CL_TRUE, CL_MAP_READ, 0, 1, 0, NULL, NULL);
    else if (!strcmp(way, "marker")) {
        CL(clEnqueueMarkerWithWaitList(new_queue(0), 1, &last, &marker));
        CL(clWaitForEvents(1, &marker));
    } else if (!strcmp(way, "status"))
        while (status != CL_COMPLETE)
            CL(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                              NULL));
    else if (!strcmp(way, "profile"))
        while (clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL))
            ;
    else if (!strcmp(way, "callback")) {
        CL(clSetEventCallback(last, CL_COMPLETE, die, NULL));
        pause();
    } else
        check(CL_INVALID_VALUE, way);
}

/* Learns that 200 kernels have ended, and is killed at once. */
static void wait_and_die(const char *way)
{
    bool backlog = !strcmp(way, "backlog");
    cl_command_queue queue = new_queue(CL_QUEUE_PROFILING_ENABLE |
                                       (backlog ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0));
    cl_event last, gate = MAKE(clCreateUserEvent, setup.context);
    cl_mem other = new_buffer(0, 1);
    for (int i = 0; backlog && i < 5000; i++)
        CL(clEnqueueFillBuffer(queue, other, "", 1, 0, 1, 1, &gate, NULL));
    for (int i = 0; i < 200; i++) {
        launch(queue, alpha, NULL, &last);
        if (backlog)
            wait_by(way, queue, last);
    }
    CL(clFlush(queue));
    wait_by(way, queue, last);
    raise(SIGKILL);
}

static atomic_int chained;

static void launch_next(cl_event event, cl_int status, void *queue)
{
    CL(status);
    if (++chained > 50)
        return;
    launch(queue, alpha, NULL, &event);
    CL(clSetEventCallback(event, CL_COMPLETE, launch_next, queue));
    CL(clFlush(queue));
}

/* Each kernel's callback launches the next. */
static void chain(void)
{
    launch_next(NULL, CL_COMPLETE, new_queue(0));
    while (chained <= 50)
        gt_sleep_ns(GT_MILLISECOND);
}

#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(setup.platform, #name))

static void command_buffer(void)
{
    cl_command_queue queue = new_queue(0);
    cl_command_buffer_khr buffer = MAKE(EXTENSION(clCreateCommandBufferKHR), 1, &queue, NULL);
    CL(EXTENSION(clCommandNDRangeKernelKHR)(buffer, NULL, NULL, alpha, 1, NULL, &(size_t){GRID},
                                            &(size_t){BLOCK}, 0, NULL, NULL, NULL));
    CL(EXTENSION(clFinalizeCommandBufferKHR)(buffer));
    for (int i = 0; i < 3; i++) {
        CL(EXTENSION(clEnqueueCommandBufferKHR)(0, NULL, buffer, 0, NULL, NULL));
        CL(clFinish(queue));
        gt_sleep_ns(20 * GT_MILLISECOND); /* PoCL makes it ready again after the wait */
    }
}

static void extensions(void)
{
    cl_command_queue queue = MAKE(EXTENSION(clCreateCommandQueueWithPropertiesKHR), setup.context,
                                  setup.devices[0], NULL);
    char *shared = clSVMAlloc(setup.context, CL_MEM_READ_WRITE, 4096, 0);
    CL(EXTENSION(clEnqueueMemFillINTEL)(queue, shared, "", 1, 401, 0, NULL, NULL));
    CL(EXTENSION(clEnqueueMemcpyINTEL)(queue, CL_TRUE, host, shared, 402, 0, NULL, NULL));
    SHOW(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
}

static void sub_device(void)
{
    cl_device_id part;
    cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 0, 0};
    CL(clCreateSubDevices(setup.devices[0], one_unit, 1, &part, NULL));
    cl_context context = MAKE(clCreateContext, NULL, 1, &part, NULL, NULL);
    cl_command_queue queue = MAKE(clCreateCommandQueue, context, part, 0);
    cl_mem buffer = MAKE(clCreateBuffer, context, 0, 8, NULL);
    CL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 8, host, 0, NULL, NULL));
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"copies", copies},
        {"memory", memory},
        {"shapes", shapes},
        {"times", times},
        {"chain", chain},
        {"inspect", inspect},
        {"command_buffer", command_buffer},
        {"extensions", extensions},
        {"sub_device", sub_device},
    };
    setup = set_up(0);
    alpha = make_kernel(&setup, "alpha", 0);
    if (count == 3 && !strcmp(words[1], "wait"))
        wait_and_die(words[2]);
    for (size_t i = 0; count == 2 && i < GT_COUNT(cases); i++) {
        if (!strcmp(words[1], cases[i].name)) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
