/* libstall.so: a disk on which writes to a trace, past its header, wait while the file that
 * STALL_FILE names exists. Each such write makes that file one byte long. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__attribute__((visibility("default"))) ssize_t
stalling_pwrite(int fd, const void *data, size_t size, off_t at) __asm__("pwrite");

ssize_t stalling_pwrite(int fd, const void *data, size_t size, off_t at)
{
    char link[32], path[4096] = "";
    const char *stall = getenv("STALL_FILE");
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (at && readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".gputap") &&
        !truncate(stall, 1))
        while (!access(stall, F_OK))
            usleep(1000);
    __typeof__(&stalling_pwrite) next = dlsym(RTLD_NEXT, "pwrite");
    return next(fd, data, size, at);
}
