/* Finds a recording its file, which no other recorder writes, and keeps an earlier trace. */
#ifndef GT_COLLECT_OUTPUT_H
#define GT_COLLECT_OUTPUT_H

#include "support/error.h"

#include <limits.h>

struct gt_output {
    int fd;
    char path[PATH_MAX];  /* as the user would name it */
    char aside[PATH_MAX]; /* where the file that had this name is, or "" */
    uint32_t first_definition;
};

/* wanted is a file or a folder; the rank, if there is one, goes into the name. A file of the same
 * recording is continued. Any other is set aside if may_replace, and otherwise left alone, as is
 * one that is being written: then the name gets the host and a number. */
bool gt_claim_output(struct gt_output *output, const char *wanted, uint64_t recording,
                     bool may_replace, struct gt_error *error);
/* Once the program runs: names the file that was set aside PATH.old. */
void gt_keep_output(struct gt_output *output);
/* If it does not: puts everything back. */
void gt_undo_output(struct gt_output *output);

/* Opens and locks the file of this recording, or fails with ENOENT if it is gone and with EAGAIN if
 * another try may do. */
int gt_reopen_output(const char *path, uint64_t recording);

#endif
