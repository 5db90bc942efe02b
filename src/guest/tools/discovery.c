/* Finds the tool libraries: those in GPUTAP_TOOLS, and then those that are loaded. */
#include "guest/calls/exports.h"
#include "guest/tools/tools.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ENTRY_POINT "gputap_configure"

#pragma weak gputap_configure
typedef const struct gputap_tool *configure_function(void);

static void adopt(configure_function *configure, const char *path)
{
    static configure_function *known[GT_MAX_TOOLS];
    size_t at = 0;
    while (at < GT_COUNT(known) && known[at] && known[at] != configure)
        at++;
    if (at < GT_COUNT(known) && known[at])
        return;
    if (at < GT_COUNT(known))
        known[at] = configure;
    const struct gputap_tool *tool = configure();
    enum gputap_status status = tool ? gputap_register(tool, NULL) : GPUTAP_OK;
    if (status)
        dprintf(STDERR_FILENO, "gputap: tool %s is left out: %s\n", path,
                gputap_status_text(status));
}

static void load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *configure = library ? dlsym(library, ENTRY_POINT) : NULL;
    if (configure)
        adopt((configure_function *)configure, path);
    else
        dprintf(STDERR_FILENO, "gputap: cannot load tool %s: %s\n", path, dlerror());
}

/* Opening a library runs its constructors, so only tools may be opened. */
static void look_in(const char *path, const void *map)
{
    if (gt_exported_function((void *)map, ENTRY_POINT))
        load(path);
}

void gt_find_tools(void)
{
    static atomic_flag has_looked = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_looked))
        return;
    const char *named = secure_getenv(GT_TOOLS_VARIABLE);
    char *list = named ? strdup(named) : NULL, *rest = NULL;
    for (char *path = list ? strtok_r(list, ":", &rest) : NULL; path;
         path = strtok_r(NULL, ":", &rest))
        load(path);
    free(list);
    /* With the GNU loader a library's handle is its link map. */
    for (const struct link_map *map = gputap_configure ? _r_debug.r_map : NULL; map;
         map = map->l_next)
        if (*map->l_name)
            look_in(map->l_name, map);
}
