#include "collect/launch.h"

#include "collect/witness.h"
#include "ring/environment.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The shell's statuses. */
enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127, SIGNALLED = 128 };
enum { MOST_COLLECTORS = 4 };
#define ANSWER_PATIENCE (30 * GT_SECOND)
#define INTERRUPTED_PATIENCE (2 * GT_SECOND)
/* Workers often end a moment after the program that started them. */
#define STRAGGLER_GRACE (250 * GT_MILLISECOND)

struct gt_recording {
    struct gt_session session;
    struct gt_output output;
};

/* The signals that we take while the program runs, and the settings that it inherits. */
static struct {
    sigset_t awaited, mask_before;
    struct sigaction child_action_before;
} signals;

struct launcher {
    struct gt_recording recording;
    pid_t program, collector;
    int collectors;
    struct gt_witness witness;
    int lock; /* keeps the recording open */
    bool was_interrupted;
};

char *gt_installed_path(const char *relative)
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return gt_format("%s", relative);
    for (int level = 0; level < 2 && strrchr(program, '/'); level++)
        *strrchr(program, '/') = '\0';
    return gt_format("%s/%s", program, relative);
}

/* Fails with errno EEXIST if the session is there already. */
static bool open_recording(struct gt_recording *recording, const char *session_path,
                           const char *output, bool may_replace,
                           struct gt_recording_options *options, struct gt_error *error)
{
    if (!gt_session_create(&recording->session, session_path, error))
        return false;
    options->plan.recording = gt_recording_id(session_path);
    bool opened =
        gt_claim_output(&recording->output, output, options->plan.recording, may_replace, error);
    if (opened && !realpath(recording->output.path, options->plan.output)) {
        opened = gt_fail(error, "cannot find %s again: %m", recording->output.path);
        gt_undo_output(&recording->output);
    }
    if (opened) {
        gt_session_publish(&recording->session, options, recording->output.first_definition);
        return true;
    }
    gt_session_remove(&recording->session);
    gt_session_close(&recording->session);
    errno = 0;
    return false;
}

bool gt_collect_for_guest(const char *wanted, struct gt_recording_options *options,
                          gt_trace_fn *when_closed, struct gt_output *output,
                          struct gt_error *error)
{
    static struct gt_recording recording;
    const char *session = getenv(GT_SESSION_VARIABLE);
    if (!session)
        return gt_fail(error, "collect is started by traced programs; use 'gputap record'");
    signal(SIGXFSZ, SIG_IGN);
    if (!open_recording(&recording, session, wanted, false, options, error))
        return errno == EEXIST;
    if (output)
        *output = recording.output;
    return gt_fork_collector(&recording.session, recording.output.fd, when_closed) > 0 ||
           gt_fail(error, "cannot start the collector: %m");
}

static void take_signals(void)
{
    /* The shell must see us stop, and the others are about what we did ourselves. */
    static const int our_own[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGPIPE, SIGXFSZ,
                                  SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGSYS};
    sigfillset(&signals.awaited);
    for (size_t i = 0; i < GT_COUNT(our_own); i++)
        sigdelset(&signals.awaited, our_own[i]);
    /* A closed stderr or a size limit must not change how we end. */
    sigset_t blocked = signals.awaited;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &signals.mask_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &signals.child_action_before);
}

void gt_release_signals(void)
{
    while (sigtimedwait(&signals.awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigaction(SIGCHLD, &signals.child_action_before, NULL);
    sigprocmask(SIG_SETMASK, &signals.mask_before, NULL);
}

/* Returns 0, or the errno of the failure, which the child sends through a pipe that exec closes. */
static int start_program(struct launcher *launcher, char *const *arguments, const char *guest)
{
    int channel[2], cause = 0;
    if (pipe2(channel, O_CLOEXEC))
        return errno;
    launcher->program = fork();
    if (!launcher->program) {
        sigaction(SIGCHLD, &signals.child_action_before, NULL);
        sigprocmask(SIG_SETMASK, &signals.mask_before, NULL);
        if (gt_add_to_environment(guest, launcher->recording.session.path))
            execvp(arguments[0], arguments);
        cause = errno;
        _exit(write(channel[1], &cause, sizeof cause) > 0 ? NOT_FOUND : EXIT_FAILURE);
    }
    if (launcher->program < 0)
        cause = errno;
    close(channel[1]);
    if (!cause && read(channel[0], &cause, sizeof cause) > 0)
        waitpid(launcher->program, NULL, 0);
    close(channel[0]);
    return cause;
}

/* The rings outlive a collector, so a new one goes on where it stopped. */
static void replace_dead_collector(struct launcher *launcher)
{
    if (launcher->collector > 0 && !waitpid(launcher->collector, NULL, WNOHANG))
        return;
    launcher->collector = 0;
    if (!launcher->recording.session.page->closed && launcher->collectors++ < MOST_COLLECTORS)
        launcher->collector = gt_fork_collector(&launcher->recording.session, -1, NULL);
}

static int wait_for_program(struct launcher *launcher)
{
    int status;
    while (!waitpid(launcher->program, &status, WNOHANG)) {
        siginfo_t signal;
        if (sigwaitinfo(&signals.awaited, &signal) < 0)
            continue;
        if (signal.si_signo == SIGCHLD) {
            replace_dead_collector(launcher);
            continue;
        }
        launcher->was_interrupted |= signal.si_signo == SIGINT;
        bool program_got_it = gt_witness_saw(&launcher->witness, signal.si_signo) &&
                              getpgid(launcher->program) == getpgrp();
        if (!program_got_it && signal.si_pid != launcher->program)
            kill(launcher->program, signal.si_signo);
    }
    return status;
}

/* The collector finishes the trace without us. After any other signal we stay, because our end
 * may be that of a container or a job. */
static bool user_is_waiting(const struct launcher *launcher)
{
    sigset_t pending;
    return launcher->was_interrupted || (!sigpending(&pending) && sigismember(&pending, SIGINT));
}

static bool ask_collector(struct launcher *launcher)
{
    struct gt_session_page *page = launcher->recording.session.page;
    uint32_t ticket = gt_send_request(page, GT_NO_ORDER), beat = page->heartbeat;
    for (uint64_t last_sign = gt_now_ns();
         gt_now_ns() - last_sign <
         (user_is_waiting(launcher) ? INTERRUPTED_PATIENCE : ANSWER_PATIENCE);) {
        replace_dead_collector(launcher);
        if (launcher->collector <= 0)
            return page->closed;
        if (gt_await_answer(page, ticket, GT_DEATH_CHECK_INTERVAL))
            return true;
        kill(launcher->collector, SIGCONT);
        if (beat != page->heartbeat)
            last_sign = gt_now_ns();
        beat = page->heartbeat;
    }
    return false;
}

static void wait_for_trace(struct launcher *launcher, struct gt_run *run)
{
    struct gt_session_page *page = launcher->recording.session.page;
    page->program_status = run->status;
    page->program_pid = launcher->program;
    close(launcher->lock);
    launcher->collectors = GT_MIN(launcher->collectors, MOST_COLLECTORS - 1);
    for (uint64_t pause = GT_MILLISECOND;; pause *= 2) {
        run->is_stuck = !ask_collector(launcher);
        if (run->is_stuck || page->closed || pause > STRAGGLER_GRACE / 2)
            break;
        gt_sleep_ns(pause);
    }
    run->is_outlived = !run->is_stuck && !page->closed;
    if (page->closed && !run->is_stuck && launcher->collector > 0)
        waitpid(launcher->collector, NULL, 0);
}

static bool launch(struct launcher *launcher, char *const *arguments, const char *guest,
                   struct gt_run *run, struct gt_error *error)
{
    struct gt_session *session = &launcher->recording.session;
    struct gt_output *output = &launcher->recording.output;
    launcher->lock = openat(session->folder, GT_SESSION_FILE, O_RDONLY | O_CLOEXEC);
    int cause = launcher->lock < 0 || flock(launcher->lock, LOCK_SH)
                    ? errno
                    : start_program(launcher, arguments, guest);
    if (cause) {
        gt_undo_output(output);
        gt_session_remove(session);
        run->failure_status = cause == ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
        return gt_fail(error, "cannot run %s: %s", arguments[0], strerror(cause));
    }
    gt_keep_output(output);
    launcher->collector = gt_fork_collector(session, output->fd, NULL);
    close(output->fd);
    launcher->witness = gt_witness_start();
    gt_set_earlier_job_aside(output);
    run->output = *output;
    run->status = wait_for_program(launcher);
    gt_witness_stop(&launcher->witness);
    wait_for_trace(launcher, run);
    return true;
}

bool gt_record_program(char *const *arguments, const char *output,
                       struct gt_recording_options *options, struct gt_run *run,
                       struct gt_error *error)
{
    struct launcher launcher = {0};
    char session_path[GT_SESSION_PATH_SIZE], *guest = gt_installed_path("lib/" GT_GUEST_NAME ".0");
    *run = (struct gt_run){.failure_status = EXIT_FAILURE};
    gt_new_session_path(session_path);
    options->plan.launcher_pid = getpid();
    take_signals();
    bool ran = false;
    if (access(guest, R_OK)) {
        gt_fail(error, "cannot read %s: %m", guest);
    } else if (strchr(guest, ':')) {
        gt_fail(error, "cannot preload %s: move gputap to a folder without a colon in its path",
                guest);
    } else if (open_recording(&launcher.recording, session_path, output, true, options, error)) {
        ran = launch(&launcher, arguments, guest, run, error);
        gt_session_close(&launcher.recording.session);
    }
    free(guest);
    return ran;
}

void gt_exit_like(int status)
{
    fflush(NULL);
    if (!WIFSIGNALED(status))
        _exit(WEXITSTATUS(status));
    /* Our core file would take the place of the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    _exit(SIGNALLED + WTERMSIG(status));
}
