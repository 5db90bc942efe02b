/* Chrome's JSON trace events, laid out as PyTorch's profiler does: a device is a process whose
 * threads are its streams, and "ac2g" flows lead from a launch to its work. */
#include "export/objects.h"
#include "export/timeline.h"

#include <inttypes.h>

/* How many launches are remembered, to tell a call's first piece of work from its others. */
enum { RECENT_LAUNCHES = 1 << 12 };

struct lane {
    uint32_t pid, tid;
};

struct chrome {
    struct gt_job *job;
    struct gt_output out, devices;
    GT_ARRAY(struct lane) lanes;
    struct gt_map device_pids; /* by agent, for the subject */
    uint64_t recent[RECENT_LAUNCHES];
};

static inline char *put_microseconds(char *at, const char *key, uint64_t ns)
{
    unsigned fraction = (unsigned)(ns % GT_MICROSECOND);
    at = gt_put_number(at, key, ns / GT_MICROSECOND);
    at[0] = '.';
    at[1] = (char)('0' + fraction / 100);
    at[2] = (char)('0' + fraction / 10 % 10);
    at[3] = (char)('0' + fraction % 10);
    return at + 4;
}

static inline char *put_place(char *at, struct lane lane, uint64_t time)
{
    at = gt_put_number(gt_put_number(at, "\"pid\":", lane.pid), ",\"tid\":", lane.tid);
    return put_microseconds(at, ",\"ts\":", time);
}

static void write_metadata(struct chrome *chrome, const char *what, struct lane lane,
                           const char *name)
{
    gt_print(&chrome->out, ",\n{\"ph\":\"M\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":0", what,
             lane.pid, lane.tid);
    gt_write_json_after(&chrome->out, ",\"args\":{\"name\":", name);
    gt_write_text(&chrome->out, "}}");
}

static void begin_process(void *context)
{
    struct chrome *chrome = context;
    char *title = gt_subject_title(chrome->job);
    write_metadata(chrome, "process_name", (struct lane){chrome->job->subject.shown_pid, 0}, title);
    free(title);
    gt_map_free(&chrome->device_pids);
    chrome->lanes.count = 0;
}

static uint32_t device_pid(struct chrome *chrome, const struct gt_agent *agent)
{
    const struct gt_map_entry *known = gt_map_find(&chrome->device_pids, gt_agent_handle(agent));
    if (known)
        return (uint32_t)known->value;
    uint32_t pid = gt_unique_pid(chrome->job, agent->program_index);
    gt_map_entry(&chrome->device_pids, gt_agent_handle(agent))->value = pid;
    char *title = gt_subject_title(chrome->job);
    char *name =
        gt_format("%s %u (%s) of %s", agent->type, agent->program_index, agent->name, title);
    write_metadata(chrome, "process_name", (struct lane){pid, 0}, name);
    free(name);
    free(title);
    gt_print(&chrome->devices, "%s{\"id\":%u,\"numSms\":%" PRIu64, chrome->devices.start ? "," : "",
             pid, gt_agent_property(agent, "cu_count"));
    gt_write_json_after(&chrome->devices,
                        ",\"name\":", *agent->product ? agent->product : agent->name);
    gt_write_text(&chrome->devices, "}");
    return pid;
}

static uint64_t define_lane(void *context, const struct gt_track *track, bool is_first,
                            const char *name)
{
    struct chrome *chrome = context;
    struct lane lane = {
        track->agent ? device_pid(chrome, track->agent) : chrome->job->subject.shown_pid, 0};
    if (is_first && track->type == GT_STREAM_TRACK)
        lane.tid = track->number;
    else if (is_first && track->type == GT_THREAD_TRACK)
        lane.tid = track->thread->id;
    else
        lane.tid = gt_invented_pid(chrome->job);
    write_metadata(chrome, "thread_name", lane, name);
    *GT_PUSH(&chrome->lanes) = lane;
    return chrome->lanes.count;
}

static uint64_t define_counter(void *context, const struct gt_counter_track *counter)
{
    (void)context;
    (void)counter;
    return 1;
}

static const char *category(const struct gt_event *event)
{
    switch (event->domain) {
    case GT_DRIVER_DOMAIN: return "cuda_driver";
    case GT_MARKER_DOMAIN: return "user_annotation";
    case GT_KERNEL_DOMAIN: return "kernel";
    case GT_COPY_DOMAIN: return event->record->type == GT_FILL ? "gpu_memset" : "gpu_memcpy";
    default: return "cuda_runtime";
    }
}

static void write_name(struct gt_output *out, const struct gt_event *event)
{
    static const char *const copies[GT_COPY_TYPE_COUNT] = {
        "Memcpy",      "Memcpy HtoH", "Memcpy HtoD",    "Memcpy DtoH",
        "Memcpy DtoD", "Memcpy PtoP", "Memset (Device)"};
    uint16_t type = event->record->type;
    if (event->domain == GT_COPY_DOMAIN)
        gt_write_json_after(out, "", copies[type < GT_COPY_TYPE_COUNT ? type : GT_COPY_OTHER]);
    else
        gt_write_name(out, event->name, gt_write_json);
}

static char *put_work(char *at, const struct gt_event *event)
{
    const struct gt_kernel *kernel = event->kernel;
    at = gt_put_number(at, ",\"device\":", event->agent->program_index);
    at = gt_put_number(at, ",\"stream\":", event->work->stream);
    if (event->domain == GT_COPY_DOMAIN)
        return gt_put_number(at, ",\"bytes\":", event->copy->bytes);
    at = gt_put_number(at, ",\"registers per thread\":", event->symbol->registers);
    at = gt_put_number(at, ",\"shared memory\":", kernel->shared_bytes);
    at = gt_put(at, ",\"grid\":[");
    for (size_t axis = 0; axis < GT_COUNT(kernel->grid); axis++) {
        uint64_t items = kernel->grid[axis], block = GT_MAX(kernel->block[axis], 1);
        at = gt_put(gt_put_number(at, "", items / block + (items % block != 0)), ",");
    }
    at = gt_put_number(at - 1, "],\"block\":[", kernel->block[0]);
    at = gt_put_number(gt_put_number(at, ",", kernel->block[1]), ",", kernel->block[2]);
    return gt_put(at, "]");
}

static void write_extras(struct chrome *chrome, const struct gt_event *event)
{
    struct gt_output *out = &chrome->out;
    struct gt_details details;
    const struct gt_argument *arguments;
    gt_find_details(chrome->job, event, &details);
    gt_write_details(out, &details);
    size_t count = gt_find_arguments(chrome->job, event, &arguments);
    for (size_t i = 0; i < count; i++) {
        gt_write_json_after(out, i ? "," : ",\"arguments\":{", arguments[i].name);
        gt_write_json_after(out, ":", arguments[i].value);
    }
    if (count)
        gt_write_text(out, "}");
}

/* PyTorch's tools expect the flow's id to be the correlation. An id serves for one arrow, so the
 * further work of a call, such as a graph's nodes, goes by its own. */
static void draw_flow(struct chrome *chrome, const struct gt_event *event, struct lane lane)
{
    const struct gt_job *job = chrome->job;
    const struct gt_work *work = event->work;
    /* An arrow needs a call to start from. */
    if (job->options->without_flows || !work->call || !event->thread->number ||
        work->launched < job->options->from)
        return;
    uint64_t id = gt_flow_id(job, work->call),
             *recent = &chrome->recent[work->call % RECENT_LAUNCHES];
    if (*recent == id)
        id = gt_flow_id(job, work->record.id);
    else
        *recent = id;
    struct lane launcher = {job->subject.shown_pid, work->record.thread};
    char *at =
        gt_put(gt_room(&chrome->out, 0), ",\n{\"ph\":\"s\",\"cat\":\"ac2g\",\"name\":\"ac2g\",");
    at = gt_put_number(put_place(at, launcher, work->launched), ",\"id\":", id);
    at = gt_put(at, "},\n{\"ph\":\"f\",\"bp\":\"e\",\"cat\":\"ac2g\",\"name\":\"ac2g\",");
    at = gt_put_number(put_place(at, lane, work->record.begin), ",\"id\":", id);
    chrome->out.at = gt_put(at, "}");
}

static void draw_slice(void *context, const struct gt_event *event, uint64_t number)
{
    struct chrome *chrome = context;
    struct gt_output *out = &chrome->out;
    const struct gt_record *record = event->record;
    struct lane lane = chrome->lanes.items[number - 1];
    bool is_work = GT_WORK_DOMAINS & GT_BIT(event->domain);
    char *at = stpcpy(gt_put(gt_room(out, 0), ",\n{\"ph\":\"X\",\"cat\":\""), category(event));
    out->at = gt_put(at, "\",\"name\":");
    write_name(out, event);
    at = put_place(gt_put(gt_room(out, 0), ","), lane, record->begin);
    at = put_microseconds(at, ",\"dur\":", record->end - record->begin);
    at = gt_put_number(at,
                       ",\"args\":{\"correlation\":", gt_flow_id(chrome->job, event->correlation));
    out->at = is_work ? put_work(at, event) : at;
    write_extras(chrome, event);
    gt_write_text(out, "}}");
    if (is_work)
        draw_flow(chrome, event, lane);
    else if (event->domain != GT_MARKER_DOMAIN)
        event->thread->number = 1;
}

static void draw_value(void *context, const struct gt_counter_track *counter, uint64_t time,
                       double value)
{
    struct chrome *chrome = context;
    struct gt_output *out = &chrome->out;
    static const char *const categories[] = {"memory", "counter", "reading"};
    bool is_bytes = counter->type == GT_BYTES_TRACK;
    struct lane lane = {counter->type == GT_READING_TRACK ? 0 : chrome->job->subject.shown_pid, 0};
    gt_write_text(out, ",\n{\"ph\":\"C\",\"cat\":\"");
    gt_write_text(out, categories[counter->type]);
    gt_write_json_after(out, "\",\"name\":", counter->name);
    out->at = put_place(gt_put(gt_room(out, 0), ","), lane, time);
    gt_write_json_real(out, is_bytes ? ",\"args\":{\"bytes\":" : ",\"args\":{\"value\":", value);
    gt_write_text(out, "}}");
}

static void draw_loss(void *context, const struct gt_loss *loss, const char *name)
{
    struct gt_output *out = &((struct chrome *)context)->out;
    gt_write_json_after(out, ",\n{\"ph\":\"i\",\"s\":\"g\",\"cat\":\"lost\",\"name\":", name);
    char *at = put_place(gt_put(gt_room(out, 0), ","), (struct lane){0}, loss->record.begin);
    at = gt_put_number(at, ",\"args\":{\"count\":", loss->count);
    out->at = gt_put(gt_put_number(at, ",\"end_ns\":", loss->record.end), "}}");
}

static void write_heading(struct chrome *chrome)
{
    const struct gt_job *job = chrome->job;
    const struct gt_process *first =
        gt_definition(job->trace, GT_PROCESS, job->processes.count ? job->processes.items[0] : 0);
    gt_print(&chrome->out, "{\"schemaVersion\":1,\"baseTimeNanoseconds\":%" PRId64 ",",
             first->wall_offset);
    if (job->processes.count == 1 && first->rank >= 0)
        gt_print(&chrome->out, "\"distributedInfo\":{\"rank\":%d},", first->rank);
    /* With a first event here, every other follows a comma. */
    gt_print(&chrome->out,
             "\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":%u,"
             "\"tid\":0,\"ts\":0,\"args\":{\"sort_index\":-1}}",
             first->pid);
}

static void write_chrome(struct gt_job *job)
{
    static const struct gt_painter painter = {
        begin_process, define_lane, define_counter,           draw_slice,
        draw_value,    draw_loss,   .has_queue_tracks = false};
    struct chrome chrome = {.job = job};
    gt_output_open(&chrome.out, job, job->name);
    write_heading(&chrome);
    gt_paint_timeline(job, &painter, &chrome);
    gt_write_text(&chrome.out, "\n],\"deviceProperties\":[");
    if (chrome.devices.start)
        gt_write(&chrome.out, chrome.devices.start, chrome.devices.at - chrome.devices.start);
    gt_write_text(&chrome.out, "],\"gputap\":");
    gt_write_completeness(&chrome.out, job);
    gt_write_text(&chrome.out, "}\n");
    gt_output_close(&chrome.out);
    gt_output_close(&chrome.devices);
    gt_map_free(&chrome.device_pids);
    free(chrome.lanes.items);
}

const struct gt_exporter gt_chrome_exporter = {.destination = GT_TO_STREAM, .write = write_chrome};
