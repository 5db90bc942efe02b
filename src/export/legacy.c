#include "export/legacy.h"

#include "export/endings.h"
#include "support/text.h"

void gt_legacy_open(struct gt_legacy *legacy, struct gt_job *job, const char *prefix,
                    const char *suffix)
{
    static const char *const stems[GT_LEGACY_FILE_COUNT] = {"hip_api_trace", "hsa_api_trace",
                                                            "hcc_ops_trace", "async_copy_trace",
                                                            "roctx_trace",   "results"};
    *legacy = (struct gt_legacy){.job = job, .to_stream = !job->name};
    if (legacy->to_stream)
        gt_output_open(&legacy->outs[0], job, NULL);
    for (int file = 0; file < GT_LEGACY_FILE_COUNT && !legacy->to_stream; file++) {
        char *name = gt_format("%s%s%s", prefix, stems[file], suffix);
        /* roctracer has no such file, so one of that name is someone else's. */
        if (file != GT_RESULTS_FILE || job->options->legacy.results)
            legacy->paths[file] = gt_job_path(job, name);
        free(name);
    }
}

struct gt_output *gt_legacy_output(struct gt_legacy *legacy, enum gt_legacy_file file,
                                   const char *header)
{
    struct gt_output *out = &legacy->outs[legacy->to_stream ? 0 : file];
    if (!out->job) {
        gt_output_open_path(out, legacy->job, legacy->paths[file]);
        gt_write_text(out, header);
    }
    return out;
}

void gt_legacy_close(struct gt_legacy *legacy)
{
    for (int file = 0; file < GT_LEGACY_FILE_COUNT; file++) {
        gt_output_close(&legacy->outs[file]);
        free(legacy->paths[file]);
    }
}

uint64_t gt_legacy_work(const struct gt_job *job)
{
    const struct gt_legacy_options *wanted = &job->options->legacy;
    return (wanted->hip_activity || wanted->results ? GT_BIT(GT_KERNEL_DOMAIN) : 0) |
           (wanted->hip_activity || wanted->hsa_activity ? GT_BIT(GT_COPY_DOMAIN) : 0);
}

const char *gt_hip_operation(const struct gt_event *event)
{
    if (event->domain == GT_KERNEL_DOMAIN)
        return "KernelExecution";
    switch (event->record->type) {
    case GT_HOST_TO_HOST: return "CopyHostToHost";
    case GT_HOST_TO_DEVICE: return "CopyHostToDevice";
    case GT_DEVICE_TO_HOST: return "CopyDeviceToHost";
    case GT_FILL: return "FillBuffer";
    default: return "CopyDeviceToDevice";
    }
}

struct roctx_walk {
    void (*visit)(void *context, const struct gt_roctx_line *line);
    void *context;
    gt_endings endings;
    uint64_t started;
};

static void end_ranges(struct roctx_walk *walk, uint64_t time)
{
    for (struct gt_ending end; gt_take_ending(&walk->endings, time, &end);)
        walk->visit(walk->context, &(struct gt_roctx_line){end.value ? GT_ROCTX_STOP : GT_ROCTX_POP,
                                                           end.time, end.value, end.thread, NULL});
}

static void begin_range(void *context, const struct gt_event *event)
{
    struct roctx_walk *walk = context;
    const struct gt_record *record = event->record;
    struct gt_roctx_line line = {record->type == GT_MARK ? GT_ROCTX_MARK : GT_ROCTX_PUSH,
                                 record->begin, 0, record->thread, event->name};
    if (record->type == GT_START_STOP) {
        line.call = GT_ROCTX_START;
        line.id = ++walk->started;
    }
    end_ranges(walk, record->begin);
    walk->visit(walk->context, &line);
    if (record->type != GT_MARK)
        gt_add_ending(&walk->endings, (struct gt_ending){record->end, line.id, record->thread});
}

void gt_walk_roctx(struct gt_job *job,
                   void (*visit)(void *context, const struct gt_roctx_line *line), void *context)
{
    struct roctx_walk walk = {.visit = visit, .context = context};
    gt_walk(job, GT_BIT(GT_MARKER_DOMAIN), 0, begin_range, &walk);
    end_ranges(&walk, UINT64_MAX);
    free(walk.endings.items);
}

void gt_write_printable(struct gt_output *out, const char *bytes, size_t size)
{
    char *text = gt_printable(bytes, size);
    gt_write_text(out, text);
    free(text);
}
