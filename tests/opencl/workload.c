/* An OpenCL program that does what its arguments say, such as: alpha 100 finish kill 9
 * The steps are listed in tests/opencl.py. */
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_THREADS = 64, MAX_BUFFERS = 64, SPIN_ROUNDS = 200000 };

struct state {
    struct setup setup;
    cl_device_id device;
    cl_command_queue queue;
    cl_event gate;
    cl_mem buffers[MAX_BUFFERS];
    size_t buffer_count;
    char **steps;
};

static char host[BUFFER_BYTES];

static void new_queue(struct state *state, cl_command_queue_properties properties)
{
    state->queue = MAKE(clCreateCommandQueue, state->setup.context, state->device, properties);
}

static void use_platform(struct state *state, unsigned platform)
{
    state->setup = set_up(platform);
    state->device = state->setup.devices[0];
    new_queue(state, 0);
}

static void launch_many(const struct state *state, const char *name, long count)
{
    cl_kernel kernel = make_kernel(&state->setup, name, SPIN_ROUNDS);
    while (count--)
        launch(state->queue, kernel, state->gate, NULL);
    CL(clReleaseKernel(kernel));
}

static void *perform(void *start);

static void perform_on_threads(const struct state *state, long count)
{
    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++)
        CL(pthread_create(&threads[i], NULL, perform, (void *)state));
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void end_gate(struct state *state, cl_int status)
{
    CL(clSetUserEventStatus(state->gate, status));
    state->gate = NULL;
}

#define IS(name) (strcmp(step, name) == 0)

static bool do_plain_step(struct state *state, const char *step)
{
    if (IS("finish"))
        CL(clFinish(state->queue));
    else if (IS("flush"))
        CL(clFlush(state->queue));
    else if (IS("queue") || IS("unordered"))
        new_queue(state, IS("queue") ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    else if (IS("release"))
        CL(clReleaseCommandQueue(state->queue));
    else if (IS("gate"))
        state->gate = MAKE(clCreateUserEvent, state->setup.context);
    else if (IS("open") || IS("fail"))
        end_gate(state, IS("open") ? CL_COMPLETE : CL_OUT_OF_RESOURCES);
    else if (IS("free"))
        CL(clReleaseMemObject(state->buffers[--state->buffer_count]));
    else if (IS("pid"))
        printf("%d\n", getpid());
    else if (IS("pause"))
        for (int c = 0; c != '\n' && c != EOF; c = getchar())
            ;
    else if (IS("abort"))
        abort();
    else
        return false;
    return true;
}

static bool do_counted_step(struct state *state, const char *step, long n)
{
    cl_command_queue queue = state->queue;
    cl_mem buffer = state->setup.buffer;
    size_t size = (size_t)n;
    if (IS("alpha") || IS("beta") || IS("spin"))
        launch_many(state, step, n);
    else if (IS("write"))
        CL(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, NULL, NULL));
    else if (IS("read"))
        CL(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, NULL, NULL));
    else if (IS("copy"))
        CL(clEnqueueCopyBuffer(queue, buffer, buffer, 0, BUFFER_BYTES / 2, size, 0, NULL, NULL));
    else if (IS("fill"))
        CL(clEnqueueFillBuffer(queue, buffer, "", 1, 0, size, 0, NULL, NULL));
    else if (IS("calls"))
        while (n--)
            CL(clGetPlatformInfo(state->setup.platform, CL_PLATFORM_NAME, 0, NULL, &size));
    else if (IS("allocate"))
        state->buffers[state->buffer_count++] =
            MAKE(clCreateBuffer, state->setup.context, CL_MEM_READ_WRITE, size, NULL);
    else if (IS("platform"))
        use_platform(state, (unsigned)n);
    else if (IS("device")) {
        state->device = state->setup.devices[n];
        new_queue(state, 0);
    } else if (IS("sleep"))
        gt_sleep_ns(size * GT_MILLISECOND);
    else if (IS("kill"))
        raise((int)n);
    else if (IS("exit"))
        exit((int)n);
    else if (IS("_exit"))
        _exit((int)n);
    else
        return false;
    return true;
}

/* These apply to the steps up to the next "end", or to all that are left. */
static bool do_block(struct state *state, const char *step, long n)
{
    if (IS("threads"))
        perform_on_threads(state, n);
    else if (IS("repeat"))
        while (n--)
            perform(state);
    else if (IS("fork"))
        while (n--) {
            pid_t child = fork();
            if (!child) {
                perform(state);
                exit(0);
            }
            int status = 1;
            waitpid(child, &status, 0);
            CL(status);
        }
    else
        return false;
    while (*state->steps && strcmp(*state->steps++, "end") != 0)
        ;
    return true;
}

static void *perform(void *start)
{
    struct state state = *(struct state *)start;
    for (const char *step; (step = *state.steps++) && !IS("end");) {
        if (do_plain_step(&state, step))
            continue;
        const char *operand = *state.steps++;
        if (operand && IS("say"))
            puts(operand);
        else if (!operand || !(do_counted_step(&state, step, atol(operand)) ||
                               do_block(&state, step, atol(operand))))
            check(CL_INVALID_VALUE, step);
    }
    return NULL;
}

int main(int count, char **words)
{
    (void)count;
    setvbuf(stdout, NULL, _IOLBF, 0);
    struct state state = {.steps = words + 1};
    use_platform(&state, 0);
    perform(&state);
    return 0;
}
