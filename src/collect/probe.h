/* Starts the vendors' runtimes, so that a recording of this process learns of their devices. */
#ifndef GT_COLLECT_PROBE_H
#define GT_COLLECT_PROBE_H

#include "base/base.h"

/* Lines on stdout that start with this go on with a key, a space and a value. The keys are such as
 * amd.version, cuda.status and opencl.crashed, or the name of a loaded library, with its path. */
#define GT_PROBE_MARK "gputap-probe "

/* Each starts in a child process. One that is missing or finds no device is passed over. Returns
 * false if one crashed. */
bool gt_start_runtimes(void);

#endif
