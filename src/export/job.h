/* One export in progress, as the formats see it. It takes one process at a time, which bounds its
 * memory however many ranks a trace has. */
#ifndef GT_EXPORT_JOB_H
#define GT_EXPORT_JOB_H

#include "analyze/sites.h"
#include "export/agents.h"
#include "export/export.h"
#include "export/names.h"
#include "export/staging.h"
#include "export/totals.h"

struct gt_job;

enum gt_destination {
    GT_TO_STREAM, /* one file, written from start to end */
    GT_TO_FILE,
    GT_TO_PREFIX, /* several files whose names start alike */
    GT_TO_PREFIX_OR_STREAM,
};

struct gt_exporter {
    enum gt_destination destination;
    void (*write)(struct gt_job *job); /* NULL if the build lacks the library */
    const char *library;
};

struct gt_open_span {
    uint64_t id, end, ancestor;
};

struct gt_thread {
    uint32_t id, ordinal; /* the main thread is 0, and the others count from 1 as they appear */
    GT_ARRAY(struct gt_open_span) open;
    uint64_t number; /* the format's own, 0 at first */
};

/* The process being written. */
struct gt_subject {
    uint32_t index;
    const struct gt_process *process;
    const char *command, *host;
    uint32_t shown_pid; /* its pid, unless an earlier process had the same */
    struct gt_agents agents;
    struct gt_map labels, threads, kernel_ids;
    GT_ARRAY(uint32_t) symbols; /* by kernel id less 1 */
    uint32_t other_threads;
    uint64_t dispatches;
    double progress;
};

/* A function's place in rocprofv3's numbering. */
struct gt_operation {
    uint8_t domain, kind;
    uint32_t number;
    bool omitted;
    struct gt_argument_printer *printer;
};

struct gt_job {
    struct gt_trace *trace;
    const struct gt_export_options *options;
    const char *path;
    const char *name;          /* the path's last part, in the staging folder */
    struct gt_staging staging; /* unused when writing to a pipe or a device */
    struct gt_error *error;
    bool failed, keeps_totals;

    GT_ARRAY(uint32_t) processes;
    size_t processes_begun;
    bool *selected; /* the subject alone */
    struct gt_subject subject;
    struct gt_map pids;
    uint32_t invented_pids;

    struct gt_operation *operations; /* by function */
    uint64_t rows[GT_DOMAIN_COUNT];  /* in the whole trace: an estimate, but 0 means none */
    struct gt_names names;
    struct gt_sites *sites;
    struct gt_ledger ledger;
    uint64_t events, next_progress;
    bool shows_progress;
};

/* Keeps the first message, and makes all further work on the job return at once. */
void gt_job_fail(struct gt_job *job, const char *format, ...) GT_PRINTF(2);
/* False after a failure or a signal. */
bool gt_job_goes_on(struct gt_job *job);
/* share is of the subject, from 0 to 1. */
void gt_show_progress(struct gt_job *job, double share);

/* The descriptor that a path such as "-" stands for, or -1. */
int gt_standard_stream(const char *path);
/* Where to write the file of that name. The caller frees the path; NULL if the job has failed. */
char *gt_job_path(struct gt_job *job, const char *name);
/* An empty file with no name, or NULL if the job has failed. */
FILE *gt_scratch_file(struct gt_job *job);

/* Makes the next chosen process the subject. */
bool gt_next_process(struct gt_job *job);
void gt_end_process(struct gt_job *job);
/* The text of the subject's last label of that type and number, or NULL. */
const char *gt_subject_label(const struct gt_job *job, enum gt_label_type type, uint32_t number);
/* The command line with spaces between its words. The caller frees it. */
char *gt_subject_command(const struct gt_job *job);
/* The program's name with its rank and host. The caller frees it. */
char *gt_subject_title(const struct gt_job *job);
struct gt_thread *gt_subject_thread(struct gt_job *job, uint32_t id);
/* Viewers merge what has the same pid: this gives wanted once, and then one that no system has. */
uint32_t gt_unique_pid(struct gt_job *job, uint32_t wanted);
uint32_t gt_invented_pid(struct gt_job *job);

#endif
