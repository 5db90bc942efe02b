/* Application replay: the program runs again for each further pass of counters. */
#ifndef GT_COLLECT_REPLAY_H
#define GT_COLLECT_REPLAY_H

#include "collect/launch.h"

/* gt_record_program, with a run for each pass. The trace is that of the first run, with the values
 * of the others added to its kernels, and with a warning for whatever did not work out. *run is
 * that of the first, with the status of the last. After a success the error is empty, or says why
 * the trace could not take the values. */
bool gt_record_passes(char *const *arguments, const char *output,
                      struct gt_recording_options *options, struct gt_run *run,
                      struct gt_error *error);

#endif
