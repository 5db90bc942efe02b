#include "trace/writer.h"

enum {
    SEGMENT_CHUNKS = 4096,
    SEGMENT_BYTES = 64 << 20,
    SEGMENTS_PER_RETENTION = 8,
    /* Past this a program's definition is written once, and not kept for later segments. */
    MOST_DEFINITION_BYTES = 128 << 20,
    DEFINITION_OVERHEAD = 64,
    /* A row is long if it began this many of its chunk's spans before the first of them ended. */
    LONG_ROW_SPANS = 4,
    FEWEST_ROWS_TO_SPLIT = 64,
};

struct definition {
    uint32_t stated_epoch;
    uint32_t first_companion, next_companion; /* a process's devices, labels and counters */
    struct gt_record record[];                /* the kind's struct, then the text */
};

/* Also gives the earliest end. */
static struct gt_chunk describe(uint32_t process, enum gt_kind kind, const struct gt_rows *rows,
                                uint64_t *first_end)
{
    size_t count = gt_row_count(rows, kind);
    uint64_t begin = UINT64_MAX, end = 0, earliest_end = UINT64_MAX;
    for (size_t row = 0; row < count; row++) {
        const struct gt_record *record = gt_row_at(rows, kind, row);
        begin = GT_MIN(begin, record->begin);
        end = GT_MAX(end, record->end);
        earliest_end = GT_MIN(earliest_end, record->end);
    }
    *first_end = earliest_end;
    return (struct gt_chunk){.layout = gt_current_layout(kind)->hash,
                             .process = process,
                             .rows = (uint32_t)count,
                             .begin = begin,
                             .end = end};
}

static bool may_write(const struct gt_writer *writer)
{
    return !writer->file.failure || writer->is_ending;
}

static void append(struct gt_writer *writer, struct gt_chunk header,
                   const struct gt_columns *columns, uint64_t operations)
{
    if (may_write(writer) && gt_file_append(&writer->file, header, columns, operations))
        return;
    gt_file_count_unwritten(&writer->file, operations);
    writer->has_bad_end |= writer->is_ending && operations;
}

static void write_definitions(struct gt_writer *writer, enum gt_kind kind)
{
    struct gt_rows *rows = &writer->to_state[kind];
    if (rows->rows.count && may_write(writer)) {
        gt_encode(&writer->definition_columns, kind, rows, gt_keep_id, NULL);
        uint64_t first_end;
        append(writer, describe(0, kind, rows, &first_end), &writer->definition_columns, 0);
    }
    gt_rows_clear(rows);
}

void gt_writer_flush_definitions(struct gt_writer *writer)
{
    for (enum gt_kind kind = GT_STRING; kind < GT_FIRST_EVENT; kind++)
        write_definitions(writer, kind);
}

/* Queues a definition, and all that it leads to, unless this segment has it. */
static uint32_t state(void *context, enum gt_kind kind, uint32_t first_id)
{
    struct gt_writer *writer = context;
    if (kind == GT_FUNCTION && writer->define_function &&
        !gt_map_find(&writer->definitions, first_id))
        writer->define_function(writer, first_id);
    GT_ARRAY(uint32_t) waiting = {0};
    for (uint32_t id = first_id;; id = waiting.items[--waiting.count]) {
        struct definition *definition = gt_map_pointer(&writer->definitions, id);
        if (definition && definition->stated_epoch != writer->epoch + 1) {
            const struct gt_record *record = definition->record;
            const struct gt_kind_info *info = &gt_kinds[record->kind];
            definition->stated_epoch = writer->epoch + 1;
            gt_rows_add(&writer->to_state[record->kind], record, (const char *)record + info->size);
            if (gt_rows_fill_chunk(&writer->to_state[record->kind]))
                write_definitions(writer, record->kind);
            for (size_t i = 0; i < info->field_count; i++)
                if (info->fields[i].refers_to)
                    *GT_PUSH(&waiting) = (uint32_t)gt_field_get(record, &info->fields[i]);
            *GT_PUSH(&waiting) = definition->first_companion;
            *GT_PUSH(&waiting) = definition->next_companion;
        }
        if (!waiting.count)
            break;
    }
    free(waiting.items);
    return first_id;
}

static uint32_t owning_process(const struct gt_record *record)
{
    if (record->kind == GT_DEVICE)
        return ((const struct gt_device *)record)->process;
    if (record->kind == GT_COUNTER)
        return ((const struct gt_counter *)record)->process;
    return record->kind == GT_LABEL ? ((const struct gt_label *)record)->process : 0;
}

void gt_writer_define(struct gt_writer *writer, const struct gt_record *record, const void *text)
{
    if (!record->id || record->id > UINT32_MAX || gt_map_find(&writer->definitions, record->id))
        return;
    size_t size = gt_kinds[record->kind].size;
    struct definition *definition = gt_zeroed(1, sizeof *definition + size + record->size);
    memcpy(definition->record, record, size);
    if (record->size)
        memcpy((char *)definition->record + size, text, record->size);
    gt_map_entry(&writer->definitions, record->id)->pointer = definition;
    size_t bytes = DEFINITION_OVERHEAD + size + record->size;
    bool is_kept = record->kind == GT_PROCESS || record->kind == GT_FUNCTION ||
                   writer->definition_bytes + bytes <= MOST_DEFINITION_BYTES;
    struct definition *process = gt_map_pointer(&writer->definitions, owning_process(record));
    if (process && is_kept) {
        definition->next_companion = process->first_companion;
        process->first_companion = (uint32_t)record->id;
    }
    /* Stated at once, so that a collector that takes over finds it in the file. */
    state(writer, GT_NO_KIND, (uint32_t)record->id);
    if (is_kept) {
        writer->definition_bytes += bytes;
        return;
    }
    gt_map_remove(&writer->definitions, gt_map_find(&writer->definitions, record->id));
    free(definition);
}

const void *gt_writer_definition(const struct gt_writer *writer, enum gt_kind kind, uint32_t id)
{
    const struct definition *definition = gt_map_pointer(&writer->definitions, id);
    return definition && definition->record->kind == kind ? definition->record : NULL;
}

uint64_t gt_count_operations(enum gt_kind kind, const struct gt_rows *rows)
{
    uint64_t count = gt_is_operation(kind) ? gt_row_count(rows, kind) : 0;
    for (size_t row = 0; kind == GT_SUMMARY && row < gt_row_count(rows, kind); row++)
        count += ((const struct gt_summary *)gt_row_at(rows, kind, row))->count;
    for (size_t row = 0; kind == GT_LOSS && row < gt_row_count(rows, kind); row++)
        count += ((const struct gt_loss *)gt_row_at(rows, kind, row))->count;
    return count;
}

static void write_chunk(struct gt_writer *writer, struct gt_chunk header, enum gt_kind kind,
                        struct gt_rows *rows)
{
    uint64_t operations = header.snapshot ? 0 : gt_count_operations(kind, rows);
    if (may_write(writer)) {
        state(writer, GT_PROCESS, header.process);
        gt_encode(&writer->columns, kind, rows, state, writer);
        gt_writer_flush_definitions(writer);
    }
    append(writer, header, &writer->columns, operations);
    gt_rows_clear(rows);
}

static void move_rows_before(uint64_t time, enum gt_kind kind, struct gt_rows *rows,
                             struct gt_rows *moved)
{
    size_t count = gt_row_count(rows, kind), stride = gt_kinds[kind].size, text = 0;
    rows->rows.count = rows->bytes.count = 0;
    for (size_t row = 0; row < count; row++) {
        const struct gt_record *record = gt_row_at(rows, kind, row);
        size_t size = record->size;
        if (record->begin < time) {
            gt_rows_add(moved, record, size ? rows->bytes.items + text : NULL);
        } else {
            if (size)
                memmove(rows->bytes.items + rows->bytes.count, rows->bytes.items + text, size);
            memmove(rows->rows.items + rows->rows.count, record, stride);
            rows->rows.count += stride;
            rows->bytes.count += size;
        }
        text += size;
    }
}

/* A reader that goes in time order holds a chunk from its earliest begin on. So the few ranges and
 * calls that began long before the others get a chunk of their own. */
void gt_writer_write(struct gt_writer *writer, uint32_t process, enum gt_kind kind,
                     struct gt_rows *rows, uint32_t snapshot)
{
    if (!rows->rows.count)
        return;
    uint64_t first_end;
    struct gt_chunk header = describe(process, kind, rows, &first_end);
    header.snapshot = snapshot;
    uint64_t span = header.end - first_end;
    if (snapshot || (kind != GT_RANGE && kind != GT_CALL) || header.rows < FEWEST_ROWS_TO_SPLIT ||
        header.begin > first_end || (first_end - header.begin) / LONG_ROW_SPANS <= span) {
        write_chunk(writer, header, kind, rows);
        return;
    }
    move_rows_before(first_end - LONG_ROW_SPANS * span, kind, rows, &writer->long_rows);
    if (rows->rows.count)
        write_chunk(writer, describe(process, kind, rows, &first_end), kind, rows);
    rows = &writer->long_rows;
    write_chunk(writer, describe(process, kind, rows, &first_end), kind, rows);
}

void gt_writer_add(struct gt_writer *writer, uint32_t process, struct gt_rows *rows,
                   const struct gt_record *record, const void *text, uint32_t snapshot)
{
    gt_rows_add(rows, record, text);
    if (gt_rows_fill_chunk(rows))
        gt_writer_write(writer, process, record->kind, rows, snapshot);
}

bool gt_writer_segment_is_due(const struct gt_writer *writer, uint64_t now)
{
    const struct gt_file_writer *file = &writer->file;
    const struct gt_retention *keep = &writer->retention;
    uint64_t bytes = file->size - file->segment_offset;
    if (!file->index.count || file->failure)
        return false;
    return file->index.count >= SEGMENT_CHUNKS || bytes >= SEGMENT_BYTES ||
           (keep->bytes && bytes >= keep->bytes / SEGMENTS_PER_RETENTION) ||
           (keep->ns && now - writer->segment_begin_ns >= keep->ns / SEGMENTS_PER_RETENTION);
}

/* Dropping copies what is kept, so during the run it waits until that halves the file. */
static void drop_expired_segments(struct gt_writer *writer)
{
    struct gt_file_writer *file = &writer->file;
    const struct gt_retention *keep = &writer->retention;
    const struct gt_sealed_segment *segments = file->sealed.items;
    uint64_t now = gt_now_ns();
    size_t expired = 0;
    while (expired + 1 < file->sealed.count &&
           ((keep->ns && now - segments[expired].sealed_ns > keep->ns) ||
            (keep->bytes && file->size - segments[expired].offset > keep->bytes)))
        expired++;
    if (expired && (writer->is_ending || segments[expired].offset >= file->size / 2))
        gt_file_drop_segments(file, writer->path, expired);
}

void gt_writer_end_segment(struct gt_writer *writer)
{
    gt_writer_flush_definitions(writer);
    gt_file_seal(&writer->file);
    writer->epoch++;
    writer->segment_begin_ns = gt_now_ns();
    drop_expired_segments(writer);
}

void gt_writer_begin_end(struct gt_writer *writer)
{
    writer->is_ending = true;
    gt_file_begin_end(&writer->file);
    writer->epoch += writer->file.failure != 0;
}

void gt_writer_close(struct gt_writer *writer, uint32_t next_id)
{
    writer->is_ending = true;
    gt_writer_flush_definitions(writer);
    if (!writer->file.failure && (writer->retention.ns || writer->retention.bytes))
        gt_writer_end_segment(writer);
    /* Without its count of losses a trace must not pass for a whole one. */
    if (!writer->has_bad_end)
        gt_file_mark_closed(&writer->file, next_id);
    gt_file_close(&writer->file);
    gt_map_free_pointers(&writer->definitions);
    for (enum gt_kind kind = GT_STRING; kind < GT_FIRST_EVENT; kind++)
        gt_rows_free(&writer->to_state[kind]);
    gt_columns_free(&writer->columns);
    gt_columns_free(&writer->definition_columns);
    gt_rows_free(&writer->long_rows);
}
