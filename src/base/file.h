/* Small files, such as those of /proc and /sys. */
#ifndef GT_BASE_FILE_H
#define GT_BASE_FILE_H

#include "base/base.h"

/* Reads up to size - 1 bytes, adds a NUL, and returns their number: 0 on failure. */
size_t gt_read_file(const char *path, char *text, size_t size);

#endif
