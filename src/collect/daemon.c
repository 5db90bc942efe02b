/* The collector's own process, and new ones for sessions that lost theirs. */
#include "collect/collector.h"

#include "collect/host.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECOVERY_PATIENCE (3 * GT_SECOND)
/* After these a session that never got ready, or that another build left, is removed. */
enum { UNREADY_SECONDS = 60, FOREIGN_SECONDS = 7 * 24 * 3600 };

pid_t gt_fork_collector(struct gt_session *session, int trace, gt_trace_fn *when_closed)
{
    fflush(NULL);
    pid_t child = fork();
    if (child)
        return child;
    /* A signal to the whole job must leave us time to finish its trace; we end when it has. */
    static const int ignored[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < GT_COUNT(ignored); i++)
        signal(ignored[i], SIG_IGN);
    setsid();
    prctl(PR_SET_NAME, "gputap-collect");
    prctl(PR_SET_TIMERSLACK, 1000);
    gt_close_descriptors((int[]){session->folder, session->fd, trace, -1});
    gt_raise_descriptor_limit();
    gt_collect(session, trace, when_closed);
    gt_session_close(session);
    _exit(EXIT_SUCCESS);
}

static bool is_older_than(int folder, time_t seconds)
{
    struct stat status;
    return !fstat(folder, &status) && time(NULL) - status.st_mtime > seconds;
}

/* A session that kills each of its collectors must not slow every command. */
static void take_over(struct gt_session *session)
{
    uint32_t ticket = gt_send_request(session->page, GT_NO_ORDER);
    pid_t collector = gt_fork_collector(session, -1, NULL);
    uint64_t deadline = gt_now_ns() + RECOVERY_PATIENCE;
    while (collector > 0 && !gt_await_answer(session->page, ticket, GT_DEATH_CHECK_INTERVAL) &&
           !waitpid(collector, NULL, WNOHANG) && gt_now_ns() < deadline)
        continue;
}

/* Launcher and collector share a lock on the folder, so an exclusive one shows that both are gone.
 */
static void recover(void *unused, const char *path)
{
    (void)unused;
    struct gt_session session;
    bool is_ready = gt_session_open(&session, path);
    time_t patience = errno == EPROTO ? FOREIGN_SECONDS : UNREADY_SECONDS;
    if (session.folder >= 0 && !flock(session.folder, LOCK_EX | LOCK_NB)) {
        if (is_ready && !session.page->closed) {
            take_over(&session);
        } else if (is_ready || is_older_than(session.folder, patience)) {
            gt_session_remove(&session);
        }
    }
    gt_session_close(&session);
}

void gt_recover_sessions(void)
{
    gt_each_session(recover, NULL);
}
