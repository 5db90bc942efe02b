/* Times OpenCL calls and launches. Each figure is that of the best batch. */
#include "../../tests/opencl/common.h"

enum { CALLS = 10000, LAUNCHES = 500 };

static double per_item(uint64_t ns, int count)
{
    return (double)ns / count;
}

static void time_calls(const struct setup *setup, int batches)
{
    uint64_t best = UINT64_MAX, best_argument = UINT64_MAX;
    cl_kernel kernel = make_kernel(setup, "alpha", 0);
    for (int batch = 0; batch < batches; batch++) {
        size_t size;
        uint64_t begin = gt_now_ns();
        for (int i = 0; i < CALLS; i++)
            clGetPlatformInfo(setup->platform, CL_PLATFORM_NAME, 0, NULL, &size);
        uint64_t middle = gt_now_ns();
        for (int i = 0; i < CALLS; i++)
            clSetKernelArg(kernel, 1, sizeof i, &i);
        uint64_t end = gt_now_ns();
        best = GT_MIN(best, middle - begin);
        best_argument = GT_MIN(best_argument, end - middle);
    }
    printf("{\"call_ns\": %.1f, \"argument_ns\": %.1f}\n", per_item(best, CALLS),
           per_item(best_argument, CALLS));
}

/* The launches wait behind a user event, so that the device's threads do not disturb their timing.
 * The second figure is the processor time of all threads, up to the end of the wait. */
static void time_launches(const struct setup *setup, int batches, bool profiled)
{
    uint64_t best = UINT64_MAX, best_whole = UINT64_MAX;
    cl_command_queue queue = MAKE(clCreateCommandQueue, setup->context, setup->devices[0],
                                  profiled ? CL_QUEUE_PROFILING_ENABLE : 0);
    cl_kernel kernel = make_kernel(setup, "alpha", 0);
    for (int batch = 0; batch < batches; batch++) {
        cl_event gate = MAKE(clCreateUserEvent, setup->context);
        CL(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
        uint64_t whole = gt_clock_ns(CLOCK_PROCESS_CPUTIME_ID), begin = gt_now_ns();
        for (int i = 0; i < LAUNCHES; i++)
            launch(queue, kernel, NULL, NULL);
        uint64_t spent = gt_now_ns() - begin;
        CL(clSetUserEventStatus(gate, CL_COMPLETE));
        CL(clFinish(queue));
        whole = gt_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - whole;
        best = GT_MIN(best, spent);
        best_whole = GT_MIN(best_whole, whole);
        CL(clReleaseEvent(gate));
    }
    const char *prefix = profiled ? "profiled_" : "";
    printf("{\"%senqueue_ns\": %.1f, \"%swhole_ns\": %.1f}\n", prefix, per_item(best, LAUNCHES),
           prefix, per_item(best_whole, LAUNCHES));
}

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    struct setup setup = set_up(0);
    time_calls(&setup, atoi(words[1]));
    time_launches(&setup, atoi(words[2]), false);
    time_launches(&setup, atoi(words[2]), true);
    return 0;
}
