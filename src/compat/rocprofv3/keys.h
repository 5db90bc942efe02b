/* The keys in rocprofv3's output names, such as %pid%, {hostname}, %r and %env{NAME}%. */
#ifndef GT_COMPAT_ROCPROFV3_KEYS_H
#define GT_COMPAT_ROCPROFV3_KEYS_H

#include "trace/reader.h"

/* The path for one process. What is no key stays as it is. The caller frees the result. */
char *gt_expand_keys(const char *path, const struct gt_trace *trace, uint32_t process);

/* The folders at the start of a path that no key changes. The caller frees the result. */
char *gt_fixed_folder(const char *path);
/* The rank by ROCPROF_MPI_RANK_VAR, else the known one unless it is -1, else by MPI_RANK and the
 * like, which only AMD's tools read. */
int32_t gt_rocprof_rank(int32_t known);

#endif
