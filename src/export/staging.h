/* Files are written in a hidden folder beside their places, and moved there once all are whole. */
#ifndef GT_EXPORT_STAGING_H
#define GT_EXPORT_STAGING_H

#include "support/error.h"
#include "support/memory.h"

#include <stdio.h>

/* A zeroed one has no files, and may be committed and closed. */
struct gt_staging {
    char *folder; /* empty, or with a slash at its end */
    char *hidden;
    size_t first_made; /* the length of the outermost folder that we made, or 0 */
    int lock;
    GT_ARRAY(char *) names;
};

/* The folder is the first length bytes of path. */
bool gt_staging_open(struct gt_staging *staging, const char *path, size_t length,
                     struct gt_error *error);
/* Claims a name in the folder, and returns where to write it, which the caller frees. If nothing is
 * written there, the commit removes the earlier file. A name that ends in a slash is a folder of
 * OTF2 files. Returns NULL if what has that name now must not be replaced. */
char *gt_stage(struct gt_staging *staging, const char *name, struct gt_error *error);
FILE *gt_staging_scratch(const struct gt_staging *staging);
bool gt_staging_commit(struct gt_staging *staging, void (*wrote)(const char *path),
                       struct gt_error *error);
/* Removes all that was not committed. */
void gt_staging_close(struct gt_staging *staging);

#endif
