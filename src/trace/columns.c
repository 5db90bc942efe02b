/* A payload is a head with each column's width and base, then each column's byte planes, lowest
 * first, then the rows' texts. A column that never changes has no plane, and costs no work. */
#include "trace/columns.h"

enum { HEAD_BYTES_PER_COLUMN = 1 + sizeof(uint64_t), RECORD_WORDS = GT_MAX_RECORD_SIZE / 8 };

/* Gives each row's field a fixed type, so that the loop compiles to plain loads or stores. */
#define WITH_FIELD_TYPE(field, statement) \
    switch ((field)->size) {              \
    case 1: {                             \
        typedef uint8_t type;             \
        statement;                        \
    } break;                              \
    case 2: {                             \
        typedef uint16_t type;            \
        statement;                        \
    } break;                              \
    case 4: {                             \
        typedef uint32_t type;            \
        statement;                        \
    } break;                              \
    default: {                            \
        typedef uint64_t type;            \
        statement;                        \
    }                                     \
    }

struct table {
    uint8_t *rows;
    size_t count, stride;
};

static struct gt_record *record_at(struct table table, size_t row)
{
    return (struct gt_record *)(table.rows + row * table.stride);
}

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

uint32_t gt_keep_id(void *context, enum gt_kind kind, uint32_t id)
{
    (void)context;
    (void)kind;
    return id;
}

struct gt_record *gt_rows_add(struct gt_rows *rows, const struct gt_record *record,
                              const void *text)
{
    if (record->size)
        gt_append(&rows->bytes, text, record->size);
    return gt_append(&rows->rows, record, gt_kinds[record->kind].size);
}

static inline void compare_words(struct table table, size_t words, uint64_t *restrict changed)
{
    typedef uint64_t __attribute__((may_alias)) word;
    const word *first = (const word *)table.rows;
    for (const word *row = first; row < first + table.count * words; row += words)
        for (size_t at = 0; at < words; at++)
            changed[at] |= row[at] ^ first[at];
}

/* Sets the bits in which any row differs from the first. Calls get a loop of their own size. */
static void find_changes(struct table table, uint64_t *restrict changed)
{
    if (table.stride == sizeof(struct gt_record))
        compare_words(table, sizeof(struct gt_record) / sizeof *changed, changed);
    else
        compare_words(table, table.stride / sizeof *changed, changed);
}

static void gather(struct table table, const struct gt_field *field, uint64_t *restrict values)
{
    const uint8_t *first = table.rows + field->offset;
    WITH_FIELD_TYPE(field, for (size_t row = 0; row < table.count; row++) values[row] =
                               *(const type *)(first + row * table.stride))
}

static void scatter(struct table table, const struct gt_field *field, const uint64_t *values)
{
    uint8_t *first = table.rows + field->offset;
    WITH_FIELD_TYPE(field, for (size_t row = 0; row < table.count; row++) *
                               (type *)(first + row * table.stride) = (type)values[row])
}

/* Shows each value to refer and keeps its answer. A small cache absorbs the repeats. */
static void follow_references(uint64_t *values, size_t count, enum gt_kind kind,
                              gt_reference_fn *refer, void *context)
{
    struct {
        uint32_t id, answer;
    } seen[256] = {{0}};
    for (size_t row = 0; row < count; row++) {
        uint32_t id = (uint32_t)values[row], slot = id % GT_COUNT(seen);
        if (GT_UNLIKELY(seen[slot].id != id)) {
            seen[slot].id = id;
            seen[slot].answer = id ? refer(context, kind, id) : 0;
        }
        values[row] = seen[slot].answer;
    }
}

/* Makes the values small, and returns the union of their bits. */
static uint64_t apply_coding(struct table table, enum gt_coding coding, uint64_t base,
                             uint64_t *restrict values)
{
    uint64_t bits = 0, before = base;
    switch (coding) {
    case GT_SAME:
        for (size_t row = 0; row < table.count; row++)
            bits |= values[row] ^= base;
        break;
    case GT_DELTA:
        for (size_t row = 0; row < table.count; row++) {
            uint64_t value = values[row];
            bits |= values[row] = zigzag(value - before);
            before = value;
        }
        break;
    case GT_GAP:
        for (size_t row = 0; row < table.count; row++) {
            bits |= values[row] = zigzag(record_at(table, row)->begin - before);
            before = record_at(table, row)->end;
        }
        break;
    case GT_DURATION:
        for (size_t row = 0; row < table.count; row++)
            bits |= values[row] = record_at(table, row)->end - record_at(table, row)->begin;
        break;
    }
    return bits;
}

static bool is_time(enum gt_coding coding)
{
    return coding == GT_GAP || coding == GT_DURATION;
}

static void put_plane(uint8_t *restrict plane, const uint64_t *restrict values, size_t count,
                      unsigned shift)
{
    for (size_t row = 0; row < count; row++)
        plane[row] = (uint8_t)(values[row] >> shift);
}

void gt_encode(struct gt_columns *columns, enum gt_kind kind, const struct gt_rows *rows,
               gt_reference_fn *refer, void *context)
{
    const struct gt_kind_info *info = &gt_kinds[kind];
    struct table table = {rows->rows.items, gt_row_count(rows, kind), info->size};
    uint64_t changed[RECORD_WORDS] = {0};
    find_changes(table, changed);
    GT_RESERVE(&columns->values, table.count);
    uint64_t *values = columns->values.items;
    columns->head_size = info->field_count * HEAD_BYTES_PER_COLUMN;
    columns->payload.count = columns->plane_count = 0;
    gt_append(&columns->payload, NULL, columns->head_size);

    for (size_t i = 0; i < info->field_count; i++) {
        const struct gt_field *field = &info->fields[i];
        uint64_t base = field->coding == GT_DURATION ? 0 : gt_field_get(table.rows, field),
                 bits = 0;
        if (is_time(field->coding)) {
            bits = apply_coding(table, field->coding, base, values);
        } else if (gt_field_get(changed, field)) {
            gather(table, field, values);
            if (field->refers_to)
                follow_references(values, table.count, field->refers_to, refer, context);
            bits = apply_coding(table, field->coding, base, values);
        } else if (field->refers_to && base) {
            refer(context, field->refers_to, (uint32_t)base);
        }
        uint8_t width = 0;
        for (; bits; bits >>= 8, width++)
            put_plane(gt_append(&columns->payload, NULL, table.count), values, table.count,
                      8U * width);
        columns->plane_count += width;
        uint8_t *head = columns->payload.items + i * HEAD_BYTES_PER_COLUMN;
        *head = width;
        memcpy(head + 1, &base, sizeof base);
    }
    gt_append(&columns->payload, rows->bytes.items, rows->bytes.count);
}

struct stored_column {
    const struct gt_column *column;
    const uint8_t *planes;
    unsigned width;
    uint64_t base;
};

static void join_planes(const struct stored_column *stored, size_t count, uint64_t *restrict values)
{
    memset(values, 0, count * sizeof *values);
    for (unsigned byte = 0; byte < stored->width; byte++) {
        const uint8_t *restrict plane = stored->planes + byte * count;
        for (size_t row = 0; row < count; row++)
            values[row] |= (uint64_t)plane[row] << 8 * byte;
    }
}

/* Gaps and durations stay as they are, for restore_times. */
static void undo_coding(const struct stored_column *stored, size_t count, uint64_t *restrict values)
{
    uint64_t value = stored->base;
    if (stored->column->coding == GT_SAME)
        for (size_t row = 0; row < count; row++)
            values[row] ^= value;
    else if (stored->column->coding == GT_DELTA)
        for (size_t row = 0; row < count; row++)
            values[row] = value += unzigzag(values[row]);
}

/* Returns the size of the rows' texts, or SIZE_MAX if one is too long. */
static size_t restore_times(struct table table, uint64_t before)
{
    size_t text_size = 0;
    uint32_t longest = 0;
    for (size_t row = 0; row < table.count; row++) {
        struct gt_record *record = record_at(table, row);
        record->begin = before + unzigzag(record->begin);
        before = record->begin + record->end;
        record->end = GT_MAX(before, record->begin);
        text_size += record->size;
        longest = GT_MAX(longest, record->size);
    }
    return longest <= GT_MAX_BYTES ? text_size : SIZE_MAX;
}

/* Finds each column in the payload, and returns where the texts start, or SIZE_MAX. */
static size_t locate(const struct gt_layout *layout, const gt_buffer *payload, size_t count,
                     struct stored_column *stored)
{
    size_t at = layout->column_count * HEAD_BYTES_PER_COLUMN;
    for (size_t i = 0; i < layout->column_count && at <= payload->count; i++) {
        const uint8_t *head = payload->items + i * HEAD_BYTES_PER_COLUMN;
        stored[i] = (struct stored_column){&layout->columns[i], payload->items + at, *head, 0};
        memcpy(&stored[i].base, head + 1, sizeof stored[i].base);
        if (stored[i].width > sizeof(uint64_t))
            return SIZE_MAX;
        at += stored[i].width * count;
    }
    return at <= payload->count ? at : SIZE_MAX;
}

static void repeat_first_row(struct table table)
{
    size_t size = table.count * table.stride;
    for (size_t done = table.stride; done < size; done *= 2)
        memcpy(table.rows + done, table.rows, GT_MIN(done, size - done));
}

bool gt_decode(struct gt_columns *columns, const struct gt_layout *layout, const gt_buffer *payload,
               size_t count, struct gt_rows *rows, gt_reference_fn *refer, void *context)
{
    struct stored_column stored[GT_MAX_FIELDS];
    size_t texts_at = locate(layout, payload, count, stored), stride = gt_kinds[layout->kind].size;
    if (texts_at == SIZE_MAX)
        return false;
    gt_rows_clear(rows);
    struct table table = {gt_append(&rows->rows, NULL, count * stride), count, stride};
    GT_RESERVE(&columns->values, count);
    uint64_t *values = columns->values.items, first_begin = 0;

    memset(table.rows, 0, stride);
    record_at(table, 0)->kind = (uint8_t)layout->kind;
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct gt_field *field = layout->columns[i].field;
        uint64_t base = stored[i].base;
        if (field && layout->columns[i].coding == GT_GAP)
            first_begin = base;
        if (!field || stored[i].width || is_time(layout->columns[i].coding))
            continue;
        if (field->refers_to && base)
            base = refer(context, field->refers_to, (uint32_t)base);
        gt_field_set(table.rows, field, field->limit && base >= field->limit ? 0 : base);
    }
    repeat_first_row(table);

    for (size_t i = 0; i < layout->column_count; i++) {
        const struct gt_field *field = layout->columns[i].field;
        if (!field || !stored[i].width)
            continue;
        join_planes(&stored[i], count, values);
        undo_coding(&stored[i], count, values);
        if (field->refers_to)
            follow_references(values, count, field->refers_to, refer, context);
        for (size_t row = 0; field->limit && row < count; row++)
            values[row] = values[row] < field->limit ? values[row] : 0;
        scatter(table, field, values);
    }
    if (restore_times(table, first_begin) != payload->count - texts_at)
        return false;
    gt_append(&rows->bytes, payload->items + texts_at, payload->count - texts_at);
    return true;
}

void gt_columns_free(struct gt_columns *columns)
{
    free(columns->values.items);
    free(columns->payload.items);
    *columns = (struct gt_columns){0};
}
