/* The tool's side of a recording's folder in shared memory. */
#ifndef GT_COLLECT_SESSION_H
#define GT_COLLECT_SESSION_H

#include "counters/request.h"
#include "ring/session.h"
#include "support/error.h"

struct gt_session {
    char path[GT_SESSION_PATH_SIZE];
    int folder, fd;
    struct gt_session_page *page;
};

/* What the options of a recording come to. */
struct gt_recording_options {
    struct gt_settings settings;
    struct gt_plan plan;
    uint32_t holds;
    struct gt_counting counting;
};

/* Makes the folder, with a shared lock on it that keeps it from being taken for abandoned. Fails
 * with errno EEXIST if it is there. Guests wait until gt_session_publish. */
bool gt_session_create(struct gt_session *session, const char *path, struct gt_error *error);
void gt_session_publish(struct gt_session *session, const struct gt_recording_options *options,
                        uint32_t first_definition);
bool gt_session_open(struct gt_session *session, const char *path);
void gt_session_close(struct gt_session *session);
void gt_session_remove(const struct gt_session *session);

/* The id that the trace of this session has on this host. */
uint64_t gt_recording_id(const char *session_path);

/* Calls visit with the path of each of this user's sessions. */
void gt_each_session(void (*visit)(void *context, const char *path), void *context);

#endif
