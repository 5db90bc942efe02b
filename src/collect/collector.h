/* The collector: drains the rings of a recording's processes into its trace. */
#ifndef GT_COLLECT_COLLECTOR_H
#define GT_COLLECT_COLLECTOR_H

#include "collect/session.h"

#include <sys/types.h>

/* How often one who waits for a collector that it started looks whether that still lives. */
#define GT_DEATH_CHECK_INTERVAL (2 * GT_MILLISECOND)

typedef void gt_trace_fn(const char *path);

/* Collects until the launcher and every process have gone, then closes the trace and removes the
 * session. trace is the open trace, or -1 to find it by the session's plan, as after the death of
 * a collector. when_closed may be NULL. */
void gt_collect(struct gt_session *session, int trace, gt_trace_fn *when_closed);

/* Runs gt_collect in a child that has no terminal and holds no other descriptor. */
pid_t gt_fork_collector(struct gt_session *session, int trace, gt_trace_fn *when_closed);

/* Gives a collector to each of this user's sessions that has lost its own and its launcher, and
 * waits until their traces hold what was in the rings. */
void gt_recover_sessions(void);

#endif
