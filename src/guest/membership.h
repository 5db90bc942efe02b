/* This process's place in a recording, shared by the recorder's own files. */
#ifndef GT_GUEST_MEMBERSHIP_H
#define GT_GUEST_MEMBERSHIP_H

#include "guest/recorder.h"
#include "ring/session.h"

/* Fixed once the process has joined. */
struct gt_membership {
    struct gt_session_page *session;     /* NULL if nothing records */
    struct gt_process_page *page;        /* NULL if nothing records */
    uint32_t capture;                    /* the gt_capture bits that the recording asked for */
    _Atomic uint64_t *lost;              /* counters by gt_loss_type; NULL if nothing records */
    char file[2 * GT_SESSION_PATH_SIZE]; /* the process's own; empty if it could not be made */
    int32_t pid;
};
extern struct gt_membership gt_membership;

/* Reserves and maps a part of the process's file, which forked children will not have. */
void *gt_map_shared(int fd, uint64_t offset, size_t size);

/* Like gt_emit_text, for a record that is no operation and so is not counted if it is dropped. */
bool gt_emit_aside(const void *record, size_t record_size, const void *text, size_t text_size);

/* Runs "gputap collect", or the same command of the adapter if one is in use, out of the program's
 * sight, and says whether that succeeded. With no trace it starts a collector. With one, the
 * adapter writes this process's files from it. */
bool gt_run_collector_program(const char *trace);
/* If this library was loaded through a link named libX.so, makes X the adapter. */
void gt_note_adapter(void);
/* The absolute path of this library, or "". */
const char *gt_guest_path(void);

/* Adds gt_capture bits to the settings, and has the runtimes load the guest. */
void gt_prepare_for_tools(uint32_t capture);
/* Sets the tools' part of the capture word. */
void gt_capture_for_tools(uint32_t capture, bool is_on);

void gt_flush_sources(void);
/* These run in the child of a fork. */
void gt_forget_rings(void);
void gt_forget_sources(void);

#endif
