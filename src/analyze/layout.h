/* Tables and paragraphs for a terminal of 100 columns. All text is made printable here. */
#ifndef GT_ANALYZE_LAYOUT_H
#define GT_ANALYZE_LAYOUT_H

#include "analyze/json.h"
#include "support/text.h"

enum { GT_PAGE_WIDTH = 100 };

struct gt_page {
    FILE *out;
    size_t most_rows; /* of a table */
    bool full_names;
};

enum gt_cell {
    GT_CELL_COUNT,
    GT_CELL_TIME,
    GT_CELL_TIME_CHANGE,
    GT_CELL_BYTES,
    GT_CELL_SHARE, /* of the column's sum, or of the row's own whole */
    GT_CELL_RATE,  /* bytes over the row's whole, which is a time */
    GT_CELL_WORDS,
    GT_CELL_NAME, /* the last column, which gets the room that is left */
};

struct gt_column {
    const char *title, *key;
    enum gt_cell cell;
    const char *whole; /* a key */
};

/* clang-format off */
#define GT_COUNT_COLUMN(title, key) {title, key, GT_CELL_COUNT, NULL}
#define GT_TIME_COLUMN(title, key) {title, key, GT_CELL_TIME, NULL}
#define GT_BYTES_COLUMN(title, key) {title, key, GT_CELL_BYTES, NULL}
#define GT_SHARE_COLUMN(title, key, whole) {title, key, GT_CELL_SHARE, whole}
#define GT_WORDS_COLUMN(title, key) {title, key, GT_CELL_WORDS, NULL}
#define GT_NAME_COLUMN(title, key) {title, key, GT_CELL_NAME, NULL}
/* clang-format on */

/* Prints nothing if there are no rows, and leaves out a column that is 0 or empty in all. The
 * columns end with the one of GT_CELL_NAME. */
void gt_print_table(const struct gt_page *page, const char *title, const json_object *rows,
                    const struct gt_column *columns);

/* Wraps the text, with lead before the first line and as many spaces before the others. What goes
 * to a log through stderr stays on one line, for grep. */
void gt_print_paragraph(FILE *out, const char *lead, const char *format, ...) GT_PRINTF(3);

/* Such as "1 kernel" and "1,200 kernels". */
struct gt_phrase {
    char text[64];
};
struct gt_phrase gt_counted(uint64_t count, const char *one, const char *many);

#endif
