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
    /* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): read_column has filled the values */
    WITH_FIELD_TYPE(field, for (size_t row = 0; row < table.count; row++) *
                               (type *)(first + row * table.stride) = (type)values[row])
    /* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */
}

/* A small cache of refer's answers, which absorbs the repeats. */
struct references {
    gt_reference_fn *refer;
    void *context;
    struct {
        uint64_t key; /* the kind and the id */
        uint32_t answer;
    } seen[256];
};

/* Shows each value to refer and keeps its answer. */
static void follow_references(uint64_t *restrict values, size_t count, enum gt_kind kind,
                              struct references *references)
{
    for (size_t row = 0; row < count; row++) {
        uint32_t id = (uint32_t)values[row], slot = id % GT_COUNT(references->seen);
        uint64_t key = (uint64_t)kind << 32 | id;
        if (GT_UNLIKELY(references->seen[slot].key != key)) {
            references->seen[slot].key = key;
            references->seen[slot].answer =
                id ? references->refer(references->context, kind, id) : 0;
        }
        values[row] = references->seen[slot].answer;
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
                follow_references(values, table.count, field->refers_to,
                                  &(struct references){.refer = refer, .context = context});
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

/* Rows are decoded in blocks that stay in the first cache while their columns are filled in. */
enum { BLOCK_ROWS = 96 };

/* Inlined with constants for the usual cases. Gaps and durations stay as they are, for
 * restore_times. */
static inline __attribute__((always_inline)) void read_values(struct stored_column *stored,
                                                              struct table target, unsigned width,
                                                              bool is_wide, size_t plane_size)
{
    const uint8_t *restrict planes = stored->planes;
    uint8_t *restrict place = target.rows;
    bool rises = stored->column->coding == GT_DELTA;
    uint64_t base = is_time(stored->column->coding) ? 0 : stored->base;
#pragma GCC unroll 4
    for (size_t row = 0; row < target.count; row++, place += target.stride) {
        uint64_t value = planes[row];
#pragma GCC unroll 4
        for (unsigned byte = 1; byte < width; byte++)
            value |= (uint64_t)planes[byte * plane_size + row] << 8 * byte;
        value = rises ? base += unzigzag(value) : base ^ value;
        if (is_wide)
            *(uint64_t *)place = value;
        else
            *(uint32_t *)place = (uint32_t)value;
    }
    stored->base = base;
    stored->planes += target.count;
}

/* Writes the column's next values, of 8 bytes or else of 4, at the starts of the target's rows. */
static void read_column(struct stored_column *stored, struct table target, bool is_wide,
                        size_t plane_size)
{
    switch (stored->width) {
    case 1: read_values(stored, target, 1, is_wide, plane_size); break;
    case 2: read_values(stored, target, 2, is_wide, plane_size); break;
    case 3: read_values(stored, target, 3, is_wide, plane_size); break;
    case 4: read_values(stored, target, 4, is_wide, plane_size); break;
    case 5: read_values(stored, target, 5, is_wide, plane_size); break;
    default: read_values(stored, target, stored->width, is_wide, plane_size);
    }
}

static void decode_column(struct stored_column *stored, struct table block, size_t plane_size,
                          struct references *references)
{
    const struct gt_field *field = stored->column->field;
    if (field->size >= sizeof(uint32_t) && !field->refers_to && !field->limit) {
        block.rows += field->offset;
        read_column(stored, block, field->size == sizeof(uint64_t), plane_size);
        return;
    }
    uint64_t values[BLOCK_ROWS];
    read_column(stored, (struct table){(uint8_t *)values, block.count, sizeof *values}, true,
                plane_size);
    if (field->refers_to)
        follow_references(values, block.count, field->refers_to, references);
    for (size_t row = 0; field->limit && row < block.count; row++)
        values[row] = values[row] < field->limit ? values[row] : 0;
    scatter(block, field, values);
}

/* What is carried from block to block. */
struct progress {
    uint64_t begin, end; /* of the last row */
    size_t text_size, rises;
    uint32_t longest_text;
};

static struct progress restore_times(struct table block, struct progress progress)
{
    for (size_t row = 0; row < block.count; row++) {
        struct gt_record *record = record_at(block, row);
        uint64_t begin = progress.end + unzigzag(record->begin);
        progress.rises += begin > progress.begin;
        progress.begin = record->begin = begin;
        progress.end = begin + record->end;
        record->end = GT_MAX(progress.end, begin);
        progress.text_size += record->size;
        progress.longest_text = GT_MAX(progress.longest_text, record->size);
    }
    return progress;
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

/* Fills a block with the fields that never change, and returns the time before the first row. */
static uint64_t make_pattern(struct table pattern, const struct gt_layout *layout,
                             const struct stored_column *stored,
                             const struct references *references)
{
    uint64_t first_begin = 0;
    memset(pattern.rows, 0, pattern.stride);
    record_at(pattern, 0)->kind = (uint8_t)layout->kind;
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct gt_field *field = layout->columns[i].field;
        uint64_t base = stored[i].base;
        if (field && layout->columns[i].coding == GT_GAP)
            first_begin = base;
        if (!field || stored[i].width || is_time(layout->columns[i].coding))
            continue;
        if (field->refers_to && base)
            base = references->refer(references->context, field->refers_to, (uint32_t)base);
        gt_field_set(pattern.rows, field, field->limit && base >= field->limit ? 0 : base);
    }
    size_t size = pattern.count * pattern.stride;
    for (size_t done = pattern.stride; done < size; done *= 2)
        memcpy(pattern.rows + done, pattern.rows, GT_MIN(done, size - done));
    return first_begin;
}

bool gt_decode(struct gt_columns *columns, const struct gt_layout *layout, const gt_buffer *payload,
               size_t count, struct gt_rows *rows, gt_reference_fn *refer, void *context)
{
    struct stored_column stored[GT_MAX_FIELDS];
    size_t texts_at = locate(layout, payload, count, stored), stride = gt_kinds[layout->kind].size;
    if (texts_at == SIZE_MAX)
        return false;
    struct references references = {.refer = refer, .context = context};
    GT_RESERVE(&columns->values, (size_t)BLOCK_ROWS * RECORD_WORDS);
    struct table pattern = {(uint8_t *)columns->values.items, BLOCK_ROWS, stride};
    struct progress progress = {.end = make_pattern(pattern, layout, stored, &references)};

    gt_rows_clear(rows);
    uint8_t *first = gt_append(&rows->rows, NULL, count * stride);
    for (size_t done = 0; done < count; done += BLOCK_ROWS) {
        struct table block = {first + done * stride, GT_MIN(count - done, BLOCK_ROWS), stride};
        memcpy(block.rows, pattern.rows, block.count * stride);
        for (size_t i = 0; i < layout->column_count; i++)
            if (stored[i].width && layout->columns[i].field)
                decode_column(&stored[i], block, count, &references);
        progress = restore_times(block, progress);
    }
    if (progress.longest_text > GT_MAX_BYTES || progress.text_size != payload->count - texts_at)
        return false;
    rows->in_order = progress.rises == count;
    gt_append(&rows->bytes, payload->items + texts_at, payload->count - texts_at);
    return true;
}

void gt_columns_free(struct gt_columns *columns)
{
    free(columns->values.items);
    free(columns->payload.items);
    *columns = (struct gt_columns){0};
}
