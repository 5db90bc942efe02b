/* rocprofv3's CSV files, one set for each process. */
#include "export/events.h"
#include "export/output.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

static const char CALL_COLUMNS[] =
    "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp";
static const char *const TRACE_COLUMNS[GT_DOMAIN_COUNT] = {
    [GT_DRIVER_DOMAIN] = CALL_COLUMNS,
    [GT_RUNTIME_DOMAIN] = CALL_COLUMNS,
    [GT_MARKER_DOMAIN] = CALL_COLUMNS,
    [GT_COLLECTIVE_DOMAIN] = CALL_COLUMNS,
    [GT_KERNEL_DOMAIN] =
        "Kind,Agent_Id,Queue_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Id,Kernel_Name,"
        "Correlation_Id,Start_Timestamp,End_Timestamp,LDS_Block_Size,Scratch_Size,VGPR_Count,"
        "Accum_VGPR_Count,SGPR_Count,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,"
        "Grid_Size_X,Grid_Size_Y,Grid_Size_Z",
    [GT_COPY_DOMAIN] = "Kind,Direction,Stream_Id,Source_Agent_Id,Destination_Agent_Id,"
                       "Correlation_Id,Start_Timestamp,End_Timestamp",
    [GT_SCRATCH_DOMAIN] = "Kind,Operation,Agent_Id,Queue_Id,Thread_Id,Alloc_Flags,Start_Timestamp,"
                          "End_Timestamp,Allocation_Size",
    [GT_ALLOCATION_DOMAIN] = "Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,"
                             "Start_Timestamp,End_Timestamp",
};
static const char COUNTER_COLUMNS[] =
    "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,"
    "Kernel_Name,Workgroup_Size,LDS_Block_Size,Scratch_Size,VGPR_Count,Accum_VGPR_Count,SGPR_Count,"
    "Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp";
static const char STATS_COLUMNS[] =
    "Name,Calls,TotalDurationNs,AverageNs,Percentage,MinNs,MaxNs,StdDev";

/* A file that is made only if it gets a row. */
struct table {
    char *path;
    const char *columns;
    struct gt_output out;
};

struct csv {
    struct gt_job *job;
    char *prefix;
    struct table traces[GT_DOMAIN_COUNT], counters;
};

static struct table claim_table(struct csv *csv, const char *stem, const char *ending,
                                const char *columns)
{
    char *name = gt_format("%s%s%s.csv", csv->prefix, stem, ending);
    struct table table = {.path = gt_job_path(csv->job, name), .columns = columns};
    free(name);
    return table;
}

static struct gt_output *rows_of(struct csv *csv, struct table *table)
{
    if (GT_LIKELY(table->out.job))
        return &table->out;
    gt_output_open_path(&table->out, csv->job, table->path);
    for (const char *column = table->columns, *end; *column; column = end + (*end == ',')) {
        end = strchrnul(column, ',');
        gt_write_csv(&table->out, column, end - column);
        gt_write_text(&table->out, *end ? "," : "\n");
    }
    return &table->out;
}

static void close_table(struct table *table)
{
    gt_output_close(&table->out);
    free(table->path);
}

static inline char *put_word(char *at, const char *word)
{
    return gt_put(stpcpy(gt_put(at, ",\""), word), "\"");
}

static inline char *put_name(char *at, const struct gt_name *name)
{
    return mempcpy(gt_put(at, ","), name->quoted, name->quoted_size);
}

static inline char *put_times(char *at, const struct gt_record *record)
{
    return gt_put_number(gt_put_number(at, ",", record->begin), ",", record->end);
}

static inline char *put_id_and_times(char *at, const struct gt_event *event)
{
    return put_times(gt_put_number(at, ",", event->correlation), event->record);
}

static char *put_call(char *at, const struct gt_event *event, uint32_t pid)
{
    at = gt_put_number(put_name(at, event->name), ",", pid);
    return put_id_and_times(gt_put_number(at, ",", event->record->thread), event);
}

static inline char *put_resources(char *at, const struct gt_event *event)
{
    at = gt_put_number(at, ",", gt_lds_block_size(event->kernel));
    at = gt_put_number(at, ",", event->kernel->scratch_bytes);
    at = gt_put_number(at, ",", event->symbol->registers);
    at = gt_put_number(at, ",", event->symbol->accumulation_registers);
    return gt_put_number(at, ",", event->symbol->scalar_registers);
}

static char *put_kernel(char *at, const struct gt_event *event)
{
    const struct gt_kernel *kernel = event->kernel;
    at = put_word(at, event->agent->label);
    at = gt_put_number(at, ",", kernel->work.queue);
    at = gt_put_number(at, ",", kernel->work.stream);
    at = gt_put_number(at, ",", event->record->thread);
    at = gt_put_number(at, ",", event->dispatch);
    at = gt_put_number(at, ",", event->kernel_id);
    at = put_id_and_times(put_name(at, event->name), event);
    at = put_resources(at, event);
    for (size_t axis = 0; axis < GT_COUNT(kernel->block); axis++)
        at = gt_put_number(at, ",", kernel->block[axis]);
    for (size_t axis = 0; axis < GT_COUNT(kernel->grid); axis++)
        at = gt_put_number(at, ",", kernel->grid[axis]);
    return at;
}

static char *put_copy(char *at, const struct gt_event *event)
{
    at = gt_put_number(put_name(at, event->name), ",", event->work->stream);
    return put_id_and_times(put_word(put_word(at, event->source->label), event->target->label),
                            event);
}

static char *put_scratch(char *at, const struct gt_event *event)
{
    at = put_word(put_name(at, event->name), event->agent->label);
    at = gt_put_number(gt_put_number(at, ",", event->memory->queue), ",", event->record->thread);
    at = put_times(gt_put(at, ",0"), event->record);
    return gt_put_number(at, ",", gt_allocation_size(event));
}

static char *put_allocation(char *at, const struct gt_event *event)
{
    const struct gt_agent *agent = gt_allocation_agent(event);
    at = put_word(put_name(at, event->name), agent ? agent->label : "");
    at = gt_put_number(at, ",", gt_allocation_size(event));
    return put_id_and_times(gt_put_address(gt_put(at, ","), event->memory->address), event);
}

static void write_row(void *context, const struct gt_event *event)
{
    struct csv *csv = context;
    struct gt_output *out = rows_of(csv, &csv->traces[event->domain]);
    if (!event->name->quoted)
        gt_quote_name(event->name, gt_write_csv);
    char *at = gt_room(out, event->name->quoted_size);
    at = gt_put(stpcpy(gt_put(at, "\""), gt_sdk_kinds[event->kind].name), "\"");
    switch (event->domain) {
    case GT_KERNEL_DOMAIN: at = put_kernel(at, event); break;
    case GT_COPY_DOMAIN: at = put_copy(at, event); break;
    case GT_SCRATCH_DOMAIN: at = put_scratch(at, event); break;
    case GT_ALLOCATION_DOMAIN: at = put_allocation(at, event); break;
    default: at = put_call(at, event, csv->job->subject.process->pid);
    }
    out->at = gt_put(at, "\n");
}

/* Zero is common, and there may be millions. */
static void write_real(struct gt_output *out, double value, bool is_fixed)
{
    gt_write_text(out, value == 0 ? ",0.00000000e+00" : ",");
    if (is_fixed)
        gt_write_fixed(out, value);
    else if (value != 0)
        gt_print(out, "%.8e", value);
}

static void write_counter_rows(void *context, const struct gt_event *event)
{
    struct csv *csv = context;
    for (size_t i = 0; i < event->counter_count; i++) {
        const struct gt_counter_value *value = &event->counters[i];
        const char *name = gt_text(csv->job->trace, GT_COUNTER, value->counter);
        struct gt_output *out = rows_of(csv, &csv->counters);
        char *at = gt_put_number(gt_room(out, 0), "", event->correlation);
        at = put_word(gt_put_number(at, ",", event->dispatch), event->agent->label);
        at = gt_put_number(at, ",", event->work->queue);
        at = gt_put_number(at, ",", csv->job->subject.process->pid);
        at = gt_put_number(at, ",", event->record->thread);
        at = gt_put_number(at, ",", gt_grid_size(event->kernel));
        out->at = gt_put(gt_put_number(at, ",", event->kernel_id), ",");
        gt_write_name(out, event->name, gt_write_csv);
        at = gt_put_number(gt_room(out, 0), ",", gt_workgroup_size(event->kernel));
        out->at = gt_put(put_resources(at, event), ",");
        gt_write_csv(out, name, strlen(name));
        write_real(out, value->sum, value->sum >= 1);
        out->at = gt_put(put_times(gt_room(out, 0), event->record), "\n");
    }
}

static void write_traces(struct csv *csv)
{
    static const uint64_t walks[] = {GT_CALL_DOMAINS, GT_BIT(GT_MARKER_DOMAIN), GT_MEMORY_DOMAINS,
                                     GT_BIT(GT_KERNEL_DOMAIN), GT_BIT(GT_COPY_DOMAIN)};
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++)
        csv->traces[domain] =
            claim_table(csv, gt_domains[domain].file, "_trace", TRACE_COLUMNS[domain]);
    for (size_t i = 0; i < GT_COUNT(walks); i++)
        gt_walk(csv->job, walks[i], 0, write_row, csv);
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++)
        close_table(&csv->traces[domain]);
    csv->counters = claim_table(csv, "counter", "_collection", COUNTER_COLUMNS);
    gt_walk_counters(csv->job, write_counter_rows, csv);
    close_table(&csv->counters);
}

static void write_stats_row(struct gt_output *out, const char *name, size_t size,
                            const struct gt_sums *times, uint64_t whole)
{
    const double least_fixed = 0.01, percent = gt_sums_percent(times, whole),
                 mean = gt_sums_mean(times), deviation = sqrt(gt_sums_variance(times));
    gt_write_csv(out, name, size);
    out->at = gt_put_number(gt_put_number(gt_room(out, 0), ",", times->calls), ",", times->sum);
    write_real(out, mean, mean > least_fixed);
    gt_print(out, percent >= 1 ? ",%.2f" : percent > least_fixed ? ",%.4f" : ",%.3e", percent);
    out->at = gt_put_number(gt_put_number(gt_room(out, 0), ",", times->min), ",", times->max);
    write_real(out, deviation, deviation > least_fixed);
    gt_write_text(out, "\n");
}

static void write_domain_stats(struct csv *csv)
{
    const struct gt_sums *domains = csv->job->ledger.domains;
    struct table table = claim_table(csv, "domain", "_stats", STATS_COLUMNS);
    uint64_t whole = 0, left = 0;
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++) {
        whole += domains[domain].sum;
        left |= domains[domain].calls ? GT_BIT(domain) : 0;
    }
    while (left) {
        int largest = __builtin_ctzll(left);
        for (int domain = largest; domain < GT_DOMAIN_COUNT; domain++)
            if ((left & GT_BIT(domain)) && domains[domain].sum > domains[largest].sum)
                largest = domain;
        const char *name = gt_domains[largest].column;
        write_stats_row(rows_of(csv, &table), name, strlen(name), &domains[largest], whole);
        left &= ~GT_BIT(largest);
    }
    close_table(&table);
}

/* Without statistics the names are claimed all the same, which removes an earlier run's files. */
static void write_stats(struct csv *csv)
{
    struct gt_job *job = csv->job;
    struct table tables[GT_DOMAIN_COUNT];
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++)
        tables[domain] = claim_table(csv, gt_domains[domain].file, "_stats", STATS_COLUMNS);
    gt_rank_totals(job);
    for (const struct gt_total *total = NULL; (total = gt_next_total(job, GT_ALL_DOMAINS, total));)
        write_stats_row(rows_of(csv, &tables[total->domain]), total->name, total->size,
                        &total->times, job->ledger.domains[total->domain].sum);
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++)
        close_table(&tables[domain]);
    write_domain_stats(csv);
    gt_clear_totals(job);
}

static void write_agents(struct csv *csv)
{
    struct gt_output columns = {0};
    gt_print(&columns, "Node_Id,Logical_Node_Id,Agent_Type,");
    for (const char *const *column = gt_agent_columns; *column; column++)
        gt_print(&columns, "%s,", *column);
    gt_print(&columns, "Name,Vendor_Name,Product_Name,Model_Name");
    struct table table = claim_table(csv, "agent", "_info", columns.start);
    struct gt_output *out = rows_of(csv, &table);
    const struct gt_agents *agents = &csv->job->subject.agents;
    for (size_t i = 0; i < agents->list.count; i++) {
        const struct gt_agent *agent = &agents->list.items[i];
        const char *texts[] = {agent->name, agent->vendor, agent->product, agent->model};
        gt_print(out, "%u,%u,\"%s\"", agent->node, agent->logical_node, agent->type);
        for (const char *const *column = gt_agent_columns; *column; column++)
            gt_print(out, ",%" PRIu64, gt_agent_property(agent, *column));
        for (size_t text = 0; text < GT_COUNT(texts); text++) {
            gt_write_text(out, ",");
            gt_write_csv(out, texts[text], strlen(texts[text]));
        }
        gt_write_text(out, "\n");
    }
    close_table(&table);
    gt_output_close(&columns);
}

/* Ids are unique only within a process, and most files have no column that tells which. */
static char *process_prefix(const struct gt_job *job, struct gt_map *used)
{
    if (job->processes.count == 1)
        return gt_format("%s", job->name);
    const struct gt_process *process = job->subject.process;
    char *place = process->rank >= 0 ? gt_format("rank%d", process->rank)
                                     : gt_format("%.64s", job->subject.host);
    for (char *c = place; *c; c++)
        if (!isalnum((uint8_t)*c) && *c != '.')
            *c = '-';
    uint64_t key = XXH3_64bits_withSeed(place, strlen(place), process->pid) | 1;
    uint64_t earlier = gt_map_entry(used, key)->value++;
    char *prefix =
        earlier ? gt_format("%s%s_%u.%" PRIu64 "_", job->name, place, process->pid, earlier + 1)
                : gt_format("%s%s_%u_", job->name, place, process->pid);
    free(place);
    return prefix;
}

static void write_csv(struct gt_job *job)
{
    struct gt_map prefixes = {0};
    job->keeps_totals = !job->options->without_stats;
    while (gt_next_process(job)) {
        struct csv csv = {.job = job, .prefix = process_prefix(job, &prefixes)};
        write_agents(&csv);
        write_traces(&csv);
        write_stats(&csv);
        free(csv.prefix);
    }
    gt_map_free(&prefixes);
}

const struct gt_exporter gt_csv_exporter = {.destination = GT_TO_PREFIX, .write = write_csv};
