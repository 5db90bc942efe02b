#include "guest/cuda/cupti.h"

#include "guest/calls/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_MAJOR = 12, NEWEST_MAJOR = 13 };

struct gt_cupti gt_cupti;

static const struct {
    const char *name;
    void *slot;
} functions[] = {
    {"cuptiGetVersion", &gt_cupti.version},
    {"cuptiGetResultString", &gt_cupti.explain},
    {"cuptiSubscribe", &gt_cupti.subscribe},
    {"cuptiEnableCallback", &gt_cupti.enable_callback},
    {"cuptiEnableDomain", &gt_cupti.enable_domain},
    {"cuptiGetCallbackName", &gt_cupti.callback_name},
    {"cuptiActivityRegisterTimestampCallback", &gt_cupti.set_clock},
    {"cuptiActivityRegisterCallbacks", &gt_cupti.set_buffers},
    {"cuptiActivityEnable", &gt_cupti.enable},
    {"cuptiActivityDisable", &gt_cupti.disable},
    {"cuptiActivityFlushAll", &gt_cupti.flush},
    {"cuptiActivityGetNextRecord", &gt_cupti.next_record},
    {"cuptiActivityGetNumDroppedRecords", &gt_cupti.dropped},
    {"cuptiGetDeviceId", &gt_cupti.device_id},
    {"cuptiGetStreamIdEx", &gt_cupti.stream_id},
    {"cuptiGetGraphNodeId", &gt_cupti.node_id},
};

static void *open_in(const char *folder, size_t length, const char *below, unsigned major)
{
    char path[PATH_MAX];
    int size =
        snprintf(path, sizeof path, "%.*s%slibcupti.so.%u", (int)length, folder, below, major);
    return size < (int)sizeof path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
}

static void *open_beside_runtime(unsigned major)
{
    /* In a toolkit or CUDA 13's wheels, in CUDA 12's wheels, and in the toolkit's extras. */
    static const char *const places[] = {"/", "/../../cuda_cupti/lib/", "/../extras/CUPTI/lib64/",
                                         "/../../../extras/CUPTI/lib64/"};
    const char *runtime = NULL;
    const char *slash = gt_loaded_library("libcudart", &runtime) ? strrchr(runtime, '/') : NULL;
    void *library = NULL;
    for (size_t i = 0; slash && !library && i < GT_COUNT(places); i++)
        library = open_in(runtime, (size_t)(slash - runtime), places[i], major);
    return library;
}

static void *open_installed(unsigned major)
{
    static const char *const places[] = {"/lib64/", "/extras/CUPTI/lib64/", "/lib/"};
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    void *library = open_in("", 0, "", major);
    for (size_t t = 0; t < GT_COUNT(toolkits); t++)
        for (size_t i = 0; toolkits[t] && !library && i < GT_COUNT(places); i++)
            library = open_in(toolkits[t], strlen(toolkits[t]), places[i], major);
    return library;
}

static void *find(unsigned driver_major)
{
    const char *chosen = getenv("GPUTAP_CUPTI");
    void *library = gt_loaded_library("libcupti.so", NULL);
    if (!library && chosen && *chosen)
        return dlopen(chosen, RTLD_NOW | RTLD_LOCAL);
    /* A CUPTI needs a driver that is at least as new. */
    unsigned newest = driver_major ? driver_major : NEWEST_MAJOR;
    for (unsigned major = newest; !library && major >= OLDEST_MAJOR; major--)
        library = open_beside_runtime(major);
    for (unsigned major = newest; !library && major >= OLDEST_MAJOR; major--)
        library = open_installed(major);
    return library;
}

const char *gt_cupti_open(unsigned driver_major)
{
    void *library = find(driver_major);
    void *function = NULL;
    for (size_t i = 0; library && i < GT_COUNT(functions); i++) {
        function = dlsym(library, functions[i].name);
        if (!function)
            break;
        memcpy(functions[i].slot, (const void *)&function, sizeof function);
    }
    dlerror(); /* the program must not find our failures there */
    Dl_info where;
    return function && dladdr(function, &where) ? where.dli_fname : NULL;
}

const char *gt_cupti_explain(int status)
{
    const char *text = NULL;
    return gt_cupti.explain(status, &text) == GT_CUPTI_SUCCESS && text ? text : "an unknown error";
}
