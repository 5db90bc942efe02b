#include "collect/host.h"

#include "base/file.h"
#include "ring/ticks.h"
#include "support/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/timex.h>
#include <unistd.h>

struct gt_host gt_this_host(void)
{
    struct gt_host host = {0};
    gethostname(host.name, sizeof host.name - 1);
    gt_read_file("/proc/sys/kernel/random/boot_id", host.boot, sizeof host.boot);
    host.boot[strcspn(host.boot, "\n")] = '\0';
    uint64_t before = gt_now_ns(), wall = gt_clock_ns(CLOCK_REALTIME);
    host.wall_offset = (int64_t)(wall - (before + gt_now_ns()) / 2);
    struct timex discipline = {0};
    int state = adjtimex(&discipline);
    if (state >= 0 && state != TIME_ERROR)
        host.wall_error = (uint64_t)GT_MAX(discipline.maxerror, 1) * GT_MICROSECOND;
    return host;
}

bool gt_read_process_status(pid_t pid, struct gt_process_status *status)
{
    /* The fields of proc_pid_stat(5), and the kernel's PF_EXITING. */
    enum { FIRST_AFTER_NAME = 3, PARENT = 4, FLAGS = 9, START_TIME = 22, EXITING = 4 };
    char path[32], text[1024], *rest = NULL;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    gt_read_file(path, text, sizeof text);
    char *name_end = strrchr(text, ')');
    uint64_t fields[START_TIME + 1] = {0};
    for (int field = FIRST_AFTER_NAME; field <= START_TIME; field++) {
        const char *word = name_end ? strtok_r(rest ? NULL : name_end + 1, " ", &rest) : NULL;
        if (!word)
            return false;
        fields[field] = strtoull(word, NULL, 10);
    }
    *status = (struct gt_process_status){(pid_t)fields[PARENT], fields[START_TIME],
                                         fields[FLAGS] & EXITING};
    return true;
}

int gt_watch_exit(pid_t pid)
{
    enum { PIDFD_OPEN = 434 }; /* the same on all processors, and missing from older headers */
    return (int)syscall(PIDFD_OPEN, pid, 0);
}

bool gt_read_exit(int watch, int *status)
{
    /* The kernel's struct pidfd_info, PIDFD_INFO_EXIT and PIDFD_GET_INFO. */
    enum { EXIT = 1 << 3 };
    struct exit_info {
        uint64_t mask, cgroup;
        uint32_t ids[11];
        int32_t exit_code;
    } info = {.mask = EXIT};
    if (ioctl(watch, _IOWR(0xff, 11, struct exit_info), &info) || !(info.mask & EXIT))
        return false;
    *status = info.exit_code;
    return true;
}

bool gt_try_lock(int fd)
{
    bool is_locked = !flock(fd, LOCK_EX | LOCK_NB);
    if (!is_locked && errno != EWOULDBLOCK)
        gt_allocated(NULL);
    return is_locked;
}

bool gt_occupy_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
            return false;
    return true;
}

void gt_raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* Each command looks through /tmp, which is too large to sort on a login node. */
static _Thread_local const char *wanted_prefix;

static int is_wanted(const struct dirent *entry)
{
    return !strncmp(entry->d_name, wanted_prefix, strlen(wanted_prefix));
}

void gt_each_entry(int folder, const char *prefix, void (*visit)(void *context, const char *name),
                   void *context)
{
    struct dirent **entries;
    wanted_prefix = prefix;
    int count = scandirat(folder, ".", &entries, is_wanted, versionsort);
    for (int i = 0; i < count; i++) {
        visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

static bool is_among(int fd, const int *list)
{
    while (*list >= 0 && *list != fd)
        list++;
    return *list == fd;
}

/* Needs neither memory nor /proc: a lock that stayed open would keep a recording from ending. */
void gt_close_descriptors(const int *kept)
{
    enum { CLOSE_RANGE = 436, MOST_TRIED = 1 << 16 }; /* Linux has the call from 5.9 on */
    int null = open("/dev/null", O_RDWR), end = STDERR_FILENO + 1;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    for (const int *fd = kept; *fd >= 0; fd++)
        end = GT_MAX(end, *fd + 1);
    if (syscall(CLOSE_RANGE, end, ~0U, 0))
        end = GT_MAX(end, (int)GT_MIN(sysconf(_SC_OPEN_MAX), (long)MOST_TRIED));
    for (int fd = STDERR_FILENO + 1; fd < end; fd++)
        if (!is_among(fd, kept))
            close(fd);
}
