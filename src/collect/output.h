/* Finds a recording its file, which no other recorder writes, and keeps an earlier trace. */
#ifndef GT_COLLECT_OUTPUT_H
#define GT_COLLECT_OUTPUT_H

#include "support/error.h"

#include <limits.h>

struct gt_output {
    int fd;
    char path[PATH_MAX];  /* as the user would name it */
    char aside[PATH_MAX]; /* where the file that had this name is, or "" */
    uint32_t first_definition, others_aside;
    int64_t created_at; /* by the file system's clock */
    bool is_in_folder;  /* the user named the folder, and we the file */
};

/* wanted is a file or a folder; the rank, if there is one, goes into the name. A file of the same
 * recording is continued. Any other is set aside if may_replace, and otherwise left alone, as is
 * one that is being written: then the name gets the host and a number. */
bool gt_claim_output(struct gt_output *output, const char *wanted, uint64_t recording,
                     bool may_replace, struct gt_error *error);
/* Once the program runs: names the file that was set aside PATH.old. */
void gt_keep_output(struct gt_output *output);
/* A folder reads as one trace, so the files in it that no rank of this job replaces become .old. */
void gt_set_earlier_job_aside(struct gt_output *output);
/* If the program does not run: puts everything back. */
void gt_undo_output(struct gt_output *output);

/* Opens and locks the file of this recording, or fails with ENOENT if it is gone and with EAGAIN if
 * another try may do. */
int gt_reopen_output(const char *path, uint64_t recording);

#endif
