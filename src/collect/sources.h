/* Gives the frames of --stacks their functions and lines, so that the trace stands alone. */
#ifndef GT_COLLECT_SOURCES_H
#define GT_COLLECT_SOURCES_H

#include "collect/store.h"
#include "ring/ring.h"

/* Defines a source for each frame that the writer knows, and stores a note for each object file
 * that is gone or has changed. Debug information is slow to read, so call it after the run. */
void gt_define_sources(struct gt_store *own, struct gt_session_page *session);

#endif
