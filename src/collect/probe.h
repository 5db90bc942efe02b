/* Starts the vendors' runtimes, so that a recording of this process learns of their devices. */
#ifndef GT_COLLECT_PROBE_H
#define GT_COLLECT_PROBE_H

/* A runtime that is missing or does not start is passed over. */
void gt_start_runtimes(void);

#endif
