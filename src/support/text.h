/* Text for people and for strict parsers, from names that may hold any bytes. */
#ifndef GT_SUPPORT_TEXT_H
#define GT_SUPPORT_TEXT_H

#include "support/memory.h"

#include <stdio.h>

/* Both write a byte that cannot stay as \xNN. The caller frees the result. */

/* Valid UTF-8 without NULs, for JSON, SQL and the like; the format's own quoting is still due. A
 * backslash that would look like an escape is escaped too, so distinct names stay distinct. */
char *gt_utf8(const char *bytes, size_t size);
/* Valid UTF-8 without control characters, line ends or changes of writing direction. */
char *gt_printable(const char *bytes, size_t size);
/* Whether gt_utf8 would give the same bytes. It is quick, for use on every event. */
bool gt_is_utf8(const char *bytes, size_t size);
/* Writes finished JSON, with \u escapes for what JSON allows as it is and a terminal acts on. */
void gt_write_json_text(FILE *out, const char *json);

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
