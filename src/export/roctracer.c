/* The text files of roctracer's tool library. */
#include "export/legacy.h"

#include <inttypes.h>

enum { MOST_LAUNCHES = 1 << 17 };
/* Between a pointer and what it points to, in a printed argument. */
static const char ARROW[] = " -> ";

struct launch {
    uint64_t call, time;
};

/* A launch's line names its kernel, so kernels are read ahead of the calls. */
struct launches {
    struct gt_cursor *cursor;
    struct gt_batch batch;
    size_t row;
    struct gt_map symbols; /* by call */
    struct launch *ring;   /* those in the map, in the order read */
    uint64_t first, end;
};

struct roctracer {
    struct gt_legacy files;
    struct launches launches;
};

static bool read_launch(struct launches *launches)
{
    while (launches->row == launches->batch.count) {
        if (!gt_cursor_next(launches->cursor, &launches->batch))
            return false;
        launches->row = 0;
    }
    const struct gt_kernel *kernel = gt_row(&launches->batch, launches->row++);
    if (kernel->work.call && !kernel->work.graph) {
        launches->ring[launches->end++ % MOST_LAUNCHES] =
            (struct launch){kernel->work.call, kernel->work.launched};
        gt_map_entry(&launches->symbols, kernel->work.call)->value = kernel->symbol;
    }
    return true;
}

static uint32_t launched_symbol(struct launches *launches, const struct gt_record *call)
{
    struct gt_map_entry *entry;
    while (!(entry = gt_map_find(&launches->symbols, call->id))) {
        const struct launch *oldest = &launches->ring[launches->first % MOST_LAUNCHES];
        if (launches->first < launches->end && oldest->time < call->begin) {
            if ((entry = gt_map_find(&launches->symbols, oldest->call)))
                gt_map_remove(&launches->symbols, entry);
            launches->first++;
        } else if (launches->end - launches->first == MOST_LAUNCHES || !read_launch(launches)) {
            return 0;
        }
    }
    return (uint32_t)entry->value;
}

static void write_kernel_of(struct roctracer *roctracer, struct gt_output *out,
                            const struct gt_event *event)
{
    const struct gt_job *job = roctracer->files.job;
    const char *name = event->name->total->name;
    bool launches = !event->record->result && strstr(name, "Kernel") &&
                    (strstr(name, "Launch") || strstr(name, "Enqueue"));
    uint32_t symbol = launches ? launched_symbol(&roctracer->launches, event->record) : 0;
    if (!symbol)
        return;
    size_t size;
    name = gt_symbol_name(job->trace, symbol, job->options->kernel_names, &size);
    gt_write_text(out, " kernel=");
    gt_write_printable(out, name, size);
}

/* HIP's lines name each argument and show what a pointer leads to. HSA's do neither. */
static void write_arguments(const struct gt_job *job, struct gt_output *out,
                            const struct gt_event *event)
{
    const struct gt_argument *arguments;
    size_t count = gt_find_arguments(job, event, &arguments);
    const char *returned =
        count && !strcmp(arguments[count - 1].name, "return") ? arguments[--count].value : NULL;
    bool is_hsa = event->domain == GT_DRIVER_DOMAIN;
    gt_write_text(out, "(");
    for (size_t i = 0; i < count; i++) {
        const char *value = arguments[i].value, *end = value + strspn(value, "0123456789abcdefx");
        bool points = !strncmp(end, ARROW, strlen(ARROW));
        gt_write_text(out, i ? ", " : "");
        if (!is_hsa) {
            gt_write_printable(out, arguments[i].name, strlen(arguments[i].name));
            gt_write_text(out, "=");
            value = points ? end + strlen(ARROW) : value;
        }
        gt_write_printable(out, value, points && is_hsa ? (size_t)(end - value) : strlen(value));
    }
    gt_write_text(out, is_hsa ? ") = " : ")");
    if (is_hsa && returned)
        gt_write_printable(out, returned, strlen(returned));
    else if (is_hsa)
        out->at = gt_put_number(gt_room(out, 0), "", (uint32_t)event->record->result);
}

static void write_span(struct gt_output *out, const struct gt_record *record)
{
    out->at = gt_put_number(gt_put_number(gt_room(out, 0), "", record->begin), ":", record->end);
}

static void write_place(struct gt_output *out, uint32_t first, uint32_t second)
{
    out->at = gt_put(gt_put_number(gt_put_number(gt_room(out, 0), " ", first), ":", second), " ");
}

static void write_call(void *context, const struct gt_event *event)
{
    struct roctracer *roctracer = context;
    const struct gt_job *job = roctracer->files.job;
    bool is_hsa = event->domain == GT_DRIVER_DOMAIN;
    struct gt_output *out =
        gt_legacy_output(&roctracer->files, is_hsa ? GT_HSA_API_FILE : GT_HIP_API_FILE, "");
    write_span(out, event->record);
    write_place(out, job->subject.process->pid, event->record->thread);
    gt_write_name(out, event->name, gt_write_printable);
    write_arguments(job, out, event);
    if (!is_hsa)
        write_kernel_of(roctracer, out, event);
    out->at = gt_put(gt_put_number(gt_room(out, 0), " :", event->correlation), "\n");
}

static void write_truncated(struct gt_output *out, const char *bytes, size_t size)
{
    const char *name = gt_truncated_name(bytes, &size);
    gt_write_printable(out, name, size);
}

static void end_work(const struct gt_job *job, struct gt_output *out, const struct gt_event *event)
{
    char *at = gt_put_number(gt_room(out, 0), ":", event->correlation);
    out->at = gt_put(gt_put_number(at, ":", job->subject.process->pid), "\n");
}

static void write_work(void *context, const struct gt_event *event)
{
    struct gt_legacy *files = &((struct roctracer *)context)->files;
    const struct gt_legacy_options *wanted = &files->job->options->legacy;
    if (wanted->hip_activity) {
        struct gt_output *out = gt_legacy_output(files, GT_HIP_OPS_FILE, "");
        uint32_t queue = event->work->queue ? event->work->queue : event->work->stream;
        write_span(out, event->record);
        write_place(out, event->agent->node, GT_MAX(queue, 1) - 1);
        if (event->domain == GT_KERNEL_DOMAIN)
            gt_write_name(out, event->name, write_truncated);
        else
            gt_write_text(out, gt_hip_operation(event));
        end_work(files->job, out, event);
    }
    if (wanted->hsa_activity && event->domain == GT_COPY_DOMAIN) {
        struct gt_output *out = gt_legacy_output(files, GT_HSA_OPS_FILE, "");
        write_span(out, event->record);
        gt_write_text(out, " async-copy");
        end_work(files->job, out, event);
    }
}

static void write_marker(void *context, const struct gt_roctx_line *line)
{
    struct gt_legacy *files = context;
    struct gt_output *out = gt_legacy_output(files, GT_ROCTX_FILE, "");
    out->at = gt_put_number(gt_room(out, 0), "", line->time);
    write_place(out, files->job->subject.process->pid, line->thread);
    out->at =
        gt_put(gt_put_number(gt_put_number(gt_room(out, 0), "", line->call), ":", line->id), ":\"");
    if (line->message)
        gt_write_name(out, line->message, gt_write_printable);
    gt_write_text(out, "\"\n");
}

static struct gt_output *open_beside(struct gt_legacy *files, const char *name,
                                     struct gt_output *own)
{
    if (files->to_stream)
        return &files->outs[0];
    char *full = gt_format("%s%s", files->job->name, name);
    gt_output_open(own, files->job, full);
    free(full);
    return own;
}

static void write_start(struct gt_legacy *files)
{
    const struct gt_subject *subject = &files->job->subject;
    struct gt_output own = {0}, *out = open_beside(files, "hsa_handles.txt", &own);
    for (size_t i = 0; i < subject->agents.list.count; i++) {
        const struct gt_agent *agent = &subject->agents.list.items[i];
        gt_print(out, "%#" PRIx64 " agent %s\n", gt_agent_handle(agent),
                 agent->is_host ? "cpu" : "gpu");
    }
    gt_output_close(&own);
    gt_print(open_beside(files, "begin_ts_file.txt", &own), "%" PRIu64 "\n",
             subject->process->record.begin);
    gt_output_close(&own);
}

static void write_calls(struct roctracer *roctracer)
{
    struct gt_job *job = roctracer->files.job;
    struct gt_selection kernels = {
        .kinds = GT_BIT(GT_KERNEL), .from = job->options->from, .processes = job->selected};
    struct launches *launches = &roctracer->launches;
    *launches = (struct launches){.cursor = gt_cursor_open(job->trace, &kernels),
                                  .ring = gt_zeroed(MOST_LAUNCHES, sizeof *launches->ring)};
    gt_walk(job, GT_LEGACY_CALLS, 0, write_call, roctracer);
    gt_cursor_close(launches->cursor);
    gt_map_free(&launches->symbols);
    free(launches->ring);
}

static void write_roctracer(struct gt_job *job)
{
    struct roctracer roctracer;
    gt_legacy_open(&roctracer.files, job, job->name, ".txt");
    while (gt_next_process(job)) {
        if (job->processes_begun == 1)
            write_start(&roctracer.files);
        write_calls(&roctracer);
        gt_walk(job, gt_legacy_work(job), 0, write_work, &roctracer);
        gt_walk_roctx(job, write_marker, &roctracer.files);
    }
    gt_legacy_close(&roctracer.files);
}

const struct gt_exporter gt_roctracer_exporter = {.destination = GT_TO_PREFIX_OR_STREAM,
                                                  .write = write_roctracer};
