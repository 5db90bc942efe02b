#include "analyze/activity.h"

#include "analyze/layout.h"
#include "analyze/stats.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_WORK_SHOWN = 8, NAME_WIDTH = 56, COMMAND_WIDTH = 40, MOST_OPEN_RANGES = 64 };

void gt_put_process_name(json_object *object, const struct gt_trace *trace, uint32_t index)
{
    const struct gt_process *process = gt_definition(trace, GT_PROCESS, index);
    gt_put_text(object, "host", gt_text(trace, GT_STRING, process->host));
    gt_put_number(object, "pid", process->pid);
    gt_put_known(object, "rank", (uint64_t)process->rank, process->rank >= 0);
}

static json_object *describe_process(const struct gt_trace *trace, uint32_t index)
{
    static const char *const states[] = {[GT_RUNNING] = "running",
                                         [GT_EXITED] = "exited",
                                         [GT_KILLED] = "killed",
                                         [GT_VANISHED] = "vanished",
                                         [GT_REPLACED] = "replaced"};
    json_object *process = gt_new_object(), *command = gt_new_list();
    gt_put_process_name(process, trace, index);
    const char *word = gt_text(trace, GT_PROCESS, index);
    const char *end =
        word + ((const struct gt_record *)gt_definition(trace, GT_PROCESS, index))->size;
    for (; word < end; word += strlen(word) + 1)
        gt_add(command, gt_json_text(word, strlen(word)));
    gt_put(process, "command", command);

    const struct gt_state *state = gt_process_state(trace, index);
    uint32_t type = state->record.type;
    int32_t result = state->record.result;
    gt_put_text(process, "state", states[type]);
    gt_put_known(process, "exit_status", (uint64_t)result,
                 (type == GT_EXITED || type == GT_VANISHED) && result >= 0);
    gt_put_known(process, "signal", (uint64_t)result, type == GT_KILLED);
    uint64_t begin = gt_trace_status(trace)->begin;
    gt_put_known(process, "last_seen_ns", state->record.end - GT_MIN(begin, state->record.end),
                 begin);
    gt_put_number(process, "waited_for_collector_ns", state->waited_ns);
    gt_put(process, "runtimes", gt_new_list());
    gt_put(process, "threads", gt_new_list());
    gt_put(process, "unfinished", gt_new_list());
    return process;
}

struct activity {
    struct gt_trace *trace;
    json_object *processes;
    struct gt_map thread_names, threads;
    struct gt_table work; /* a line's example is its place in its process's list */
};

static uint64_t thread_key(uint32_t process, uint64_t thread)
{
    return (uint64_t)process << 32 | (uint32_t)thread;
}

static json_object *list_of(const struct activity *activity, uint32_t process, const char *key)
{
    return gt_get(gt_item(activity->processes, process - 1), key);
}

static void read_labels(struct activity *activity)
{
    for (uint32_t i = 1; i <= gt_definition_count(activity->trace, GT_LABEL); i++) {
        const struct gt_label *label = gt_definition(activity->trace, GT_LABEL, i);
        const char *text = gt_text(activity->trace, GT_LABEL, i);
        if (label->process && label->record.type == GT_LABEL_THREAD)
            gt_map_entry(&activity->thread_names, thread_key(label->process, label->subject))
                ->pointer = (void *)text;
        if (label->process && label->record.type == GT_LABEL_RUNTIME)
            gt_add(list_of(activity, label->process, "runtimes"), gt_json_text(text, strlen(text)));
    }
}

static json_object *thread_of(struct activity *activity, uint32_t process, uint32_t id)
{
    struct gt_map_entry *entry = gt_map_entry(&activity->threads, thread_key(process, id));
    if (!entry->pointer) {
        json_object *thread = entry->pointer =
            gt_add(list_of(activity, process, "threads"), gt_new_object());
        gt_put_number(thread, "thread", id);
        gt_put_text(thread, "name", gt_map_pointer(&activity->thread_names, entry->key));
        gt_put(thread, "call", NULL);
        gt_put(thread, "for_ns", NULL);
        gt_put(thread, "ranges", gt_new_list());
    }
    return entry->pointer;
}

/* Like work on one stream is one item, with the age of the oldest. */
static void add_work(struct activity *activity, uint32_t process, const struct gt_work *work)
{
    bool is_kernel = work->record.kind == GT_KERNEL;
    const char *name =
        is_kernel ? gt_kernel_name(activity->trace, ((const struct gt_kernel *)work)->symbol)
                  : gt_copy_name(work->record.type);
    uint32_t key[] = {process, work->device, work->stream, work->record.kind,
                      is_kernel ? ((const struct gt_kernel *)work)->symbol : work->record.type};
    struct gt_line *line = gt_table_line(&activity->work, 0, key, sizeof key);
    json_object *list = list_of(activity, process, "unfinished");
    if (!line->calls++) {
        const struct gt_device *device = gt_definition(activity->trace, GT_DEVICE, work->device);
        line->example = (uint32_t)gt_length(list);
        json_object *item = gt_add(list, gt_new_object());
        gt_put_text(item, "kind", is_kernel ? "kernel" : "copy");
        gt_put_text(item, "name", name);
        gt_put_known(item, "device", device->index, work->device);
        gt_put_number(item, "stream", work->stream);
        gt_put_number(item, "for_ns", work->record.end - work->record.begin);
    }
    gt_put_number(gt_item(list, line->example), "count", line->calls);
}

static void add_open_event(struct activity *activity, const struct gt_batch *batch, size_t row)
{
    const struct gt_record *record = gt_row(batch, row);
    if (batch->kind == GT_KERNEL || batch->kind == GT_COPY) {
        add_work(activity, batch->process, gt_row(batch, row));
        return;
    }
    json_object *thread = thread_of(activity, batch->process, record->thread);
    if (batch->kind == GT_CALL) {
        gt_put_text(thread, "call", gt_text(activity->trace, GT_FUNCTION, record->type));
        gt_put_number(thread, "for_ns", record->end - record->begin);
    } else if (gt_length(gt_get(thread, "ranges")) < MOST_OPEN_RANGES) {
        gt_put_number(thread, "in_range_for_ns", record->end - record->begin);
        gt_add(gt_get(thread, "ranges"), gt_json_format("%s%s", gt_row_bytes(batch, row),
                                                        record->flags & GT_CUT ? "[cut]" : ""));
    }
}

json_object *gt_activity_json(struct gt_trace *trace)
{
    struct activity activity = {.trace = trace, .processes = gt_new_list()};
    for (uint32_t i = 1; i <= gt_definition_count(trace, GT_PROCESS); i++)
        gt_add(activity.processes, describe_process(trace, i));
    read_labels(&activity);
    struct gt_selection selection = {.kinds = GT_BIT(GT_CALL) | GT_BIT(GT_RANGE) |
                                              GT_BIT(GT_KERNEL) | GT_BIT(GT_COPY),
                                     .ordered = true,
                                     .unfinished = true};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t i = 0; batch.process && i < batch.count; i++)
            add_open_event(&activity, &batch, i);
    gt_cursor_close(cursor);
    gt_map_free(&activity.thread_names);
    gt_map_free(&activity.threads);
    gt_table_free(&activity.work);
    return activity.processes;
}

bool gt_ended_quietly(const json_object *process)
{
    const char *state = gt_get_text(process, "state");
    return (!strcmp(state, "exited") || !strcmp(state, "replaced")) &&
           !gt_get_number(process, "exit_status") && !gt_length(gt_get(process, "threads")) &&
           !gt_length(gt_get(process, "unfinished"));
}

/* A list of texts as one, shortened to width. */
static char *joined(const json_object *list, const char *separator, size_t width)
{
    gt_buffer buffer = {0};
    for (size_t i = 0; i < gt_length(list); i++) {
        const char *text = json_object_get_string(gt_item(list, i));
        gt_append(&buffer, separator, i ? strlen(separator) : 0);
        gt_append(&buffer, text, strlen(text));
    }
    gt_append(&buffer, "", 1);
    char *text = gt_short_name((const char *)buffer.items, width);
    free(buffer.items);
    return text;
}

static char *ending_of(const json_object *process)
{
    const char *state = gt_get_text(process, "state");
    int signal_number = (int)gt_get_signed(process, "signal");
    if (gt_get(process, "signal"))
        return gt_format("was killed by signal %d (%s)", signal_number, strsignal(signal_number));
    if (gt_get(process, "exit_status"))
        return gt_format("%s with status %" PRId64,
                         strcmp(state, "vanished") ? "exited" : "ended without its exit handlers,",
                         gt_get_signed(process, "exit_status"));
    if (!strcmp(state, "vanished"))
        return gt_format("ended without its exit handlers, by a signal or _exit");
    if (!strcmp(state, "replaced"))
        return gt_format("was replaced by exec");
    return gt_format("%s", !strcmp(state, "running") ? "still running" : state);
}

static void print_thread(FILE *out, const json_object *thread)
{
    const char *name = gt_get_text(thread, "name");
    char *ranges = joined(gt_get(thread, "ranges"), " > ", GT_PAGE_WIDTH);
    char *call = gt_get(thread, "call")
                     ? gt_format("in %s for %s", gt_get_text(thread, "call"),
                                 gt_time_text(gt_get_number(thread, "for_ns")).text)
                     : gt_format("in no call");
    bool is_timed = *ranges && !gt_get(thread, "call");
    gt_print_paragraph(out, "    ", "thread %" PRIu64 "%s%.40s%s: %s%s%s%s%s",
                       gt_get_number(thread, "thread"), *name ? " (" : "", name, *name ? ")" : "",
                       call, *ranges ? ", inside " : "", ranges, is_timed ? " for " : "",
                       is_timed ? gt_time_text(gt_get_number(thread, "in_range_for_ns")).text : "");
    free(call);
    free(ranges);
}

static void print_work(FILE *out, const json_object *work)
{
    char *name = gt_short_name(gt_get_text(work, "name"), NAME_WIDTH);
    uint64_t count = gt_get_number(work, "count");
    gt_print_paragraph(
        out, "    ", "unfinished on device %s, stream %" PRIu64 ": %s x %s, %slaunched %s before",
        gt_get(work, "device") ? gt_get_text(work, "device") : "?", gt_get_number(work, "stream"),
        gt_count_text(count).text, name, count > 1 ? "the first " : "",
        gt_time_text(gt_get_number(work, "for_ns")).text);
    free(name);
}

void gt_print_process(FILE *out, const json_object *process)
{
    const char *program = json_object_get_string(gt_item(gt_get(process, "command"), 0));
    char *name = gt_short_name(program ? basename(program) : "?", COMMAND_WIDTH);
    char *ending = ending_of(process);
    bool ranked = gt_get(process, "rank");
    bool is_abrupt =
        gt_get(process, "signal") || !strcmp(gt_get_text(process, "state"), "vanished");
    if (is_abrupt && gt_get(process, "last_seen_ns")) {
        char *timed = gt_format("%s, last seen at %" PRIu64 "ms", ending,
                                gt_get_number(process, "last_seen_ns") / GT_MILLISECOND);
        free(ending);
        ending = timed;
    }
    gt_print_paragraph(out, "  ", "%s%s%s%s (pid %" PRIu64 " on %s) %s%s", ranked ? "rank " : "",
                       gt_get_text(process, "rank"), ranked ? ": " : "", name,
                       gt_get_number(process, "pid"), gt_get_text(process, "host"), ending,
                       gt_get_number(process, "totals_only") ? "; totals only" : "");
    free(ending);
    free(name);
    const json_object *threads = gt_get(process, "threads"), *work = gt_get(process, "unfinished");
    for (size_t i = 0; i < gt_length(threads); i++)
        print_thread(out, gt_item(threads, i));
    for (size_t i = 0; i < GT_MIN(gt_length(work), MOST_WORK_SHOWN); i++)
        print_work(out, gt_item(work, i));
    if (gt_length(work) > MOST_WORK_SHOWN)
        fprintf(out, "    %s unfinished in all, which --json lists\n",
                gt_count_text(gt_sum(work, "count")).text);
    if (!gt_length(threads) && !strcmp(gt_get_text(process, "state"), "running"))
        fputs("    no thread is in a traced call\n", out);
}

void gt_print_activity(FILE *out, struct gt_trace *trace)
{
    json_object *processes = gt_activity_json(trace);
    for (size_t i = 0; i < gt_length(processes); i++)
        gt_print_process(out, gt_item(processes, i));
    json_object_put(processes);
}
