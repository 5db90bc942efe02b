/* libinject.so: makes the Nth allocation or system call of one part of gputap fail.
 *
 *   FAULT_IN    a process name, or "guest" for the calls that libgputap.so makes in any process
 *   FAULT_AT    N, from 1
 *   FAULT_FILE  is created, with the call's name, when the fault happens
 *   FAULT_STAYS if set, every later call fails too; otherwise only this one, in one process */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PLAIN __attribute__((no_sanitize("address", "undefined")))

static const char *target, *fault_file;
static long fault_at;
static bool stays;
static atomic_long calls;

static uintptr_t guest_begin, guest_end;

/* Once, since a dladdr for each allocation takes minutes in a runtime that holds LLVM. */
static int find_guest(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (int i = 0; strstr(object->dlpi_name, "libgputap.so") && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            guest_begin = object->dlpi_addr + segment->p_vaddr;
            guest_end = guest_begin + segment->p_memsz;
        }
    }
    return 0;
}

__attribute__((constructor)) static void read_settings(void)
{
    const char *at = getenv("FAULT_AT");
    fault_at = at ? strtol(at, NULL, 10) : 0;
    fault_file = getenv("FAULT_FILE");
    stays = getenv("FAULT_STAYS");
    dl_iterate_phdr(find_guest, NULL);
    target = getenv("FAULT_IN");
}

/* A run on a real runtime is slow, so each place in the guest counts only its first few calls. */
static bool is_worn(void *caller)
{
    enum { PLACES = 1 << 20, CALLS_A_PLACE = 2 };
    static atomic_uchar visits[PLACES];
    atomic_uchar *seen = &visits[((uintptr_t)caller - guest_begin) % PLACES];
    if (*seen >= CALLS_A_PLACE)
        return true;
    ++*seen;
    return false;
}

static bool is_target(void *caller)
{
    char name[16];
    if (!strcmp(target, "guest"))
        return (uintptr_t)caller >= guest_begin && (uintptr_t)caller < guest_end;
    return !prctl(PR_GET_NAME, name) && !strcmp(name, target);
}

PLAIN static bool fails(const char *call, void *caller)
{
    if (!target || !is_target(caller))
        return false;
    if (calls < fault_at && !strcmp(target, "guest") && is_worn(caller))
        return false;
    long number = ++calls;
    if (number < fault_at || (number > fault_at && !stays))
        return false;
    long file = syscall(SYS_openat, AT_FDCWD, fault_file, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file >= 0) {
        syscall(SYS_write, file, call, strlen(call));
        syscall(SYS_close, file);
    }
    errno = ENOMEM;
    return file >= 0 || stays;
}

#define FAULTY(type, name, failure, parameters, ...)                                           \
    PLAIN __attribute__((visibility("default"))) type faulty_##name parameters __asm__(#name); \
    type faulty_##name parameters                                                              \
    {                                                                                          \
        static __typeof__(&faulty_##name) next;                                                \
        if (!next)                                                                             \
            next = dlsym(RTLD_NEXT, #name);                                                    \
        return fails(#name, __builtin_return_address(0)) ? (failure) : next(__VA_ARGS__);      \
    }

/* clang-format off */
FAULTY(void *, malloc, NULL, (size_t size), size)
FAULTY(void *, calloc, NULL, (size_t count, size_t size), count, size)
FAULTY(void *, realloc, NULL, (void *old, size_t size), old, size)
FAULTY(void *, reallocarray, NULL, (void *old, size_t count, size_t size), old, count, size)
FAULTY(void *, aligned_alloc, NULL, (size_t alignment, size_t size), alignment, size)
FAULTY(char *, strdup, NULL, (const char *text), text)
FAULTY(void *, mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset),
       at, size, access, flags, fd, offset)
FAULTY(int, open, -1, (const char *path, int flags, mode_t mode), path, flags, mode)
FAULTY(int, openat, -1, (int folder, const char *path, int flags, mode_t mode), folder, path, flags, mode)
FAULTY(ssize_t, pread, -1, (int fd, void *data, size_t size, off_t at), fd, data, size, at)
FAULTY(ssize_t, pwrite, -1, (int fd, const void *data, size_t size, off_t at), fd, data, size, at)
FAULTY(int, fstat, -1, (int fd, struct stat *status), fd, status)
FAULTY(int, stat, -1, (const char *path, struct stat *status), path, status)
FAULTY(int, lstat, -1, (const char *path, struct stat *status), path, status)
FAULTY(int, fstatvfs, -1, (int fd, struct statvfs *space), fd, space)
FAULTY(ssize_t, read, -1, (int fd, void *data, size_t size), fd, data, size)
FAULTY(char *, realpath, NULL, (const char *path, char *found), path, found)
FAULTY(int, madvise, -1, (void *at, size_t size, int advice), at, size, advice)
FAULTY(int, mprotect, -1, (void *at, size_t size, int access), at, size, access)
FAULTY(int, pthread_key_create, EAGAIN, (pthread_key_t *key, void (*end)(void *)), key, end)
FAULTY(int, ftruncate, -1, (int fd, off_t size), fd, size)
FAULTY(int, posix_fallocate, ENOSPC, (int fd, off_t at, off_t size), fd, at, size)
FAULTY(int, flock, -1, (int fd, int how), fd, how)
FAULTY(int, mkdir, -1, (const char *path, mode_t mode), path, mode)
FAULTY(int, rename, -1, (const char *from, const char *to), from, to)
FAULTY(int, renameat, -1, (int a, const char *from, int b, const char *to), a, from, b, to)
FAULTY(int, symlinkat, -1, (const char *to, int folder, const char *name), to, folder, name)
FAULTY(int, pipe2, -1, (int *ends, int flags), ends, flags)
FAULTY(int, socketpair, -1, (int domain, int type, int protocol, int *ends), domain, type, protocol, ends)
FAULTY(pid_t, fork, -1, (void), )
FAULTY(int, pthread_create, EAGAIN,
       (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
       thread, attributes, run, argument)
/* clang-format on */
