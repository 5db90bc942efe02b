/* read.h, over the one reader. */
#include "gputap/read.h"

#include "api/arguments.h"
#include "api/events.h"
#include "support/memory.h"
#include "trace/reader.h"

#include <stdio.h>

struct gputap_trace {
    struct gt_trace *stored;
    struct gt_references references;
    struct gputap_device *devices; /* by the reader's index, as are symbols */
    struct gputap_symbol *symbols;
    struct gputap_trace_facts facts;
};

struct gputap_cursor {
    struct gputap_trace *trace;
    struct gt_cursor *stored;
    struct gt_batch batch;
    size_t next_row;
    const struct gt_process *process;
    struct gputap_event event;
    struct gt_map printers;              /* by function */
    const struct gt_argument *arguments; /* of the event, once asked for */
    size_t argument_count;
};

static const struct gputap_device *device_of(void *context, uint32_t index)
{
    const struct gputap_trace *trace = context;
    return index ? &trace->devices[index] : NULL;
}

static const struct gputap_symbol *symbol_of(void *context, uint32_t index, const char **shown_name)
{
    const struct gputap_trace *trace = context;
    *shown_name = gt_kernel_name(trace->stored, index);
    return &trace->symbols[index];
}

static void describe_definitions(struct gputap_trace *trace)
{
    struct gt_trace *stored = trace->stored;
    uint32_t devices = gt_definition_count(stored, GT_DEVICE);
    uint32_t symbols = gt_definition_count(stored, GT_SYMBOL);
    trace->devices = gt_zeroed(devices + (size_t)1, sizeof *trace->devices);
    trace->symbols = gt_zeroed(symbols + (size_t)1, sizeof *trace->symbols);
    for (uint32_t i = 1; i <= devices; i++) {
        const struct gt_device *device = gt_definition(stored, GT_DEVICE, i);
        trace->devices[i] = gt_public_device(device, gt_text(stored, GT_DEVICE, i),
                                             gt_text(stored, GT_STRING, device->product),
                                             gt_text(stored, GT_STRING, device->identity));
    }
    for (uint32_t i = 0; i <= symbols; i++)
        trace->symbols[i] =
            gt_public_symbol(gt_definition(stored, GT_SYMBOL, i), gt_text(stored, GT_SYMBOL, i));
}

struct gputap_trace *gputap_trace_open(const char *const *paths, size_t count, char *error,
                                       size_t error_size)
{
    struct gt_error failure = {"a trace's path is missing"};
    size_t given = 0;
    while (paths && given < count && paths[given])
        given++;
    struct gt_trace *stored =
        count && given == count ? gt_trace_open(paths, count, &failure) : NULL;
    if (error)
        snprintf(error, error_size, "%s", stored ? "" : failure.text);
    if (!stored)
        return NULL;
    struct gputap_trace *trace = gt_zeroed(1, sizeof *trace);
    trace->stored = stored;
    trace->references = (struct gt_references){device_of, symbol_of, trace};
    describe_definitions(trace);
    return trace;
}

void gputap_trace_close(struct gputap_trace *trace)
{
    if (!trace)
        return;
    gt_trace_close(trace->stored);
    free(trace->devices);
    free(trace->symbols);
    free(trace);
}

const struct gputap_trace_facts *gputap_trace_facts(struct gputap_trace *trace)
{
    if (!trace)
        return NULL;
    const struct gt_trace_status *status = gt_trace_status(trace->stored);
    trace->facts = (struct gputap_trace_facts){.begin = status->begin,
                                               .end = status->end,
                                               .lost = status->lost,
                                               .unfinished = status->unfinished,
                                               .complete = gt_trace_complete(trace->stored),
                                               .summarized = status->rows[GT_SUMMARY] != 0};
    return &trace->facts;
}

const struct gputap_device *gputap_trace_device(const struct gputap_trace *trace, uint32_t index)
{
    return trace && index < gt_definition_count(trace->stored, GT_DEVICE)
               ? &trace->devices[index + 1]
               : NULL;
}

struct gputap_cursor *gputap_cursor_open(struct gputap_trace *trace,
                                         const struct gputap_query *query)
{
    static const struct gputap_query everything = {.size = sizeof everything};
    query = query ? query : &everything;
    if (!trace || query->size != sizeof *query)
        return NULL;
    struct gt_selection selection = {
        .from = query->from, .to = query->to, .ordered = query->ordered};
    for (enum gt_kind kind = GT_FIRST_EVENT; kind < GT_FIRST_RING_ONLY; kind++)
        if (gt_public_kind(kind) & (query->kinds ? query->kinds : GPUTAP_ALL_KINDS))
            selection.kinds |= GT_BIT(kind);
    struct gputap_cursor *cursor = gt_zeroed(1, sizeof *cursor);
    cursor->trace = trace;
    cursor->stored = gt_cursor_open(trace->stored, &selection);
    return cursor;
}

static bool next_batch(struct gputap_cursor *cursor)
{
    cursor->next_row = 0;
    if (gt_cursor_next(cursor->stored, &cursor->batch)) {
        cursor->process = gt_definition(cursor->trace->stored, GT_PROCESS, cursor->batch.process);
        return true;
    }
    cursor->batch.count = 0;
    cursor->process = NULL;
    return false;
}

const struct gputap_event *gputap_cursor_next(struct gputap_cursor *cursor)
{
    while (cursor && cursor->next_row == cursor->batch.count)
        if (!next_batch(cursor))
            return NULL;
    if (!cursor)
        return NULL;
    struct gputap_event *event = &cursor->event;
    const struct gt_trace *stored = cursor->trace->stored;
    size_t row = cursor->next_row++;
    gt_fill_event(event, gt_row(&cursor->batch, row), &cursor->trace->references);
    event->process = cursor->process->pid;
    cursor->arguments = NULL;
    if (event->kind == GPUTAP_CALL) {
        const struct gt_record *function = gt_definition(stored, GT_FUNCTION, event->operation);
        event->api = function->type;
        event->name = gt_text(stored, GT_FUNCTION, event->operation);
    } else if (event->kind == GPUTAP_RANGE) {
        event->name = gt_row_bytes(&cursor->batch, row);
    }
    return event;
}

void gputap_cursor_close(struct gputap_cursor *cursor)
{
    if (!cursor)
        return;
    for (struct gt_map_entry *each = NULL; (each = gt_map_next(&cursor->printers, each));)
        gt_argument_printer_close(each->pointer);
    gt_map_free(&cursor->printers);
    gt_cursor_close(cursor->stored);
    free(cursor);
}

const char *gputap_cursor_host(const struct gputap_cursor *cursor)
{
    return cursor && cursor->process
               ? gt_text(cursor->trace->stored, GT_STRING, cursor->process->host)
               : NULL;
}

int32_t gputap_cursor_rank(const struct gputap_cursor *cursor)
{
    return cursor && cursor->process ? cursor->process->rank : -1;
}

static void print_arguments(struct gputap_cursor *cursor)
{
    const struct gt_trace *stored = cursor->trace->stored;
    size_t row = cursor->next_row - 1;
    const struct gt_record *call = gt_row(&cursor->batch, row);
    const struct gt_record *function = gt_definition(stored, GT_FUNCTION, call->type);
    struct gt_map_entry *printer = gt_map_entry(&cursor->printers, call->type + UINT64_C(1));
    if (!printer->pointer)
        printer->pointer =
            gt_argument_printer_open(gt_text(stored, GT_FUNCTION, call->type), function->size);
    cursor->argument_count = gt_print_arguments(printer->pointer, gt_row_bytes(&cursor->batch, row),
                                                call->size, &cursor->arguments);
}

const char *gputap_cursor_argument(struct gputap_cursor *cursor, uint32_t index, const char **name)
{
    if (!cursor || !cursor->process || cursor->event.kind != GPUTAP_CALL)
        return NULL;
    if (!cursor->arguments)
        print_arguments(cursor);
    if (!cursor->arguments || index >= cursor->argument_count)
        return NULL;
    if (name)
        *name = cursor->arguments[index].name;
    return cursor->arguments[index].value;
}
