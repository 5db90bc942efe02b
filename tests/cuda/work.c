/* work STEP[:A[:B]]...: does what its steps say. It is C over the mock, and CUDA for a real GPU. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __CUDACC__
#include "kernels.cuh"
#else
#include "mock/kernels.h"
#endif

#define CHECK(call) check((int)(call), #call)

enum { MAX_THREADS = 16, NS_PER_US = 1000, US_PER_MS = 1000, BYTES = 1 << 16 };

static cudaStream_t stream;
static cudaGraphExec_t replayable;
static char *device_memory;

static void check(int status, const char *call)
{
    if (status) {
        fprintf(stderr, "%s gave %d\n", call, status);
        _exit(1);
    }
}

static void launch(long count, long unused)
{
    (void)unused;
    for (long i = 0; i < count; i++)
        LAUNCH(quick, 1, 32, 0, stream, 0);
}

static void launch_other(long count, long unused)
{
    (void)unused;
    for (long i = 0; i < count; i++)
        LAUNCH(other, 6, 64, 512, 0, 0);
}

static void launch_spin(long count, long microseconds)
{
    for (long i = 0; i < count; i++)
        LAUNCH(spin, 1, 1, 0, stream, microseconds * NS_PER_US);
}

static void launch_by_driver(long count, long unused)
{
    CUfunction function;
    void *arguments[] = {&unused};
    CHECK(cudaGetFuncBySymbol(&function, KERNEL(other)));
    for (long i = 0; i < count; i++)
        CHECK(cuLaunchKernel(function, 2, 3, 4, 8, 4, 2, 0, stream, arguments, NULL));
}

static void launch_refused(void)
{
    LAUNCH(quick, 1, 5000, 0, stream, 0);
    CHECK(cudaGetLastError() == cudaSuccess);
}

static void *launch_in_thread(void *count)
{
    launch(*(long *)count, 0);
    return NULL;
}

static void launch_in_threads(long count, long each)
{
    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, launch_in_thread, &each));
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void synchronize(void)
{
    CHECK(cudaDeviceSynchronize());
}

static void launch_and_wait(long count, long each)
{
    for (long i = 0; i < count; i++) {
        launch(each, 0);
        synchronize();
    }
}

static void query(long count, long unused)
{
    (void)unused;
    for (long i = 0; i < count; i++) {
        int device = -1;
        CHECK(cudaGetDevice(&device) || device);
    }
}

static void copy(void)
{
    static char pageable[BYTES];
    void *pinned;
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaMemcpy(device_memory, pageable, 1000, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(device_memory, pageable, 0, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyAsync(pinned, device_memory, 2000, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaMemcpyAsync(device_memory + 4096, device_memory, 3000, cudaMemcpyDeviceToDevice,
                          stream));
    CHECK(cudaMemsetAsync(device_memory, 1, 4000, stream));
    synchronize();
    CHECK(cudaFreeHost(pinned));
}

static void allocate(void)
{
    void *plain, *pinned, *managed, *pooled;
    CHECK(cudaMalloc(&plain, 1 << 20));
    CHECK(cudaMallocHost(&pinned, 2 << 20));
    CHECK(cudaMallocManaged(&managed, 3 << 20, cudaMemAttachGlobal));
    CHECK(cudaMallocAsync(&pooled, 4 << 20, stream));
    CHECK(cudaFree(plain));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(managed));
    CHECK(cudaFreeAsync(pooled, stream));
}

/* Two stretches of nodes, each under its range, with a fill between them. */
static void capture(long nodes, long microseconds)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    nvtxRangePushA("first");
    launch(nodes - 1, 0);
    nvtxRangePop();
    CHECK(cudaMemsetAsync(device_memory, 0, 64, stream));
    nvtxRangePushA("last");
    launch_spin(1, microseconds);
    nvtxRangePop();
    CHECK(cudaStreamEndCapture(stream, &graph));
    nvtxRangePushA("instantiate");
    CHECK(cudaGraphInstantiate(&replayable, graph, 0));
    nvtxRangePop();
    CHECK(cudaGraphDestroy(graph));
}

static void replay(long count, long unused)
{
    (void)unused;
    for (long i = 0; i < count; i++)
        CHECK(cudaGraphLaunch(replayable, stream));
}

static void destroy_graph(void)
{
    CHECK(cudaGraphExecDestroy(replayable));
}

static void push(void)
{
    nvtxRangePushA("step");
}

static void pop(void)
{
    nvtxRangePop();
}

static void profile(long on, long unused)
{
    (void)unused;
    CHECK(on ? cudaProfilerStart() : cudaProfilerStop());
}

static void rest(long milliseconds, long unused)
{
    (void)unused;
    usleep((useconds_t)milliseconds * US_PER_MS);
}

static void meet_test(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
    CHECK(getchar() != '\n');
}

static void die(long signal_number, long unused)
{
    (void)unused;
    if (signal_number)
        raise((int)signal_number);
    _exit(0);
}

static void fork_child(void)
{
    int status;
    if (!fork())
        exit(0);
    wait(&status);
    CHECK(status);
}

static void reset(void)
{
    CHECK(cudaDeviceReset());
    stream = NULL;
}

static void launch_late(void)
{
    launch_and_wait(1, 3);
}

static void arrange_late_launches(void)
{
    CHECK(atexit(launch_late));
}

static const struct {
    const char *name;
    void (*counted)(long, long);
    void (*plain)(void);
} steps[] = {
    {"launch", launch, NULL},
    {"other", launch_other, NULL},
    {"spin", launch_spin, NULL},
    {"driver", launch_by_driver, NULL},
    {"refused", NULL, launch_refused},
    {"threads", launch_in_threads, NULL},
    {"sync", NULL, synchronize},
    {"rounds", launch_and_wait, NULL},
    {"query", query, NULL},
    {"copy", NULL, copy},
    {"allocate", NULL, allocate},
    {"capture", capture, NULL},
    {"replay", replay, NULL},
    {"destroy", NULL, destroy_graph},
    {"push", NULL, push},
    {"pop", NULL, pop},
    {"profile", profile, NULL},
    {"rest", rest, NULL},
    {"meet", NULL, meet_test},
    {"die", die, NULL},
    {"fork", NULL, fork_child},
    {"reset", NULL, reset},
    {"late", NULL, arrange_late_launches},
};

/* PATH:FUNCTION, where the function is a library's own, or work_step and then :STEP follows. */
static void call_library(char *path)
{
    char *name = strchr(path, ':');
    *name++ = 0;
    char *argument = strchr(name, ':');
    if (argument)
        *argument++ = 0;
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    CHECK(!library);
    ((void (*)(char *))dlsym(library, name))(argument);
}

EXPORTED void work_step(char *step)
{
    if (step[0] == '/') {
        call_library(step);
        return;
    }
    if (!device_memory) {
        CHECK(cudaMalloc((void **)&device_memory, BYTES));
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    }
    size_t length = strcspn(step, ":");
    char *rest_of_step = step + length;
    long a = *rest_of_step ? strtol(rest_of_step + 1, &rest_of_step, 10) : 0;
    long b = *rest_of_step ? strtol(rest_of_step + 1, &rest_of_step, 10) : 0;
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (strlen(steps[i].name) != length || strncmp(steps[i].name, step, length) != 0)
            continue;
        if (steps[i].plain)
            steps[i].plain();
        else
            steps[i].counted(a, b);
        return;
    }
    check(1, step);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        work_step(argv[i]);
    return 0;
}
