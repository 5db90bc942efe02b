/* Holds the bytes that are on their way to a trace, so that a slow disk stalls only the thread that
 * writes them. They wait in a file in shared memory, which outlives a killed collector. */
#ifndef GT_TRACE_BACKLOG_H
#define GT_TRACE_BACKLOG_H

#include "base/base.h"

#include <stdatomic.h>

struct gt_backlog;

/* Writes what a dead collector's backlog in this folder holds, and removes it. Returns false if
 * some of it is lost. */
bool gt_backlog_replay(int folder, int trace);

/* Returns NULL if it cannot. progress rises with each write to the trace. */
struct gt_backlog *gt_backlog_open(int folder, atomic_uint *progress);
/* Takes bytes that follow the earlier ones, unless those were settled, and waits for room if need
 * be. If it returns false, settle. */
bool gt_backlog_add(struct gt_backlog *backlog, int trace, uint64_t offset, const void *data,
                    size_t size);
uint64_t gt_backlog_size(const struct gt_backlog *backlog);
/* A few bytes wait for more, or for this. */
void gt_backlog_hurry(struct gt_backlog *backlog);
/* Waits until all is written. Returns 0, or the number of last bytes that were not, with errno. */
uint64_t gt_backlog_settle(struct gt_backlog *backlog);
/* Call it on a settled one. */
void gt_backlog_close(struct gt_backlog *backlog);

/* Returns how much was written, and sets errno if that is not all. */
size_t gt_write_at(int fd, const void *data, size_t size, uint64_t offset);

#endif
