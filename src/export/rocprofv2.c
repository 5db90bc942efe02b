/* rocprofv2's CSV files, and its text for the terminal, in which each value is written
 * Label(value). The empty line after each header is rocprofv2's too. */
#include "export/legacy.h"

static const char CALL_HEADER[] =
    "Domain,Function,Start_Timestamp,End_Timestamp,Correlation_ID\n\n";
static const char RESULTS_HEADER[] =
    "Dispatch_ID,GPU_ID,Queue_ID,PID,TID,Grid_Size,Workgroup_Size,"
    "LDS_Per_Workgroup,Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,Wave_Size,"
    "Kernel_Name,Start_Timestamp,End_Timestamp,Correlation_ID";
static const char *const HEADERS[GT_LEGACY_FILE_COUNT] = {
    [GT_HIP_API_FILE] = CALL_HEADER,
    [GT_HSA_API_FILE] = CALL_HEADER,
    [GT_HIP_OPS_FILE] =
        "Domain,Operation,Kernel_Name,Start_Timestamp,Stop_Timestamp,Correlation_ID\n\n",
    [GT_HSA_OPS_FILE] = "Domain,Operation,Start_Timestamp,Stop_Timestamp,Correlation_ID\n\n",
    [GT_ROCTX_FILE] = "Domain,ROCTX_ID,Message,Timestamp\n\n",
    [GT_RESULTS_FILE] = ""};
static const char FIRST_RESULTS_HEADER[] = "Index,KernelName,gpu-id,queue-id,queue-index,pid,tid,"
                                           "grd,wgr,lds,scr,arch_vgpr,accum_vgpr,sgpr,"
                                           "wave_size";
static const char *const DOMAINS[GT_LEGACY_FILE_COUNT] = {
    "HIP_API_DOMAIN", "HSA_API_DOMAIN", "HIP_OPS_DOMAIN", "HSA_OPS_DOMAIN", "ROCTX_DOMAIN"};

struct rocprofv2 {
    struct gt_legacy files;
    const struct gt_agent *last_agent;
    uint64_t wave_size;              /* of that agent */
    GT_ARRAY(const char *) counters; /* the columns of the results */
};

struct row {
    struct gt_output *out;
    bool labelled, begun;
};

static void begin_value(struct row *row, const char *label)
{
    if (row->labelled)
        gt_print(row->out, "%s%s(", row->begun ? "), " : "", label);
    else if (row->begun)
        gt_write_text(row->out, ",");
    row->begun = true;
}

static void add_number(struct row *row, const char *label, uint64_t value)
{
    begin_value(row, label);
    row->out->at = gt_put_number(gt_room(row->out, 0), "", value);
}

static void add_name(struct row *row, const char *label, struct gt_name *name)
{
    if (name || !row->labelled)
        begin_value(row, label);
    if (name)
        gt_write_name(row->out, name, row->labelled ? gt_write_printable : gt_write_csv);
}

static struct row begin_row(struct gt_legacy *files, enum gt_legacy_file file)
{
    struct row row = {gt_legacy_output(files, file, HEADERS[file]), files->to_stream, false};
    if (DOMAINS[file]) {
        begin_value(&row, "Domain");
        gt_write_text(row.out, DOMAINS[file]);
    }
    return row;
}

static void end_row(struct row *row)
{
    gt_write_text(row->out, row->labelled ? ")\n" : "\n");
}

static void add_times(struct row *row, const char *first_label, const struct gt_event *event)
{
    add_number(row, first_label, event->record->begin);
    add_number(row, "End_Timestamp", event->record->end);
    add_number(row, "Correlation_ID", event->correlation);
}

static void write_call(void *context, const struct gt_event *event)
{
    struct row row =
        begin_row(context, event->domain == GT_DRIVER_DOMAIN ? GT_HSA_API_FILE : GT_HIP_API_FILE);
    add_name(&row, "Function", event->name);
    add_times(&row, "Start_Timestamp", event);
    end_row(&row);
}

static void write_operation(struct gt_legacy *files, enum gt_legacy_file file,
                            const char *operation, const struct gt_event *event)
{
    struct row row = begin_row(files, file);
    const char *quote = row.labelled ? "" : "\"";
    begin_value(&row, "Operation_Name");
    row.out->at = stpcpy(stpcpy(stpcpy(gt_room(row.out, 0), quote), operation), quote);
    if (file == GT_HIP_OPS_FILE)
        add_name(&row, "Kernel_Name", event->domain == GT_KERNEL_DOMAIN ? event->name : NULL);
    add_times(&row, "Start_Timestamp", event);
    end_row(&row);
}

static void add_launch(struct rocprofv2 *v2, struct row *row, const struct gt_event *event)
{
    const struct gt_kernel *kernel = event->kernel;
    if (v2->last_agent != event->agent)
        v2->wave_size = gt_agent_property(v2->last_agent = event->agent, "wave_front_size");
    add_number(row, "Process_ID", v2->files.job->subject.process->pid);
    add_number(row, "Thread_ID", event->record->thread);
    add_number(row, "Grid_Size", gt_grid_size(kernel));
    add_number(row, "Workgroup_Size", gt_workgroup_size(kernel));
    add_number(row, "LDS_Per_Workgroup", gt_lds_block_size(kernel));
    add_number(row, "Scratch_Per_Workitem", kernel->scratch_bytes);
    add_number(row, "Arch_VGPR", event->symbol->registers);
    add_number(row, "Accum_VGPR", event->symbol->accumulation_registers);
    add_number(row, "SGPR", event->symbol->scalar_registers);
    add_number(row, "Wave_Size", v2->wave_size);
}

/* Different kinds of GPU may have different counters. Each name gets one column. */
static void find_counters(struct rocprofv2 *v2)
{
    const struct gt_trace *trace = v2->files.job->trace;
    uint32_t count = gt_definition_count(trace, GT_COUNTER), last = 1;
    for (uint32_t position = 1; position <= last; position++)
        for (uint32_t index = 1; index <= count; index++) {
            uint32_t own =
                ((const struct gt_counter *)gt_definition(trace, GT_COUNTER, index))->position;
            const char *name = gt_text(trace, GT_COUNTER, index);
            bool is_new = own == position;
            last = GT_MAX(last, GT_MIN(own, count));
            for (size_t i = 0; is_new && i < v2->counters.count; i++)
                is_new = strcmp(v2->counters.items[i], name) != 0;
            if (is_new)
                *GT_PUSH(&v2->counters) = name;
        }
}

static void write_results_header(const struct rocprofv2 *v2, struct gt_output *out,
                                 bool first_layout)
{
    gt_write_text(out, first_layout ? FIRST_RESULTS_HEADER : RESULTS_HEADER);
    for (size_t i = 0; i < v2->counters.count; i++) {
        gt_write_text(out, ",");
        gt_write_printable(out, v2->counters.items[i], strcspn(v2->counters.items[i], ",\""));
    }
    gt_write_text(out, first_layout ? ",DispatchNs,BeginNs,EndNs,CompleteNs\n\n" : "\n\n");
}

static void add_counters(const struct rocprofv2 *v2, struct row *row, const struct gt_event *event)
{
    const struct gt_trace *trace = v2->files.job->trace;
    for (size_t column = 0; column < v2->counters.count; column++) {
        const char *name = v2->counters.items[column];
        begin_value(row, name);
        for (size_t i = 0; i < event->counter_count; i++)
            if (!strcmp(name, gt_text(trace, GT_COUNTER, event->counters[i].counter)))
                gt_write_fixed(row->out, event->counters[i].sum);
    }
}

static void write_result(struct rocprofv2 *v2, const struct gt_event *event)
{
    bool is_first = !v2->files.outs[GT_RESULTS_FILE].job;
    struct row row = begin_row(&v2->files, GT_RESULTS_FILE);
    bool first_layout = !row.labelled && v2->files.job->options->legacy.first_layout;
    if (is_first && !row.labelled)
        write_results_header(v2, row.out, first_layout);
    add_number(&row, "Dispatch_ID", event->dispatch - 1);
    if (first_layout)
        add_name(&row, "", event->name);
    add_number(&row, "GPU_ID", event->agent->node);
    add_number(&row, "Queue_ID", event->work->queue);
    if (first_layout) {
        add_number(&row, "", 0);
        add_launch(v2, &row, event);
        add_counters(v2, &row, event);
        char *at = gt_put_number(gt_room(row.out, 0), ",0,", event->record->begin);
        row.out->at = gt_put(gt_put_number(at, ",", event->record->end), ",0\n");
        return;
    }
    add_launch(v2, &row, event);
    const char *quote = row.labelled ? "\"" : "";
    begin_value(&row, "Kernel_Name");
    gt_write_text(row.out, quote);
    gt_write_name(row.out, event->name, row.labelled ? gt_write_printable : gt_write_csv);
    gt_write_text(row.out, quote);
    add_times(&row, "Begin_Timestamp", event);
    add_counters(v2, &row, event);
    end_row(&row);
}

static void write_work(void *context, const struct gt_event *event)
{
    struct rocprofv2 *v2 = context;
    const struct gt_legacy_options *wanted = &v2->files.job->options->legacy;
    if (wanted->hip_activity)
        write_operation(&v2->files, GT_HIP_OPS_FILE, gt_hip_operation(event), event);
    if (wanted->hsa_activity && event->domain == GT_COPY_DOMAIN)
        write_operation(&v2->files, GT_HSA_OPS_FILE, "COPY", event);
    /* A kernel that was serialised and not counted is one that the filter leaves out. */
    if (wanted->results && event->domain == GT_KERNEL_DOMAIN &&
        event->record->type != GT_SERIALIZED_KERNEL)
        write_result(v2, event);
}

static void write_marker(void *context, const struct gt_roctx_line *line)
{
    struct row row = begin_row(context, GT_ROCTX_FILE);
    if (row.labelled)
        add_number(&row, "Timestamp", line->time);
    add_number(&row, "ROCTX_ID", line->id);
    add_name(&row, "ROCTX_Message", line->message);
    if (!row.labelled)
        add_number(&row, "", line->time);
    end_row(&row);
}

static void write_rocprofv2(struct gt_job *job)
{
    struct rocprofv2 v2 = {0};
    char *suffix = gt_format("_%s.csv", job->name ? job->name : "");
    gt_legacy_open(&v2.files, job, "", suffix);
    free(suffix);
    find_counters(&v2);
    while (gt_next_process(job)) {
        v2.last_agent = NULL;
        gt_walk(job, GT_LEGACY_CALLS, 0, write_call, &v2.files);
        gt_walk(job, gt_legacy_work(job), job->options->legacy.results ? GT_WITH_COUNTERS : 0,
                write_work, &v2);
        gt_walk_roctx(job, write_marker, &v2.files);
    }
    gt_legacy_close(&v2.files);
    free(v2.counters.items);
}

const struct gt_exporter gt_rocprofv2_exporter = {.destination = GT_TO_PREFIX_OR_STREAM,
                                                  .write = write_rocprofv2};
