#include "guest/services.h"

#include "guest/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

static const struct gt_services *open_services(void)
{
    Dl_info guest;
    char path[PATH_MAX];
    if (!dladdr(&gt_guest, &guest))
        return NULL;
    int folder = (int)(basename(guest.dli_fname) - guest.dli_fname);
    snprintf(path, sizeof path, "%.*s" GT_SERVICES_FILE, folder, guest.dli_fname);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const struct gt_services *services = library ? dlsym(library, GT_SERVICES_SYMBOL) : NULL;
    if (!services) {
        gt_warn("a part of gputap is missing: %s", dlerror());
    } else if (strcmp(services->version, GT_VERSION) != 0) {
        gt_warn("%s is from gputap %s, not " GT_VERSION, path, services->version);
        services = NULL;
    }
    return services;
}

/* No lock: a thread that holds the loader's may be calling too, and opening twice is harmless. */
const struct gt_services *gt_services(void)
{
    static const struct gt_services *_Atomic services;
    static atomic_bool tried;
    if (!tried) {
        int saved = errno;
        services = open_services();
        tried = true;
        errno = saved;
    }
    return services;
}
