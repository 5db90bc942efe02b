/* Calls mock_cudart.c with arguments of every shape. */
#include "check.h"

#include <cuda_runtime_api.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void pass_values(void)
{
    cudaStream_t stream = (cudaStream_t)0x50;
    int device;
    CHECK(!cudaGetDevice(&device) && device == CUDART_VERSION / 1000);
    errno = EDOM;
    CHECK(cudaSetDevice(9) == cudaErrorInvalidDevice && errno == ERANGE);
    struct cudaDeviceProp properties;
    CHECK(!cudaGetDeviceProperties(&properties, 0));
#if CUDART_VERSION >= 13000
    struct cudaMemLocation location = {.type = cudaMemLocationTypeDevice, .id = 3};
    CHECK(!cudaMemPrefetchAsync(NULL, 64, location, 0, stream));
#else
    CHECK(!cudaMemPrefetchAsync(NULL, 64, 3, stream));
#endif
    CHECK(!cudaLaunchKernel(NULL, (dim3){1, 2, 3}, (dim3){4, 5, 6}, NULL, 7, stream));
    CHECK(!cudaMemset3DAsync((struct cudaPitchedPtr){NULL, 2, 3, 4}, -5,
                             (struct cudaExtent){6, 7, 8}, NULL));
    struct cudaChannelFormatDesc format =
        cudaCreateChannelDesc(8, 16, 24, 32, cudaChannelFormatKindFloat);
    CHECK(format.x == 8 && format.w == 32 && format.f == cudaChannelFormatKindFloat);
    CHECK(strcmp(cudaGetErrorName(cudaSuccess), "no error") == 0);
}

static void pass_pointers(void)
{
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && !mprotect(pages + page, page, PROT_NONE));
    char *edge = pages + page;
    memset(pages, 'a', page);

    cudaLaunchAttribute attributes[] = {
        {.id = cudaLaunchAttributeClusterDimension, .val.clusterDim = {2, 3, 4}},
        {.id = cudaLaunchAttributePriority, .val.priority = -1}};
    cudaLaunchConfig_t config = {.attrs = attributes, .numAttrs = 2};
    CHECK(!cudaLaunchKernelExC(&config, pages, NULL));
    config.attrs = (void *)edge;
    config.numAttrs = ~0U;
    const void *wild[] = {&config, NULL, edge, edge - 8, (void *)8, (void *)-8};
    for (size_t i = 0; i < sizeof wild / sizeof *wild; i++) {
        CHECK(cudaLaunchKernelExC(wild[i], NULL, NULL) == cudaErrorInvalidValue);
        CHECK(!cudaLaunchKernelExC(wild[i], pages, NULL));
    }

    const char *paths[] = {"graph.dot", NULL, edge, edge - 3, pages};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        cudaGraphDebugDotPrint(NULL, paths[i],
                               cudaGraphDebugDotFlagsVerbose | cudaGraphDebugDotFlagsHandles |
                                   1U << 30);
}

int main(int argc, char **argv)
{
    (void)argv;
    pass_values();
    pass_pointers();
    int status = 0;
    if (argc > 1 && fork() == 0) {
        pass_values();
        exit(0);
    }
    wait(&status);
    return status != 0;
}
