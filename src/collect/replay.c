#include "collect/replay.h"

#include "base/hash.h"
#include "support/folder.h"
#include "support/text.h"
#include "trace/reader.h"
#include "trace/writer.h"

#include <sys/wait.h>
#include <unistd.h>

enum { NAME_WIDTH = 60 };

struct launch {
    uint64_t key, process_begin, launched, id;
    uint32_t process, device, symbol, thread;
};
typedef GT_ARRAY(struct launch) launches;

/* The first run's trace, which is read and continued. */
struct target {
    struct gt_trace *trace;
    launches launches;
    struct gt_map counters; /* by device and name */
    struct gt_writer writer;
    struct gt_map ids; /* of the definitions that were stated again */
    uint32_t next_id;
};

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return gt_hash(seed, text, strlen(text));
}

static int by_occurrence(const void *left, const void *right)
{
    const struct launch *a = left, *b = right;
    const uint64_t pairs[][2] = {{a->key, b->key},
                                 {a->process_begin, b->process_begin},
                                 {a->launched, b->launched},
                                 {a->id, b->id}};
    for (size_t i = 0; i < GT_COUNT(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

static struct launch describe(struct gt_trace *trace, uint32_t index,
                              const struct gt_kernel *kernel)
{
    const struct gt_work *work = &kernel->work;
    const struct gt_process *process = gt_definition(trace, GT_PROCESS, index);
    const struct gt_device *device = gt_definition(trace, GT_DEVICE, work->device);
    uint64_t key = hash_text((uint64_t)process->rank, gt_text(trace, GT_STRING, device->identity));
    key = hash_text(key, gt_text(trace, GT_SYMBOL, kernel->symbol));
    key = gt_hash(key, kernel->grid, sizeof kernel->grid);
    key = gt_hash(key, kernel->block, sizeof kernel->block);
    return (struct launch){key,   process->record.begin, work->launched, work->record.id,
                           index, work->device,          kernel->symbol, work->record.thread};
}

static launches list_launches(struct gt_trace *trace)
{
    launches list = {0};
    GT_RESERVE(&list, 1);
    struct gt_cursor *cursor =
        gt_cursor_open(trace, &(struct gt_selection){.kinds = GT_BIT(GT_KERNEL)});
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++)
            if (((const struct gt_record *)gt_row(&batch, row))->type == GT_COUNTED_KERNEL)
                *GT_PUSH(&list) = describe(trace, batch.process, gt_row(&batch, row));
    gt_cursor_close(cursor);
    qsort(list.items, list.count, sizeof *list.items, by_occurrence);
    return list;
}

/* A reader takes equal definitions for one, so a copy under a new id stands for the original. */
static uint32_t restate(struct target *target, const struct gt_trace *from, enum gt_kind kind,
                        uint32_t index)
{
    const uint64_t name[] = {(uintptr_t)from, kind, index};
    uint64_t key = gt_hash(0, name, sizeof name);
    if (!index || gt_map_find(&target->ids, key))
        return index ? (uint32_t)gt_map_find(&target->ids, key)->value : 0;
    const struct gt_kind_info *info = &gt_kinds[kind];
    struct gt_record *copy = gt_zeroed(1, info->size);
    memcpy(copy, gt_definition(from, kind, index), info->size);
    for (const struct gt_field *field = info->fields; field < info->fields + info->field_count;
         field++)
        if (field->refers_to)
            gt_field_set(
                copy, field,
                restate(target, from, field->refers_to, (uint32_t)gt_field_get(copy, field)));
    uint32_t id = target->next_id++;
    gt_map_entry(&target->ids, key)->value = copy->id = id;
    gt_writer_define(&target->writer, copy, gt_text(from, kind, index));
    free(copy);
    return id;
}

static void warn(struct target *target, char *text)
{
    struct gt_rows rows = {0};
    uint64_t end = gt_trace_status(target->trace)->end;
    gt_rows_add(&rows,
                &(struct gt_record){GT_NOTE, .type = GT_NOTE_WARNING, .begin = end, .end = end,
                                    .size = (uint32_t)strlen(text)},
                text);
    gt_writer_write(&target->writer, 0, GT_NOTE, &rows, 0);
    gt_rows_free(&rows);
    free(text);
}

struct unmatched {
    uint64_t count;
    const char *example;
};

static void warn_of_unmatched(struct target *target, struct unmatched unmatched, uint32_t run,
                              uint32_t other_run)
{
    if (!unmatched.count)
        return;
    char *name = gt_short_name(unmatched.example, NAME_WIDTH);
    warn(target, gt_format("%s of the launches in run %u, such as one of %s, had no match in run "
                           "%u, and so lack some counters; the program must launch the same "
                           "kernels each time",
                           gt_count_text(unmatched.count).text, run, name, other_run));
    free(name);
}

static uint32_t passes_of(const struct target *target, uint32_t device)
{
    const struct gt_map_entry *entry = gt_map_find(&target->counters, device + UINT64_C(1));
    return entry ? (uint32_t)entry->value : 0;
}

/* Gives the target's launches by the process and id of the other's. */
static struct gt_map match(struct target *target, struct gt_trace *other, uint32_t pass)
{
    struct gt_map matches = {0};
    struct unmatched only_first = {0}, only_other = {0};
    launches list = list_launches(other);
    struct launch *a = target->launches.items, *a_end = a + target->launches.count;
    for (struct launch *b = list.items, *b_end = b + list.count; a < a_end || b < b_end;) {
        if (a < a_end && b < b_end && a->key == b->key) {
            gt_map_entry(&matches, gt_hash(b->process, &b->id, sizeof b->id))->pointer = a++;
            b++;
        } else if (a == a_end || (b < b_end && b->key < a->key)) {
            only_other =
                (struct unmatched){only_other.count + 1, gt_kernel_name(other, b++->symbol)};
        } else if (pass < passes_of(target, a++->device)) {
            only_first = (struct unmatched){only_first.count + 1,
                                            gt_kernel_name(target->trace, a[-1].symbol)};
        }
    }
    warn_of_unmatched(target, only_first, 1, pass + 1);
    warn_of_unmatched(target, only_other, pass + 1, 1);
    free(list.items);
    return matches;
}

static void add_values(struct target *target, struct gt_trace *other, uint32_t pass)
{
    struct gt_map matches = match(target, other, pass);
    struct gt_rows rows = {0};
    uint32_t process = 0;
    struct gt_cursor *cursor =
        gt_cursor_open(other, &(struct gt_selection){.kinds = GT_BIT(GT_VALUES)});
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++) {
            struct gt_values values = *(const struct gt_values *)gt_row(&batch, row);
            const struct launch *launch = gt_map_pointer(
                &matches, gt_hash(batch.process, &values.kernel, sizeof values.kernel));
            const char *name = gt_text(other, GT_COUNTER, values.counter);
            const struct gt_map_entry *counter =
                launch ? gt_map_find(&target->counters, hash_text(launch->device, name)) : NULL;
            if (!counter)
                continue;
            uint32_t owner = restate(target, target->trace, GT_PROCESS, launch->process);
            if (owner != process && rows.rows.count)
                gt_writer_write(&target->writer, process, GT_VALUES, &rows, 0);
            process = owner;
            values.record.thread = launch->thread;
            values.record.begin = values.record.end = launch->launched;
            values.kernel = launch->id;
            values.counter = restate(target, target->trace, GT_COUNTER, (uint32_t)counter->value);
            values.dimensions = restate(target, other, GT_STRING, values.dimensions);
            gt_writer_add(&target->writer, process, &rows, &values.record,
                          gt_row_bytes(&batch, row), 0);
        }
    if (rows.rows.count)
        gt_writer_write(&target->writer, process, GT_VALUES, &rows, 0);
    gt_cursor_close(cursor);
    gt_rows_free(&rows);
    gt_map_free(&matches);
}

static void add_troubles(struct target *target, struct gt_trace *other, uint32_t pass)
{
    struct gt_cursor *cursor =
        gt_cursor_open(other, &(struct gt_selection){.kinds = GT_BIT(GT_NOTE)});
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++)
            if (((const struct gt_record *)gt_row(&batch, row))->type == GT_NOTE_WARNING)
                warn(target, gt_format("run %u: %s", pass + 1, gt_row_bytes(&batch, row)));
    gt_cursor_close(cursor);
    if (!gt_trace_complete(other))
        warn(target,
             gt_format("run %u was not recorded whole, so some counters may be missing", pass + 1));
}

static bool open_target(struct target *target, const struct gt_plan *plan, struct gt_error *error)
{
    const char *path = plan->output;
    *target = (struct target){.trace = gt_trace_open(&path, 1, error)};
    struct gt_chunk_list chunks = {0};
    int fd = target->trace ? gt_reopen_output(path, plan->recording) : -1;
    if (fd >= 0 && gt_list_chunks(fd, path, &chunks, error) && chunks.closed)
        target->next_id = chunks.chunks.items[chunks.chunks.count - 1].header.process;
    free(chunks.chunks.items);
    if (!target->next_id || !gt_file_open(&target->writer.file, fd, plan->recording, error)) {
        if (fd >= 0)
            close(fd);
        if (target->trace)
            gt_trace_close(target->trace);
        return gt_fail(error, "the program was not run again: %s is not a finished trace", path);
    }
    target->launches = list_launches(target->trace);
    for (uint32_t i = gt_definition_count(target->trace, GT_COUNTER); i; i--) {
        const struct gt_counter *counter = gt_definition(target->trace, GT_COUNTER, i);
        const char *name = gt_text(target->trace, GT_COUNTER, i);
        gt_map_entry(&target->counters, hash_text(counter->device, name))->value = i;
        gt_map_entry(&target->counters, counter->device + UINT64_C(1))->value = counter->passes;
    }
    return true;
}

static bool close_target(struct target *target, struct gt_error *error)
{
    gt_writer_flush_definitions(&target->writer);
    int failure = target->writer.file.failure;
    gt_writer_close(&target->writer, target->next_id);
    gt_trace_close(target->trace);
    free(target->launches.items);
    gt_map_free(&target->counters);
    gt_map_free(&target->ids);
    return !failure ||
           gt_fail(error, "cannot add the counters to the trace: %s", strerror(failure));
}

static bool run_pass(struct target *target, char *const *arguments,
                     struct gt_recording_options options, uint32_t pass, int *status,
                     struct gt_error *error)
{
    struct gt_run *run = gt_zeroed(1, sizeof *run);
    char *folder = gt_format("%s.pass-XXXXXX", options.plan.output);
    ((struct gt_counting_plan *)options.counting.file.items)->pass = pass;
    options.plan.samples = 0;
    bool has_folder = mkdtemp(folder) || gt_fail(error, "cannot create %s: %m", folder);
    gt_release_signals();
    bool ran = has_folder && !setenv("GPUTAP_OUTPUT", folder, 1) &&
               gt_record_program(arguments, folder, &options, run, error);
    struct gt_trace *other =
        ran ? gt_trace_open(&(const char *){run->output.path}, 1, error) : NULL;
    if (other) {
        add_values(target, other, pass);
        add_troubles(target, other, pass);
        gt_trace_close(other);
        gt_map_free(&target->ids);
    }
    if (has_folder)
        gt_remove_tree(folder);
    *status = run->status;
    free(folder);
    free(run);
    return other;
}

bool gt_record_passes(char *const *arguments, const char *output,
                      struct gt_recording_options *options, struct gt_run *run,
                      struct gt_error *error)
{
    const struct gt_counting_plan *plan = (const void *)options->counting.file.items;
    uint32_t passes = plan && !plan->rotation ? options->counting.passes : 1;
    off_t input_start = passes > 1 ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
    struct target target;
    bool ran = gt_record_program(arguments, output, options, run, error);
    if (ran)
        *error->text = '\0';
    if (!ran || passes == 1 || !open_target(&target, &options->plan, error))
        return ran;
    int status = run->status;
    for (uint32_t pass = 1; pass < passes && target.launches.count; pass++) {
        struct gt_error cause;
        if (input_start >= 0)
            lseek(STDIN_FILENO, input_start, SEEK_SET);
        if (status ? gt_fail(&cause, "the program failed in run %u", pass)
                   : run_pass(&target, arguments, *options, pass, &status, &cause))
            continue;
        warn(&target, gt_format("the counters of pass %u and later were not measured: %s", pass + 1,
                                cause.text));
        break;
    }
    run->status = status;
    close_target(&target, error);
    return true;
}
