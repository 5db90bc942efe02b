#include "collect/probe.h"

#include "support/memory.h"

#include <dlfcn.h>

enum { MOST = 256 };
#define OPENCL_ALL_DEVICES UINT64_C(0xffffffff)

/* Takes the first of the libraries that loads. */
static void *load(const char *const *names)
{
    void *library = NULL;
    while (*names && !library)
        library = dlopen(*names++, RTLD_NOW | RTLD_GLOBAL);
    return library;
}
#define LOAD(...) load((const char *const[]){__VA_ARGS__, NULL})
#define FIND(library, function) \
    (function = (library) ? (__typeof__(function))dlsym(library, #function) : NULL)

/* ROCm's folder is often on no library path: programs name it themselves. */
static void start_amd(void)
{
    const char *root = getenv("ROCM_PATH");
    char *installed = gt_format("%s/lib/libhsa-runtime64.so.1", root ? root : "/opt/rocm");
    void *library = LOAD("libhsa-runtime64.so.1", installed);
    free(installed);
    int (*hsa_init)(void);
    if (FIND(library, hsa_init))
        hsa_init();
}

static void start_cuda(void)
{
    void *library = LOAD("libcuda.so.1");
    int (*cuInit)(unsigned), (*cuDeviceGetCount)(int *), count;
    if (FIND(library, cuInit) && FIND(library, cuDeviceGetCount) && cuInit(0) == 0)
        cuDeviceGetCount(&count);
}

static void start_opencl(void)
{
    void *library = LOAD("libOpenCL.so.1"), *platforms[MOST], *devices[MOST];
    int (*clGetPlatformIDs)(unsigned, void **, unsigned *);
    int (*clGetDeviceIDs)(void *, uint64_t, unsigned, void **, unsigned *);
    unsigned count = 0;
    if (!FIND(library, clGetPlatformIDs) || !FIND(library, clGetDeviceIDs) ||
        clGetPlatformIDs(MOST, platforms, &count) != 0)
        return;
    for (unsigned i = 0; i < count && i < MOST; i++)
        clGetDeviceIDs(platforms[i], OPENCL_ALL_DEVICES, MOST, devices, NULL);
}

void gt_start_runtimes(void)
{
    start_amd();
    start_cuda();
    start_opencl();
}
