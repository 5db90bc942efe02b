/* What the formats of rocprofv2 and roctracer share. */
#ifndef GT_EXPORT_LEGACY_H
#define GT_EXPORT_LEGACY_H

#include "export/events.h"
#include "export/output.h"

enum gt_legacy_file {
    GT_HIP_API_FILE,
    GT_HSA_API_FILE,
    GT_HIP_OPS_FILE,
    GT_HSA_OPS_FILE,
    GT_ROCTX_FILE,
    GT_RESULTS_FILE,
    GT_LEGACY_FILE_COUNT
};

struct gt_legacy {
    struct gt_job *job;
    bool to_stream; /* everything goes to outs[0] */
    char *paths[GT_LEGACY_FILE_COUNT];
    struct gt_output outs[GT_LEGACY_FILE_COUNT];
};

/* The files are named prefix, stem, suffix. */
void gt_legacy_open(struct gt_legacy *legacy, struct gt_job *job, const char *prefix,
                    const char *suffix);
/* Makes the file at its first use, with the header. */
struct gt_output *gt_legacy_output(struct gt_legacy *legacy, enum gt_legacy_file file,
                                   const char *header);
void gt_legacy_close(struct gt_legacy *legacy);

/* The domains of the calls that these formats have, and of the work that the options ask for. */
#define GT_LEGACY_CALLS (GT_BIT(GT_RUNTIME_DOMAIN) | GT_BIT(GT_DRIVER_DOMAIN))
uint64_t gt_legacy_work(const struct gt_job *job);
/* What HIP calls a kernel or copy. */
const char *gt_hip_operation(const struct gt_event *event);

/* roctx_api_id_t */
enum gt_roctx_call { GT_ROCTX_MARK, GT_ROCTX_PUSH, GT_ROCTX_POP, GT_ROCTX_START, GT_ROCTX_STOP };

struct gt_roctx_line {
    enum gt_roctx_call call;
    uint64_t time, id; /* the id is 0 but for start/stop ranges */
    uint32_t thread;
    struct gt_name *message; /* NULL at a range's end */
};

/* Visits the marks and both ends of each range, in the order of time. */
void gt_walk_roctx(struct gt_job *job,
                   void (*visit)(void *context, const struct gt_roctx_line *line), void *context);

/* Keeps a name on one line. */
void gt_write_printable(struct gt_output *out, const char *bytes, size_t size);

#endif
