#include "cli/page.h"

#include "cli/cli.h"

#include <ctype.h>

enum { DEFAULT_ROWS = 10 };

bool gt_parse_page(const char *top, bool full_names, struct gt_page *page)
{
    *page = (struct gt_page){.out = stdout, .most_rows = DEFAULT_ROWS, .full_names = full_names};
    if (!top)
        return true;
    char *end;
    size_t rows = strtoull(top, &end, 10);
    if (!isdigit((uint8_t)*top) || *end) {
        gt_usage_error("--top takes a number of rows, or 0 for all, not \"%s\"", top);
        return false;
    }
    page->most_rows = rows ? rows : SIZE_MAX;
    return true;
}

bool gt_print_document(const struct gt_page *page, json_object *document,
                       void (*print_text)(const struct gt_page *, const json_object *))
{
    if (print_text)
        print_text(page, document);
    else
        gt_print_json(page->out, document);
    if (fflush(page->out) || ferror(page->out)) {
        gt_failure("cannot write the output: %m");
        return false;
    }
    return true;
}
