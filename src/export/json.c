/* rocprofv3's JSON. The records come first, since the other parts list what the records use. */
#include "export/graph_launches.h"
#include "export/objects.h"

#include <inttypes.h>
#include <math.h>

enum { DISPATCH_INFO_SIZE = 72, DISPATCH_DATA_SIZE = 120 };

struct listed_counter {
    uint32_t index;
    struct gt_tensor shape;
};

struct json {
    struct gt_job *job;
    struct gt_output out;
    bool has_items; /* the array being written */
    struct gt_map renaming_scopes;
    struct gt_map listed_counters;
    GT_ARRAY(struct listed_counter) counters;
};

static void begin_array(struct json *json, const char *before, const char *key)
{
    gt_print(&json->out, "%s\"%s\":[", before, key);
    json->has_items = false;
}

static inline char *begin_item(struct json *json)
{
    char *at = gt_room(&json->out, 0);
    at = json->has_items ? gt_put(at, ",\n") : gt_put(at, "\n");
    json->has_items = true;
    return json->out.at = at;
}

static void end_array(struct json *json)
{
    gt_write_text(&json->out, "]");
}

static inline char *put_ids_and_times(char *at, const struct gt_event *event)
{
    at = gt_put_number(at, ",\"correlation_id\":{\"internal\":", event->correlation);
    at = gt_put_number(at,
                       ",\"external\":", event->domain == GT_KERNEL_DOMAIN ? event->renamed_by : 0);
    if (!(GT_WORK_DOMAINS & GT_BIT(event->domain)))
        at = gt_put_number(at, ",\"ancestor\":", event->ancestor);
    at = gt_put_number(at, "},\"start_timestamp\":", event->record->begin);
    return gt_put_number(at, ",\"end_timestamp\":", event->record->end);
}

static inline char *put_head(char *at, const struct gt_event *event)
{
    at = gt_put_number(at, "{\"size\":", gt_sdk_kinds[event->kind].record_size);
    at = gt_put_number(at, ",\"kind\":", event->kind);
    at = gt_put_number(at, ",\"operation\":", event->operation);
    return put_ids_and_times(gt_put_number(at, ",\"thread_id\":", event->record->thread), event);
}

static inline char *put_stream(char *at, uint32_t stream)
{
    return gt_put(gt_put_number(at, ",\"stream_id\":{\"handle\":", stream), "}");
}

static char *put_dispatch(struct json *json, char *at, const struct gt_event *event)
{
    const struct gt_kernel *kernel = event->kernel;
    if (event->renamed_by)
        gt_map_entry(&json->renaming_scopes, event->renamed_by);
    at = gt_put_number(at, ",\"dispatch_info\":{\"size\":", DISPATCH_INFO_SIZE);
    at = gt_put_number(at, ",\"agent_id\":{\"handle\":", gt_agent_handle(event->agent));
    at = gt_put_number(at, "},\"queue_id\":{\"handle\":", kernel->work.queue);
    at = gt_put_number(at, "},\"kernel_id\":", event->kernel_id);
    at = gt_put_number(at, ",\"dispatch_id\":", event->dispatch);
    at = gt_put_number(at, ",\"private_segment_size\":", kernel->scratch_bytes);
    at = gt_put_number(at, ",\"group_segment_size\":", kernel->shared_bytes);
    at = gt_put_number(at, ",\"workgroup_size\":{\"x\":", kernel->block[0]);
    at = gt_put_number(gt_put_number(at, ",\"y\":", kernel->block[1]), ",\"z\":", kernel->block[2]);
    at = gt_put_number(at, "},\"grid_size\":{\"x\":", kernel->grid[0]);
    at = gt_put_number(gt_put_number(at, ",\"y\":", kernel->grid[1]), ",\"z\":", kernel->grid[2]);
    return gt_put(at, "}}");
}

static char *put_copy(char *at, const struct gt_event *event)
{
    at = gt_put_number(at, ",\"dst_agent_id\":{\"handle\":", gt_agent_handle(event->target));
    at = gt_put_number(at, "},\"src_agent_id\":{\"handle\":", gt_agent_handle(event->source));
    return put_stream(gt_put_number(at, "},\"bytes\":", event->copy->bytes), event->work->stream);
}

static char *put_memory(char *at, const struct gt_event *event)
{
    const struct gt_agent *agent = gt_allocation_agent(event);
    at = gt_put_number(at, ",\"agent_id\":{\"handle\":", agent ? gt_agent_handle(agent) : 0);
    at = gt_put_number(at, "},\"allocation_size\":", gt_allocation_size(event));
    if (event->domain == GT_SCRATCH_DOMAIN)
        return gt_put(gt_put_number(at, ",\"queue_id\":{\"handle\":", event->memory->queue),
                      "},\"flags\":0");
    return put_stream(gt_put_address(gt_put(at, ",\"address\":"), event->memory->address), 0);
}

/* rocprofv3 has these members for HIP's calls alone. Others get arguments if they have any. */
static void write_call(struct json *json, const struct gt_event *event)
{
    struct gt_output *out = &json->out;
    const struct gt_argument *arguments;
    size_t count = gt_find_arguments(json->job, event, &arguments);
    if (!count && event->domain != GT_RUNTIME_DOMAIN)
        return;
    gt_write_text(out, ",\"args\":[");
    for (size_t i = 0; i < count; i++) {
        gt_write_json_after(out, i ? ",{\"type\":" : "{\"type\":", arguments[i].type);
        gt_write_json_after(out, ",\"name\":", arguments[i].name);
        gt_write_json_after(out, ",\"value\":", arguments[i].value);
        gt_write_text(out, "}");
    }
    char *at = gt_put_number(gt_room(out, 0),
                             "],\"retval\":{\"uint64_t_retval\":", (uint32_t)event->record->result);
    out->at = put_stream(gt_put(at, "}"), 0);
}

static void write_record(void *context, const struct gt_event *event)
{
    struct json *json = context;
    struct gt_output *out = &json->out;
    out->at = put_head(begin_item(json), event);
    switch (event->domain) {
    case GT_KERNEL_DOMAIN:
        out->at = put_stream(put_dispatch(json, out->at, event), event->work->stream);
        break;
    case GT_COPY_DOMAIN: out->at = put_copy(out->at, event); break;
    case GT_SCRATCH_DOMAIN:
    case GT_ALLOCATION_DOMAIN: out->at = put_memory(out->at, event); break;
    default: write_call(json, event);
    }
    struct gt_details details;
    gt_find_details(json->job, event, &details);
    gt_write_details(out, &details);
    gt_write_text(out, "}");
}

static void write_graph_launch(void *context, const struct gt_event *call,
                               const struct gt_graph_launch *launch)
{
    struct json *json = context;
    char *at = put_head(begin_item(json), call);
    at = gt_put_number(at, ",\"agent_id\":{\"handle\":", gt_agent_handle(launch->agent));
    at = gt_put_number(at, "},\"queue_id\":{\"handle\":", launch->queue);
    at = gt_put_number(at, "},\"graph_exec_id\":{\"handle\":", launch->graph);
    json->out.at = gt_put(gt_put_number(at, "},\"kernel_dispatch_count\":", launch->kernels), "}");
}

static void write_counted_kernel(void *context, const struct gt_event *event)
{
    struct json *json = context;
    struct gt_output *out = &json->out;
    if (!event->counter_count)
        return;
    char *at = gt_put_number(begin_item(json), "{\"thread_id\":", event->record->thread);
    at = gt_put_number(at, ",\"dispatch_data\":{\"size\":", DISPATCH_DATA_SIZE);
    out->at = gt_put(put_dispatch(json, put_ids_and_times(at, event), event), "},\"records\":");
    for (size_t i = 0; i < event->counter_count; i++) {
        const struct gt_counter_value *value = &event->counters[i];
        if (!gt_map_entry(&json->listed_counters, value->counter)->value++)
            *GT_PUSH(&json->counters) = (struct listed_counter){value->counter, *value->parts};
        for (size_t part = 0, parts = gt_tensor_size(value->parts); part < parts; part++) {
            at = gt_put(gt_room(out, 0), i || part ? "," : "[");
            out->at = gt_put_number(at, "{\"counter_id\":{\"handle\":", value->counter);
            gt_write_json_real(out, "},\"value\":", value->parts->values[part]);
            gt_write_text(out, "}");
        }
    }
    out->at = gt_put(put_stream(gt_put(gt_room(out, 0), "]"), event->work->stream), "}");
}

static void write_records(struct json *json)
{
    begin_array(json, "{\"callback_records\":{", "counter_collection");
    gt_walk_counters(json->job, write_counted_kernel, json);
    gt_write_text(&json->out, "]},\"buffer_records\":");
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++) {
        begin_array(json, domain ? ",\n" : "{", gt_domains[domain].category);
        gt_walk(json->job, GT_BIT(domain), GT_WORK_DOMAINS & GT_BIT(domain) ? 0 : GT_WITH_ANCESTORS,
                write_record, json);
        end_array(json);
    }
    if (json->job->options->graph_launches) {
        begin_array(json, ",\n", "hip_graph");
        gt_walk_graph_launches(json->job, write_graph_launch, json);
        end_array(json);
    }
    gt_write_text(&json->out,
                  ",\n\"rocdecode_api\":[],\"rocjpeg_api\":[],\"pc_sample_host_trap\":[],"
                  "\"pc_sample_stochastic\":[]}");
}

static void write_message(void *context, const struct gt_event *event)
{
    struct json *json = context;
    json->out.at =
        gt_put(gt_put_number(begin_item(json), "{\"key\":", event->correlation), ",\"value\":");
    gt_write_name(&json->out, event->name, gt_write_json);
    gt_write_text(&json->out, "}");
}

static void write_kind(struct json *json, enum gt_sdk_kind kind)
{
    const struct gt_job *job = json->job;
    size_t count = 0;
    begin_item(json);
    gt_print(&json->out, "{\"kind\":\"%s\",\"operations\":[", gt_sdk_kinds[kind].name);
    for (const char *const *name = gt_sdk_kinds[kind].operations; *name; name++)
        gt_write_json_after(&json->out, count++ ? "," : "", *name);
    for (uint32_t function = 0; function <= gt_definition_count(job->trace, GT_FUNCTION);
         function++)
        if (job->operations[function].kind == kind)
            gt_write_json_after(&json->out, count++ ? "," : "",
                                gt_text(job->trace, GT_FUNCTION, function));
    gt_write_text(&json->out, "]}");
}

/* A single value has the dimension INSTANCE. */
static bool has_dimension(const struct gt_tensor *shape, enum gt_dimension dimension)
{
    return shape->extents[dimension] > 1 || dimension == GT_INSTANCE;
}

static void write_dimensions(struct json *json, const char *before, const char *key,
                             const struct gt_tensor *shape)
{
    gt_print(&json->out, "%s\"%s\":[", before, key);
    for (int dimension = 0, count = 0; shape && dimension < GT_DIMENSION_COUNT; dimension++)
        if (has_dimension(shape, dimension))
            gt_print(&json->out, "%s{\"id\":%d,\"instance_size\":%u,\"name\":\"DIMENSION_%s\"}",
                     count++ ? "," : "", dimension + 1, shape->extents[dimension],
                     gt_dimension_names[dimension]);
    end_array(json);
}

static void write_all_dimensions(struct json *json)
{
    struct gt_tensor widest = {0};
    for (size_t i = 0; i < json->counters.count; i++)
        for (int dimension = 0; dimension < GT_DIMENSION_COUNT; dimension++)
            widest.extents[dimension] =
                GT_MAX(widest.extents[dimension], json->counters.items[i].shape.extents[dimension]);
    write_dimensions(json, "", "dimension_ids", json->counters.count ? &widest : NULL);
}

static void write_instances(struct gt_output *out, const struct listed_counter *listed)
{
    size_t parts = gt_tensor_size(&listed->shape);
    for (size_t part = 0; part < parts; part++) {
        gt_print(out, "%s{\"instance_id\":%zu,\"counter_id\":%u,\"dimensions\":",
                 part ? "," : ",\"instances\":[", part, listed->index);
        for (size_t dimension = 0, count = 0, step = parts; dimension < GT_DIMENSION_COUNT;
             dimension++) {
            step /= listed->shape.extents[dimension];
            if (has_dimension(&listed->shape, dimension))
                gt_print(out, "%s{\"dimension_name\":\"DIMENSION_%s\",\"index\":%zu}",
                         count++ ? "," : "[", gt_dimension_names[dimension],
                         part / step % listed->shape.extents[dimension]);
        }
        gt_write_text(out, "]}");
    }
    gt_write_text(out, "]");
}

static void write_counter(struct json *json, const struct listed_counter *listed)
{
    struct gt_output *out = &json->out;
    const struct gt_trace *trace = json->job->trace;
    const struct gt_counter *counter = gt_definition(trace, GT_COUNTER, listed->index);
    begin_item(json);
    gt_print(out,
             "{\"agent_id\":{\"handle\":%" PRIu64 "},\"id\":{\"handle\":%u},\"is_constant\":0,"
             "\"is_derived\":%d",
             gt_agent_handle(gt_agent(&json->job->subject.agents, counter->device)), listed->index,
             counter->record.type != GT_MEASURED_COUNTER);
    gt_write_json_after(out, ",\"name\":", gt_text(trace, GT_COUNTER, listed->index));
    gt_write_json_after(out, ",\"description\":", gt_text(trace, GT_STRING, counter->description));
    gt_write_json_after(out, ",\"block\":", gt_text(trace, GT_STRING, counter->block));
    gt_write_json_after(out, ",\"expression\":", gt_text(trace, GT_STRING, counter->expression));
    write_dimensions(json, ",", "dimensions", &listed->shape);
    write_instances(out, listed);
    gt_write_text(out, "}");
}

static void write_strings(struct json *json)
{
    struct gt_output *out = &json->out;
    begin_array(json, ",\n\"strings\":{\"callback_records\":[],", "buffer_records");
    for (int kind = 0; kind < GT_SDK_KIND_COUNT; kind++)
        write_kind(json, kind);
    begin_array(json, "],\n", "marker_api");
    gt_walk(json->job, GT_BIT(GT_MARKER_DOMAIN), GT_UNCOUNTED, write_message, json);
    begin_array(json, "],\n\"correlation_id\":{", "external");
    for (struct gt_map_entry *scope = NULL; (scope = gt_map_next(&json->renaming_scopes, scope));) {
        out->at = gt_put_number(begin_item(json), "{\"key\":", scope->key);
        gt_write_json_after(
            out, ",\"value\":", gt_text(json->job->trace, GT_SCOPE, (uint32_t)scope->key));
        gt_write_text(out, "}");
    }
    gt_map_free(&json->renaming_scopes);
    gt_write_text(out, "]},\"counters\":{");
    write_all_dimensions(json);
    gt_write_text(out, "},\"pc_sample_instructions\":[],"
                       "\"pc_sample_comments\":[],\"att_filenames\":[],"
                       "\"code_object_snapshot_filenames\":[]}");
}

static void write_times(struct gt_output *out, const struct gt_sums *times)
{
    char *at = gt_put_number(gt_room(out, 0), "{\"count\":", times->calls);
    at = gt_put_number(gt_put_number(at, ",\"sum\":", times->sum), ",\"min\":", times->min);
    out->at = gt_put_number(at, ",\"max\":", times->max);
    if (times->squares <= UINT64_MAX)
        out->at = gt_put_number(out->at, ",\"sqr\":", (uint64_t)times->squares);
    else
        gt_write_json_real(out, ",\"sqr\":", (double)times->squares);
    gt_write_json_real(out, ",\"mean\":", gt_sums_mean(times));
    gt_write_json_real(out, ",\"stddev\":", sqrt(gt_sums_variance(times)));
    gt_write_json_real(out, ",\"variance\":", gt_sums_variance(times));
}

static void write_summary(struct json *json)
{
    struct gt_job *job = json->job;
    struct gt_output *out = &json->out;
    gt_rank_totals(job);
    begin_array(json, ",\n", "summary");
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++) {
        if (!job->ledger.domains[domain].calls)
            continue;
        begin_item(json);
        gt_print(out, "{\"domain\":\"%s\",\"stats\":", gt_domains[domain].column);
        write_times(out, &job->ledger.domains[domain]);
        begin_array(json, ",", "operations");
        for (const struct gt_total *total = NULL;
             (total = gt_next_total(job, GT_BIT(domain), total));) {
            out->at = gt_put(begin_item(json), "{\"key\":");
            gt_write_json(out, total->name, total->size);
            gt_write_text(out, ",\"value\":");
            write_times(out, &total->times);
            gt_write_text(out, "}}");
        }
        gt_write_text(out, "]}}");
    }
    end_array(json);
    gt_clear_totals(job);
}

static void write_definitions(struct json *json)
{
    const struct gt_subject *subject = &json->job->subject;
    begin_array(json, ",\n", "agents");
    for (size_t i = 0; i < subject->agents.list.count; i++) {
        begin_item(json);
        gt_write_agent(&json->out, &subject->agents.list.items[i]);
    }
    begin_array(json, "],\n", "kernel_symbols");
    for (uint32_t id = 0; id <= subject->symbols.count; id++) {
        begin_item(json);
        gt_write_symbol(&json->out, json->job, id);
    }
    begin_array(json, "],\n", "counters");
    for (size_t i = 0; i < json->counters.count; i++)
        write_counter(json, &json->counters.items[i]);
    json->counters.count = 0;
    gt_map_free(&json->listed_counters);
    gt_write_text(&json->out,
                  "],\"host_functions\":[],\"code_objects\":[{\"size\":0,"
                  "\"code_object_id\":0,\"agent_id\":{\"handle\":0},\"uri\":\"\",\"load_base\":0,"
                  "\"load_size\":0,\"load_delta\":0,\"storage_type\":0}]");
}

static void write_metadata(struct json *json)
{
    struct gt_job *job = json->job;
    struct gt_output *out = &json->out;
    const struct gt_subject *subject = &job->subject;
    const char *end = subject->command + subject->process->record.size;
    gt_print(out,
             ",\n\"metadata\":{\"node\":{\"id\":0,\"hash\":0,\"machine_id\":\"%032" PRIx64 "\","
             "\"system_name\":\"Linux\",\"release\":\"\",\"version\":\"\",\"hardware_name\":\"\","
             "\"domain_name\":\"\"",
             gt_host_hash(job));
    gt_write_json_after(out, ",\"hostname\":", subject->host);
    gt_print(out, "},\"pid\":%u,\"init_time\":%" PRIu64 ",\"fini_time\":%" PRIu64 ",\"command\":[",
             subject->process->pid, subject->process->record.begin, gt_subject_end(job));
    for (const char *word = subject->command; word < end; word += strlen(word) + 1)
        gt_write_json_after(out, word > subject->command ? "," : "", word);
    gt_print(out, "],\"config\":{\"json_output\":true,\"kernel_rename\":%s,\"group_by_queue\":%s}",
             job->options->rename_kernels ? "true" : "false",
             job->options->group_by_queue ? "true" : "false");
    if (subject->process->rank >= 0)
        gt_print(out, ",\"rank\":%d", subject->process->rank);
    gt_write_text(out, ",\"gputap\":");
    gt_write_completeness(out, job);
    gt_write_text(out, "}");
}

static void write_json(struct gt_job *job)
{
    struct json json = {.job = job};
    job->keeps_totals = !job->options->without_stats;
    gt_output_open(&json.out, job, job->name);
    gt_write_text(&json.out, "{\"rocprofiler-sdk-tool\":[");
    while (gt_next_process(job)) {
        gt_write_text(&json.out, job->processes_begun > 1 ? ",\n" : "\n");
        write_records(&json);
        write_strings(&json);
        write_definitions(&json);
        write_summary(&json);
        write_metadata(&json);
        gt_write_text(&json.out, "}");
    }
    gt_write_text(&json.out, "]}\n");
    gt_output_close(&json.out);
    free(json.counters.items);
}

const struct gt_exporter gt_json_exporter = {.destination = GT_TO_STREAM, .write = write_json};
