#include "collect/witness.h"

#include "base/file.h"
#include "collect/host.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Schedulers signal a job's processes one after another. */
#define WATCH_TIME (20 * GT_MILLISECOND)

/* Under our own name, "pkill gputap" would look like a signal to the whole job. */
static void take_other_name(void)
{
    char command[4096];
    memset(program_invocation_name, 0, gt_read_file("/proc/self/cmdline", command, sizeof command));
    prctl(PR_SET_NAME, "signal-witness");
}

static _Noreturn void watch(int channel)
{
    take_other_name();
    gt_close_descriptors((int[]){channel, -1});
    for (char signal; read(channel, &signal, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, signal);
        struct timespec limit = gt_timespec(WATCH_TIME);
        bool saw = sigtimedwait(&asked, NULL, &limit) == signal;
        if (write(channel, &saw, 1) != 1)
            break;
    }
    _exit(0);
}

struct gt_witness gt_witness_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return (struct gt_witness){-1, -1};
    pid_t pid = fork();
    if (!pid)
        watch(ends[1]);
    close(ends[1]);
    return (struct gt_witness){pid, ends[0]};
}

bool gt_witness_saw(const struct gt_witness *witness, int signal)
{
    char message = (char)signal;
    /* Whoever resumed the launcher alone must not leave it waiting. */
    if (witness->pid > 0)
        kill(witness->pid, SIGCONT);
    return write(witness->channel, &message, 1) == 1 && read(witness->channel, &message, 1) == 1 &&
           message;
}

void gt_witness_stop(const struct gt_witness *witness)
{
    close(witness->channel);
    if (witness->pid > 0 && !kill(witness->pid, SIGKILL))
        waitpid(witness->pid, NULL, 0);
}
