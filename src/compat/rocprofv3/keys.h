/* The keys in rocprofv3's output names, such as %pid%, {hostname}, %r and %env{NAME}%. */
#ifndef GT_COMPAT_ROCPROFV3_KEYS_H
#define GT_COMPAT_ROCPROFV3_KEYS_H

#include "trace/reader.h"

/* The path for one process. What is no key stays as it is. The caller frees the result. */
char *gt_expand_keys(const char *path, const struct gt_trace *trace, uint32_t process);

/* The folders at the start of a path that no key changes. The caller frees the result. */
char *gt_fixed_folder(const char *path);

#endif
