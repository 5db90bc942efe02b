/* The ways into ROCr, and its start and end. It calls OnLoad if we are named in HSA_TOOLS_LIB or,
 * from ROCm 6 on, preloaded. Builds with rocprofiler-register call rocprofiler_set_api_table. */
#include "guest/amd/flights.h"
#include "guest/amd/gates.h"
#include "guest/amd/load.h"
#include "guest/calls/library.h"
#include "guest/tools/tap.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define SDK_LIBRARY "librocprofiler-sdk.so"

/* The AMD table has this major version in ROCm 5. */
enum { OLD_AMD_TABLE = 1, NEWEST_AMD_TABLE = 2, CORE_ENTRIES = 125 };

/* How many more times hsa_shut_down must be called; 0 while we are not in the runtime. */
static atomic_int references;

static void forget_parent(void)
{
    references = 0;
    gt_amd_forget_flights();
    gt_amd_forget_queues();
    gt_amd_forget_counting();
    gt_amd_forget_copies();
    gt_amd_forget_symbols();
    gt_amd_forget_streams();
    gt_amd_forget_graphs();
    gt_amd_forget_memory();
}

static bool poll_work(void)
{
    gt_amd_explain_missing_calls();
    return gt_amd_collect();
}

static void flush(void)
{
    gt_amd_explain_missing_calls();
    gt_amd_collect_last();
    gt_amd_await_values(NULL);
}

static struct gt_source source = {.poll = poll_work, .flush = flush, .forked = forget_parent};

/* ROCr frees all signals next. */
static void stop(void)
{
    gt_amd_collect_last();
    gt_amd_await_values(NULL);
    gt_amd_drop_queues();
    gt_amd_drop_counting();
    gt_amd_drop_copies();
    gt_amd_drop_symbols();
}

/* HIP comes this way if something else started ROCr first. */
static int on_init(void)
{
    int status = GT_NEXT(hsa_init, on_init)();
    if (status == GT_HSA_SUCCESS && references) {
        references++;
        if (gt_amd_find_hip())
            gt_amd_number_as_hip_does();
    }
    return status;
}

/* With rocprofiler-register there may be no OnUnload. */
static int on_shut_down(void)
{
    if (references && !--references)
        stop();
    return GT_NEXT(hsa_shut_down, on_shut_down)();
}

static size_t count_entries(const struct gt_hsa_table *table)
{
    return table && table->bytes > sizeof *table ? (table->bytes - sizeof *table) / sizeof(gt_code)
                                                 : 0;
}

static struct gt_hsa_table *part_of(const struct gt_hsa_table *root, size_t part)
{
    return part < count_entries(root) ? (struct gt_hsa_table *)root->entries[part] : NULL;
}

static void patch(enum gt_api api, struct gt_hsa_table *table)
{
    if (count_entries(table))
        gt_patch_table(&(struct gt_table){api, table->entries, count_entries(table), table->major});
}

static void set_hooks(const struct gt_hsa_table *root, uint32_t capture, bool serves_other_tool)
{
    GT_HOOK(hsa_init, on_init);
    GT_HOOK(hsa_shut_down, on_shut_down);
    if (capture & (GT_CAPTURE_WORK | GT_CAPTURE_MEMORY))
        gt_amd_hook_signals();
    if (capture & GT_CAPTURE_COPIES)
        gt_amd_hook_copies();
    if (capture & GT_CAPTURE_KERNELS)
        gt_amd_hook_symbols();
    if (capture & (GT_CAPTURE_KERNELS | GT_CAPTURE_MEMORY))
        gt_amd_hook_queues(part_of(root, GT_HSA_AMD)->major == OLD_AMD_TABLE, serves_other_tool);
    if (!(capture & GT_CAPTURE_MEMORY))
        return;
    gt_amd_hook_hsa_memory();
    struct gt_hsa_table *tools = part_of(root, GT_HSA_TOOLS);
    if (count_entries(tools) > GT_HSA_SCRATCH_RECLAIMED)
        gt_amd_listen_for_scratch(tools);
    else
        gt_warn("this ROCr does not report scratch memory; ROCm 6.1 and later do");
}

static bool is_understood(const struct gt_hsa_table *root)
{
    const struct gt_hsa_table *amd = part_of(root, GT_HSA_AMD);
    return count_entries(part_of(root, GT_HSA_CORE)) >= CORE_ENTRIES && count_entries(amd) &&
           amd->major >= OLD_AMD_TABLE && amd->major <= NEWEST_AMD_TABLE;
}

static void hook_runtime(struct gt_hsa_table *root, bool serves_other_tool)
{
    uint32_t capture = gt_join()->capture;
    if (!capture)
        return;
    if (!is_understood(root)) {
        gt_lose_stretch(GT_LOST_NOT_UNDERSTOOD, 0, gt_ticks(), gt_ticks(),
                        "this ROCr has tables of an unknown version, so its work is not traced");
        return;
    }
    references = 1;
    const char *path;
    if (gt_loaded_library("libhsa-runtime64", &path))
        gt_amd_label_runtime(GT_API_HSA_CORE, path);
    bool has_hip = gt_amd_find_hip();
    set_hooks(root, capture, serves_other_tool);
    patch(GT_API_HSA_CORE, part_of(root, GT_HSA_CORE));
    patch(GT_API_HSA_AMD, part_of(root, GT_HSA_AMD));
    patch(GT_API_HSA_FINALIZER, part_of(root, GT_HSA_FINALIZER));
    patch(GT_API_HSA_IMAGE, part_of(root, GT_HSA_IMAGE));
    gt_amd_find_devices(has_hip);
    if (capture & GT_CAPTURE_COPIES)
        gt_amd_start_copies();
    gt_poller_add(&source);
}

static void start(struct gt_hsa_table *root, bool serves_other_tool)
{
    if (references)
        return;
    gt_runtime_event(GT_API_HSA_CORE, GPUTAP_ENTER, root);
    hook_runtime(root, serves_other_tool);
    gt_runtime_event(GT_API_HSA_CORE, GPUTAP_EXIT, root);
}

bool gt_amd_runtime_is_running(void)
{
    enum { MAJOR_VERSION = 0 };
    uint16_t version;
    void *library = references ? NULL : gt_loaded_library("libhsa-runtime64", NULL);
    int (*get_info)(int what, void *value) = library ? dlsym(library, "hsa_system_get_info") : NULL;
    return get_info && get_info(MAJOR_VERSION, &version) == GT_HSA_SUCCESS;
}

GT_EXPORT const uint32_t HSA_AMD_TOOL_PRIORITY = 0;

GT_EXPORT bool OnLoad(struct gt_hsa_table *root, uint64_t version, uint64_t failed_count,
                      const char *const *failed_tools)
{
    (void)version, (void)failed_count, (void)failed_tools;
    int saved_errno = errno;
    start(root, false);
    errno = saved_errno;
    return true;
}

GT_EXPORT void OnUnload(void)
{
    if (atomic_exchange(&references, 0))
        stop();
}

typedef int table_receiver(const char *name, uint64_t version, uint64_t instance, void **tables,
                           uint64_t count);
GT_EXPORT table_receiver rocprofiler_set_api_table;

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static bool is_true(const char *variable)
{
    static const char *const denials[] = {"0", "off", "false", "no", "n", "f"};
    for (size_t i = 0; i < GT_COUNT(denials); i++)
        if (!strcasecmp(getenv(variable), denials[i]))
            return false;
    return true;
}

/* The library that rocprofiler-register would have turned to without us, or NULL. */
static const char *wanted_library(void)
{
    const char *named = getenv("ROCPROFILER_REGISTER_LIBRARY");
    bool names_other = named && *named && !strstr(named, "libgputap.so");
    bool is_forced = is_set("ROCPROFILER_REGISTER_FORCE_LOAD")
                         ? is_true("ROCPROFILER_REGISTER_FORCE_LOAD")
                         : names_other || is_set("ROCP_TOOL_LIBRARIES");
    if (!is_forced && !dlsym(RTLD_DEFAULT, "rocprofiler_configure"))
        return NULL;
    return names_other ? named : SDK_LIBRARY;
}

static void *open_beside_register(const char *file)
{
    const char *path, *name;
    char *beside;
    if (!gt_loaded_library("librocprofiler-register", &path) || !(name = strrchr(path, '/')) ||
        asprintf(&beside, "%.*s/%s", (int)(name - path), path, file) < 0)
        return NULL;
    void *library = dlopen(beside, RTLD_GLOBAL | RTLD_LAZY);
    free(beside);
    return library;
}

/* We have taken the place of the program's own rocprofiler-sdk, if it has a tool for that. */
static table_receiver *other_receiver(void)
{
    const char *file = wanted_library();
    void *receiver = file ? gt_loaded_symbol("rocprofiler_set_api_table", NULL) : NULL;
    if (file && !receiver) {
        void *library = dlopen(file, RTLD_GLOBAL | RTLD_LAZY);
        if (library || (library = open_beside_register(file)))
            receiver = dlsym(library, "rocprofiler_set_api_table");
    }
    return receiver == (void *)rocprofiler_set_api_table ? NULL : (table_receiver *)receiver;
}

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count)
{
    int saved_errno = errno;
    table_receiver *other = other_receiver();
    bool is_hsa = !strcmp(name, "hsa");
    if (count && is_hsa)
        start(tables[0], other);
    else if (count && !strcmp(name, "hip") && gt_join()->capture)
        gt_amd_adopt_hip_table(GT_API_HIP, tables[0], 0);
    else if (count && !strcmp(name, "hip_compiler") && gt_join()->capture)
        gt_amd_adopt_hip_table(GT_API_HIP_COMPILER, tables[0], 0);
    errno = saved_errno;
    /* Told that a tool took its table, ROCr would skip the others in HSA_TOOLS_LIB. */
    return other ? other(name, version, instance, tables, count) : is_hsa;
}
