/* The libc calls through which the runtime reaches the driver. */
#undef _FORTIFY_SOURCE
#include "fakekfd.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEXT(name)                                 \
    __extension__({                                \
        static void *next;                         \
        if (!LOAD(&next))                          \
            STORE(&next, dlsym(RTLD_NEXT, #name)); \
        (__typeof__(&name))LOAD(&next);            \
    })

enum { NOT_OURS = -2 };

static bool is_device_path(const char *path)
{
    unsigned minor;
    return !strcmp(path, "/dev/kfd") || (sscanf(path, "/dev/dri/renderD%u", &minor) == 1 &&
                                         minor - FIRST_RENDER_MINOR < config()->gpus);
}

/* The files of PCI devices are the test's own. */
static const char *moved(const char *path)
{
    static const char root[] = "/sys/bus/pci/devices";
    static _Thread_local char elsewhere[PAGE];
    if (strncmp(path, root, strlen(root)) != 0 || !config()->pci_folder)
        return path;
    snprintf(elsewhere, sizeof elsewhere, "%s%s", config()->pci_folder, path + strlen(root));
    return elsewhere;
}

static int open_ours(const char *path)
{
    if (!strncmp(path, "/dev/", 5) && is_device_path(path))
        return device_open();
    char text[PAGE];
    int length = topology_read(path, text, sizeof text);
    if (length < 0)
        return NOT_OURS;
    int fd = memfd_create("fakekfd-sysfs", MFD_CLOEXEC);
    if (fd >= 0 && pwrite(fd, text, length, 0) != length)
        die("cannot serve %s", path);
    return fd;
}

#define DEFINE_OPEN(name)                                                   \
    EXPORT int name(const char *path, int flags, ...)                       \
    {                                                                       \
        va_list args;                                                       \
        va_start(args, flags);                                              \
        bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE; \
        mode_t mode = creates ? va_arg(args, mode_t) : 0;                   \
        va_end(args);                                                       \
        int fd = open_ours(path);                                           \
        return fd == NOT_OURS ? NEXT(name)(moved(path), flags, mode) : fd;  \
    }
DEFINE_OPEN(open)
DEFINE_OPEN(open64)

#define DEFINE_FOPEN(name)                                                 \
    EXPORT FILE *name(const char *path, const char *mode)                  \
    {                                                                      \
        int fd = open_ours(path);                                          \
        return fd == NOT_OURS ? NEXT(name)(path, mode) : fdopen(fd, mode); \
    }
DEFINE_FOPEN(fopen)
DEFINE_FOPEN(fopen64)

/* A real file of the same type, to answer for a path of ours. */
static const char *look_alike(const char *path)
{
    char text[PAGE];
    if (!strncmp(path, "/dev/", 5))
        return is_device_path(path) ? "/dev/null" : path;
    if (topology_entries(path) >= 0)
        return "/";
    return topology_read(path, text, sizeof text) >= 0 ? "/proc/version" : path;
}

#define DEFINE_QUERY(name, type)                       \
    EXPORT int name(const char *path, type argument)   \
    {                                                  \
        return NEXT(name)(look_alike(path), argument); \
    }
DEFINE_QUERY(access, int)
DEFINE_QUERY(stat, struct stat *)
DEFINE_QUERY(lstat, struct stat *)
DEFINE_QUERY(stat64, struct stat64 *)
DEFINE_QUERY(lstat64, struct stat64 *)

EXPORT int ioctl(int fd, unsigned long request, ...)
{
    va_list list;
    va_start(list, request);
    void *args = va_arg(list, void *);
    va_end(list);
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !is_device(fd))
        return NEXT(ioctl)(fd, request, args);
    int result = kfd_ioctl(request, args);
    if (result < 0)
        errno = -result;
    return result < 0 ? -1 : 0;
}

/* A listing of a sysfs directory borrows the handle of a real directory. */
static struct listing {
    DIR *handle;
    int next, count;
    struct dirent entry;
} listings[8];

static struct listing *find_listing(DIR *handle)
{
    for (size_t i = 0; i < COUNT(listings); i++)
        if (LOAD(&listings[i].handle) == handle)
            return &listings[i];
    return NULL;
}

EXPORT DIR *opendir(const char *path)
{
    int count = topology_entries(path);
    DIR *handle = NEXT(opendir)(count < 0 ? moved(path) : "/");
    if (count < 0 || !handle)
        return handle;
    for (size_t i = 0; i < COUNT(listings); i++)
        if (__sync_bool_compare_and_swap(&listings[i].handle, NULL, handle)) {
            listings[i].next = 0;
            listings[i].count = count;
            return handle;
        }
    die("too many open listings of %s", path);
}

static void *next_entry(struct listing *listing)
{
    if (listing->next == listing->count)
        return NULL;
    listing->entry = (struct dirent){.d_ino = listing->next + 1, .d_type = DT_DIR};
    snprintf(listing->entry.d_name, sizeof listing->entry.d_name, "%d", listing->next++);
    return &listing->entry;
}

EXPORT struct dirent *readdir(DIR *handle)
{
    struct listing *listing = find_listing(handle);
    return listing ? next_entry(listing) : NEXT(readdir)(handle);
}

EXPORT struct dirent64 *readdir64(DIR *handle)
{
    struct listing *listing = find_listing(handle);
    return listing ? next_entry(listing) : NEXT(readdir64)(handle);
}

EXPORT int closedir(DIR *handle)
{
    struct listing *listing = find_listing(handle);
    if (listing)
        STORE(&listing->handle, NULL);
    return NEXT(closedir)(handle);
}
