#include "analyze/report.h"

#include "analyze/activity.h"
#include "analyze/health.h"
#include "analyze/occupancy.h"
#include "analyze/summary.h"

#include <inttypes.h>
#include <string.h>

void gt_put_spread(json_object *row, const struct gt_times *times)
{
    gt_put_number(row, "total_ns", times->total);
    gt_put_known(row, "min_ns", times->min, times->count);
    gt_put_known(row, "median_ns", gt_times_quantile(times, 0.5), gt_times_samples(times));
    gt_put_known(row, "p99_ns", gt_times_quantile(times, 0.99), gt_times_samples(times));
    gt_put_known(row, "max_ns", times->max, times->count);
    gt_put_rounded(row, "stddev_ns", gt_times_deviation(times));
    if (!gt_times_samples(times))
        gt_put(row, "stddev_ns", NULL);
}

static void put_totals(json_object *row, const struct gt_line *line)
{
    gt_put_number(row, "calls", line->calls);
    gt_put_spread(row, &line->times);
    if (line->calls > line->times.count)
        gt_put_number(row, "bad_times", line->calls - line->times.count);
}

/* What the rows of the long lists are made from. */
struct source {
    struct gt_analysis *analysis;
    const struct gt_line **shapes; /* kernel by kernel */
    size_t *first_shapes;          /* by the index of a kernel's line, and one more */
};

static struct source *source_of(json_object *source)
{
    return json_object_get_userdata(source);
}

static struct gt_stats *stats_of(json_object *source)
{
    return source_of(source)->analysis->stats;
}

static void release_source(json_object *object, void *data)
{
    (void)object;
    struct source *source = data;
    gt_analysis_free(source->analysis);
    free(source->shapes);
    free(source->first_shapes);
    free(source);
}

static const struct gt_line *kernel_of(struct gt_stats *stats, const struct gt_line *shape)
{
    return gt_kernel_line(stats, gt_shape_of(shape)->symbol);
}

/* Takes the analysis. A counting sort keeps each kernel's costliest shape first. */
static json_object *new_source(struct gt_analysis *analysis)
{
    struct gt_stats *stats = analysis->stats;
    size_t kernels = stats->kernels.lines.count, shapes = stats->shapes.lines.count;
    struct source *source = gt_zeroed(1, sizeof *source);
    *source = (struct source){analysis, gt_zeroed(shapes, sizeof(struct gt_line *)),
                              gt_zeroed(kernels + 1, sizeof(size_t))};
    for (size_t i = 0; i < shapes; i++)
        source->first_shapes[kernel_of(stats, stats->shapes.lines.items[i])->index]++;
    for (size_t i = 0; i < kernels; i++)
        source->first_shapes[i + 1] += source->first_shapes[i];
    for (size_t i = shapes; i--;) {
        const struct gt_line *shape = stats->shapes.lines.items[i];
        source->shapes[--source->first_shapes[kernel_of(stats, shape)->index]] = shape;
    }
    return gt_new_source(source, release_source);
}

static const struct gt_line *put_line(json_object *row, const struct gt_table *table, size_t index)
{
    const struct gt_line *line = table->lines.items[index];
    gt_put(row, "name", gt_json_text(line->name, line->name_size));
    put_totals(row, line);
    return line;
}

static void fill_copy(json_object *row, json_object *source, size_t index)
{
    gt_put_number(row, "bytes", put_line(row, &stats_of(source)->copies, index)->bytes);
}

static void fill_call(json_object *row, json_object *source, size_t index)
{
    gt_put_number(row, "errors", put_line(row, &stats_of(source)->calls, index)->failures);
}

static void fill_range(json_object *row, json_object *source, size_t index)
{
    const struct gt_stats *stats = stats_of(source);
    const struct gt_line *line = put_line(row, &stats->ranges, index);
    gt_put_text(row, "domain",
                line->tag ? gt_text(stats->trace, GT_STRING, (uint32_t)line->tag) : NULL);
    gt_put_number(row, "device_ns", line->device_ns);
    gt_put_number(row, "operations", line->operations);
}

/* The rank in the job if there is one, and else the one in the communicator. */
static int32_t rank_of(const struct gt_analysis *analysis, uint32_t index)
{
    const struct gt_process *process = gt_definition(analysis->trace, GT_PROCESS, index);
    return process->rank >= 0 ? process->rank : analysis->collectives.lateness[index].rank;
}

static void fill_collective(json_object *row, json_object *source, size_t index)
{
    const struct gt_analysis *analysis = source_of(source)->analysis;
    const struct gt_line *line = put_line(row, &analysis->collectives.table, index);
    const struct gt_straggler *last = &analysis->collectives.stragglers.items[line->index];
    gt_put_known(row, "last_rank", (uint64_t)rank_of(analysis, last->process), last->times_last);
    gt_put_number(row, "times_last", last->times_last);
    gt_put_number(row, "waited_ns", last->waited_ns);
    gt_put_number(row, "bytes", line->bytes);
    gt_put_number(row, "ranks", line->tag);
    gt_put_number(row, "device_ns", line->device_ns);
}

static void put_shape(json_object *row, const struct gt_trace *trace, const struct gt_shape *shape,
                      const char *kernel_symbol)
{
    json_object *grid = gt_put(row, "grid", gt_new_list()),
                *block = gt_put(row, "block", gt_new_list());
    for (size_t i = 0; i < GT_COUNT(shape->grid); i++) {
        gt_add(grid, gt_allocated(json_object_new_int64((int64_t)(shape->grid[i] & INT64_MAX))));
        gt_add(block, gt_allocated(json_object_new_int64(shape->block[i])));
    }
    const struct gt_symbol *symbol = gt_definition(trace, GT_SYMBOL, shape->symbol);
    gt_put_known(row, "registers", symbol->registers, symbol->registers);
    gt_put_number(row, "shared_bytes", shape->shared_bytes);
    gt_put_number(row, "scratch_bytes", shape->scratch_bytes);
    if (strcmp(gt_text(trace, GT_SYMBOL, shape->symbol), kernel_symbol) != 0)
        gt_put_text(row, "symbol", gt_text(trace, GT_SYMBOL, shape->symbol));
}

static void fill_shape(json_object *row, json_object *source, size_t index)
{
    struct gt_stats *stats = stats_of(source);
    const struct gt_line *line = source_of(source)->shapes[index];
    put_shape(row, stats->trace, gt_shape_of(line),
              gt_text(stats->trace, GT_SYMBOL, kernel_of(stats, line)->example));
    struct gt_occupancy occupancy = gt_occupancy_of(stats->trace, line->example, gt_shape_of(line));
    gt_put_known(row, "blocks_per_unit", occupancy.blocks, occupancy.blocks);
    gt_put_known(row, "occupancy_percent", occupancy.percent, occupancy.blocks);
    gt_put_text(row, "limited_by", occupancy.limit);
    put_totals(row, line);
}

static void fill_kernel(json_object *row, json_object *source, size_t index)
{
    const struct gt_stats *stats = stats_of(source);
    const struct gt_line *line = put_line(row, &stats->kernels, index);
    const size_t *first = &source_of(source)->first_shapes[line->index];
    gt_put_text(row, "symbol", gt_text(stats->trace, GT_SYMBOL, line->example));
    gt_put(
        row, "shapes",
        gt_new_lazy_list((struct gt_lazy_list){source, fill_shape, first[0], first[1] - first[0]}));
}

static void fill_graph_node(json_object *row, json_object *source, size_t index)
{
    struct gt_analysis *analysis = source_of(source)->analysis;
    const struct gt_node *node = &analysis->origins.nodes.items[index];
    gt_put_text(row, "name",
                node->copy_type == GT_COPY_TYPE_COUNT
                    ? gt_kernel_name(analysis->trace, node->symbol)
                    : gt_copy_name(node->copy_type));
    gt_put_number(row, "graph", node->graph);
    gt_put_number(row, "node", node->node);
    gt_put_number(row, "calls", node->calls);
    gt_put_number(row, "total_ns", node->total_ns);
    gt_put_number(row, "min_ns", node->min_ns);
    gt_put_number(row, "max_ns", node->max_ns);
    gt_put_text(row, "captured_in", node->captured_in ? node->captured_in->name : NULL);
    const struct gt_site_view *view =
        gt_view_site(&analysis->origins.sites, analysis->trace, node->site, node->symbol);
    gt_put_text(row, "operator", view->operators.count ? view->operators.items[0] : NULL);
    gt_put_text(row, "launched_by", view->launcher ? view->launcher->text : NULL);
}

static void put_tables(json_object *report, json_object *source)
{
    const struct gt_analysis *analysis = source_of(source)->analysis;
    const struct gt_stats *stats = analysis->stats;
    const struct {
        const char *key;
        struct gt_lazy_list rows;
    } tables[] = {
        {"kernels", {source, fill_kernel, 0, stats->kernels.lines.count}},
        {"copies", {source, fill_copy, 0, stats->copies.lines.count}},
        {"api", {source, fill_call, 0, stats->calls.lines.count}},
        {"ranges", {source, fill_range, 0, stats->ranges.lines.count}},
        {"graph_nodes", {source, fill_graph_node, 0, analysis->origins.nodes.count}},
        {"collectives", {source, fill_collective, 0, analysis->collectives.table.lines.count}},
    };
    for (size_t i = 0; i < GT_COUNT(tables); i++)
        gt_put(report, tables[i].key, gt_new_lazy_list(tables[i].rows));
}

static void put_late_ranks(json_object *report, const struct gt_analysis *analysis)
{
    const struct gt_collectives *collectives = &analysis->collectives;
    json_object *list = gt_put(report, "late_ranks", gt_new_list());
    for (uint32_t process = 1; process <= gt_definition_count(analysis->trace, GT_PROCESS);
         process++) {
        const struct gt_lateness *lateness = &collectives->lateness[process];
        if (!lateness->times_last)
            continue;
        json_object *row = gt_add(list, gt_new_object());
        gt_put_process_name(row, analysis->trace, process);
        gt_put_signed(row, "rank", rank_of(analysis, process));
        const struct gt_line *gpu =
            analysis->gpus.table.lines.items[analysis->gpus.of_device[lateness->device]];
        gt_put_text(row, "device", lateness->device ? gpu->name : NULL);
        gt_put_number(row, "collectives", lateness->arrivals);
        gt_put_number(row, "times_last", lateness->times_last);
        gt_put_number(row, "times_beyond_clock_error", lateness->times_beyond_error);
        gt_put_number(row, "mean_lag_ns", lateness->lag_ns / lateness->times_last);
        gt_put_number(row, "total_ns", lateness->waited_ns);
    }
    gt_sort_by_total(list);
    gt_put_number(report, "matched_collectives", collectives->matched);
}

static void warn(json_object *report, uint64_t count, const char *one, const char *many,
                 const char *rest)
{
    if (count)
        gt_add(gt_get(report, "warnings"),
               gt_json_format("%s %s", gt_counted(count, one, many).text, rest));
}

static void put_caveats(json_object *report, const struct gt_analysis *analysis)
{
    gt_put_number(report, "bad_times", analysis->bad_times);
    gt_put_number(report, "shifted_times", analysis->shifted);
    warn(report, analysis->bad_times, "operation has", "operations have",
         "impossible device times, which are left out of all totals");
    warn(report, analysis->collectives.partial, "collective was", "collectives were",
         "not seen on every rank, so a missing rank may be the late one");
    warn(report, analysis->collectives.skipped, "arrival at a collective is",
         "arrivals at collectives are", "left out of the late ranks; --from and --to select fewer");
    warn(report, analysis->origins.unlisted_nodes, "operation is", "operations are",
         "left out of the graph nodes, of which there are too many");
    json_object *processes = gt_get(report, "processes");
    for (size_t i = 0; i < gt_length(processes); i++)
        gt_put_flag(gt_item(processes, i), "totals_only", analysis->totals_only[i + 1]);
    warn(report, gt_sum(processes, "totals_only"), "process", "processes",
         "kept totals only; medians, spreads, shapes, steps, exchanges, findings and the ranges' "
         "device time rest on the others");
    if (analysis->options.step && !gt_get(report, "steps"))
        gt_add(gt_get(report, "warnings"),
               gt_json_format(
                   "fewer than two ranges named \"%s\" launched work, so there are no steps",
                   analysis->options.step));
    if (analysis->why_no_exchanges)
        gt_add(gt_get(report, "warnings"),
               gt_json_format("the ranges named \"%s\" show no late rank: %s",
                              analysis->options.exchange, analysis->why_no_exchanges));
}

json_object *gt_report(struct gt_trace *trace, struct gt_analysis_options options)
{
    struct gt_analysis *analysis = gt_analyze(trace, options);
    json_object *source = new_source(analysis);
    json_object *report = gt_new_object(), *processes = gt_activity_json(trace);
    gt_trace_verify(trace);
    gt_put_health(report, trace);
    gt_put_missing_ranks(report, trace);
    char *contents = gt_describe_contents(trace);
    gt_put_text(report, "contents", contents);
    free(contents);
    if (gt_why_empty(trace))
        gt_add(gt_get(report, "warnings"), gt_json_format("%s", gt_why_empty(trace)));
    uint64_t begin = gt_trace_status(trace)->begin;
    gt_put_known(report, "from_ns", options.from - begin, options.from > begin);
    gt_put_known(report, "to_ns", options.to - begin, options.to);

    gt_put(report, "findings", gt_new_list());
    gt_put(report, "processes", processes);
    gt_put_devices(report, analysis);
    gt_put_steps(report, analysis);
    put_tables(report, source);
    gt_put_sites(report, analysis);
    put_late_ranks(report, analysis);
    put_caveats(report, analysis);
    gt_put_counters(report, trace, (struct gt_selection){.from = options.from, .to = options.to});
    gt_put_findings(report, analysis);
    json_object_put(source);
    return report;
}
