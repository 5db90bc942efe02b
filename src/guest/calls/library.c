#include "guest/calls/library.h"

#include "base/base.h"
#include "guest/calls/lookups.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* The paths of loaded libraries, each ended by a NUL. They are copied, because dlopen must not be
 * called while the loader's list is held. */
struct paths {
    const char *prefix;
    char *text;
    size_t size;
};

/* Libraries that had a symbol we looked for, and so likely have the next. */
enum { MAX_KNOWN = 8 };
static void *_Atomic known[MAX_KNOWN];

bool gt_object_holds(const struct dl_phdr_info *object, uintptr_t address)
{
    for (size_t at = 0; at < object->dlpi_phnum; at++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[at];
        if (segment->p_type == PT_LOAD &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static int add_path(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct paths *paths = context;
    const char *path = object->dlpi_name;
    if (!*path || strncmp(basename(path), paths->prefix, strlen(paths->prefix)) != 0)
        return 0;
    size_t length = strlen(path) + 1;
    char *grown = realloc(paths->text, paths->size + length);
    if (!grown)
        return 1;
    memcpy(grown + paths->size, path, length);
    paths->text = grown;
    paths->size += length;
    return 0;
}

static void *open_loaded(const char *path)
{
    return dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

void *gt_loaded_library(const char *prefix, const char **path)
{
    int saved_errno = errno;
    struct paths paths = {.prefix = prefix};
    dl_iterate_phdr(add_path, &paths);
    void *library = paths.text ? open_loaded(paths.text) : NULL;
    struct link_map *map;
    if (library && path)
        *path = dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
    if (paths.text && !library)
        dlerror();
    free(paths.text);
    errno = saved_errno;
    return library;
}

static void keep(void *library)
{
    for (size_t i = 0; i < MAX_KNOWN; i++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&known[i], &held, library) || held == library)
            return;
    }
}

static void *look_in(void *scope, const char *name, const char *version)
{
    void *symbol = version ? dlvsym(scope, name, version) : dlsym(scope, name);
    Dl_info theirs, ours;
    if (!symbol) {
        dlerror();
        return NULL;
    }
    if (!dladdr(symbol, &theirs) || !dladdr((void *)known, &ours))
        return symbol;
    if (theirs.dli_fbase == ours.dli_fbase)
        return gt_behind_stub(symbol);
    keep(open_loaded(theirs.dli_fname));
    return symbol;
}

static void *look_everywhere(const char *name, const char *version)
{
    struct paths paths = {.prefix = ""};
    dl_iterate_phdr(add_path, &paths);
    void *symbol = NULL;
    for (size_t at = 0; at < paths.size && !symbol; at += strlen(paths.text + at) + 1) {
        void *library = open_loaded(paths.text + at);
        if (!library) {
            dlerror();
            continue;
        }
        symbol = look_in(library, name, version);
        dlclose(library);
    }
    free(paths.text);
    return symbol;
}

void *gt_loaded_symbol(const char *name, const char *version)
{
    int saved_errno = errno;
    void *symbol = look_in(RTLD_NEXT, name, version);
    for (size_t i = 0; i < MAX_KNOWN && !symbol && known[i]; i++)
        symbol = look_in(known[i], name, version);
    if (!symbol)
        symbol = look_everywhere(name, version);
    errno = saved_errno;
    return symbol;
}
