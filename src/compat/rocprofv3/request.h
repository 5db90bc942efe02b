/* What one of AMD's tools was asked to do, and how gputap does it. As with AMD, the command lines
 * only set variables, from which both they and the preloaded libraries take the request. */
#ifndef GT_COMPAT_ROCPROFV3_REQUEST_H
#define GT_COMPAT_ROCPROFV3_REQUEST_H

#include "collect/session.h"
#include "export/export.h"
#include "support/memory.h"

enum { GT_MOST_OUTPUTS = 8, GT_MOST_COUNTER_GROUPS = 256 };

struct gt_request {
    struct gt_recording_options recording;
    struct gt_export_options export;
    const char *folder; /* with output keys; NULL for standard output alone */
    struct gt_wanted_output {
        const struct gt_exporter *exporter;
        char *path; /* with output keys */
    } outputs[GT_MOST_OUTPUTS];
    size_t output_count;
    uint64_t least_bytes; /* a process with less data gets no files */
    bool is_quiet;
    struct gt_counter_request counters;
    const char *counter_lists[GT_MOST_COUNTER_GROUPS];
    GT_ARRAY(char *) kept;
};

struct gt_dialect {
    const char *name;
    /* Fills in a request that gt_read_request has prepared. */
    bool (*read)(struct gt_request *request, struct gt_error *error);
};
extern const struct gt_dialect gt_rocprofv3, gt_rocprofv2, gt_roctracer;

/* The command lines. Each returns its exit status, or ends as its program did. */
int gt_rocprofv3_main(char **arguments);
int gt_rocprofv2_main(char **arguments);

/* The request lasts until the next is read. */
const struct gt_request *gt_read_request(const struct gt_dialect *dialect, struct gt_error *error);

/* For the dialects. An empty variable counts as not set. */
const char *gt_variable(const char *name, const char *otherwise);
/* Reads yes, true, on, 1 and their opposites in any case. */
bool gt_parse_boolean(const char *text, bool *value);
bool gt_read_switch(const char *name, bool *value, struct gt_error *error);
/* Turns on a domain and, unless it is GT_API_NONE, an API in it. */
void gt_want(struct gt_request *request, enum gt_domain domain, enum gt_api api);
/* The APIs of all vendors on the level of HIP, and on that of HSA. */
void gt_want_runtime_calls(struct gt_request *request);
void gt_want_driver_calls(struct gt_request *request);
/* Takes a text, and keeps it as long as the request. */
char *gt_keep(struct gt_request *request, char *text);
/* Takes the path. */
void gt_want_output(struct gt_request *request, const struct gt_exporter *exporter, char *path);
/* Reads DELAY:LENGTH[:INTERVAL], where the interval goes from start to start. */
bool gt_read_cycle(struct gt_request *request, const char *name, uint64_t unit_ns,
                   struct gt_error *error);

/* Records the program and writes the files. Returns a status as from waitpid. */
int gt_run_request(const struct gt_dialect *dialect, char **program);
/* The part of a preloaded library: see gt_run_collector_program in the guest. */
int gt_serve_guest(const struct gt_dialect *dialect, char **arguments);

#endif
