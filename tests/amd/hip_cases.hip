/* hip_cases CASE [ARGUMENT...]: one behaviour of a HIP program for each case. */
#include "common.h"
#include <atomic>
#include <dlfcn.h>
#include <hip/hip_ext.h>
#include <map>
#include <signal.h>
#include <string>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

KERNEL(first)
KERNEL(second)
KERNEL(third)

template <typename T, int N> __global__ void shaped(T *data, int at)
{
    __shared__ T tile[N];
    volatile T spilled[64];
    for (int i = 0; i < 64; i++)
        spilled[i] = i;
    tile[threadIdx.x % N] = spilled[at % 64];
    __syncthreads();
    if (data)
        data[0] = tile[at % N];
}

static const size_t MIB = 1 << 20;
static char **arguments;

static hipStream_t new_stream()
{
    hipStream_t stream;
    HIP(hipStreamCreate(&stream));
    return stream;
}

static void launch(void (*kernel)(int *), int times, hipStream_t stream = nullptr, int blocks = 1)
{
    for (int i = 0; i < times; i++)
        kernel<<<blocks, 64, 0, stream>>>(nullptr);
}

static char *on_device(size_t bytes)
{
    char *memory;
    HIP(hipMalloc(&memory, bytes));
    return memory;
}

static char *pinned(size_t bytes)
{
    char *memory;
    HIP(hipHostMalloc(&memory, bytes));
    return memory;
}

/* The first argument names a ROCTx library. */
struct range {
    static void *find(const char *name)
    {
        return dlsym(dlopen(arguments[0], RTLD_NOW), name);
    }
    explicit range(const char *name)
    {
        ((int (*)(const char *))find("roctxRangePushA"))(name);
    }
    ~range()
    {
        ((int (*)())find("roctxRangePop"))();
    }
};

static void shape()
{
    shaped<float, 96><<<dim3(5, 3, 2), dim3(16, 4, 2), 1024>>>(nullptr, 1);
    HIP(hipDeviceSynchronize());
}

static void unawaited()
{
    launch(first, atoi(arguments[0]), new_stream());
}

static void three_kernels()
{
    for (int i = 0; i < 20; i++) {
        launch(first, 3);
        launch(second, i % 10 == 5);
        launch(third, i == 7);
        usleep(arguments[0] ? atoi(arguments[0]) : 0);
    }
    HIP(hipDeviceSynchronize());
}

/* More streams than hardware queues. A thread's kernels have as many blocks as its number. */
static void crowd()
{
    std::vector<std::thread> threads;
    HIP(hipInit(0));
    for (int number = 1; number <= 6; number++)
        threads.emplace_back([number] {
            hipStream_t stream = new_stream();
            printf("%d %ld\n", number, syscall(SYS_gettid));
            launch(first, 1500, stream, number);
            HIP(hipStreamSynchronize(stream));
        });
    for (auto &thread : threads)
        thread.join();
}

static void short_lived_streams()
{
    for (int blocks = 1; blocks <= 5; blocks++) {
        hipStream_t stream = new_stream();
        launch(first, 2, stream, blocks);
        HIP(hipStreamSynchronize(stream));
        HIP(hipStreamDestroy(stream));
    }
    launch(second, 1);
    launch(third, 1, hipStreamPerThread);
    std::thread([] {
        launch(third, 1, hipStreamPerThread);
        HIP(hipStreamSynchronize(hipStreamPerThread));
    }).join();
    HIP(hipDeviceSynchronize());
}

static void cooperative()
{
    int *data = nullptr;
    void *parameters[] = {&data};
    for (int i = 0; i < 3; i++)
        HIP(hipLaunchCooperativeKernel((void *)first, 2, 64, parameters, 0, nullptr));
    HIP(hipDeviceSynchronize());
}

static void self_timed()
{
    hipEvent_t begin, end;
    float milliseconds;
    HIP(hipEventCreate(&begin));
    HIP(hipEventCreate(&end));
    for (int i = 0; i < 100; i++)
        hipExtLaunchKernelGGL(first, 1, 64, 0, nullptr, begin, end, 0, (int *)nullptr);
    HIP(hipEventSynchronize(end));
    HIP(hipEventElapsedTime(&milliseconds, begin, end));
    printf("%.0f\n", milliseconds * 1e6);
}

static void many_copies()
{
    char *device = on_device(MIB), *host = pinned(MIB);
    hipStream_t stream = new_stream();
    for (size_t i = 0; i < 150; i++) {
        HIP(hipMemcpyAsync(device, host, MIB / 4 + i, hipMemcpyHostToDevice, stream));
        HIP(hipMemcpyAsync(host, device, MIB / 2 + i, hipMemcpyDeviceToHost, stream));
    }
    HIP(hipStreamSynchronize(stream));
}

static void rectangle()
{
    HIP(hipMemcpy2D(on_device(MIB), 2048, pinned(MIB), 4096, 1024, 200, hipMemcpyHostToDevice));
}

static void each_gpu()
{
    int count;
    HIP(hipGetDeviceCount(&count));
    for (int index = 0; index < count; index++) {
        char address[32];
        HIP(hipDeviceGetPCIBusId(address, sizeof address, index));
        printf("%s\n", address);
        HIP(hipSetDevice(index));
        launch(first, 1, nullptr, index + 1);
        HIP(hipDeviceSynchronize());
    }
}

/* Learns in the given way that its work has ended, and is killed at once. */
static void killed()
{
    std::string way = arguments[0];
    hipStream_t stream = new_stream();
    hipEvent_t event;
    char *device = on_device(MIB), *host = pinned(MIB);
    HIP(hipEventCreate(&event));
    HIP(hipMemcpyAsync(device, host, MIB, hipMemcpyHostToDevice, stream));
    launch(first, 200, stream);
    if (way == "stream") {
        HIP(hipStreamSynchronize(stream));
    } else if (way == "query") {
        HIP(hipEventRecord(event, stream));
        while (hipEventQuery(event) == hipErrorNotReady)
            continue;
    } else if (way == "copy") {
        HIP(hipMemcpy(host, device, MIB, hipMemcpyDeviceToHost));
    } else {
        HIP(hipStreamAddCallback(
            stream, [](hipStream_t, hipError_t, void *) { raise(SIGKILL); }, nullptr, 0));
        pause();
    }
    raise(SIGKILL);
}

/* Prints how many kernels it has seen end, until it is killed. */
static void endless()
{
    hipStream_t stream = new_stream();
    for (int seen = 0, round = 1;; round = round % 40 + 1) {
        launch(first, round, stream);
        HIP(hipStreamSynchronize(stream));
        printf("%d\n", seen += round);
        fflush(stdout);
    }
}

/* Launches a number of kernels for each line of input, and answers before they have ended. */
static void served()
{
    int blocks = 1;
    for (int count; scanf("%d", &count) == 1; blocks++) {
        launch(first, count, nullptr, blocks);
        puts("launched");
        fflush(stdout);
    }
    HIP(hipDeviceSynchronize());
}

static void hung()
{
    launch(first, 4);
    HIP(hipDeviceSynchronize());
    launch(second, 1);
    launch(third, 2);
    ualarm(100000, 0);
    HIP(hipDeviceSynchronize());
}

static void forked()
{
    int status;
    launch(first, 50);
    pid_t child = fork();
    if (!child)
        _exit(3);
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
    launch(first, 50);
    HIP(hipDeviceSynchronize());
}

static void memory()
{
    void *managed, *pooled, *pitched;
    size_t pitch;
    hipStream_t stream = new_stream();
    char *device = on_device(3 * MIB), *host = pinned(5 * MIB);
    HIP(hipMallocManaged(&managed, 7 * MIB));
    HIP(hipMallocAsync(&pooled, 11 * MIB, stream));
    REQUIRE(hipMalloc(&pitched, MIB << 30) != hipSuccess);
    HIP(hipSetDevice(1));
    HIP(hipMallocPitch(&pitched, &pitch, 1000, 10));
    printf("%zu %p\n", pitch, device);
    HIP(hipSetDevice(0));
    HIP(hipFreeAsync(pooled, stream));
    HIP(hipStreamSynchronize(stream));
    HIP(hipFree(managed));
    HIP(hipHostFree(host));
    HIP(hipFree(device));
}

static void arrays()
{
    hipArray_t made[4];
    hipChannelFormatDesc pair = hipCreateChannelDesc<float2>();
    HIP_ARRAY_DESCRIPTOR flat = {32, 0, HIP_AD_FORMAT_HALF, 2};
    HIP_ARRAY3D_DESCRIPTOR deep = {4, 5, 6, HIP_AD_FORMAT_SIGNED_INT8, 4, 0};
    HIP(hipMallocArray(&made[0], &pair, 64, 3));
    HIP(hipMalloc3DArray(&made[1], &pair, make_hipExtent(8, 4, 2), 0));
    HIP(hipArrayCreate(&made[2], &flat));
    HIP(hipArray3DCreate(&made[3], &deep));
    HIP(hipFreeArray(made[0]));
    HIP(hipArrayDestroy(made[3]));
}

/* Prints the sizes of the allocations that HIP has forgotten after a reset. */
static void reset()
{
    void *managed, *pooled;
    HIP(hipSetDevice(atoi(arguments[0]) - 1));
    char *other = on_device(2 * MIB);
    HIP(hipSetDevice(0));
    HIP(hipMallocManaged(&managed, 7 * MIB));
    HIP(hipMallocAsync(&pooled, 11 * MIB, new_stream()));
    const std::map<size_t, void *> made = {
        {2, other}, {3, on_device(3 * MIB)}, {5, pinned(5 * MIB)}, {7, managed}, {11, pooled}};
    HIP(hipDeviceReset());
    for (auto [size, address] : made) {
        size_t known = 0;
        if (hipMemPtrGetInfo(address, &known) != hipSuccess)
            printf("%zu\n", size * MIB);
    }
}

template <typename Work> static hipGraphExec_t capture(hipStream_t stream, Work work)
{
    hipGraph_t graph;
    hipGraphExec_t executable;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    work();
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    HIP(hipGraphDestroy(graph));
    return executable;
}

/* The number of blocks tells the nodes apart. */
static void captured()
{
    hipStream_t stream = new_stream(), side = new_stream();
    hipEvent_t split, joined;
    char *device = on_device(MIB);
    HIP(hipEventCreate(&split));
    HIP(hipEventCreate(&joined));
    hipGraphExec_t chain = capture(stream, [&] {
        range layer("layer");
        range("attention"), launch(first, 1, stream, 1);
        range("clear"), (void)hipMemsetAsync(device, 0, MIB, stream);
        range("mlp"), launch(second, 1, stream, 2), launch(first, 1, stream, 3);
    });
    hipGraphExec_t branched = capture(stream, [&] {
        launch(third, 1, stream, 4);
        HIP(hipEventRecord(split, stream));
        HIP(hipStreamWaitEvent(side, split, 0));
        range("side"), launch(first, 1, side, 5), launch(second, 1, side, 6);
        range("main"), launch(second, 1, stream, 7);
        HIP(hipEventRecord(joined, side));
        HIP(hipStreamWaitEvent(stream, joined, 0));
        range("joined"), launch(third, 1, stream, 8);
    });
    for (int replay = 0; replay < 3; replay++) {
        range step("step");
        HIP(hipGraphLaunch(chain, stream));
        HIP(hipGraphLaunch(branched, stream));
        HIP(hipStreamSynchronize(stream));
    }
    HIP(hipGetLastError());
}

/* The same address may hold one kernel after another. */
static void reloaded()
{
    for (const char *name : {"raw_kernel", "other_kernel", "raw_kernel"}) {
        hipModule_t module;
        hipFunction_t function;
        HIP(hipModuleLoad(&module, arguments[0]));
        HIP(hipModuleGetFunction(&function, module, name));
        HIP(hipModuleLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, nullptr));
        HIP(hipDeviceSynchronize());
        HIP(hipModuleUnload(module));
    }
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    const std::map<std::string, void (*)()> cases = {
        CASE(shape),       CASE(unawaited),   CASE(three_kernels),
        CASE(crowd),       CASE(cooperative), CASE(self_timed),
        CASE(many_copies), CASE(rectangle),   CASE(each_gpu),
        CASE(killed),      CASE(hung),        CASE(endless),
        CASE(served),      CASE(forked),      CASE(memory),
        CASE(captured),    CASE(reloaded),    CASE(short_lived_streams),
        CASE(arrays),      CASE(reset)};
    REQUIRE(argc >= 2);
    arguments = argv + 2;
    cases.at(argv[1])();
    return 0;
}
