/* Reaching a recording's shared memory and its collector, from either side. */
#ifndef GT_RING_SESSION_H
#define GT_RING_SESSION_H

#include "ring/ring.h"

enum { GT_SESSION_PATH_SIZE = 128 };

/* Where sessions lie: in the first, unless that is full. */
extern const char *const gt_session_roots[2];

/* The start of the names of this user's sessions. */
void gt_session_prefix(char prefix[GT_SESSION_PATH_SIZE]);
void gt_new_session_path(char path[GT_SESSION_PATH_SIZE]);

/* Opens a session's folder. Fails with EPERM unless it is this user's alone. */
int gt_open_session_folder(const char *path);
/* Maps the session's page and leaves its file open in *fd. Fails with EAGAIN while the session is
 * being made, and with EPROTO if another build made it. */
struct gt_session_page *gt_map_session(int folder, int *fd);

/* Process ids mean the same to two processes for which this is the same. */
uint64_t gt_pid_namespace(void);

void gt_wake_collector(struct gt_session_page *session);
/* Asks the collector to carry out the order and store all it has. Returns a ticket. */
uint32_t gt_send_request(struct gt_session_page *session, enum gt_order order);
/* Waits until that is done. Returns false if the collector shows no sign of life for patience_ns.
 */
bool gt_await_answer(struct gt_session_page *session, uint32_t ticket, uint64_t patience_ns);

static inline bool gt_ask_collector(struct gt_session_page *session, enum gt_order order,
                                    uint64_t patience_ns)
{
    return gt_await_answer(session, gt_send_request(session, order), patience_ns);
}

#endif
