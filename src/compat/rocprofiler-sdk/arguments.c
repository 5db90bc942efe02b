/* A call's arguments one by one, from the struct of them in a payload or record. */
#include "base/map.h"
#include "sdk.h"

#include <inttypes.h>
#include <stdio.h>

#define NULL_TEXT "(null)"

const char *sdk_keep_text(const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct gt_map kept;
    uint64_t key = 0;
    for (const char *at = text; *at; at++)
        key = (key ^ (unsigned char)*at) * UINT64_C(0x100000001b3);
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry;
    while ((entry = gt_map_put(&kept, key | 1)) && entry->pointer && strcmp(entry->pointer, text))
        key += 2;
    if (entry && !entry->pointer)
        entry->pointer = strdup(text);
    const char *copy = entry ? entry->pointer : NULL;
    pthread_mutex_unlock(&lock);
    return copy;
}

static bool is_string(const struct gputap_argument *argument)
{
    return argument->pointers == 1 && !strcmp(argument->type, "const char*");
}

void sdk_keep_strings(const struct gputap_event *event, void *copy)
{
    struct gputap_argument argument;
    size_t at = 0;
    for (uint32_t i = 0; !gputap_argument(event, i, &argument); i++, at += argument.size) {
        at = (at + argument.alignment - 1) / argument.alignment * argument.alignment;
        const char **text = (const char **)((char *)copy + at);
        if (is_string(&argument) && *text)
            *text = sdk_keep_text(*text);
    }
}

/* One of the two callbacks is set. */
struct visitor {
    rocprofiler_callback_tracing_operation_args_cb_t of_callback;
    rocprofiler_buffer_tracing_operation_args_cb_t of_buffer;
    unsigned kind;
    int operation;
    void *data;
    uint32_t function, index;
};

/* Says whether to stop. */
static int visit(struct visitor *visitor, const struct gputap_argument *argument, const char *text,
                 bool is_followed)
{
    if (visitor->of_buffer)
        return visitor->of_buffer(visitor->kind, visitor->operation, visitor->index++,
                                  argument->value, (int32_t)argument->pointers, argument->type,
                                  argument->name, text, visitor->data);
    return visitor->of_callback(visitor->kind, visitor->operation, visitor->index++,
                                argument->value, (int32_t)argument->pointers, argument->type,
                                argument->name, text, is_followed, visitor->data);
}

static const char *name_in_sdk(uint32_t function, const char *name)
{
    static const struct renaming {
        const char *function, *from, *to;
    } renamings[] = {
#define RCCL(name)
#define MSCCL(name)
#define RENAMED(function, from, to) {#function, #from, #to},
#include "differences.def"
    };
    for (const struct renaming *row = renamings; row < renamings + GT_COUNT(renamings); row++)
        if (*row->from == *name && !strcmp(row->from, name) &&
            !strcmp(row->function, gputap_operation_name(GPUTAP_CALL, function)))
            return row->to;
    return name;
}

/* Strings are given bare, and what a pointer led to without the pointer, as AMD's library does. */
static int translate(const struct gputap_argument *found, const char *text, void *data)
{
    static const char arrow[] = " -> ";
    struct visitor *visitor = data;
    struct gputap_argument argument = *found;
    argument.name = name_in_sdk(visitor->function, found->name);
    if (!found->pointers)
        return visit(visitor, &argument, text, false);
    const char *pointer = *(const char *const *)found->value, *pointee = strstr(text, arrow);
    if (!pointer || is_string(found))
        return visit(visitor, &argument, pointer ? pointer : NULL_TEXT, false);
    return visit(visitor, &argument, pointee ? pointee + strlen(arrow) : text, pointee);
}

static rocprofiler_status_t visit_call(struct visitor *visitor, sdk_kind kind,
                                       const void *arguments, enum gputap_following follows)
{
    if (!(visitor->function = sdk_function_number(kind, visitor->operation)))
        return FAIL(OPERATION_NOT_FOUND);
    return gputap_visit_copy(visitor->function, arguments, follows, translate, visitor)
               ? FAIL(OUT_OF_RESOURCES)
               : OK;
}

static enum gputap_following following(const rocprofiler_callback_tracing_record_t *record,
                                       int32_t levels)
{
    const struct sdk_function *function =
        &sdk_functions[sdk_function_number(record->kind, record->operation)];
    if (levels <= 0)
        return GPUTAP_FOLLOW_NOTHING;
    bool has_failed = function->returns_status && *(int *)sdk_result(record->kind, record->payload);
    return record->phase == PHASE(EXIT) && !has_failed ? GPUTAP_FOLLOW_OUTPUTS_TOO
                                                       : GPUTAP_FOLLOW_INPUTS;
}

struct parameter {
    const char *name, *type;
    enum { STRING, POINTER, UNSIGNED, INT } form;
};

static const struct parameter *marker_parameters(sdk_kind kind, int operation)
{
    static const struct parameter message[2] = {{"message", "const char*", STRING}}, none[1] = {0},
                                  id[2] = {{"id", "roctx_range_id_t", UNSIGNED}},
                                  place[2] = {{"tid", "roctx_thread_id_t*", POINTER}},
                                  thread[2] = {{"tid", "roctx_thread_id_t", UNSIGNED}};
    static const struct parameter *const core[] = {message, message, none, message, id, place};
    static const struct parameter names[][3] = {
        {{"name", "const char*", STRING}},
        {{"name", "const char*", STRING}, {"agent", "const hsa_agent_s*", POINTER}},
        {{"name", "const char*", STRING}, {"device_id", "int", INT}},
        {{"name", "const char*", STRING}, {"stream", "const ihipStream_t*", POINTER}}};
    switch (kind) {
    case KIND(MARKER_CORE_API): return core[operation];
    case KIND(MARKER_CONTROL_API): return thread;
    case KIND(MARKER_NAME_API): return names[operation];
    default:
        return operation == ROCPROFILER_MARKER_CORE_RANGE_API_ID_roctxGetThreadId ? place : message;
    }
}

static rocprofiler_status_t visit_marker(struct visitor *visitor, const uint64_t *word)
{
    if (!sdk_operation_name(visitor->kind, visitor->operation))
        return FAIL(OPERATION_NOT_FOUND);
    for (const struct parameter *each = marker_parameters(visitor->kind, visitor->operation);
         each->name; each++, word++) {
        char number[sizeof "18446744073709551615"];
        struct gputap_argument argument = {.name = each->name,
                                           .type = each->type,
                                           .value = word,
                                           .pointers = each->form <= POINTER};
        if (each->form == INT)
            snprintf(number, sizeof number, "%d", (int)*word);
        else
            snprintf(number, sizeof number, argument.pointers ? "%#" PRIx64 : "%" PRIu64, *word);
        const char *text = each->form == STRING ? (const char *)*word : number;
        if (visit(visitor, &argument, argument.pointers && !*word ? NULL_TEXT : text, false))
            break;
    }
    return OK;
}

rocprofiler_status_t rocprofiler_iterate_callback_tracing_kind_operation_args(
    rocprofiler_callback_tracing_record_t record,
    rocprofiler_callback_tracing_operation_args_cb_t callback, int32_t levels_to_follow, void *data)
{
    if (!callback || !record.payload || !record.kind || (unsigned)record.kind >= KIND(LAST))
        return FAIL(INVALID_ARGUMENT);
    struct visitor visitor = {callback, NULL, record.kind, record.operation, .data = data};
    const uint64_t *arguments = (const uint64_t *)record.payload + 1; /* after the size */
    switch (record.kind) {
    case KIND(MARKER_CORE_API):
    case KIND(MARKER_CONTROL_API):
    case KIND(MARKER_NAME_API):
    case KIND(MARKER_CORE_RANGE_API): return visit_marker(&visitor, arguments);
    default:
        return record.kind <= KIND(HIP_COMPILER_API) || record.kind == KIND(RCCL_API)
                   ? visit_call(&visitor, record.kind, arguments,
                                following(&record, levels_to_follow))
                   : FAIL(NOT_IMPLEMENTED);
    }
}

/* By now pointers may lead anywhere, except those to strings, which were copied. */
rocprofiler_status_t rocprofiler_iterate_buffer_tracing_record_args(
    rocprofiler_record_header_t header, rocprofiler_buffer_tracing_operation_args_cb_t callback,
    void *data)
{
    const rocprofiler_buffer_tracing_hip_api_ext_record_t *record = header.payload;
    if (!callback || !record || !header.kind || header.kind >= BUFFERED(LAST))
        return FAIL(INVALID_ARGUMENT);
    if (header.kind != BUFFERED(HIP_RUNTIME_API_EXT) &&
        header.kind != BUFFERED(HIP_COMPILER_API_EXT))
        return FAIL(NOT_IMPLEMENTED);
    struct visitor visitor = {NULL, callback, header.kind, record->operation, .data = data};
    return visit_call(&visitor, sdk_kind_of_buffered(header.kind), &record->args,
                      GPUTAP_FOLLOW_NOTHING);
}
