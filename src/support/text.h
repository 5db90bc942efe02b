/* Text for people and for strict parsers, from names that may hold any bytes. */
#ifndef GT_SUPPORT_TEXT_H
#define GT_SUPPORT_TEXT_H

#include "support/memory.h"

/* Both write a byte that cannot stay as \xNN. So they do with a backslash that would look like the
 * start of such an escape, which keeps distinct names distinct. The caller frees the result. */

/* Valid UTF-8 without NULs, for JSON, SQL and the like. The format's own quoting is still due. */
char *gt_utf8(const char *bytes, size_t size);
/* The same, and without control characters, line ends or changes of writing direction. */
char *gt_printable(const char *bytes, size_t size);
/* Whether gt_utf8 would give the same bytes. It is quick, for use on every event. */
bool gt_is_utf8(const char *bytes, size_t size);

/* The columns that printable text takes in a terminal. */
size_t gt_text_width(const char *text);
/* A printable form of at most width columns (4 or more). A C++ name that is too long gives up its
 * return type, its parameters, its namespaces and then its template arguments. The caller frees. */
char *gt_short_name(const char *name, size_t width);

/* Use as in printf("%s", gt_time_text(ns).text). */
struct gt_figure {
    char text[32];
};
struct gt_figure gt_time_text(uint64_t ns);                /* 870 ns, 1.25 ms, 3 h 05 min */
struct gt_figure gt_bytes_text(uint64_t bytes);            /* 12 B, 1.50 GiB */
struct gt_figure gt_count_text(uint64_t count);            /* 1,234,567 */
struct gt_figure gt_share_text(double part, double whole); /* 12.5%, or - if whole is 0 */

#endif
