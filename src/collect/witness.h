/* Tells a signal to the launcher alone, which must be passed on, from one to its whole process
 * group or job, which the program got too. Many servers take a second signal as "stop at once".
 * The kernel does not say which it was, so an idle child in the same group bears witness. */
#ifndef GT_COLLECT_WITNESS_H
#define GT_COLLECT_WITNESS_H

#include "base/base.h"

#include <sys/types.h>

struct gt_witness {
    pid_t pid;
    int channel;
};

/* The signals in question must be blocked. A witness that could not start sees nothing. */
struct gt_witness gt_witness_start(void);
bool gt_witness_saw(const struct gt_witness *witness, int signal);
void gt_witness_stop(const struct gt_witness *witness);

#endif
