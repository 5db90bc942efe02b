/* The reader's definitions: loaded file by file, and merged by content. */
#include "support/demangle.h"
#include "trace/catalog.h"

#include <signal.h>
#include <xxhash.h>

static struct gt_record *new_definition(enum gt_kind kind, size_t text_size)
{
    struct gt_record *record = gt_zeroed(1, gt_kinds[kind].size + text_size + 1);
    record->kind = (uint8_t)kind;
    return record;
}

void gt_definitions_init(struct gt_trace *trace)
{
    for (enum gt_kind kind = GT_STRING; kind < GT_FIRST_EVENT; kind++)
        *GT_PUSH(&trace->definitions[kind]) = new_definition(kind, 0);
}

uint32_t gt_index_of(void *file, enum gt_kind kind, uint32_t id)
{
    const struct gt_map_entry *entry = gt_map_find(&((struct gt_trace_file *)file)->indexes, id);
    return entry && entry->value >> 32 == kind ? (uint32_t)entry->value : 0;
}

static size_t whole_size(const struct gt_record *record)
{
    return gt_kinds[record->kind].size + record->size;
}

/* Takes the definition, whose references are indexes by now, and returns its index. */
static uint32_t merge(struct gt_trace *trace, struct gt_record *record)
{
    enum gt_kind kind = record->kind;
    record->id = record->thread = 0;
    if (kind != GT_PROCESS && kind != GT_LABEL)
        record->begin = record->end = 0;
    struct gt_map_entry *entry;
    for (uint64_t key = XXH3_64bits(record, whole_size(record)) | 1;
         (entry = gt_map_entry(&trace->definitions_by_content, key))->pointer; key += 2) {
        const struct gt_record *known = entry->pointer;
        record->id = known->id;
        if (whole_size(known) == whole_size(record) && !memcmp(known, record, whole_size(record))) {
            free(record);
            return (uint32_t)known->id;
        }
    }
    record->id = trace->definitions[kind].count;
    entry->pointer = *GT_PUSH(&trace->definitions[kind]) = record;
    return (uint32_t)record->id;
}

static uint32_t adopt(struct gt_trace *trace, struct gt_trace_file *file, struct gt_record *record)
{
    enum gt_kind kind = record->kind;
    const struct gt_kind_info *info = &gt_kinds[kind];
    uint64_t id = record->id;
    for (const struct gt_field *field = info->fields; field < info->fields + info->field_count;
         field++)
        if (field->refers_to)
            gt_field_set(
                record, field,
                gt_index_of(file, field->refers_to, (uint32_t)gt_field_get(record, field)));
    uint32_t index = merge(trace, record);
    if (kind == GT_FUNCTION && index > UINT16_MAX)
        index = 0;
    gt_map_entry(&file->indexes, id)->value = (uint64_t)kind << 32 | index;
    return index;
}

static int by_id(const void *left, const void *right)
{
    uint64_t a = ((const struct gt_map_entry *)left)->key,
             b = ((const struct gt_map_entry *)right)->key;
    return (a > b) - (a < b);
}

static void gather(const struct gt_rows *rows, enum gt_kind kind, struct gt_map *found)
{
    const uint8_t *text = rows->bytes.items;
    for (size_t row = 0; row < gt_row_count(rows, kind); row++) {
        const struct gt_record *record = gt_row_at(rows, kind, row);
        if (record->id && record->id <= UINT32_MAX && !gt_map_find(found, record->id)) {
            char *copy = (char *)new_definition(kind, record->size);
            memcpy(copy, record, gt_kinds[kind].size);
            memcpy(copy + gt_kinds[kind].size, text, record->size);
            gt_map_entry(found, record->id)->pointer = copy;
        }
        text += record->size;
    }
}

/* Rows whose process was lost to damage still belong together. */
static uint32_t find_process(struct gt_trace *trace, struct gt_trace_file *file, uint32_t id)
{
    uint32_t index = gt_index_of(file, GT_PROCESS, id);
    if (index || !id)
        return index;
    struct gt_process *unknown = (struct gt_process *)new_definition(GT_PROCESS, 0);
    unknown->record.id = id;
    unknown->record.result = (int32_t)trace->definitions[GT_PROCESS].count;
    unknown->rank = -1;
    return adopt(trace, file, &unknown->record);
}

void gt_definitions_load(struct gt_trace *trace, size_t first_chunk)
{
    struct gt_trace_file *file = &trace->files.items[trace->files.count - 1];
    struct gt_map found = {0};
    struct gt_rows rows = {0};
    for (size_t i = first_chunk; i < trace->chunks.count; i++) {
        struct gt_trace_chunk *chunk = &trace->chunks.items[i];
        if (chunk->layout && chunk->layout->kind < GT_FIRST_EVENT &&
            gt_trace_decode(trace, chunk, &rows, gt_keep_id))
            gather(&rows, chunk->layout->kind, &found);
    }
    gt_rows_free(&rows);

    /* In the order of their ids, all that a definition refers to comes before it. */
    if (found.count)
        qsort(found.entries, found.capacity, sizeof *found.entries, by_id);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&found, entry));) {
        bool is_process = ((struct gt_record *)entry->pointer)->kind == GT_PROCESS;
        uint32_t index = adopt(trace, file, entry->pointer);
        if (is_process && !file->any_process)
            file->any_process = index;
    }
    gt_map_free(&found);
    for (size_t i = first_chunk; i < trace->chunks.count; i++) {
        struct gt_trace_chunk *chunk = &trace->chunks.items[i];
        if (chunk->layout)
            chunk->process = find_process(trace, file, chunk->placed.header.process);
    }
}

void gt_definitions_free(struct gt_trace *trace)
{
    for (size_t i = 0; trace->kernel_names && i < trace->definitions[GT_SYMBOL].count; i++)
        free(trace->kernel_names[i]);
    free(trace->kernel_names);
    for (enum gt_kind kind = GT_STRING; kind < GT_FIRST_EVENT; kind++) {
        for (size_t i = 0; i < trace->definitions[kind].count; i++)
            free(trace->definitions[kind].items[i]);
        free(trace->definitions[kind].items);
    }
    gt_map_free(&trace->definitions_by_content);
}

uint32_t gt_definition_count(const struct gt_trace *trace, enum gt_kind kind)
{
    return (uint32_t)trace->definitions[kind].count - 1;
}

const void *gt_definition(const struct gt_trace *trace, enum gt_kind kind, uint32_t index)
{
    return trace->definitions[kind].items[index];
}

const char *gt_text(const struct gt_trace *trace, enum gt_kind kind, uint32_t index)
{
    return (const char *)gt_definition(trace, kind, index) + gt_kinds[kind].size;
}

static void run_out_of_memory(int signal)
{
    (void)signal;
    gt_allocated(NULL);
}

/* LLVM's demangler aborts without a word when an allocation fails. */
static char *demangle(const char *symbol)
{
    struct sigaction before;
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = run_out_of_memory}, &before);
    char *name = gt_demangle(symbol);
    sigaction(SIGABRT, &before, NULL);
    return gt_allocated(name);
}

const char *gt_kernel_name(struct gt_trace *trace, uint32_t symbol)
{
    if (!symbol)
        return "(unknown)";
    if (!trace->kernel_names)
        trace->kernel_names = gt_zeroed(trace->definitions[GT_SYMBOL].count, sizeof(char *));
    const char *text = gt_text(trace, GT_SYMBOL, symbol);
    char **name = &trace->kernel_names[symbol];
    if (!*name && trace->definitions[GT_SYMBOL].items[symbol]->flags & GT_CUT)
        *name = gt_format("%s[cut]", text);
    if (!*name)
        *name = demangle(text);
    return *name;
}
