/* Turns the bytes after a call record into text. Both the definition and the bytes may be anything:
 * what makes no sense gives no arguments, or values that end in "?". */
#ifndef GT_API_ARGUMENTS_H
#define GT_API_ARGUMENTS_H

#include "base/base.h"

struct gt_argument_printer;

struct gt_argument {
    const char *name;  /* "kind" */
    const char *type;  /* "hipMemcpyKind" */
    const char *value; /* "hipMemcpyHostToDevice"; any bytes but NUL */
};

/* text and size are those of a GT_FUNCTION definition. Keep one printer for each function. Returns
 * NULL if the definition does not describe arguments; the other functions accept that. */
struct gt_argument_printer *gt_argument_printer_open(const char *text, size_t size);
void gt_argument_printer_close(struct gt_argument_printer *printer);

/* Prints one call, and returns how many arguments it has, which hold until the next use of the
 * printer. If the function returns something other than a status, that comes last, as "return". */
size_t gt_print_arguments(struct gt_argument_printer *printer, const void *bytes, size_t size,
                          const struct gt_argument **arguments);

#endif
