/* Watches libraries start, to reach those that a program calls through dlsym. */
#include "guest/amd/load.h"
#include "guest/calls/library.h"
#include "guest/markers/ranges.h"
#include "guest/markers/roctx.h"
#include "guest/markers/roctx_abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

#define ROCTX64_NAME "libroctx64"

static void on_old_report(uint32_t tracer_domain, uint32_t operation, void *data, void *context)
{
    (void)context;
    gt_roctx64_report(tracer_domain, operation, data);
}

static bool take_callback(void *library)
{
    void (*register_callback)(gt_roctx_callback) = dlsym(library, "roctxRegisterTracerCallback");
    if (register_callback)
        register_callback(gt_roctx64_report);
    else
        dlerror();
    return register_callback;
}

static bool take_old_callbacks(void *library)
{
    bool (*register_callback)(uint32_t, gt_roctx_old_callback, void *) =
        dlsym(library, "RegisterApiCallback");
    if (!register_callback) {
        dlerror();
        return false;
    }
    for (uint32_t operation = 0; operation < GT_ROCTX_OPERATIONS; operation++)
        register_callback(operation, on_old_report, NULL);
    return true;
}

/* An old library's constructor clears its callbacks, so it has to wait for the next library to
 * start. Nothing is missed if both come with one dlopen. The loader's lock guards this. */
static struct {
    void *library;
    unsigned long long loads;
} waiting;

static __attribute__((destructor)) void admit_missed_markers(void)
{
    if (waiting.library)
        gt_lose_markers(GT_LOST_NOT_UNDERSTOOD, "the markers of an old libroctx64; use gputap's");
}

struct search {
    uintptr_t code;
    const char *path;
    unsigned long long loads;
};

static int find_roctx64_at(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    search->loads = object->dlpi_adds;
    if (strncmp(basename(object->dlpi_name), ROCTX64_NAME, strlen(ROCTX64_NAME)) != 0)
        return 0;
    for (size_t at = 0; at < object->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[at];
        if (segment->p_type == PT_LOAD &&
            search->code - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            search->path = object->dlpi_name;
    }
    return search->path != NULL;
}

static __attribute__((noinline)) void library_starts(uintptr_t code)
{
    gt_amd_library_starts((const void *)code);
    int saved = errno;
    struct search search = {.code = code};
    dl_iterate_phdr(find_roctx64_at, &search);
    if (waiting.library && (!take_old_callbacks(waiting.library) || search.loads != waiting.loads))
        admit_missed_markers();
    void *library = search.path ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    waiting.library = library && !take_callback(library) ? library : NULL;
    waiting.loads = search.loads;
    errno = saved;
}

static bool constructed;

/* The C library's start-up code in every shared object calls this, if anyone defines it, just
 * before the object's constructors. That tells us of a dlopen without our standing in its way,
 * which would change the caller's search path. It also runs before any sanitizer is ready. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
GT_EXPORT __attribute__((no_sanitize("address", "thread"))) void __gmon_start__(void)
{
    if (constructed)
        library_starts((uintptr_t)__builtin_return_address(0));
}

static __attribute__((constructor)) void watch_libraries(void)
{
    void *library = gt_loaded_library(ROCTX64_NAME, NULL);
    if (library && !take_callback(library) && !take_old_callbacks(library))
        waiting.library = library;
    constructed = true;
}
