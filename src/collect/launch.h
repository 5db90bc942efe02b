/* Opens a recording, and runs a program in it. */
#ifndef GT_COLLECT_LAUNCH_H
#define GT_COLLECT_LAUNCH_H

#include "collect/output.h"
#include "collect/session.h"

struct gt_recording {
    struct gt_session session;
    struct gt_output output;
};

/* Makes the session at this path and claims the trace. Fails with errno EEXIST if the session is
 * there already. */
bool gt_open_recording(struct gt_recording *recording, const char *session_path, const char *output,
                       bool may_replace, struct gt_recording_options *options,
                       struct gt_error *error);

struct gt_run {
    struct gt_output output;
    int status;         /* of the program, as from waitpid */
    int failure_status; /* what to exit with if the program could not be run */
    bool is_outlived;   /* other traced processes still run, and the trace still grows */
    bool is_stuck;      /* the collector does not answer */
};

/* Runs the program and waits until it has ended and its trace is written. Returns false if the
 * program never started; then every file is as it was. */
bool gt_record_program(char *const *arguments, const char *output,
                       struct gt_recording_options *options, struct gt_run *run,
                       struct gt_error *error);

/* Ends this process the way the program ended. */
_Noreturn void gt_exit_like(int status);

/* A path relative to the folder above this program's. The caller frees it. */
char *gt_installed_path(const char *relative);

#endif
