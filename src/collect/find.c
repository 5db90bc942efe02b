#include "collect/find.h"

#include "collect/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct search {
    pid_t pid;
    struct gt_session *session;
};

static bool mentions(pid_t pid, const char *file, int separator, const char *text)
{
    char path[64], *line = NULL;
    size_t capacity = 0;
    bool found = false;
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    FILE *stream = fopen(path, "re");
    while (stream && !found && getdelim(&line, &capacity, separator, stream) > 0)
        found = strstr(line, text);
    if (stream)
        fclose(stream);
    free(line);
    return found;
}

/* Launcher, collector and guests all map a file of the session. */
static void try_session(void *context, const char *path)
{
    struct search *search = context;
    if (search->session->page || !(mentions(search->pid, "maps", '\n', path) ||
                                   mentions(search->pid, "environ", '\0', path)))
        return;
    if (!gt_session_open(search->session, path))
        gt_session_close(search->session);
}

bool gt_find_session(struct gt_session *session, pid_t pid, struct gt_error *error)
{
    char path[32];
    struct stat owner;
    snprintf(path, sizeof path, "/proc/%d", pid);
    if (stat(path, &owner))
        return gt_fail(error, "there is no process %d", pid);
    if (owner.st_uid != geteuid())
        return gt_fail(
            error, "process %d belongs to another user, who alone can control its recording", pid);
    session->page = NULL;
    struct gt_process_status status = {.parent = pid};
    for (struct search search = {pid, session}; !session->page && search.pid > 0;
         search.pid = status.parent) {
        gt_each_session(try_session, &search);
        if (!gt_read_process_status(search.pid, &status))
            break;
    }
    return session->page || gt_fail(error,
                                    "process %d is not being recorded; start it with 'gputap "
                                    "record --paused -- PROGRAM' to capture on demand",
                                    pid);
}
