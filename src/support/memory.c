#include "support/memory.h"

#include <stdio.h>

int gt_out_of_memory_status = EXIT_FAILURE;

void *gt_allocated(void *pointer)
{
    if (!pointer) {
        fputs("gputap: out of memory\n", stderr);
        exit(gt_out_of_memory_status);
    }
    return pointer;
}

void *gt_zeroed(size_t count, size_t size)
{
    return gt_allocated(calloc(GT_MAX(count, 1), size));
}

char *gt_vformat(const char *format, va_list arguments)
{
    char *text;
    return gt_allocated(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *gt_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = gt_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *gt_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    *capacity = GT_MAX(needed, 2 * *capacity + 8);
    return gt_allocated(reallocarray(items, *capacity, item_size));
}
