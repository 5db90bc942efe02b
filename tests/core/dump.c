/* dump TRACE...: prints each definition and event as a line of JSON, with the fields of fields.c.
 * A reference is the text of its definition, and FIELD_index is its index; a process stays an
 * index. Calls and collectives have their function as "name". Unfinished rows come last, and say
 * "unfinished": true. The last line is of the kind "status". */
#include "support/text.h"
#include "trace/fields.h"
#include "trace/reader.h"

#include <json-c/json.h>
#include <stdio.h>

static struct gt_trace *trace;

static void put_text(json_object *row, const char *key, const char *bytes, size_t size)
{
    char *text = gt_utf8(bytes, size);
    json_object_object_add(row, key, json_object_new_string(text));
    free(text);
}

static void put_number(json_object *row, const char *key, uint64_t value)
{
    json_object_object_add(row, key, json_object_new_uint64(value));
}

static void put_field(json_object *row, const void *record, const struct gt_field *field)
{
    uint64_t value = gt_field_get(record, field);
    if (field->is_signed) {
        json_object_object_add(
            row, field->name,
            json_object_new_int64(field->size == 4 ? (int32_t)value : (int64_t)value));
    } else if (!field->refers_to || field->refers_to == GT_PROCESS) {
        put_number(row, field->name, value);
    } else {
        const char *name = field->refers_to == GT_FUNCTION ? "name" : field->name;
        const char *text = gt_text(trace, field->refers_to, (uint32_t)value);
        char *key = gt_format("%s_index", name);
        put_text(row, name, text, strlen(text));
        put_number(row, key, value);
        free(key);
    }
}

static void print(json_object *row)
{
    puts(json_object_to_json_string_ext(row, JSON_C_TO_STRING_PLAIN));
    json_object_put(row);
}

static void print_record(const struct gt_record *record, const char *text, uint32_t process)
{
    const struct gt_kind_info *kind = &gt_kinds[record->kind];
    json_object *row = json_object_new_object();
    put_text(row, "kind", kind->name, strlen(kind->name));
    put_number(row, "process", process);
    for (size_t i = 0; i < kind->field_count; i++)
        put_field(row, record, &kind->fields[i]);
    put_text(row, "text", text, record->size);
    json_object_object_add(row, "unfinished",
                           json_object_new_boolean(record->flags & GT_UNFINISHED));
    if (record->kind == GT_KERNEL) {
        const char *name = gt_kernel_name(trace, ((const struct gt_kernel *)record)->symbol);
        put_text(row, "name", name, strlen(name));
    }
    print(row);
}

static void print_events(bool unfinished)
{
    struct gt_selection selection = {
        .kinds = UINT64_MAX, .ordered = true, .unfinished = unfinished};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++)
            print_record(gt_row(&batch, row), gt_row_bytes(&batch, row), batch.process);
    gt_cursor_close(cursor);
}

static void print_status(void)
{
    gt_trace_verify(trace);
    const struct gt_trace_status *status = gt_trace_status(trace);
    json_object *row = json_object_new_object();
    json_object_object_add(row, "kind", json_object_new_string("status"));
    json_object_object_add(row, "complete", json_object_new_boolean(gt_trace_complete(trace)));
    put_number(row, "lost", status->lost);
    put_number(row, "unfinished", status->unfinished);
    put_number(row, "unclosed", status->unclosed_files);
    put_number(row, "trimmed", status->trimmed_files);
    put_number(row, "damaged", status->damaged_chunks);
    print(row);
}

int main(int count, char **arguments)
{
    struct gt_error error;
    trace = gt_trace_open((const char *const *)arguments + 1, (size_t)count - 1, &error);
    if (!trace) {
        fprintf(stderr, "%s\n", error.text);
        return 1;
    }
    for (enum gt_kind kind = GT_STRING; kind < GT_FIRST_EVENT; kind++)
        for (uint32_t index = 1; index <= gt_definition_count(trace, kind); index++)
            print_record(gt_definition(trace, kind, index), gt_text(trace, kind, index),
                         kind == GT_PROCESS ? index : 0);
    print_events(false);
    print_events(true);
    print_status();
    gt_trace_close(trace);
    return 0;
}
