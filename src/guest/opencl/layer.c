/* The entry points by which an ICD loader makes the guest one of its layers. */
#include "guest/opencl/layer.h"

#include "guest/opencl/flight.h"
#include "guest/tools/tap.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MAX_ENTRIES = 256 };

struct gt_cl_runtime gt_cl;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gt_code entries[MAX_ENTRIES], entries_for_other_loaders[MAX_ENTRIES];
static struct gt_table table = {.api = GT_API_OPENCL, .entries = entries};
static char *end_of_first_layer; /* in the environment */

__attribute__((constructor)) static void note_layer_list(void)
{
    const char *list = getenv("OPENCL_LAYERS");
    end_of_first_layer = list ? strchr(list, ':') : NULL;
}

/* ocl-icd splits the list in place, which leaves child processes the first layer alone. Untraced,
 * that is the program's own. */
static void mend_layer_list(void)
{
    char *list = getenv("OPENCL_LAYERS");
    if (list && list + strlen(list) == end_of_first_layer)
        *end_of_first_layer = ':';
}

/* Our thread calls through the loader, so it has to outlast the program's dlclose. */
static void keep_loaded(const void *code)
{
    Dl_info library;
    if (dladdr(code, &library) && !dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD))
        dlerror();
}

static gt_code entry(uint16_t id)
{
    const gt_code *place = gt_table_entry(&table, id);
    return place ? *place : NULL;
}
#define BIND(name) (gt_cl.name = (__typeof__(gt_cl.name))entry(GT_FN_##name))

static bool bind_runtime(void)
{
    BIND(clGetDeviceAndHostTimer);
    return BIND(clGetPlatformInfo) && BIND(clGetDeviceIDs) && BIND(clGetDeviceInfo) &&
           BIND(clGetContextInfo) && BIND(clGetCommandQueueInfo) && BIND(clGetMemObjectInfo) &&
           BIND(clGetImageInfo) && BIND(clSetMemObjectDestructorCallback) &&
           BIND(clGetKernelInfo) && BIND(clGetKernelWorkGroupInfo) && BIND(clGetEventInfo) &&
           BIND(clGetEventProfilingInfo) && BIND(clRetainEvent) && BIND(clReleaseEvent);
}

static void set_hooks(uint32_t capture)
{
    gt_cl_hook_devices();
    if (capture & (GT_CAPTURE_KERNELS | GT_CAPTURE_COPIES)) {
        gt_cl_hook_queues();
        gt_cl_hook_waits();
        gt_cl_hook_copies(); /* they may be waits too */
        gt_cl_hook_extensions();
    }
    if (capture & GT_CAPTURE_KERNELS)
        gt_cl_hook_kernels();
    if (capture & GT_CAPTURE_MEMORY)
        gt_cl_hook_memory_objects();
    if (capture & (GT_CAPTURE_COPIES | GT_CAPTURE_MEMORY))
        gt_cl_hook_shared_memory();
}

static void start(const gt_code *next, size_t count)
{
    table.count = count;
    uint32_t capture = gt_join()->capture;
    if (!capture)
        return; /* the loader passes over null entries */
    memcpy(entries, next, count * sizeof *next);
    if (bind_runtime())
        set_hooks(capture);
    else
        gt_lose_stretch(GT_LOST_NOT_UNDERSTOOD, 0, gt_ticks(), gt_ticks(),
                        "the OpenCL loader lacks functions of OpenCL 1.1: only calls are recorded");
    gt_patch_table(&table);
}

/* A Python wheel may bring a second loader. Any loader can pass on a call that names an object, but
 * each has its own list of platforms, so the calls that depend on it bypass us. */
static const gt_code *table_for_other_loaders(void)
{
    static const uint16_t bypassing[] = {
        GT_FN_clGetPlatformIDs,        GT_FN_clGetPlatformInfo, GT_FN_clGetDeviceIDs,
        GT_FN_clCreateContextFromType, GT_FN_clUnloadCompiler,  GT_FN_clGetExtensionFunctionAddress,
    };
    memcpy(entries_for_other_loaders, entries, sizeof entries);
    for (size_t i = 0; i < GT_COUNT(bypassing); i++)
        entries_for_other_loaders[gt_function(bypassing[i])->position] = NULL;
    gt_warn("a second OpenCL loader is in use: its platform queries are not recorded");
    return entries_for_other_loaders;
}

static cl_int add_layer(const void *loader, cl_uint count, const gt_code *next, cl_uint *count_out,
                        const gt_code **layer)
{
    if (!count || !next || !count_out || !layer)
        return GT_CL_INVALID_VALUE;
    keep_loaded(loader);
    pthread_mutex_lock(&lock);
    mend_layer_list();
    if (table.count) {
        *layer = table_for_other_loaders();
    } else {
        gt_runtime_event(GT_API_OPENCL, GPUTAP_ENTER, NULL);
        start(next, GT_MIN(count, (cl_uint)MAX_ENTRIES));
        gt_runtime_event(GT_API_OPENCL, GPUTAP_EXIT, NULL);
        *layer = entries;
    }
    *count_out = (cl_uint)table.count;
    pthread_mutex_unlock(&lock);
    return GT_CL_SUCCESS;
}

GT_EXPORT cl_int clGetLayerInfo(GT_CL_QUERY)
{
    static const cl_uint version = GT_CL_LAYER_API_VERSION_100;
    static const char title[] = "gputap";
    switch (name) {
    case GT_CL_LAYER_API_VERSION:
        return gt_cl_answer(&version, sizeof version, size, value, size_out);
    case GT_CL_LAYER_NAME: return gt_cl_answer(title, sizeof title, size, value, size_out);
    default: return GT_CL_INVALID_VALUE;
    }
}

GT_EXPORT cl_int clInitLayer(cl_uint count, const gt_code *next, cl_uint *count_out,
                             const gt_code **layer)
{
    return add_layer(__builtin_return_address(0), count, next, count_out, layer);
}

/* Newer Khronos loaders call these two instead, and unload the drivers after the second. */
GT_EXPORT cl_int clInitLayerWithProperties(cl_uint count, const gt_code *next, cl_uint *count_out,
                                           const gt_code **layer, const cl_ulong *properties)
{
    (void)properties;
    return add_layer(__builtin_return_address(0), count, next, count_out, layer);
}

GT_EXPORT cl_int clDeinitLayer(void)
{
    gt_cl_end_polling();
    return GT_CL_SUCCESS;
}
