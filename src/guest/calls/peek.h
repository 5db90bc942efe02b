/* Reads memory that a program's pointer names, which may not exist. */
#ifndef GT_GUEST_CALLS_PEEK_H
#define GT_GUEST_CALLS_PEEK_H

#include "base/base.h"

/* accepted says that the runtime took the pointer without complaint. The thread's stack is read
 * directly, and so are the heap and the program's image if it did. The rest takes a system call. */
bool gt_peek(void *copy, uintptr_t address, size_t size, bool accepted);

/* The same up to a NUL, within one page. length is size if there is none. */
bool gt_peek_string(void *copy, uintptr_t address, size_t size, bool accepted, size_t *length);

#endif
