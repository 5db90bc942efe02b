/* Starts a collector where the process finds none. */
#include "guest/membership.h"
#include "ring/environment.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_BYTES = 256 << 10 };

struct command {
    char program[PATH_MAX + 32];
    const char *trace;
    char pid[16];
    char **environment;
};

const char *gt_guest_path(void)
{
    static char path[PATH_MAX];
    Dl_info library;
    if (!path[0] && dladdr(path, &library) && !realpath(library.dli_fname, path))
        path[0] = '\0';
    return path;
}

void gt_note_adapter(void)
{
    Dl_info library;
    char name[64];
    if (dladdr(&gt_membership, &library) && !strstr(library.dli_fname, GT_GUEST_NAME) &&
        sscanf(basename(library.dli_fname), "lib%63[^.]", name) == 1)
        setenv(GT_ADAPTER_VARIABLE, name, 1);
}

/* "gputap collect" returns once the recording is open, and leaves the collector behind. */
static int run(void *argument)
{
    struct command *command = argument;
    char *arguments[] = {command->program, "collect", (char *)command->trace, command->pid, NULL};
    pid_t child;
    int status;
    signal(SIGCHLD, SIG_DFL);
    return posix_spawn(&child, command->program, NULL, NULL, arguments, command->environment) ||
           waitpid(child, &status, 0) < 0 || status;
}

static char **environment_without_preloads(void)
{
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **environment = calloc(count + 1, sizeof *environment);
    for (size_t i = 0; environment && i < count; i++)
        if (strncmp(environ[i], "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
            environment[kept++] = environ[i];
    return environment;
}

/* A child that sends no signal at its end is hidden from the program's wait and SIGCHLD. An exec
 * would undo that, so this child only starts another. */
static bool run_hidden(struct command *command, char *stack)
{
    sigset_t all, before;
    int status = 1;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(run, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, command);
    if (child > 0)
        waitpid(child, &status, (int)__WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !status;
}

bool gt_run_collector_program(const char *trace)
{
    const char *library = gt_guest_path(), *name = strrchr(library, '/');
    if (!name)
        return false;
    struct command command = {.trace = trace, .environment = environment_without_preloads()};
    snprintf(command.program, sizeof command.program, "%.*s/../%s", (int)(name - library), library,
             getenv(GT_ADAPTER_VARIABLE) ? "libexec/gputap-adapter" : "bin/gputap");
    snprintf(command.pid, sizeof command.pid, "%d", getpid());
    char *stack = malloc(STACK_BYTES);
    bool started = stack && command.environment && run_hidden(&command, stack);
    free(stack);
    free(command.environment);
    return started;
}
