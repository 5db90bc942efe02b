#include "analyze/health.h"

#include "analyze/layout.h"
#include "analyze/table.h"

#include <string.h>

enum { MOST_MESSAGES = 20, MOST_STRETCHES = 100, LONGEST_MESSAGE = 1000 };

static const struct {
    const char *cause, *explanation;
} LOSSES[GT_LOSS_TYPE_COUNT] = {
    [GT_LOST_RING_FULL] = {"ring full", "the collector was dead or stuck"},
    [GT_LOST_NO_RESOURCES] = {"no resources", "memory, shared memory or descriptors ran out"},
    [GT_LOST_BY_VENDOR] = {"vendor", "the vendor's library dropped or withheld records"},
    [GT_LOST_TO_OTHER_TOOL] = {"other tool", "another profiler held the vendor's interface"},
    [GT_LOST_NOT_UNDERSTOOD] = {"not understood", "a packet, record or runtime was not understood"},
    [GT_LOST_SCRIBBLED] = {"scribbled", "the program overwrote the recorder's memory"},
    [GT_LOST_NOT_WRITTEN] = {"not written",
                             "the trace could not be written, or the collector died"},
};

struct losses {
    uint64_t count, uncounted;
    json_object *stretches;
};

struct messages {
    struct losses losses[GT_COUNT(LOSSES)];
    struct gt_table warnings;
    json_object *switches;
};

static uint64_t since_begin(const struct gt_trace *trace, uint64_t time)
{
    return time - GT_MIN(time, gt_trace_status(trace)->begin);
}

static void add_loss(struct messages *messages, const struct gt_trace *trace,
                     const struct gt_batch *batch, size_t row)
{
    const struct gt_loss *loss = gt_row(batch, row);
    struct losses *losses = &messages->losses[loss->record.type];
    losses->count += loss->count;
    losses->uncounted += !loss->count;
    if (!losses->stretches)
        losses->stretches = gt_new_list();
    if (gt_length(losses->stretches) == MOST_STRETCHES)
        return;
    const struct gt_process *process = gt_definition(trace, GT_PROCESS, batch->process);
    json_object *stretch = gt_add(losses->stretches, gt_new_object());
    gt_put_known(stretch, "pid", process->pid, batch->process);
    gt_put_number(stretch, "from_ns", since_begin(trace, loss->record.begin));
    gt_put_number(stretch, "to_ns", since_begin(trace, loss->record.end));
    gt_put_known(stretch, "count", loss->count, loss->count);
    gt_put(stretch, "reason",
           gt_json_text(gt_row_bytes(batch, row), GT_MIN(loss->record.size, LONGEST_MESSAGE)));
}

static void add_note(struct messages *messages, const struct gt_trace *trace,
                     const struct gt_batch *batch, size_t row)
{
    const struct gt_record *note = gt_row(batch, row);
    if (note->type == GT_NOTE_WARNING) {
        gt_table_try(&messages->warnings, 0, gt_row_bytes(batch, row),
                     GT_MIN(note->size, LONGEST_MESSAGE));
    } else if (note->type <= GT_NOTE_STOPPED && gt_length(messages->switches) < MOST_STRETCHES) {
        json_object *change = gt_add(messages->switches, gt_new_object());
        gt_put_number(change, "at_ns", since_begin(trace, note->begin));
        gt_put_flag(change, "on", note->type == GT_NOTE_STARTED);
        gt_put_flag(change, "by_program", batch->process);
    }
}

static void read_messages(struct messages *messages, struct gt_trace *trace)
{
    struct gt_selection selection = {.kinds = GT_BIT(GT_LOSS) | GT_BIT(GT_NOTE), .ordered = true};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            (batch.kind == GT_LOSS ? add_loss : add_note)(messages, trace, &batch, i);
    gt_cursor_close(cursor);
}

static void put_losses(json_object *report, json_object *problems, const struct messages *messages)
{
    json_object *list = gt_put(report, "losses", gt_new_list());
    for (size_t type = 0; type < GT_COUNT(LOSSES); type++) {
        const struct losses *losses = &messages->losses[type];
        if (!losses->stretches)
            continue;
        json_object *row = gt_add(list, gt_new_object());
        gt_put_text(row, "cause", LOSSES[type].cause);
        gt_put_number(row, "count", losses->count);
        gt_put_number(row, "uncounted_stretches", losses->uncounted);
        const json_object *first = gt_item(gt_put(row, "stretches", losses->stretches), 0);
        const char *reason =
            *gt_get_text(first, "reason") ? gt_get_text(first, "reason") : LOSSES[type].explanation;
        if (losses->count)
            gt_add(problems, gt_json_format(
                                 "%s%s lost (%s): %s", losses->uncounted ? "at least " : "",
                                 gt_counted(losses->count, "operation was", "operations were").text,
                                 LOSSES[type].cause, reason));
        else
            gt_add(problems,
                   gt_json_format("operations may be missing in %s from %s to %s (%s): %s",
                                  losses->uncounted > 1 ? "several stretches, one" : "the stretch",
                                  gt_time_text(gt_get_number(first, "from_ns")).text,
                                  gt_time_text(gt_get_number(first, "to_ns")).text,
                                  LOSSES[type].cause, reason));
    }
}

static void add_counted(json_object *list, uint64_t count, const char *one, const char *many,
                        const char *rest)
{
    if (count)
        gt_add(list, gt_json_format("%s %s", gt_counted(count, one, many).text, rest));
}

static int compare_ranks(const void *left, const void *right)
{
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    return (a > b) - (a < b);
}

/* What the innermost launcher told the ranks; 0 if none did. */
static int64_t job_size(const struct gt_trace *trace)
{
    static const char *const names[] = {"WORLD_SIZE=", "OMPI_COMM_WORLD_SIZE=", "SLURM_NTASKS="};
    for (size_t n = 0; n < GT_COUNT(names); n++)
        for (uint32_t i = gt_definition_count(trace, GT_LABEL); i; i--) {
            const struct gt_record *label = gt_definition(trace, GT_LABEL, i);
            const char *text = gt_text(trace, GT_LABEL, i);
            if (label->type == GT_LABEL_ENVIRONMENT && !strncmp(text, names[n], strlen(names[n])))
                return GT_MIN(strtoll(text + strlen(names[n]), NULL, 10), INT32_MAX);
        }
    return 0;
}

/* A batch script is rank 0 of the job's size too, so one rank alone misses no higher ones. */
void gt_put_missing_ranks(json_object *report, const struct gt_trace *trace)
{
    size_t count = gt_definition_count(trace, GT_PROCESS);
    int32_t *ranks = gt_zeroed(count, sizeof *ranks);
    for (uint32_t i = 0; i < count; i++)
        ranks[i] = ((const struct gt_process *)gt_definition(trace, GT_PROCESS, i + 1))->rank;
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    int64_t expected = 0, missing = 0, first_missing = 0, present = 0;
    for (size_t i = 0; i < count; i++) {
        present += ranks[i] >= expected;
        first_missing = missing ? first_missing : expected;
        missing += GT_MAX(ranks[i] - expected, 0);
        expected = GT_MAX((int64_t)ranks[i] + 1, expected);
    }
    free(ranks);
    first_missing = missing ? first_missing : expected;
    missing += present > 1 ? GT_MAX(job_size(trace), expected) - expected : 0;
    gt_put_signed(report, "missing_ranks", missing);
    if (missing)
        gt_add(gt_get(report, "warnings"),
               gt_json_format("%s of the job left no GPU activity here; the first is rank %d",
                              gt_counted((uint64_t)missing, "rank", "ranks").text,
                              (int)first_missing));
}

/* The distinct options, such as "--kernel gemm", by which the recording left work out. */
static void put_selections(json_object *report, const struct gt_trace *trace)
{
    json_object *list = gt_put(report, "selections", gt_new_list());
    struct gt_table seen = {0};
    for (uint32_t i = 1; i <= gt_definition_count(trace, GT_LABEL); i++) {
        const struct gt_record *label = gt_definition(trace, GT_LABEL, i);
        const char *text = gt_text(trace, GT_LABEL, i);
        if (label->type == GT_LABEL_SELECTION &&
            !gt_table_line(&seen, 0, text, label->size)->calls++)
            gt_add(list, gt_json_text(text, label->size));
    }
    gt_table_free(&seen);
}

void gt_put_health(json_object *report, struct gt_trace *trace)
{
    struct messages messages = {.switches = gt_new_list()};
    read_messages(&messages, trace);
    const struct gt_trace_status *status = gt_trace_status(trace);
    gt_put_flag(report, "complete", gt_trace_complete(trace));
    gt_put_number(report, "lost", status->lost);
    gt_put_number(report, "unfinished", status->unfinished);

    json_object *problems = gt_put(report, "problems", gt_new_list());
    add_counted(problems, status->unclosed_files, "file is", "files are",
                "not closed: still being written, cut short, or left by a collector that died");
    add_counted(problems, status->damaged_chunks, "damaged chunk was", "damaged chunks were",
                "skipped");
    add_counted(problems, status->abrupt_ends, "process", "processes", "ended abruptly");
    add_counted(problems, status->unfinished, "kernel or copy was", "kernels or copies were",
                "launched and not seen to finish");
    put_losses(report, problems, &messages);

    json_object *warnings = gt_put(report, "warnings", gt_new_list());
    add_counted(warnings, status->trimmed_files, "file keeps", "files keep",
                "only the last part of the run");
    for (size_t i = 0; i < messages.warnings.lines.count; i++) {
        const struct gt_line *line = messages.warnings.lines.items[i];
        gt_add(warnings, gt_json_text(line->name, line->name_size));
    }
    gt_table_free(&messages.warnings);
    put_selections(report, trace);
    uint32_t captured = 0;
    for (uint32_t i = 1; i <= gt_definition_count(trace, GT_PROCESS); i++)
        captured |= ((const struct gt_process *)gt_definition(trace, GT_PROCESS, i))->capture;
    gt_put_number(report, "captured", captured);
    gt_put(report, "capture_switches", messages.switches);
    gt_put_number(report, "files", status->files);
    gt_put_number(report, "trimmed_files", status->trimmed_files);
    gt_put_number(report, "duration_ns", since_begin(trace, status->end));
    gt_put_known(report, "clock_error_ns", status->clock_error, status->clock_error != UINT64_MAX);
}

static void print_messages(FILE *out, const char *lead, const char *kind, const json_object *list)
{
    for (size_t i = 0; i < GT_MIN(gt_length(list), MOST_MESSAGES); i++)
        gt_print_paragraph(out, lead, "%s: %s", kind, json_object_get_string(gt_item(list, i)));
    if (gt_length(list) > MOST_MESSAGES)
        gt_print_paragraph(out, lead, "and %zu more, which report --json lists",
                           gt_length(list) - MOST_MESSAGES);
}

void gt_print_health(FILE *out, const char *lead, const json_object *report)
{
    print_messages(out, lead, gt_get_number(report, "complete") ? "note" : "incomplete",
                   gt_get(report, "problems"));
    print_messages(out, lead, "warning", gt_get(report, "warnings"));
}
