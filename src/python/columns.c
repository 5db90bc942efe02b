/* What python/gputap/_tables.py calls through ctypes: any kind of record, column by column. */
#include "analyze/json.h"
#include "analyze/stats.h"
#include "analyze/table.h"
#include "trace/fields.h"
#include "trace/reader.h"

struct source {
    struct gt_trace *trace;
    struct gt_table texts; /* of the last read */
    json_object *answer;
};

static const char *answer(struct source *source, json_object *value)
{
    json_object_put(source->answer);
    source->answer = value;
    return gt_allocated((void *)json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN));
}

GT_EXPORT struct source *gt_python_open(const char *const *paths, size_t count,
                                        struct gt_error *error)
{
    struct gt_trace *trace = gt_trace_open(paths, count, error);
    if (!trace)
        return NULL;
    struct source *source = gt_zeroed(1, sizeof *source);
    source->trace = trace;
    return source;
}

GT_EXPORT void gt_python_close(struct source *source)
{
    gt_trace_close(source->trace);
    gt_table_free(&source->texts);
    json_object_put(source->answer);
    free(source);
}

static void add_text(json_object *list, const char *text)
{
    gt_add(list, gt_json_text(text, strlen(text)));
}

static void describe_kind(json_object *kinds, struct gt_trace *trace, enum gt_kind kind)
{
    const struct gt_kind_info *info = &gt_kinds[kind];
    json_object *description = gt_put(kinds, info->name, gt_new_object());
    json_object *fields = gt_put(description, "fields", gt_new_object());
    gt_put_number(description, "number", kind);
    for (const struct gt_field *field = info->fields; field < info->fields + info->field_count;
         field++) {
        json_object *column = gt_put(fields, field->name, gt_new_object());
        gt_put_number(column, "size", field->size);
        gt_put_flag(column, "signed", field->is_signed);
        gt_put_text(column, "refers_to", gt_kinds[field->refers_to].name);
    }
    if (kind >= GT_FIRST_EVENT) {
        gt_put_number(description, "rows", gt_trace_status(trace)->rows[kind]);
        return;
    }
    json_object *texts = gt_put(description, "texts", gt_new_list());
    gt_put_number(description, "rows", gt_definition_count(trace, kind));
    for (uint32_t i = 0; i <= gt_definition_count(trace, kind); i++)
        add_text(texts, gt_text(trace, kind, i));
}

/* JSON: the kinds with their fields, and the names that numbers stand for. */
GT_EXPORT const char *gt_python_describe(struct source *source)
{
    json_object *top = gt_new_object(), *kinds = gt_put(top, "kinds", gt_new_object());
    for (enum gt_kind kind = GT_STRING; kind < GT_FIRST_RING_ONLY; kind++)
        describe_kind(kinds, source->trace, kind);
    json_object *names = gt_put(top, "kernel_names", gt_new_list());
    for (uint32_t i = 0; i <= gt_definition_count(source->trace, GT_SYMBOL); i++)
        add_text(names, gt_kernel_name(source->trace, i));
    names = gt_put(top, "copy_names", gt_new_list());
    for (unsigned type = 0; type < GT_COPY_TYPE_COUNT; type++)
        add_text(names, gt_copy_name(type));
    names = gt_put(top, "memory_names", gt_new_list());
    for (unsigned type = 0; type < GT_MEMORY_TYPE_COUNT; type++)
        add_text(names, gt_memory_name(type));
    return answer(source, top);
}

/* JSON, for when the reading is done. */
GT_EXPORT const char *gt_python_status(struct source *source)
{
    json_object *top = gt_new_object();
    gt_put_flag(top, "complete", gt_trace_complete(source->trace));
    gt_put_number(top, "lost", gt_trace_status(source->trace)->lost);
    gt_put_number(top, "unfinished", gt_trace_status(source->trace)->unfinished);
    return answer(source, top);
}

static void scatter(const struct gt_batch *batch, size_t count, char *const *columns, size_t at)
{
    const struct gt_kind_info *info = &gt_kinds[batch->kind];
    for (size_t f = 0; f < info->field_count; f++) {
        const char *from = batch->rows + info->fields[f].offset;
        size_t stride = batch->stride;
#define COPY_COLUMN(size)                                                      \
    case size:                                                                 \
        for (size_t row = 0; row < count; row++)                               \
            memcpy(columns[f] + (at + row) * size, from + row * stride, size); \
        break
        switch (columns[f] ? info->fields[f].size : 0) {
            COPY_COLUMN(1);
            COPY_COLUMN(2);
            COPY_COLUMN(4);
            COPY_COLUMN(8);
        }
    }
}

/* Fills the columns that are not NULL, one for each field, and returns the number of rows. For
 * events it also fills processes and, if not NULL, texts, with indexes into gt_python_texts. */
GT_EXPORT size_t gt_python_read(struct source *source, enum gt_kind kind, size_t room,
                                char *const *columns, uint32_t *processes, uint32_t *texts)
{
    size_t at = 0;
    if (kind < GT_FIRST_EVENT) {
        for (; at < room; at++) {
            struct gt_batch one = {.kind = kind,
                                   .rows = gt_definition(source->trace, kind, at + 1)};
            scatter(&one, 1, columns, at);
        }
        return at;
    }
    gt_table_free(&source->texts);
    source->texts = (struct gt_table){0};
    struct gt_cursor *cursor =
        gt_cursor_open(source->trace, &(struct gt_selection){.kinds = GT_BIT(kind)});
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);) {
        size_t count = GT_MIN(batch.count, room - at);
        scatter(&batch, count, columns, at);
        for (size_t row = 0; row < count; row++, at++) {
            processes[at] = batch.process;
            size_t size = ((const struct gt_record *)gt_row(&batch, row))->size;
            if (texts)
                texts[at] =
                    gt_table_line(&source->texts, 0, gt_row_bytes(&batch, row), size)->index;
        }
    }
    gt_cursor_close(cursor);
    return at;
}

/* JSON: the distinct texts of the last read. */
GT_EXPORT const char *gt_python_texts(struct source *source)
{
    json_object *list = gt_new_list();
    for (size_t i = 0; i < source->texts.lines.count; i++) {
        const struct gt_line *line = source->texts.lines.items[i];
        gt_add(list, gt_json_text(line->name, line->name_size));
    }
    return answer(source, list);
}
