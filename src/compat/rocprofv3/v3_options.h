/* rocprofv3's options, which its command line and its input files share. */
#ifndef GT_COMPAT_ROCPROFV3_V3_OPTIONS_H
#define GT_COMPAT_ROCPROFV3_V3_OPTIONS_H

#include "compat/rocprofv3/request.h"

enum gt_v3_form { GT_V3_SWITCH, GT_V3_VALUE, GT_V3_LIST };

struct gt_v3_option {
    const char *name;
    char letter;
    enum gt_v3_form form;
    const char *variable; /* after ROCPROF_; NULL if it has none of its own */
    const char *help;     /* NULL for an option that --help leaves out */
    const char *choices;  /* each between spaces; NULL for any value */
    const char *lacking;  /* what gputap lacks for it; NULL if it is honoured */
};

enum { GT_V3_MOST_OPTIONS = 96, GT_V3_MOST_JOBS = 256 };
/* Ends with a NULL name. */
extern const struct gt_v3_option gt_v3_options[];

/* One run of the program. A switch is "1" or "0", a list has its items between GT_V3_SEPARATOR,
 * and what was not given is NULL. */
struct gt_v3_job {
    char *values[GT_V3_MOST_OPTIONS];
    const char *folder; /* "pass" or "pmc", if its files go to one with its number; else NULL */
};
#define GT_V3_SEPARATOR "\n"
typedef GT_ARRAY(struct gt_v3_job) gt_v3_jobs;

/* The name may have underscores for dashes, and any case. Fails if it is unknown. */
const struct gt_v3_option *gt_v3_find(const char *name, struct gt_error *error);
/* Sets a value, or adds an item to a list. Fails for a bad one, or if we cannot honour it. */
bool gt_v3_set(struct gt_v3_job *job, const struct gt_v3_option *option, const char *value,
               struct gt_error *error);
const char *gt_v3_get(const struct gt_v3_job *job, const char *name);
bool gt_v3_is_on(const struct gt_v3_job *job, const char *name);

/* Reads a .txt, .json or .yaml file. The message has the file and the line. */
bool gt_v3_read_input(const char *path, gt_v3_jobs *jobs, struct gt_error *error);
/* The first of these, whatever the file's name. Unless kernel_line is NULL, it gets the names of
 * the last "kernel:" line, which the caller frees. */
bool gt_read_counter_file(const char *path, gt_v3_jobs *jobs, char **kernel_line,
                          struct gt_error *error);

#endif
