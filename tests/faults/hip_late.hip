/* 8 replays of a graph of 64 nodes, then 400 launches. It does not wait for the last. */
#include "common.h"

KERNEL(step)
KERNEL(last)

int main()
{
    hipStream_t stream;
    hipGraph_t graph;
    hipGraphExec_t executable;
    HIP(hipStreamCreate(&stream));
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    for (int node = 0; node < 64; node++)
        step<<<2, 64, 0, stream>>>(nullptr);
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
    for (int replay = 0; replay < 8; replay++)
        HIP(hipGraphLaunch(executable, stream));
    for (int launch = 1; launch < 400; launch++)
        step<<<1, 64, 0, stream>>>(nullptr);
    HIP(hipStreamSynchronize(stream));
    last<<<1, 64, 0, stream>>>(nullptr);
}
