#include "export/events.h"
#include "export/output.h"

#include "support/text.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const uint64_t QUIET_START = 500 * GT_MILLISECOND, PROGRESS_PERIOD = 100 * GT_MILLISECOND;
static const char CLEAR_LINE[] = "\r\033[K";
/* With SIGXFSZ held, a write past the limit on file sizes fails like any other. */
static const int HELD_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
static volatile sig_atomic_t held_signal;

void gt_job_fail(struct gt_job *job, const char *format, ...)
{
    if (job->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->error->text, sizeof job->error->text, format, arguments);
    va_end(arguments);
    job->failed = true;
}

bool gt_job_goes_on(struct gt_job *job)
{
    if (held_signal)
        gt_job_fail(job, "the export to %s was interrupted", job->path);
    return !job->failed;
}

void gt_show_progress(struct gt_job *job, double share)
{
    if (!job->next_progress || gt_now_ns() < job->next_progress)
        return;
    double done = (double)job->processes_begun - 1 + GT_MIN(share, 0.99);
    fprintf(stderr, "%sgputap: exporting, %d%%, %s events", CLEAR_LINE,
            (int)(100 * done / (double)job->processes.count), gt_count_text(job->events).text);
    job->shows_progress = true;
    job->next_progress = gt_now_ns() + PROGRESS_PERIOD;
}

char *gt_job_path(struct gt_job *job, const char *name)
{
    char *path = job->failed ? NULL : gt_stage(&job->staging, name, job->error);
    job->failed = !path;
    return path;
}

FILE *gt_scratch_file(struct gt_job *job)
{
    FILE *file = gt_staging_scratch(&job->staging);
    if (!file)
        gt_job_fail(job, "cannot make a temporary file for %s: %m", job->path);
    return file;
}

static void hold(int number)
{
    if (number != SIGXFSZ)
        held_signal = number;
}

static void hold_signals(struct sigaction *earlier)
{
    held_signal = 0;
    for (size_t i = 0; i < GT_COUNT(HELD_SIGNALS); i++)
        if (!sigaction(HELD_SIGNALS[i], NULL, &earlier[i]) && earlier[i].sa_handler != SIG_IGN)
            sigaction(HELD_SIGNALS[i], &(struct sigaction){.sa_handler = hold}, NULL);
}

static void release_signals(const struct sigaction *earlier)
{
    for (size_t i = 0; i < GT_COUNT(HELD_SIGNALS); i++)
        sigaction(HELD_SIGNALS[i], &earlier[i], NULL);
    if (held_signal)
        raise(held_signal);
}

int gt_standard_stream(const char *path)
{
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
        return STDOUT_FILENO;
    return strcmp(path, "/dev/stderr") ? -1 : STDERR_FILENO;
}

static bool is_stream(const char *path)
{
    struct stat status;
    return gt_standard_stream(path) >= 0 ||
           (!stat(path, &status) && (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)));
}

/* Returns the text that job->name points into. */
static char *open_destination(struct gt_job *job, enum gt_destination destination)
{
    if (destination == GT_TO_PREFIX_OR_STREAM)
        destination = gt_standard_stream(job->path) >= 0 ? GT_TO_STREAM : GT_TO_PREFIX;
    if (destination != GT_TO_PREFIX && is_stream(job->path)) {
        if (destination != GT_TO_STREAM)
            gt_job_fail(job, "cannot write %s: this format needs a regular file", job->path);
        return NULL;
    }
    struct stat status;
    bool is_link =
        destination != GT_TO_PREFIX && !lstat(job->path, &status) && S_ISLNK(status.st_mode);
    char *path = is_link ? realpath(job->path, NULL) : NULL;
    if (!path)
        path = gt_format("%s", job->path);
    const char *slash = strrchr(path, '/');
    job->name = slash ? slash + 1 : path;
    if (!*job->name && destination != GT_TO_PREFIX)
        gt_job_fail(job, "cannot write '%s': it needs a file name", job->path);
    else
        job->failed = !gt_staging_open(&job->staging, path, job->name - path, job->error);
    return path;
}

static void choose_processes(struct gt_job *job)
{
    uint32_t count = gt_definition_count(job->trace, GT_PROCESS);
    job->selected = gt_zeroed(count + 1, sizeof *job->selected);
    for (uint32_t index = 1; index <= count; index++)
        if (!job->options->processes || job->options->processes[index])
            *GT_PUSH(&job->processes) = index;
}

static void write_job(struct gt_job *job, const struct gt_exporter *exporter)
{
    gt_prepare_digits();
    choose_processes(job);
    gt_number_operations(job);
    exporter->write(job);
    job->keeps_totals = false;
    gt_end_process(job);
    gt_clear_totals(job);
    gt_free_operations(job);
    gt_map_free(&job->pids);
    free(job->processes.items);
    free(job->selected);
    if (job->shows_progress)
        fputs(CLEAR_LINE, stderr);
}

bool gt_export(struct gt_trace *trace, const struct gt_exporter *exporter, const char *path,
               const struct gt_export_options *options, uint64_t *events, struct gt_error *error)
{
    if (!exporter->write)
        return gt_fail(error, "cannot write %s: this gputap was built without %s", path,
                       exporter->library);
    struct gt_sites sites = {0};
    struct gt_job job = {
        .trace = trace, .options = options, .path = path, .error = error, .sites = &sites};
    struct sigaction earlier[GT_COUNT(HELD_SIGNALS)];
    hold_signals(earlier);
    char *resolved = open_destination(&job, exporter->destination);
    /* A stream may well end up on the same terminal. */
    if (resolved && isatty(STDERR_FILENO))
        job.next_progress = gt_now_ns() + QUIET_START;
    if (!job.failed)
        write_job(&job, exporter);
    if (gt_job_goes_on(&job))
        job.failed = !gt_staging_commit(&job.staging, options->wrote, error);
    gt_staging_close(&job.staging);
    free(resolved);
    release_signals(earlier);
    if (events)
        *events = job.events;
    gt_sites_free(&sites);
    return !job.failed;
}
