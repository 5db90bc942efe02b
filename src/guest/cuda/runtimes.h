/* Which way each runtime call is seen. A callback costs five times what a wrapper does, but only it
 * sees a static runtime, and a process may have both kinds. So all callbacks go on whenever a
 * runtime has started, and each goes off again when a wrapper turns out to have seen its call. The
 * first call that no wrapper saw leaves them all on for good. */
#ifndef GT_GUEST_CUDA_RUNTIMES_H
#define GT_GUEST_CUDA_RUNTIMES_H

#include "base/base.h"

/* The program calls a shared runtime through our wrappers. */
void gt_cuda_note_interposition(void);

void gt_cuda_watch_runtimes(void);

/* While capture is off wrappers leave no sign, so what went off then is tried again afterwards. */
void gt_cuda_rewatch_runtimes(void);

/* Learns from the callback with this id, which recorded its call or left that to a wrapper. */
void gt_cuda_learn_from_call(uint32_t id, bool recorded_by_callback);

#endif
