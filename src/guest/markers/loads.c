/* Watches libraries start, to reach those that a program calls through dlsym. */
#include "guest/amd/load.h"
#include "guest/calls/exports.h"
#include "guest/calls/library.h"
#include "guest/calls/lookups.h"
#include "guest/markers/ranges.h"
#include "guest/markers/roctx.h"
#include "guest/markers/roctx_abi.h"
#include "guest/sites/sites.h"
#include "guest/tools/tap.h"

#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <link.h>

#define ROCTX64_NAME "libroctx64"

/* An old library has room for one callback of each operation, so we pass on to another tool's. */
static struct {
    _Atomic gt_roctx_old_callback callback;
    void *_Atomic context;
} old_tool[GT_ROCTX_OPERATIONS];

static bool share_old_callback(uint32_t operation, gt_roctx_old_callback callback, void *context)
{
    if (operation >= GT_ROCTX_OPERATIONS)
        return false;
    if (callback)
        old_tool[operation].context = context;
    old_tool[operation].callback = callback;
    return true;
}

static bool remove_old_callback(uint32_t operation)
{
    return share_old_callback(operation, NULL, NULL);
}

static void on_old_report(uint32_t tracer_domain, uint32_t operation, void *data, void *context)
{
    (void)context;
    gt_roctx64_report(tracer_domain, operation, data);
    gt_roctx_old_callback other =
        operation < GT_ROCTX_OPERATIONS ? old_tool[operation].callback : NULL;
    if (other)
        other(tracer_domain, operation, data, old_tool[operation].context);
}

static bool take_callback(void *library)
{
    static const char name[] = "roctxRegisterTracerCallback";
    void (*register_callback)(gt_roctx_callback) = gt_exported_function(library, name);
    if (register_callback) {
        register_callback(gt_roctx64_report);
        gt_divert_export(library, name, gt_roctx64_share_callback);
    }
    return register_callback;
}

static bool take_old_callbacks(void *library)
{
    static const char name[] = "RegisterApiCallback";
    __typeof__(&share_old_callback) register_callback = gt_exported_function(library, name);
    if (!register_callback)
        return false;
    for (uint32_t operation = 0; operation < GT_ROCTX_OPERATIONS; operation++)
        register_callback(operation, on_old_report, NULL);
    gt_divert_export(library, name, share_old_callback);
    gt_divert_export(library, "RemoveApiCallback", remove_old_callback);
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

static void roctx64_starts(void *library, unsigned long long loads)
{
    if (waiting.library && (!take_old_callbacks(waiting.library) || loads != waiting.loads))
        admit_missed_markers();
    waiting.library = library && !take_callback(library) ? library : NULL;
    waiting.loads = loads;
}

/* Plug-ins have such names too, but not the marker function. HIP has had a dispatch table since
 * before it had hipGetProcAddress. */
static const struct interposed {
    const char *prefix, *marker, *too_new;
    enum gt_api api;
} interposed[] = {
    {"libnccl", "ncclCommInitRank", "", GT_API_NCCL},
    {"librccl", "ncclCommInitRank", "", GT_API_NCCL},
    {"libamdhip64", "hipInit", "hipGetProcAddress", GT_API_HIP},
};

static void interpose(const struct interposed *kind, void *library, const char *path)
{
    if (!library)
        return;
    if (gt_capture_word() && gt_exported_function(library, kind->marker) &&
        !gt_exported_function(library, kind->too_new))
        gt_interpose_lookups(library, path, kind->api);
    else
        dlclose(library);
}

struct search {
    uintptr_t code;
    const char *path;
    unsigned long long loads;
};

static int find_library_at(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    search->loads = object->dlpi_adds;
    gt_note_unloads(object->dlpi_subs);
    if (gt_object_holds(object, search->code))
        search->path = object->dlpi_name;
    return *search->path != '\0';
}

static void *open_if_named(const char *path, const char *prefix)
{
    bool is_named = !strncmp(basename(path), prefix, strlen(prefix));
    return is_named ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static __attribute__((noinline)) void library_starts(uintptr_t code)
{
    gt_amd_library_starts((const void *)code);
    int saved = errno;
    struct search search = {.code = code, .path = ""};
    dl_iterate_phdr(find_library_at, &search);
    if (!*search.path) /* the program: its handlers come before any library's destructors */
        gt_finalize_tools_first();
    roctx64_starts(open_if_named(search.path, ROCTX64_NAME), search.loads);
    for (const struct interposed *kind = interposed; kind < interposed + GT_COUNT(interposed);
         kind++)
        interpose(kind, open_if_named(search.path, kind->prefix), search.path);
    /* These two need libtorch_cpu, whose constructors have therefore run. */
    if (!fnmatch("libtorch?(_python).so*", basename(search.path), FNM_EXTMATCH))
        gt_observe_torch();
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

void gt_interpose_loaded(void)
{
    for (const struct interposed *kind = interposed; kind < interposed + GT_COUNT(interposed);
         kind++) {
        const char *path = "";
        void *library = gt_loaded_library(kind->prefix, &path);
        interpose(kind, library, path);
    }
}

static __attribute__((constructor)) void watch_libraries(void)
{
    void *library = gt_loaded_library(ROCTX64_NAME, NULL);
    if (library && !take_callback(library) && !take_old_callbacks(library))
        waiting.library = library;
    gt_interpose_loaded();
    gt_observe_torch();
    constructed = true;
}
