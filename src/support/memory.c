#include "support/memory.h"

#include <stdarg.h>
#include <stdio.h>

void *gt_allocated(void *pointer)
{
    if (!pointer) {
        fputs("gputap: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return pointer;
}

void *gt_zeroed(size_t count, size_t size)
{
    return gt_allocated(calloc(GT_MAX(count, 1), size));
}

char *gt_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return gt_allocated(length < 0 ? NULL : text);
}

void *gt_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    *capacity = GT_MAX(needed, 2 * *capacity + 8);
    return gt_allocated(reallocarray(items, *capacity, item_size));
}
