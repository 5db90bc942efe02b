/* rocprofv3's SQLite database. rocpd_schema.c says which column each cell of a row goes to. */
#include "export/database.h"

#if GT_HAVE_SQLITE3

#include "export/graph_launches.h"
#include "export/objects.h"
#include "export/rocpd_schema.h"
#include "support/text.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

enum { GUID_SIZE = sizeof "01234567-0123-0123-0123-0123456789ab", NODE_ID_LIMIT = 1000000000 };

/* The ids of the subject's strings, 0 until they are needed. */
struct strings {
    uint64_t empty, kinds[GT_SDK_KIND_COUNT], range_types[GT_MOST_OPERATIONS];
};

struct rocpd {
    struct gt_job *job;
    struct gt_database database;
    struct gt_rows tables[GT_ROCPD_TABLE_COUNT];
    sqlite3_stmt *add_string, *find_string;
    char guid[GUID_SIZE];
    struct strings strings;
    struct gt_map queues, streams, counters;
    struct gt_output json;
};

/* A UUID of version 7. */
static void make_guid(char *guid)
{
    uint64_t now = gt_clock_ns(CLOCK_REALTIME), ms = now / GT_MILLISECOND, noise[2] = {now, now};
    while (getrandom(noise, sizeof noise, 0) < 0 && errno == EINTR)
        ;
    snprintf(guid, GUID_SIZE, "%08x-%04x-7%03x-%04x-%012" PRIx64, (uint32_t)(ms >> 16),
             (uint16_t)ms, (unsigned)(noise[0] & 0xfff),
             (unsigned)(noise[0] >> 16 & 0x3fff) | 0x8000, noise[1] >> 16);
}

static void add_string(struct gt_rows *rows, const char *text)
{
    gt_add_bytes(rows, text, text ? strlen(text) : 0);
}

static void add_numbers(struct gt_rows *rows, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gt_add_number(rows, numbers[i]);
}

#define ADD_NUMBERS(rows, ...) \
    add_numbers(rows, (const uint64_t[]){__VA_ARGS__}, GT_COUNT(((const uint64_t[]){__VA_ARGS__})))

/* Takes what has been written to rocpd->json. Nothing is NULL. */
static void add_json(struct rocpd *rocpd, struct gt_rows *rows)
{
    struct gt_output *json = &rocpd->json;
    gt_add_text(rows, json->at == json->start ? NULL : json->start, json->at - json->start);
    json->at = json->start;
}

static uint64_t end_row(struct rocpd *rocpd, struct gt_rows *rows)
{
    return gt_end_row(&rocpd->database, rows);
}

static uint64_t string_id(struct rocpd *rocpd, uint64_t *known, const char *bytes, size_t size)
{
    if (GT_LIKELY(*known) || rocpd->job->failed)
        return *known;
    char *text = gt_utf8(bytes, size);
    sqlite3_bind_text(rocpd->add_string, 1, text, -1, SQLITE_TRANSIENT);
    sqlite3_bind_text(rocpd->find_string, 1, text, -1, free);
    gt_step(&rocpd->database, rocpd->add_string);
    return *known = gt_step(&rocpd->database, rocpd->find_string);
}

static inline uint64_t word_id(struct rocpd *rocpd, uint64_t *known, const char *word)
{
    return *known ? *known : string_id(rocpd, known, word, strlen(word));
}

static inline uint64_t name_id(struct rocpd *rocpd, struct gt_name *name)
{
    return string_id(rocpd, &name->number, name->total->name, name->total->size);
}

static inline uint64_t kind_id(struct rocpd *rocpd, enum gt_sdk_kind kind)
{
    return word_id(rocpd, &rocpd->strings.kinds[kind], gt_sdk_kinds[kind].name);
}

static uint64_t queue_id(struct rocpd *rocpd, uint32_t queue)
{
    if (!gt_map_entry(&rocpd->queues, (uint64_t)queue + 1)->value++) {
        gt_add_number(&rocpd->tables[GT_ROCPD_QUEUE], queue);
        end_row(rocpd, &rocpd->tables[GT_ROCPD_QUEUE]);
    }
    return queue;
}

static uint64_t stream_id(struct rocpd *rocpd, uint32_t stream)
{
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_STREAM];
    if (!gt_map_entry(&rocpd->streams, (uint64_t)stream + 1)->value++) {
        gt_add_number(rows, stream);
        add_string(rows, gt_subject_label(rocpd->job, GT_LABEL_STREAM, stream));
        end_row(rocpd, rows);
    }
    return stream;
}

/* stack_id is the correlation id, and work's parent is the call that launched it. */
static uint64_t add_event(struct rocpd *rocpd, const struct gt_event *event)
{
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_EVENT];
    struct gt_output *json = &rocpd->json;
    bool is_work = GT_WORK_DOMAINS & GT_BIT(event->domain);
    uint64_t category = kind_id(rocpd, event->kind);
    ADD_NUMBERS(rows, category, event->correlation, is_work ? event->correlation : event->ancestor);
    if (event->domain == GT_MARKER_DOMAIN) {
        gt_write_text(json, ",\"message\":");
        gt_write_name(json, event->name, gt_write_json);
    }
    struct gt_details details;
    gt_find_details(rocpd->job, event, &details);
    gt_write_details(json, &details);
    if (json->at != json->start) {
        json->start[0] = '{';
        gt_write_text(json, "}");
    }
    add_json(rocpd, rows);
    return end_row(rocpd, rows);
}

static void add_arguments(struct rocpd *rocpd, const struct gt_event *event, uint64_t id)
{
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_ARGUMENT];
    const struct gt_argument *arguments;
    for (size_t i = 0, count = gt_find_arguments(rocpd->job, event, &arguments); i < count; i++) {
        ADD_NUMBERS(rows, id, i);
        add_string(rows, arguments[i].type);
        add_string(rows, arguments[i].name);
        add_string(rows, arguments[i].value);
        end_row(rocpd, rows);
    }
}

static void add_region(struct rocpd *rocpd, const struct gt_event *event, uint64_t id)
{
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_REGION];
    uint64_t name = event->domain != GT_MARKER_DOMAIN
                        ? name_id(rocpd, event->name)
                        : word_id(rocpd, &rocpd->strings.range_types[event->operation],
                                  gt_sdk_kinds[event->kind].operations[event->operation]);
    ADD_NUMBERS(rows, event->record->thread, event->record->begin, event->record->end, name, id);
    end_row(rocpd, rows);
    add_arguments(rocpd, event, id);
}

static void add_sample(struct rocpd *rocpd, const struct gt_event *event, uint64_t id)
{
    struct gt_rows *tracks = &rocpd->tables[GT_ROCPD_TRACK],
                   *rows = &rocpd->tables[GT_ROCPD_SAMPLE];
    if (!event->thread->number) {
        ADD_NUMBERS(tracks, event->thread->id, kind_id(rocpd, event->kind));
        event->thread->number = end_row(rocpd, tracks);
    }
    ADD_NUMBERS(rows, event->thread->number, event->record->begin, id);
    end_row(rocpd, rows);
}

static uint64_t counter_id(struct rocpd *rocpd, const struct gt_event *event, uint32_t index)
{
    if (gt_map_entry(&rocpd->counters, index)->value++)
        return index;
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_PMC];
    const struct gt_trace *trace = rocpd->job->trace;
    const struct gt_counter *counter = gt_definition(trace, GT_COUNTER, index);
    const uint32_t texts[] = {counter->description, counter->unit, counter->block,
                              counter->expression};
    ADD_NUMBERS(rows, index, event->agent->node, counter->record.type != GT_MEASURED_COUNTER);
    add_string(rows, gt_text(trace, GT_COUNTER, index));
    for (size_t i = 0; i < GT_COUNT(texts); i++)
        add_string(rows, gt_text(trace, GT_STRING, texts[i]));
    end_row(rocpd, rows);
    return index;
}

static void add_counters(struct rocpd *rocpd, const struct gt_event *event, uint64_t id)
{
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_PMC_EVENT];
    for (size_t i = 0; i < event->counter_count; i++) {
        const struct gt_tensor *parts = event->counters[i].parts;
        uint64_t counter = counter_id(rocpd, event, event->counters[i].counter);
        for (size_t part = 0, count = gt_tensor_size(parts); part < count; part++) {
            ADD_NUMBERS(rows, id, counter);
            gt_add_real(rows, parts->values[part]);
            end_row(rocpd, rows);
        }
    }
}

static void add_kernel(struct rocpd *rocpd, const struct gt_event *event, uint64_t id)
{
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_KERNEL];
    const struct gt_kernel *kernel = event->kernel;
    uint64_t region =
        event->renamed_by ? name_id(rocpd, event->name) : word_id(rocpd, &rocpd->strings.empty, "");
    ADD_NUMBERS(rows, event->record->thread, event->agent->node, event->kernel_id, event->dispatch,
                queue_id(rocpd, kernel->work.queue), stream_id(rocpd, kernel->work.stream),
                event->record->begin, event->record->end, kernel->scratch_bytes,
                kernel->shared_bytes, kernel->block[0], kernel->block[1], kernel->block[2],
                kernel->grid[0], kernel->grid[1], kernel->grid[2], region, id);
    end_row(rocpd, rows);
    add_counters(rocpd, event, id);
}

static void add_copy(struct rocpd *rocpd, const struct gt_event *event, uint64_t id)
{
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_COPY];
    ADD_NUMBERS(rows, event->record->thread, event->record->begin, event->record->end,
                name_id(rocpd, event->name), event->target->node, event->source->node,
                event->copy->bytes, stream_id(rocpd, event->work->stream), id);
    end_row(rocpd, rows);
}

static void add_allocation(struct rocpd *rocpd, const struct gt_event *event, uint64_t id)
{
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_ALLOCATION];
    const struct gt_record *record = event->record;
    gt_add_number(rows, record->thread);
    if (gt_allocation_agent(event))
        gt_add_number(rows, event->agent->node);
    else
        add_string(rows, NULL);
    add_string(rows, record->flags & GT_RELEASE ? "FREE" : "ALLOC");
    add_string(rows, event->domain == GT_SCRATCH_DOMAIN ? "SCRATCH" : "REAL");
    ADD_NUMBERS(rows, record->begin, record->end, event->memory->address, gt_allocation_size(event),
                queue_id(rocpd, event->memory->queue), id);
    end_row(rocpd, rows);
}

static void add_rows(void *context, const struct gt_event *event)
{
    struct rocpd *rocpd = context;
    uint64_t id = add_event(rocpd, event);
    if (event->domain == GT_KERNEL_DOMAIN)
        add_kernel(rocpd, event, id);
    else if (event->domain == GT_COPY_DOMAIN)
        add_copy(rocpd, event, id);
    else if (GT_MEMORY_DOMAINS & GT_BIT(event->domain))
        add_allocation(rocpd, event, id);
    else if (event->domain == GT_MARKER_DOMAIN && event->record->type == GT_MARK)
        add_sample(rocpd, event, id);
    else
        add_region(rocpd, event, id);
}

static void add_graph_launch(void *context, const struct gt_event *call,
                             const struct gt_graph_launch *launch)
{
    struct rocpd *rocpd = context;
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_GRAPH_LAUNCH];
    ADD_NUMBERS(rows, call->record->thread, launch->agent->node, queue_id(rocpd, launch->queue),
                call->record->begin, call->record->end, launch->graph, launch->kernels,
                add_event(rocpd, call));
    end_row(rocpd, rows);
}

static void add_metadata(struct rocpd *rocpd, const char *tag, const char *value)
{
    add_string(&rocpd->tables[GT_ROCPD_METADATA], tag);
    add_string(&rocpd->tables[GT_ROCPD_METADATA], value);
    end_row(rocpd, &rocpd->tables[GT_ROCPD_METADATA]);
}

static void write_environment(struct gt_output *json, const struct gt_job *job)
{
    const char *before = "";
    gt_write_text(json, "{");
    for (uint32_t index = 1; index <= gt_definition_count(job->trace, GT_LABEL); index++) {
        const struct gt_label *label = gt_definition(job->trace, GT_LABEL, index);
        const char *text = gt_text(job->trace, GT_LABEL, index), *equals;
        if (label->process != job->subject.index || label->record.type != GT_LABEL_ENVIRONMENT ||
            !(equals = strchr(text, '=')))
            continue;
        gt_write_text(json, before);
        gt_write_json(json, text, equals - text);
        gt_write_json_after(json, ":", equals + 1);
        before = ",";
    }
    gt_write_text(json, "}");
}

static void add_process(struct rocpd *rocpd)
{
    struct gt_job *job = rocpd->job;
    const struct gt_process *process = job->subject.process;
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_NODE];
    gt_add_number(rows, gt_host_hash(job));
    add_string(rows, job->subject.host);
    end_row(rocpd, rows);

    rows = &rocpd->tables[GT_ROCPD_PROCESS];
    char *command = gt_subject_command(job);
    ADD_NUMBERS(rows, process->parent_pid, process->record.begin, gt_subject_end(job));
    add_string(rows, command);
    free(command);
    write_environment(&rocpd->json, job);
    add_json(rocpd, rows);
    gt_print(&rocpd->json, process->rank < 0 ? "{}" : "{\"rank\":%d}", process->rank);
    add_json(rocpd, rows);
    end_row(rocpd, rows);
}

static void add_threads(struct rocpd *rocpd)
{
    const struct gt_subject *subject = &rocpd->job->subject;
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_THREAD];
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&subject->threads, entry));) {
        const struct gt_thread *thread = entry->pointer;
        ADD_NUMBERS(rows, thread->id, subject->process->parent_pid);
        add_string(rows, gt_subject_label(rocpd->job, GT_LABEL_THREAD, thread->id));
        end_row(rocpd, rows);
    }
}

static void add_agents(struct rocpd *rocpd)
{
    const struct gt_agents *agents = &rocpd->job->subject.agents;
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_AGENT];
    for (size_t i = 0; i < agents->list.count; i++) {
        const struct gt_agent *agent = &agents->list.items[i];
        gt_add_number(rows, agent->node);
        add_string(rows, agent->type);
        ADD_NUMBERS(rows, agent->logical_node, agent->type_index,
                    gt_agent_property(agent, "device_id"));
        add_string(rows, agent->name);
        add_string(rows, agent->model);
        add_string(rows, agent->vendor);
        add_string(rows, agent->product);
        gt_write_agent(&rocpd->json, agent);
        add_json(rocpd, rows);
        end_row(rocpd, rows);
    }
}

static void add_symbols(struct rocpd *rocpd)
{
    struct gt_job *job = rocpd->job;
    struct gt_rows *rows = &rocpd->tables[GT_ROCPD_SYMBOL];
    const enum gt_kernel_names forms[] = {GT_MANGLED_NAMES, job->options->kernel_names};
    for (uint32_t id = 1; id <= job->subject.symbols.count; id++) {
        uint32_t index = job->subject.symbols.items[id - 1];
        const struct gt_symbol *symbol = gt_definition(job->trace, GT_SYMBOL, index);
        gt_add_number(rows, id);
        for (size_t i = 0, size; i < GT_COUNT(forms); i++) {
            const char *name = gt_symbol_name(job->trace, index, forms[i], &size);
            gt_add_bytes(rows, name, size);
        }
        ADD_NUMBERS(rows, symbol->argument_bytes, symbol->shared_bytes, symbol->scratch_bytes,
                    symbol->scalar_registers, symbol->registers, symbol->accumulation_registers);
        gt_write_symbol(&rocpd->json, job, id);
        add_json(rocpd, rows);
        end_row(rocpd, rows);
    }
}

static void bind_process(struct rocpd *rocpd, sqlite3_stmt *statement)
{
    if (!statement)
        return;
    sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, ":guid"), rocpd->guid,
                      GUID_SIZE - 1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":nid"),
                       (sqlite3_int64)(gt_host_hash(rocpd->job) % NODE_ID_LIMIT));
    sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":pid"),
                       rocpd->job->subject.process->pid);
}

static void flush_tables(struct rocpd *rocpd)
{
    for (int table = 0; table < GT_ROCPD_TABLE_COUNT; table++)
        gt_flush_rows(&rocpd->database, &rocpd->tables[table]);
}

static void write_process(struct rocpd *rocpd)
{
    struct gt_job *job = rocpd->job;
    if (job->processes_begun > 1)
        make_guid(rocpd->guid);
    for (int table = 0; table < GT_ROCPD_TABLE_COUNT; table++)
        bind_process(rocpd, rocpd->tables[table].insert);
    bind_process(rocpd, rocpd->add_string);
    bind_process(rocpd, rocpd->find_string);
    add_metadata(rocpd, "guid", rocpd->guid);
    queue_id(rocpd, 0);
    stream_id(rocpd, 0);
    gt_subject_thread(job, job->subject.process->pid);

    gt_walk(job, GT_THREAD_DOMAINS | GT_MEMORY_DOMAINS, GT_WITH_ANCESTORS, add_rows, rocpd);
    gt_walk(job, GT_BIT(GT_KERNEL_DOMAIN), GT_WITH_COUNTERS, add_rows, rocpd);
    gt_walk(job, GT_BIT(GT_COPY_DOMAIN), 0, add_rows, rocpd);
    if (job->options->graph_launches)
        gt_walk_graph_launches(job, add_graph_launch, rocpd);
    add_process(rocpd);
    add_threads(rocpd);
    add_agents(rocpd);
    add_symbols(rocpd);
    flush_tables(rocpd);

    gt_map_free(&rocpd->queues);
    gt_map_free(&rocpd->streams);
    gt_map_free(&rocpd->counters);
    rocpd->strings = (struct strings){0};
}

static sqlite3_stmt *prepare(struct rocpd *rocpd, char *sql)
{
    sqlite3_stmt *statement = gt_prepare(&rocpd->database, sql);
    free(sql);
    return statement;
}

/* A table's real name ends in the uuid, so that databases can be attached side by side. */
static void create_schema(struct rocpd *rocpd, const char *uuid)
{
    bool has_graphs = rocpd->job->options->graph_launches;
    for (int index = 0; index < GT_ROCPD_TABLE_COUNT; index++) {
        if (index == GT_ROCPD_GRAPH_LAUNCH && !has_graphs)
            continue;
        const struct gt_rocpd_table_text *table = &gt_rocpd_tables[index];
        char *name = gt_format("rocpd_%s%s", table->name, uuid);
        char *sql = gt_format("CREATE TABLE %s (%s); CREATE VIEW rocpd_%s AS SELECT * FROM %s",
                              name, table->columns, table->name, name);
        gt_execute(&rocpd->database, sql);
        if (table->row)
            rocpd->tables[index].insert = prepare(
                rocpd, gt_format("INSERT OR FAIL INTO %s SELECT %s FROM batch", name, table->row));
        free(sql);
        free(name);
    }
    for (const char *const *view = gt_rocpd_views; *view; view++)
        gt_execute(&rocpd->database, *view);
    if (has_graphs)
        gt_execute(&rocpd->database, gt_rocpd_graph_view);
    rocpd->add_string = prepare(
        rocpd,
        gt_format("INSERT OR IGNORE INTO rocpd_string%s (string, guid) VALUES (?, :guid)", uuid));
    rocpd->find_string = gt_prepare(
        &rocpd->database, "SELECT id FROM rocpd_string WHERE string = ? AND guid = :guid");
}

static void write_rocpd(struct gt_job *job)
{
    struct rocpd rocpd = {.job = job};
    gt_database_open(&rocpd.database, job);
    make_guid(rocpd.guid);
    char *uuid = gt_format("_%s", rocpd.guid);
    for (char *dash = uuid; (dash = strchr(dash, '-'));)
        *dash = '_';
    create_schema(&rocpd, uuid);
    add_metadata(&rocpd, "schema_version", "3");
    add_metadata(&rocpd, "uuid", uuid);
    free(uuid);
    while (gt_next_process(job))
        write_process(&rocpd);
    gt_write_completeness(&rocpd.json, job);
    add_metadata(&rocpd, "gputap", rocpd.json.start);
    flush_tables(&rocpd);

    for (int table = 0; table < GT_ROCPD_TABLE_COUNT; table++)
        gt_free_rows(&rocpd.tables[table]);
    sqlite3_finalize(rocpd.add_string);
    sqlite3_finalize(rocpd.find_string);
    gt_database_close(&rocpd.database);
    gt_output_close(&rocpd.json);
}

const struct gt_exporter gt_rocpd_exporter = {.destination = GT_TO_FILE, .write = write_rocpd};
#else
const struct gt_exporter gt_rocpd_exporter = {.library = "SQLite"};
#endif
