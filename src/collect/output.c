#include "collect/output.h"

#include "collect/host.h"
#include "ring/environment.h"
#include "trace/chunk.h"
#include "trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_ATTEMPTS = 10000 };
enum claim { CLAIMED, TRY_AGAIN, TAKEN, FAILED };

/* File systems that have no locks, as some on clusters, count as unlocked. */
static bool lock(int fd)
{
    return !flock(fd, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK;
}

/* Only a file that is known to have been replaced is given up. */
static bool is_named(int fd, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) ||
           (lstat(path, &named) ? errno != ENOENT : opened.st_ino == named.st_ino);
}

/* Fails with ENOENT for another's file. */
static bool belongs_to(int fd, uint64_t recording)
{
    struct gt_file_header header = {0}, expected = gt_file_header(recording);
    struct stat status;
    if (fstat(fd, &status) || (S_ISREG(status.st_mode) && pread(fd, &header, sizeof header, 0) < 0))
        return false;
    errno = ENOENT;
    return !memcmp(&header, &expected, sizeof header);
}

int gt_reopen_output(const char *path, uint64_t recording)
{
    int fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && belongs_to(fd, recording) && lock(fd))
        return fd;
    bool is_passing = errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    errno = is_passing ? EAGAIN : ENOENT;
    return -1;
}

static enum claim continue_file(struct gt_output *output)
{
    struct gt_chunk_list list;
    struct gt_error ignored;
    if (gt_list_chunks(output->fd, output->path, &list, &ignored) && list.closed)
        output->first_definition = list.chunks.items[list.chunks.count - 1].header.process;
    free(list.chunks.items);
    if (list.closed)
        return CLAIMED;
    close(output->fd);
    return TAKEN;
}

/* A link is moved like a file and never followed, so nobody can steer our writes with one. */
static enum claim set_aside(struct gt_output *output, const struct stat *status)
{
    int earlier = open(output->path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    enum claim claim = TRY_AGAIN;
    if (output->aside[0] || (earlier >= 0 && !lock(earlier))) {
        claim = TAKEN;
    } else if (S_ISREG(status->st_mode) && access(output->path, W_OK)) {
        claim = FAILED;
    } else if (earlier < 0 || is_named(earlier, output->path)) {
        int length =
            snprintf(output->aside, sizeof output->aside, "%s.old.%d", output->path, getpid());
        errno = ENAMETOOLONG;
        if (length >= (int)sizeof output->aside || rename(output->path, output->aside)) {
            output->aside[0] = '\0';
            claim = FAILED;
        }
    }
    int cause = errno;
    if (earlier >= 0)
        close(earlier);
    errno = cause;
    return claim;
}

static int64_t changed_at(int fd)
{
    struct stat status;
    return fstat(fd, &status) ? -1
                              : status.st_mtim.tv_sec * (int64_t)GT_SECOND + status.st_mtim.tv_nsec;
}

static enum claim write_header(struct gt_output *output, uint64_t recording)
{
    struct gt_file_header header = gt_file_header(recording);
    errno = ENOSPC;
    if (pwrite(output->fd, &header, sizeof header, 0) == sizeof header)
        return CLAIMED;
    int cause = errno;
    gt_undo_output(output);
    errno = cause;
    return FAILED;
}

static enum claim try_name(struct gt_output *output, uint64_t recording, bool may_replace)
{
    struct stat status;
    output->fd = open(output->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (output->fd >= 0) {
        if (lock(output->fd) && is_named(output->fd, output->path))
            return write_header(output, recording);
        close(output->fd);
        return TAKEN;
    }
    if (errno != EEXIST)
        return FAILED;
    if (lstat(output->path, &status))
        return TRY_AGAIN;
    if (S_ISCHR(status.st_mode)) {
        output->fd = open(output->path, O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
        return output->fd < 0 ? FAILED : write_header(output, recording);
    }
    if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
        return FAILED;
    }
    if ((output->fd = gt_reopen_output(output->path, recording)) >= 0)
        return continue_file(output);
    return may_replace ? set_aside(output, &status) : TAKEN;
}

/* A link to a folder is how users reach their scratch space, and how others could steer us. */
static bool is_strangers_link(const char *wanted)
{
    struct stat link, target;
    char *name = gt_format("%s", wanted);
    for (size_t length = strlen(name); length > 1 && name[length - 1] == '/';)
        name[--length] = '\0';
    bool is = !lstat(name, &link) && S_ISLNK(link.st_mode) && link.st_uid &&
              link.st_uid != geteuid() && !stat(name, &target) && S_ISDIR(target.st_mode);
    free(name);
    return is;
}

/* The wanted name, with a folder completed and the rank added, and without its suffix. */
static char *stem_of(const char *wanted, const char **suffix, bool *is_folder)
{
    struct stat status;
    size_t length = strlen(wanted), suffix_length = strlen(GT_TRACE_SUFFIX);
    bool has_slash = length && wanted[length - 1] == '/';
    if (has_slash)
        mkdir(wanted, ACCESSPERMS);
    bool exists = !stat(wanted, &status);
    *is_folder = has_slash || (exists && S_ISDIR(status.st_mode));
    char *path = *is_folder ? gt_format("%s%s" GT_DEFAULT_TRACE, wanted, has_slash ? "" : "/")
                            : gt_format("%s", wanted);
    length = strlen(path);
    bool has_suffix =
        length > suffix_length && !strcmp(path + length - suffix_length, GT_TRACE_SUFFIX);
    *suffix = has_suffix ? GT_TRACE_SUFFIX : "";
    path[length - strlen(*suffix)] = '\0';
    if (gt_rank() < 0 || (exists && S_ISCHR(status.st_mode)))
        return path;
    *suffix = GT_TRACE_SUFFIX;
    char *ranked = gt_format("%s.rank%d", path, gt_rank());
    free(path);
    return ranked;
}

bool gt_claim_output(struct gt_output *output, const char *wanted, uint64_t recording,
                     bool may_replace, struct gt_error *error)
{
    *output = (struct gt_output){.first_definition = GT_FIRST_DYNAMIC_ID};
    if (is_strangers_link(wanted))
        return gt_fail(error, "%s is a link that another user made; name the folder itself",
                       wanted);
    const char *suffix;
    char *stem = stem_of(wanted, &suffix, &output->is_in_folder);
    struct gt_host host = gt_this_host();
    enum claim claim = TAKEN;
    for (int attempt = 0, number = 0;
         claim != CLAIMED && claim != FAILED && attempt < MOST_ATTEMPTS; attempt++) {
        int length = number ? snprintf(output->path, PATH_MAX, "%s.%s-%d" GT_TRACE_SUFFIX, stem,
                                       host.name, number)
                            : snprintf(output->path, PATH_MAX, "%s%s", stem, suffix);
        errno = ENAMETOOLONG;
        claim = length < PATH_MAX ? try_name(output, recording, may_replace && !number) : FAILED;
        if (claim == TAKEN && output->aside[0])
            gt_keep_output(output);
        number += claim == TAKEN;
    }
    free(stem);
    if (claim == CLAIMED)
        output->created_at = changed_at(output->fd);
    return claim == CLAIMED || gt_fail(error, "cannot write %s: %m", output->path);
}

void gt_keep_output(struct gt_output *output)
{
    struct stat status;
    char *end = strrchr(output->aside, '.');
    if (!end || !strcmp(end, ".old") || lstat(output->aside, &status))
        return;
    if (!status.st_size) {
        unlink(output->aside);
        output->aside[0] = '\0';
        return;
    }
    char *numbered = gt_format("%s", output->aside);
    *end = '\0';
    if (rename(numbered, output->aside))
        *end = '.';
    free(numbered);
}

struct earlier_job {
    struct gt_output *output;
    int folder;
    int32_t ranks; /* these have recorders of their own */
};

static void set_member_aside(void *context, const char *name)
{
    static const char ranked[] = "trace.rank+([0-9])" GT_TRACE_SUFFIX,
                      any[] = "trace?(.rank+([0-9]))?(.*-+([0-9]))" GT_TRACE_SUFFIX;
    struct earlier_job *job = context;
    if (fnmatch(any, name, FNM_EXTMATCH) || !strcmp(name, basename(job->output->path)) ||
        (!fnmatch(ranked, name, FNM_EXTMATCH) &&
         strtol(name + strlen("trace.rank"), NULL, 10) < job->ranks))
        return;
    int fd = openat(job->folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    char aside[NAME_MAX + sizeof ".old"];
    snprintf(aside, sizeof aside, "%s.old", name);
    if (changed_at(fd) <= job->output->created_at && lock(fd))
        job->output->others_aside += !renameat(job->folder, name, job->folder, aside);
    close(fd);
}

void gt_set_earlier_job_aside(struct gt_output *output)
{
    struct earlier_job job = {output, -1, gt_rank() < 0 ? 0 : gt_job_size()};
    if (!output->is_in_folder || gt_rank() > 0 || job.ranks < 0)
        return;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", (int)(basename(output->path) - output->path),
             output->path);
    if ((job.folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return;
    gt_each_entry(job.folder, "trace", set_member_aside, &job);
    close(job.folder);
}

void gt_undo_output(struct gt_output *output)
{
    struct stat status;
    if (!fstat(output->fd, &status) && S_ISREG(status.st_mode))
        unlink(output->path);
    if (output->aside[0])
        rename(output->aside, output->path);
    close(output->fd);
}
