/* What gputap reads from a program's environment, and adds to it. */
#ifndef GT_RING_ENVIRONMENT_H
#define GT_RING_ENVIRONMENT_H

#include "base/base.h"

#define GT_GUEST_NAME "libgputap.so"
/* Names the one of AMD's tools whose variables and files a recording follows. */
#define GT_ADAPTER_VARIABLE "GPUTAP_ADAPTER"

/* The only variables that a trace keeps. Ends with NULL. */
extern const char *const gt_kept_variables[];

/* The rank that a job's launcher gave this process, or -1. */
int32_t gt_rank(void);
/* How many ranks that launcher has started, or -1 if it does not say. */
int32_t gt_job_size(void);

/* Makes the runtimes of this process and its children load the guest library at this path, and
 * makes that join the session. What the user has set stays. Returns false when out of memory. */
bool gt_add_to_environment(const char *guest, const char *session);

/* The part of that which runtimes read. */
bool gt_tell_runtimes(const char *guest);

/* Nsight Compute sets the second for its programs, and ends those that have the first. */
#define GT_CUDA_INJECTION "CUDA_INJECTION64_PATH"
#define GT_NCU_VARIABLE "NV_COMPUTE_PROFILER_PERFWORKS_DIR"

/* In Nsight Compute's launcher: takes back the variables that are in its way. */
void gt_give_way_to_ncu(void);

/* In Open MPI's launcher, which gives other hosts only the variables that it is told to: tells it
 * ours. Does nothing in any other program. */
void gt_forward_environment(void);

#endif
