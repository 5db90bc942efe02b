/* hip_play LIBRARY ARGUMENT: opens the library privately and lets its play() launch kernels. */
#include "common.h"

#include <dlfcn.h>

KERNEL(plain)

namespace blas
{
template <typename Element> __global__ void gemm(Element *data)
{
    if (data)
        data[threadIdx.x]++;
}
} // namespace blas

static void launch(int kernel)
{
    if (kernel == 0)
        plain<<<1, 1>>>(nullptr);
    else if (kernel == 1)
        blas::gemm<float><<<1, 1>>>(nullptr);
    else
        blas::gemm<double><<<1, 1>>>(nullptr);
}

int main(int count, char **arguments)
{
    REQUIRE(count == 3);
    HIP(hipInit(0));
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library);
    auto play = (int (*)(const char *, void (*)(int)))dlsym(library, "play");
    int status = play(arguments[2], launch);
    HIP(hipDeviceSynchronize());
    return status;
}
