/* Rows to columns and back: the payload of a chunk. */
#ifndef GT_TRACE_COLUMNS_H
#define GT_TRACE_COLUMNS_H

#include "support/memory.h"
#include "trace/fields.h"

/* Rows of one kind. Their texts follow each other in bytes. */
struct gt_rows {
    gt_buffer rows, bytes;
    bool in_order; /* set by gt_decode if each begins later than the one before */
};

/* How a chunk's columns map to today's fields. */
struct gt_layout {
    uint32_t hash;
    enum gt_kind kind; /* GT_NO_KIND for one that we do not know */
    size_t column_count;
    struct gt_column {
        const struct gt_field *field; /* NULL for one that we do not know */
        enum gt_coding coding;
    } columns[GT_MAX_FIELDS];
};

/* Appends the line that describes a kind's columns today, with its line feed. */
void gt_describe_layout(enum gt_kind kind, gt_buffer *text);
/* Reads such a line, without the line feed, from any release. */
struct gt_layout gt_parse_layout(const char *line, size_t size);
const struct gt_layout *gt_current_layout(enum gt_kind kind);

/* Called for the values of fields that refer to definitions, though not for every repeat. When
 * decoding, its result takes the value's place. */
typedef uint32_t gt_reference_fn(void *context, enum gt_kind kind, uint32_t id);
gt_reference_fn gt_keep_id;

/* Working space. A zeroed one is ready. */
struct gt_columns {
    GT_ARRAY(uint64_t) values;
    gt_buffer payload; /* what gt_encode makes: a head, and then planes of one byte a row */
    size_t head_size, plane_count;
};

void gt_encode(struct gt_columns *columns, enum gt_kind kind, const struct gt_rows *rows,
               gt_reference_fn *refer, void *context);
/* Replaces rows. Returns false if the payload does not fit the layout. */
bool gt_decode(struct gt_columns *columns, const struct gt_layout *layout, const gt_buffer *payload,
               size_t count, struct gt_rows *rows, gt_reference_fn *refer, void *context);
void gt_columns_free(struct gt_columns *columns);

static inline size_t gt_row_count(const struct gt_rows *rows, enum gt_kind kind)
{
    return rows->rows.count / gt_kinds[kind].size;
}

static inline struct gt_record *gt_row_at(const struct gt_rows *rows, enum gt_kind kind, size_t row)
{
    return (struct gt_record *)(rows->rows.items + row * gt_kinds[kind].size);
}

/* Adds a record, whose size says how long its text is, and returns the copy. */
struct gt_record *gt_rows_add(struct gt_rows *rows, const struct gt_record *record,
                              const void *text);

static inline void gt_rows_clear(struct gt_rows *rows)
{
    rows->rows.count = rows->bytes.count = 0;
}

static inline void gt_rows_free(struct gt_rows *rows)
{
    free(rows->rows.items);
    free(rows->bytes.items);
    *rows = (struct gt_rows){0};
}

#endif
