/* Totals by name. A zeroed table is empty. */
#ifndef GT_ANALYZE_TABLE_H
#define GT_ANALYZE_TABLE_H

#include "analyze/times.h"

/* Where a program can make up names without end, the rest share one line. */
enum { GT_MOST_LINES = 1 << 16 };

struct gt_line {
    struct gt_times times; /* of the calls whose times can be trusted */
    uint64_t calls, failures, bytes;
    uint64_t device_ns, operations; /* ranges and collectives: the work that they launched */
    uint32_t index;                 /* in the order of first use */
    uint32_t example;               /* a definition, as the table's owner says */
    /* The tag and the name together are the line's key. */
    uint64_t tag;
    size_t name_size;
    const char *name; /* any bytes, and a NUL */
};

struct gt_table {
    GT_ARRAY(struct gt_line *) lines;
    struct gt_map by_hash;
};

/* Returns NULL if there is no such line. */
struct gt_line *gt_table_find(const struct gt_table *table, uint64_t tag, const void *name,
                              size_t size);
/* Finds or adds a line. Lines never move. */
struct gt_line *gt_table_line(struct gt_table *table, uint64_t tag, const void *name, size_t size);
/* The same, but NULL in place of more than GT_MOST_LINES lines. */
struct gt_line *gt_table_try(struct gt_table *table, uint64_t tag, const void *name, size_t size);
/* Puts the greatest total first. */
void gt_table_sort(struct gt_table *table);
/* The sum of all lines. Free its times. */
struct gt_line gt_table_sum(const struct gt_table *table);
void gt_table_free(struct gt_table *table);

void gt_line_merge(struct gt_line *line, const struct gt_line *other);

#endif
