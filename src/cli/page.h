/* The options and the output that report and diff share. */
#ifndef GT_CLI_PAGE_H
#define GT_CLI_PAGE_H

#include "analyze/layout.h"

/* clang-format off */
#define GT_JSON_OPTION {"json", 0, NULL, "print everything as JSON"}
#define GT_TOP_OPTION {"top", 'n', "N", "show N rows of each table, or all for 0 (default 10)"}
#define GT_FULL_NAMES_OPTION {"full-names", 0, NULL, "do not shorten names"}
/* clang-format on */

/* Both say why when they fail. */
bool gt_parse_page(const char *top, bool full_names, struct gt_page *page);
/* Prints JSON if print_text is NULL. */
bool gt_print_document(const struct gt_page *page, json_object *document,
                       void (*print_text)(const struct gt_page *, const json_object *));

#endif
