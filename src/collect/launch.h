/* Opens a recording, and runs a program in it. */
#ifndef GT_COLLECT_LAUNCH_H
#define GT_COLLECT_LAUNCH_H

#include "collect/collector.h"
#include "collect/output.h"

/* Opens the recording that a guest's environment names, and leaves a collector for it, unless
 * another process has just done so. If this one did, *output says where it writes. Both output and
 * when_closed may be NULL. */
bool gt_collect_for_guest(const char *wanted, struct gt_recording_options *options,
                          gt_trace_fn *when_closed, struct gt_output *output,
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

/* Signals stay blocked after gt_record_program. This drops those that have come and unblocks. */
void gt_release_signals(void);

/* Ends this process the way the program ended. */
_Noreturn void gt_exit_like(int status);

/* A path relative to the folder above this program's. The caller frees it. */
char *gt_installed_path(const char *relative);

#endif
