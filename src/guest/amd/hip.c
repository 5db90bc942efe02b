/* The ways into HIP's calls: interposition, a table that HIP hands over, or one that we find. */
#include "guest/amd/amd.h"
#include "guest/calls/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* HIP 6.1, the first with a table, has 429 entries. */
enum { MIN_ENTRIES = 400, MAX_ENTRIES = 4096 };

static atomic_bool is_interposed, has_table, has_looked;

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

static void set_hooks(void)
{
    uint32_t capture = gt_join()->capture;
    if (capture & GT_CAPTURE_WORK) {
        gt_amd_hook_streams();
        gt_amd_hook_graphs(capture & GT_CAPTURE_MARKERS);
    }
    if (capture & GT_CAPTURE_MEMORY)
        gt_amd_hook_hip_memory();
}

static void set_hooks_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_hooks);
}

void gt_hip_start(void)
{
    is_interposed = true;
    set_hooks_once();
}

/* A table is its size in bytes, and then the functions. */
void gt_amd_adopt_hip_table(enum gt_api api, size_t *table)
{
    set_hooks_once();
    gt_patch_table(&(struct gt_table){
        .api = api, .entries = (gt_code *)(table + 1), .count = *table / sizeof *table - 1});
    if (api == GT_API_HIP)
        has_table = true;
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

bool gt_amd_find_hip(void)
{
    const char *path;
    void *library = gt_loaded_library("libamdhip64", &path);
    if (!library)
        return false;
    if (!atomic_exchange(&has_looked, true))
        gt_amd_label_runtime(GT_API_HIP, path);
    size_t *table = has_table ? NULL : find_table(library);
    if (table)
        gt_amd_adopt_hip_table(GT_API_HIP, table);
    if (table && !is_interposed && gt_join()->capture & GT_CAPTURE_API)
        gt_warn("the program found HIP with dlsym, so its calls are recorded from the end of the "
                "one that started the runtime");
    return true;
}

bool gt_amd_sees_hip_calls(void)
{
    return is_interposed || has_table;
}
