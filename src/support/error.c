#include "support/error.h"

#include <stdarg.h>
#include <stdio.h>

bool gt_fail(struct gt_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}
