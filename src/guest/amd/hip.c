/* The ways into HIP's calls: interposition, a table that HIP hands over, or one that we find. */
#include "guest/amd/amd.h"
#include "guest/amd/load.h"
#include "guest/calls/exports.h"
#include "guest/calls/library.h"
#include "guest/calls/lookups.h"
#include "guest/tools/tap.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define HIP_LIBRARY "libamdhip64"

/* HIP 6.1, the first with a table, has over 400 entries. */
enum { MIN_ENTRIES = 400, MAX_ENTRIES = 4096 };

static atomic_bool is_interposed, has_table, is_labelled, came_late;

void gt_amd_label_runtime(enum gt_api api, const char *path)
{
    char file[PATH_MAX], *text;
    if (realpath(path, file))
        path = file;
    const char *name = strrchr(path, '/');
    const char *version = strstr(name ? name : path, ".so.");
    if (asprintf(&text, "%s %s", version ? version + strlen(".so.") : "unknown", path) < 0)
        return;
    gt_label(GT_LABEL_RUNTIME, api, text);
    free(text);
}

static void set_hooks(uint32_t capture)
{
    if (capture & GT_CAPTURE_WORK) {
        gt_amd_hook_streams();
        gt_amd_hook_graphs(capture & (GT_CAPTURE_MARKERS | GT_CAPTURE_SITES));
    }
    if (capture & GT_CAPTURE_MEMORY)
        gt_amd_hook_hip_memory();
}

/* Tools may have asked for more since the last time. */
static void set_hooks_once(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint32_t hooked;
    uint32_t capture = gt_join()->capture;
    pthread_mutex_lock(&lock);
    if (capture != hooked)
        set_hooks(hooked = capture);
    pthread_mutex_unlock(&lock);
}

void gt_hip_start(void)
{
    is_interposed = true;
    bool is_first = !has_table && !gt_loaded_symbol("hipGetProcAddress", NULL);
    if (is_first)
        gt_runtime_event(GT_API_HIP, GPUTAP_ENTER, NULL);
    set_hooks_once();
    if (is_first)
        gt_runtime_event(GT_API_HIP, GPUTAP_EXIT, NULL);
}

/* A table is its size in bytes, and then the functions. */
void gt_amd_adopt_hip_table(enum gt_api api, size_t *table, unsigned major)
{
    /* A table is offered again when a tool starts late, and may by then hold that tool's wrappers,
     * which lead to ours. */
    static size_t *_Atomic adopted[GT_API_COUNT];
    if (atomic_exchange(&adopted[api], table) == table)
        return;
    gt_runtime_event(api, GPUTAP_ENTER, table);
    set_hooks_once();
    gt_patch_table(
        &(struct gt_table){api, (gt_code *)(table + 1), *table / sizeof *table - 1, major});
    if (api == GT_API_HIP)
        has_table = true;
    gt_runtime_event(api, GPUTAP_EXIT, table);
}

struct search {
    uintptr_t base, code, code_end;
    size_t *table;
    int found;
};

/* These read the library's variables, and the gaps between them, while its threads may run. */
#define READS_FOREIGN_DATA __attribute__((no_sanitize("address", "thread")))

READS_FOREIGN_DATA static bool is_table(const struct search *search, const size_t *words,
                                        const size_t *end)
{
    size_t count = *words / sizeof *words, functions = 0;
    if (*words % sizeof *words || count <= MIN_ENTRIES || count > MAX_ENTRIES ||
        count > (size_t)(end - words))
        return false;
    for (size_t i = 1; i < count; i++) {
        if (words[i] && (words[i] < search->code || words[i] >= search->code_end))
            return false;
        functions += words[i] != 0;
    }
    return functions >= MIN_ENTRIES;
}

READS_FOREIGN_DATA static int search_library(struct dl_phdr_info *library, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (library->dlpi_addr != search->base)
        return 0;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t start = search->base + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_flags & PF_X) {
            search->code = start;
            search->code_end = end;
        } else if (segment->p_flags & PF_W) {
            size_t *last = (size_t *)(end & ~(sizeof *last - 1));
            for (size_t *at = (size_t *)gt_padded(start + segment->p_filesz); at < last; at++)
                if (is_table(search, at, last)) {
                    search->table = at;
                    search->found++;
                }
        }
    }
    return 1;
}

/* No symbol leads to the table. Once HIP has been called, it is the only place among the library's
 * zeroed variables that holds a size and then that many bytes of pointers into its code. */
static size_t *find_table(void *library)
{
    struct link_map *map;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map))
        return NULL;
    struct search search = {.base = map->l_addr};
    dl_iterate_phdr(search_library, &search);
    return search.found == 1 ? search.table : NULL;
}

/* A program that finds HIP with dlsym passes no symbol of ours, so its first call is seen only if
 * the table is ours by then. hipApiName makes the table and needs none of HIP's constructors. A HIP
 * with rocprofiler-register hands it over in time. No other library may be opened here, since that
 * would run its constructors before HIP's. */
void gt_amd_library_starts(const void *code)
{
    Dl_info info;
    if (!dladdr(code, &info) ||
        strncmp(basename(info.dli_fname), HIP_LIBRARY, strlen(HIP_LIBRARY)) != 0)
        return;
    int saved_errno = errno;
    void *library = gt_join()->capture ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    const char *(*api_name)(uint32_t id) = library ? dlsym(library, "hipApiName") : NULL;
    bool hands_over = !api_name || dlsym(library, "rocprofiler_register_library_api_table");
    /* No harmless call makes the compiler's table, and a tool does not put us before HIP. */
    if (!hands_over && gt_guest.is_tapped)
        gt_interpose_lookups(library, info.dli_fname, GT_API_HIP_COMPILER);
    if (!hands_over && !has_table) {
        api_name(0);
        size_t *table = find_table(library);
        if (table)
            gt_amd_adopt_hip_table(GT_API_HIP, table, dlsym(library, "hipLaunchKernelExC") ? 7 : 6);
    }
    dlerror();
    errno = saved_errno;
}

void gt_amd_adopt_loaded_hip(void)
{
    void *library = gt_loaded_library(HIP_LIBRARY, NULL);
    void *code = library ? gt_exported_function(library, "hipApiName") : NULL;
    if (code)
        gt_amd_library_starts(code);
    /* With rocprofiler-register, the table was handed over before we came. */
    if (code && !has_table && gt_amd_runtime_is_running())
        gt_amd_find_hip();
}

bool gt_amd_find_hip(void)
{
    const char *path;
    void *library = gt_loaded_library(HIP_LIBRARY, &path);
    if (!library)
        return false;
    if (!atomic_exchange(&is_labelled, true))
        gt_amd_label_runtime(GT_API_HIP, path);
    if (gt_guest.is_tapped)
        set_hooks_once();
    size_t *table = has_table ? NULL : find_table(library);
    if (table) {
        gt_amd_adopt_hip_table(GT_API_HIP, table, 0);
        came_late = true;
    }
    return true;
}

bool gt_amd_sees_hip_calls(void)
{
    return is_interposed || has_table;
}

void gt_amd_explain_missing_calls(void)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (!is_labelled || is_interposed || (has_table && !came_late) ||
        !(gt_join()->capture & GT_CAPTURE_API) || atomic_flag_test_and_set(&has_warned))
        return;
    if (has_table)
        gt_warn("the program found HIP with dlsym, and the call that started the runtime is not "
                "recorded");
    else
        gt_warn("before ROCm 6.1, HIP calls that the program found with dlsym cannot be recorded; "
                "their kernels and copies are");
}
