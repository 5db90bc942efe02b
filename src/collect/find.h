/* Finds the recording that a process belongs to. */
#ifndef GT_COLLECT_FIND_H
#define GT_COLLECT_FIND_H

#include "collect/session.h"

#include <sys/types.h>

/* Opens the session of the launcher with this id, or of one above it, or that its environment
 * names, or that it has joined. */
bool gt_find_session(struct gt_session *session, pid_t pid, struct gt_error *error);

#endif
