/* How tool code says what went wrong: it fills in a message, and the command prints it. */
#ifndef GT_SUPPORT_ERROR_H
#define GT_SUPPORT_ERROR_H

#include "base/base.h"

struct gt_error {
    char text[1024];
};

/* Sets the message, which may use %m, and returns false. */
bool gt_fail(struct gt_error *error, const char *format, ...) GT_PRINTF(2);

#endif
