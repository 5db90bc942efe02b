#include "collect/probe.h"

#include "support/memory.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST = 256 };
#define OPENCL_ALL_DEVICES UINT64_C(0xffffffff)

/* Takes the first of the libraries that loads. */
static void *load(const char *const *names)
{
    void *library = NULL;
    while (*names && !library)
        library = dlopen(*names++, RTLD_LAZY);
    return library;
}
#define LOAD(...) load((const char *const[]){__VA_ARGS__, NULL})
#define FIND(library, function) \
    (function = (library) ? (__typeof__(function))dlsym(library, #function) : NULL)

/* ROCm's folder is often on no library path: programs name it themselves. */
static void *load_from_rocm(const char *const *names)
{
    const char *root = getenv("ROCM_PATH");
    void *library = load(names);
    while (*names && !library) {
        char *path = gt_format("%s/lib/%s", root ? root : "/opt/rocm", *names++);
        library = LOAD(path);
        free(path);
    }
    return library;
}

/* HIP comes first, since it has masks of its own that change the indexes. */
static void start_amd(void)
{
    static const char *const hip[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                      NULL};
    static const char *const hsa[] = {"libhsa-runtime64.so.1", NULL};
    int (*hipGetDeviceCount)(int *), (*hsa_init)(void), count;
    void *library = load_from_rocm(hip);
    if (FIND(library, hipGetDeviceCount)) {
        hipGetDeviceCount(&count);
        return;
    }
    library = load_from_rocm(hsa);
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

/* Runtimes clash in one process, as when each brings its own LLVM. */
bool gt_start_runtimes(void)
{
    static void (*const starts[])(void) = {start_amd, start_cuda, start_opencl};
    bool well = true;
    for (size_t i = 0; i < GT_COUNT(starts); i++) {
        pid_t child = fork();
        if (child == 0) {
            starts[i]();
            exit(0);
        }
        int status;
        well &= child > 0 && waitpid(child, &status, 0) == child && status == 0;
    }
    return well;
}
