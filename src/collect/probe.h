/* Starts the vendors' runtimes, so that a recording of this process learns of their devices. */
#ifndef GT_COLLECT_PROBE_H
#define GT_COLLECT_PROBE_H

#include "base/base.h"

/* Each starts in a child process. One that is missing or finds no device is passed over. Returns
 * false if one crashed. */
bool gt_start_runtimes(void);

#endif
