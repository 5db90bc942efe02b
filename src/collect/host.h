/* What the kernel tells about this host, its clocks and its processes. */
#ifndef GT_COLLECT_HOST_H
#define GT_COLLECT_HOST_H

#include "base/base.h"
#include "ring/ticks.h"

#include <sys/types.h>

struct gt_host {
    char name[256], boot[64];
    int64_t wall_offset;
    uint64_t wall_error; /* 0 if no daemon keeps the wall clock */
};
struct gt_host gt_this_host(void);

struct gt_process_status {
    pid_t parent;
    uint64_t start_time; /* tells a process from a later one with its id */
    bool is_ending;
};
bool gt_read_process_status(pid_t pid, struct gt_process_status *status);

/* A descriptor from which to learn how a process ends, or -1. */
int gt_watch_exit(pid_t pid);
/* Gives the status as from waitpid, once the process's parent has taken it. Needs Linux 6.15. */
bool gt_read_exit(int watch, int *status);

/* Takes an exclusive lock on a file in shared memory, unless another process has one. Short of
 * memory it ends this process, like an allocation. */
bool gt_try_lock(int fd);

/* Keeps our files from becoming standard streams that were closed. A program that we run still
 * finds those closed. */
bool gt_occupy_standard_streams(void);

/* Lets this process open as many files as the system allows it. */
void gt_raise_descriptor_limit(void);

/* Closes all but the kept ones, which end with -1, and points the standard streams at /dev/null. A
 * pipe that a helper process held open would keep its reader waiting. */
void gt_close_descriptors(const int *kept);

/* Calls visit with the name of each entry of a folder that starts with the prefix. */
void gt_each_entry(int folder, const char *prefix, void (*visit)(void *context, const char *name),
                   void *context);

#endif
