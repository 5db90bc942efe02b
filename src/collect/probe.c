#include "collect/probe.h"

#include "support/memory.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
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

static void tell(const char *key, long value)
{
    dprintf(STDOUT_FILENO, "\n" GT_PROBE_MARK "%s %ld\n", key, value);
}

static int tell_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    static const char *const names[] = {"libamdhip64", "libhsa-runtime64", "libcuda", "libcupti",
                                        "libOpenCL"};
    (void)size, (void)unused;
    const char *file = basename(library->dlpi_name);
    for (size_t i = 0; i < GT_COUNT(names); i++) {
        if (strcspn(file, ".") != strlen(names[i]) || strncmp(file, names[i], strlen(names[i])))
            continue;
        char *path = realpath(library->dlpi_name, NULL);
        dprintf(STDOUT_FILENO, "\n" GT_PROBE_MARK "%s %s\n", names[i], path ? path : file);
        free(path);
    }
    return 0;
}

/* HIP comes first, since it has masks of its own that change the indexes. */
static void start_amd(void)
{
    static const char *const hip[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                      NULL};
    static const char *const hsa[] = {"libhsa-runtime64.so.1", NULL};
    int (*hipGetDeviceCount)(int *), (*hipRuntimeGetVersion)(int *), (*hsa_init)(void), number = 0;
    void *library = load_from_rocm(hip);
    if (FIND(library, hipGetDeviceCount)) {
        tell("amd.status", hipGetDeviceCount(&number));
        if (number && FIND(library, hipRuntimeGetVersion) && !hipRuntimeGetVersion(&number))
            tell("amd.version", number);
        return;
    }
    library = load_from_rocm(hsa);
    if (FIND(library, hsa_init))
        tell("amd.status", hsa_init());
}

static void start_cuda(void)
{
    void *library = LOAD("libcuda.so.1");
    int (*cuInit)(unsigned), (*cuDeviceGetCount)(int *), (*cuDriverGetVersion)(int *), number;
    if (!FIND(library, cuInit) || !FIND(library, cuDeviceGetCount))
        return;
    int status = cuInit(0);
    tell("cuda.status", status ? status : cuDeviceGetCount(&number));
    if (FIND(library, cuDriverGetVersion) && !cuDriverGetVersion(&number))
        tell("cuda.version", number);
}

static void start_opencl(void)
{
    void *library = LOAD("libOpenCL.so.1"), *platforms[MOST], *devices[MOST];
    int (*clGetPlatformIDs)(unsigned, void **, unsigned *);
    int (*clGetDeviceIDs)(void *, uint64_t, unsigned, void **, unsigned *);
    unsigned count = 0, total = 0;
    if (!FIND(library, clGetPlatformIDs) || !FIND(library, clGetDeviceIDs) ||
        clGetPlatformIDs(MOST, platforms, &count) != 0)
        return;
    for (unsigned i = 0, found; i < count && i < MOST; i++)
        if (!clGetDeviceIDs(platforms[i], OPENCL_ALL_DEVICES, MOST, devices, &found))
            total += found;
    tell("opencl.devices", total);
}

/* Runtimes clash in one process, as when each brings its own LLVM. */
bool gt_start_runtimes(void)
{
    static const struct {
        void (*start)(void);
        const char *crashed;
    } runtimes[] = {
        {start_amd, "amd.crashed"}, {start_cuda, "cuda.crashed"}, {start_opencl, "opencl.crashed"}};
    bool well = true;
    for (size_t i = 0; i < GT_COUNT(runtimes); i++) {
        pid_t child = fork();
        if (child == 0) {
            runtimes[i].start();
            dl_iterate_phdr(tell_library, NULL);
            exit(0);
        }
        int status;
        if (child < 0 || waitpid(child, &status, 0) != child || status) {
            tell(runtimes[i].crashed, 1);
            well = false;
        }
    }
    return well;
}
