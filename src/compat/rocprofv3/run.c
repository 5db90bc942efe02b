/* Carries out a request: one recording, and then an export for each output and process. */
#include "analyze/summary.h"
#include "cli/cli.h"
#include "collect/collector.h"
#include "collect/launch.h"
#include "compat/rocprofv3/counters.h"
#include "compat/rocprofv3/keys.h"
#include "export/staging.h"
#include "ring/environment.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

/* About what an event takes in rocprofv3's buffers, by which it measures its minimum. */
enum { BYTES_PER_EVENT = 100 };

typedef bool process_filter(const struct gt_trace *trace, uint32_t process);

static void announce(const char *path)
{
    gt_inform("wrote %s", path);
}

static bool has_enough_data(const struct gt_request *request, struct gt_trace *trace,
                            uint32_t process)
{
    bool *alone = gt_zeroed(gt_definition_count(trace, GT_PROCESS) + 1, sizeof *alone);
    alone[process] = true;
    struct gt_selection selection = {.kinds = GT_BIT(GT_LOSS) - GT_BIT(GT_FIRST_EVENT),
                                     .processes = alone};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    uint64_t bytes = 0;
    for (struct gt_batch batch; bytes <= request->least_bytes && gt_cursor_next(cursor, &batch);)
        bytes += batch.count * BYTES_PER_EVENT;
    gt_cursor_close(cursor);
    free(alone);
    return bytes > request->least_bytes;
}

/* Processes whose paths come out the same share the output, where AMD's would overwrite it. */
static bool write_output(const struct gt_request *request, const struct gt_wanted_output *output,
                         struct gt_trace *trace, const bool *has_data, process_filter *is_due)
{
    uint32_t count = gt_definition_count(trace, GT_PROCESS);
    char **paths = gt_zeroed(count + 1, sizeof *paths);
    bool *sharing = gt_zeroed(count + 1, sizeof *sharing), written = true;
    for (uint32_t i = 1; i <= count; i++)
        paths[i] = has_data[i] ? gt_expand_keys(output->path, trace, i) : NULL;
    struct gt_export_options options = request->export;
    options.processes = sharing;
    options.wrote = request->is_quiet ? NULL : announce;
    for (uint32_t first = 1; first <= count; first++) {
        char *path = paths[first];
        if (!path || (is_due && !is_due(trace, first)))
            continue;
        /* What a process prints by itself as it exits must not come again with the next. */
        bool is_shared = !is_due || (strcmp(path, "-") != 0 && strcmp(path, "/dev/stderr") != 0);
        for (uint32_t i = 1; i <= count; i++) {
            sharing[i] = i == first || (is_shared && paths[i] && !strcmp(paths[i], path));
            if (sharing[i] && i != first)
                free(paths[i]);
            if (sharing[i])
                paths[i] = NULL;
        }
        struct gt_error error;
        if (!gt_export(trace, output->exporter, path, &options, NULL, &error))
            written = !gt_failure("%s", error.text);
        free(path);
    }
    for (uint32_t i = 1; i <= count; i++)
        free(paths[i]);
    free(paths);
    free(sharing);
    return written;
}

/* is_due may be NULL, for all processes. */
static bool write_outputs(const struct gt_request *request, struct gt_trace *trace,
                          process_filter *is_due)
{
    uint32_t count = gt_definition_count(trace, GT_PROCESS);
    bool *has_data = gt_zeroed(count + 1, sizeof *has_data), written = true;
    for (uint32_t i = 1; i <= count; i++)
        has_data[i] = has_enough_data(request, trace, i);
    for (size_t i = 0; i < request->output_count; i++)
        written &= write_output(request, &request->outputs[i], trace, has_data, is_due);
    free(has_data);
    return written;
}

/* Next to the files, where it is found if it has to be kept. */
static char *place_trace(const struct gt_request *request, struct gt_error *error)
{
    char *folder =
        gt_fixed_folder(request->folder ? request->folder : gt_variable("TMPDIR", "/tmp"));
    char *path = gt_format("%s/%s-%d" GT_TRACE_SUFFIX, folder, gt_variable(GT_ADAPTER_VARIABLE, ""),
                           getpid());
    struct gt_staging staging = {0};
    bool is_writable = gt_staging_open(&staging, path, strlen(folder) + 1, error);
    /* The folders that this has made are to stay. */
    staging.first_made = 0;
    gt_staging_close(&staging);
    free(folder);
    if (is_writable)
        return path;
    free(path);
    return NULL;
}

static bool finish(const struct gt_request *request, const struct gt_run *run)
{
    struct gt_error error;
    const char *path = run->output.path;
    struct gt_trace *trace = gt_trace_open(&path, 1, &error);
    if (!trace)
        return !gt_failure("%s", error.text);
    bool written = write_outputs(request, trace, NULL), is_complete = gt_trace_complete(trace);
    if (!is_complete ||
        (!request->is_quiet && (gt_why_empty(trace) || gt_trace_status(trace)->rows[GT_NOTE])))
        gt_print_summary(stderr, trace, program_invocation_short_name);
    gt_trace_close(trace);
    if (written && is_complete)
        unlink(path);
    else
        gt_inform("kept the trace %s, for gputap report and gputap export", path);
    return written;
}

int gt_run_request(const struct gt_dialect *dialect, char **program)
{
    static struct gt_run run = {.failure_status = GT_EXIT_FAILURE};
    static struct gt_recording_options options;
    struct gt_error error;
    setenv(GT_ADAPTER_VARIABLE, dialect->name, 1);
    const struct gt_request *request = gt_read_request(dialect, &error);
    free(options.counting.file.items);
    options.counting = (struct gt_counting){0};
    if (!request || !gt_plan_recording(request, &options, &error))
        return W_EXITCODE(gt_usage_error("%s", error.text), 0);
    gt_recover_sessions();
    char *path = place_trace(request, &error);
    bool ran = path && gt_record_program(program, path, &options, &run, &error);
    free(path);
    if (!ran) {
        gt_inform("%s", error.text);
        return W_EXITCODE(run.failure_status, 0);
    }
    gt_release_signals();
    return finish(request, &run) || run.status ? run.status : W_EXITCODE(GT_EXIT_FAILURE, 0);
}

static const struct gt_request *guest_request;
static uint32_t exiting_pid;

static bool is_exiting(const struct gt_trace *trace, uint32_t process)
{
    return ((const struct gt_process *)gt_definition(trace, GT_PROCESS, process))->pid ==
           exiting_pid;
}

static bool could_not_ask(const struct gt_trace *trace, uint32_t process)
{
    return gt_process_state(trace, process)->record.type != GT_EXITED;
}

static int write_for(const char *path, process_filter *is_due)
{
    struct gt_error error;
    struct gt_trace *trace = gt_trace_open(&path, 1, &error);
    if (!trace)
        return gt_failure("%s", error.text);
    bool written = write_outputs(guest_request, trace, is_due);
    if (gt_trace_status(trace)->losses)
        gt_print_summary(stderr, trace, path);
    gt_trace_close(trace);
    return written ? EXIT_SUCCESS : gt_failure("the trace is in %s, for gputap export", path);
}

static void write_for_the_killed(const char *path)
{
    write_for(path, could_not_ask);
}

int gt_serve_guest(const struct gt_dialect *dialect, char **arguments)
{
    static struct gt_recording_options options;
    struct gt_error error;
    if (!(guest_request = gt_read_request(dialect, &error)))
        return gt_usage_error("%s", error.text);
    if (arguments[0] && arguments[1]) {
        exiting_pid = (uint32_t)strtoul(arguments[1], NULL, 10);
        return write_for(arguments[0], is_exiting);
    }
    if (!gt_plan_recording(guest_request, &options, &error))
        return gt_usage_error("%s", error.text);
    char *path = place_trace(guest_request, &error);
    bool is_collecting =
        path && gt_collect_for_guest(path, &options, write_for_the_killed, NULL, &error);
    free(path);
    return is_collecting ? EXIT_SUCCESS : gt_failure("%s", error.text);
}
