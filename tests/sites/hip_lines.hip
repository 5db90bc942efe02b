/* For CUDA and HIP. Prints the function and the line behind each kernel and fill that runs. */
#include <stdio.h>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define API(name) hip##name
#else
#define API(name) cuda##name
#endif

enum { REPLAYS = 3 };

#define HERE(times, ...)                           \
    do {                                           \
        for (int i = 0; i < (times); i++)          \
            printf("%s %d\n", __func__, __LINE__); \
        __VA_ARGS__;                               \
    } while (0)

__global__ void plain(int *data)
{
    *data = 1;
}

namespace solver
{
template <typename T> static __global__ void generic(T *data)
{
    *data = 2;
}
} // namespace solver

static inline __attribute__((always_inline)) void inlined(int *data)
{
    HERE(1, plain<<<1, 1>>>(data));
}

__attribute__((noinline)) int solve(int *data)
{
    HERE(1, plain<<<1, 1>>>(data));
    HERE(1, solver::generic<<<1, 1>>>(data));
    inlined(data);
    return API(GetLastError)();
}

int main()
{
    int *data, failed = API(Malloc)(&data, sizeof *data);
    API(Stream_t) stream;
    API(Graph_t) graph;
    API(GraphExec_t) ready;
    HERE(1, failed |= API(Memset)(data, 0, sizeof *data));
    for (int step = 0; step < 5; step++)
        failed |= solve(data);
    failed |= API(StreamCreate)(&stream);
    failed |= API(StreamBeginCapture)(stream, API(StreamCaptureModeGlobal));
    HERE(REPLAYS, plain<<<1, 1, 0, stream>>>(data));
    HERE(REPLAYS, plain<<<1, 1, 0, stream>>>(data));
    failed |= API(StreamEndCapture)(stream, &graph);
    failed |= API(GraphInstantiateWithFlags)(&ready, graph, 0);
    for (int replay = 0; replay < REPLAYS; replay++)
        failed |= API(GraphLaunch)(ready, stream);
    return failed | API(DeviceSynchronize)();
}
