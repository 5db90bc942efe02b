#include "analyze/layout.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

enum { GAP = 2, MOST_COLUMNS = 12, WIDEST_WORDS = 36, NARROWEST_NAME = 20 };

struct gt_phrase gt_counted(uint64_t count, const char *one, const char *many)
{
    struct gt_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s %s", gt_count_text(count).text,
             count == 1 ? one : many);
    return phrase;
}

static char *rate_text(uint64_t bytes, uint64_t ns)
{
    double rate = fmin((double)bytes * GT_SECOND / (double)GT_MAX(ns, 1), (double)INT64_MAX);
    return ns ? gt_format("%s/s", gt_bytes_text((uint64_t)rate).text) : gt_format("-");
}

static char *cell_text(const struct gt_column *column, const json_object *row, uint64_t sum)
{
    uint64_t value = gt_get_number(row, column->key);
    uint64_t whole = column->whole ? gt_get_number(row, column->whole) : sum;
    if (column->cell == GT_CELL_WORDS)
        return gt_short_name(gt_get_text(row, column->key), WIDEST_WORDS);
    if (!gt_get(row, column->key))
        return gt_format("-");
    switch (column->cell) {
    case GT_CELL_TIME: return gt_format("%s", gt_time_text(value).text);
    case GT_CELL_TIME_CHANGE:
        return (int64_t)value < 0 ? gt_format("-%s", gt_time_text(-value).text)
                                  : gt_format("+%s", gt_time_text(value).text);
    case GT_CELL_BYTES: return gt_format("%s", gt_bytes_text(value).text);
    case GT_CELL_SHARE: return gt_format("%s", gt_share_text((double)value, (double)whole).text);
    case GT_CELL_RATE: return rate_text(value, whole);
    default: return gt_format("%s", gt_count_text(value).text);
    }
}

/* 0 for a column with nothing to say. */
static size_t column_width(const struct gt_column *column, const json_object *rows, size_t shown,
                           uint64_t sum)
{
    size_t width = strlen(column->title);
    bool filled = false;
    for (size_t i = 0; i < shown; i++) {
        const json_object *row = gt_item(rows, i);
        char *text = cell_text(column, row, sum);
        width = GT_MAX(width, gt_text_width(text));
        filled |=
            column->cell == GT_CELL_WORDS ? *text != '\0' : gt_get_number(row, column->key) != 0;
        free(text);
    }
    return filled ? width : 0;
}

static void print_cell(FILE *out, const struct gt_column *column, const char *text, size_t width)
{
    int padding = (int)(width - gt_text_width(text));
    bool left = column->cell == GT_CELL_WORDS;
    fprintf(out, "%*s%s%*s", GAP + (left ? 0 : padding), "", text, left ? padding : 0, "");
}

void gt_print_table(const struct gt_page *page, const char *title, const json_object *rows,
                    const struct gt_column *columns)
{
    size_t count = gt_length(rows), shown = GT_MIN(count, page->most_rows);
    if (!count)
        return;
    size_t widths[MOST_COLUMNS], last = 0, used = GAP;
    uint64_t sums[MOST_COLUMNS];
    fprintf(page->out, "\n%s\n", title);
    for (; columns[last].cell != GT_CELL_NAME; last++) {
        sums[last] = columns[last].cell == GT_CELL_SHARE ? gt_sum(rows, columns[last].key) : 0;
        widths[last] = column_width(&columns[last], rows, shown, sums[last]);
        if (widths[last]) {
            print_cell(page->out, &columns[last], columns[last].title, widths[last]);
            used += GAP + widths[last];
        }
    }
    fprintf(page->out, "%*s%s\n", GAP, "", columns[last].title);
    size_t room = GT_MAX(GT_PAGE_WIDTH, used + NARROWEST_NAME) - used;
    for (size_t i = 0; i < shown; i++) {
        for (size_t c = 0; c < last; c++) {
            char *text = cell_text(&columns[c], gt_item(rows, i), sums[c]);
            if (widths[c])
                print_cell(page->out, &columns[c], text, widths[c]);
            free(text);
        }
        char *name = gt_short_name(gt_get_text(gt_item(rows, i), columns[last].key),
                                   page->full_names ? SIZE_MAX : room);
        fprintf(page->out, "%*s%s\n", GAP, "", name);
        free(name);
    }
    if (shown < count)
        fprintf(page->out, "%*sand %s more\n", GAP, "", gt_count_text(count - shown).text);
}

void gt_print_paragraph(FILE *out, const char *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *raw = gt_vformat(format, arguments), *text = gt_printable(raw, strlen(raw));
    va_end(arguments);
    size_t indent = strlen(lead), column = indent;
    bool is_log = out == stderr && !isatty(STDERR_FILENO);
    fputs(lead, out);
    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        size_t width = gt_text_width(word);
        if (word != text && !is_log && column + 1 + width > GT_PAGE_WIDTH) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        } else if (word != text) {
            fputc(' ', out);
            column++;
        }
        fputs(word, out);
        column += width;
    }
    fputc('\n', out);
    free(text);
    free(raw);
}
