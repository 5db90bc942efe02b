#include "analyze/report.h"

#include "analyze/activity.h"
#include "analyze/health.h"
#include "analyze/summary.h"

#include <inttypes.h>
#include <string.h>

enum { FEWEST_STEPS = 2 };
static const double SLOWEST_SHARE = 0.01;

static void put_spread(json_object *row, const struct gt_times *times)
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
    put_spread(row, &line->times);
    if (line->calls > line->times.count)
        gt_put_number(row, "bad_times", line->calls - line->times.count);
}

typedef void details(json_object *row, const struct gt_analysis *analysis,
                     const struct gt_line *line);

static json_object *put_table(json_object *report, const char *key,
                              const struct gt_analysis *analysis, const struct gt_table *table,
                              details *put_details)
{
    json_object *list = gt_put(report, key, gt_new_list());
    for (size_t i = 0; i < table->lines.count; i++) {
        const struct gt_line *line = table->lines.items[i];
        json_object *row = gt_add(list, gt_new_object());
        gt_put(row, "name", gt_json_text(line->name, line->name_size));
        put_totals(row, line);
        put_details(row, analysis, line);
    }
    return list;
}

static void kernel_details(json_object *row, const struct gt_analysis *analysis,
                           const struct gt_line *line)
{
    gt_put_text(row, "symbol", gt_text(analysis->trace, GT_SYMBOL, line->example));
    gt_put(row, "shapes", gt_new_list());
}

static void copy_details(json_object *row, const struct gt_analysis *analysis,
                         const struct gt_line *line)
{
    (void)analysis;
    gt_put_number(row, "bytes", line->bytes);
}

static void call_details(json_object *row, const struct gt_analysis *analysis,
                         const struct gt_line *line)
{
    (void)analysis;
    gt_put_number(row, "errors", line->failures);
}

static void range_details(json_object *row, const struct gt_analysis *analysis,
                          const struct gt_line *line)
{
    gt_put_text(row, "domain",
                line->tag ? gt_text(analysis->trace, GT_STRING, (uint32_t)line->tag) : NULL);
    gt_put_number(row, "device_ns", line->device_ns);
    gt_put_number(row, "operations", line->operations);
}

static void collective_details(json_object *row, const struct gt_analysis *analysis,
                               const struct gt_line *line)
{
    copy_details(row, analysis, line);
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

static void put_kernels(json_object *report, const struct gt_analysis *analysis)
{
    struct gt_stats *stats = analysis->stats;
    json_object *kernels = put_table(report, "kernels", analysis, &stats->kernels, kernel_details);
    json_object **shapes_of = gt_zeroed(stats->kernels.lines.count, sizeof(json_object *));
    for (size_t i = 0; i < stats->kernels.lines.count; i++)
        shapes_of[stats->kernels.lines.items[i]->index] = gt_get(gt_item(kernels, i), "shapes");
    for (size_t i = 0; i < stats->shapes.lines.count; i++) {
        const struct gt_line *line = stats->shapes.lines.items[i];
        const struct gt_line *kernel = gt_kernel_line(stats, gt_shape_of(line)->symbol);
        json_object *row = gt_add(shapes_of[kernel->index], gt_new_object());
        put_shape(row, analysis->trace, gt_shape_of(line),
                  gt_text(analysis->trace, GT_SYMBOL, kernel->example));
        put_totals(row, line);
    }
    free(shapes_of);
}

static void put_graph_nodes(json_object *report, const struct gt_analysis *analysis)
{
    json_object *list = gt_put(report, "graph_nodes", gt_new_list());
    for (size_t i = 0; i < analysis->origins.nodes.count; i++) {
        const struct gt_node *node = &analysis->origins.nodes.items[i];
        json_object *row = gt_add(list, gt_new_object());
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
        gt_put_text(row, "captured_in",
                    node->capture_scope ? gt_text(analysis->trace, GT_SCOPE, node->capture_scope)
                                        : NULL);
    }
}

static void add_step_part(json_object *parts, const char *name, const double ns[3])
{
    json_object *row = gt_add(parts, gt_new_object());
    gt_put_text(row, "name", name);
    gt_put_rounded(row, "mean_ns", ns[0]);
    gt_put_rounded(row, "typical_ns", ns[1]);
    gt_put_rounded(row, "slowest_ns", ns[2]);
    gt_put_signed(row, "extra_ns",
                  gt_get_signed(row, "slowest_ns") - gt_get_signed(row, "typical_ns"));
}

static void put_steps(json_object *report, const struct gt_steps *steps)
{
    static const char *const names[GT_WORK_CLASS_COUNT] = {[GT_MATRIX_WORK] = "matrix products",
                                                           [GT_ATTENTION_WORK] = "attention",
                                                           [GT_OTHER_WORK] = "other kernels",
                                                           [GT_COLLECTIVE_WORK] = "collectives",
                                                           [GT_COPY_WORK] = "copies"};
    json_object *object =
        gt_put(report, "steps", steps->times.count >= FEWEST_STEPS ? gt_new_object() : NULL);
    if (!object)
        return;
    gt_put_text(object, "range", steps->range);
    gt_put_number(object, "count", steps->times.count);
    put_spread(object, &steps->times);
    const struct gt_step_parts groups[] = {gt_steps_between(steps, 0, 1),
                                           gt_steps_between(steps, 0.25, 0.75),
                                           gt_steps_between(steps, 1 - SLOWEST_SHARE, 1)};
    json_object *parts = gt_put(object, "parts", gt_new_list());
    double idle[GT_COUNT(groups)], ns[GT_COUNT(groups)];
    for (size_t g = 0; g < GT_COUNT(groups); g++)
        idle[g] = groups[g].total_ns / groups[g].steps;
    for (size_t class = 0; class < GT_WORK_CLASS_COUNT; class ++) {
        for (size_t g = 0; g < GT_COUNT(groups); g++)
            idle[g] -= ns[g] = groups[g].class_ns[class] / groups[g].steps;
        if (ns[0] > 0)
            add_step_part(parts, names[class], ns);
    }
    add_step_part(parts, "idle", idle);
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
        if (!gt_get(row, "rank"))
            gt_put_signed(row, "rank", lateness->rank);
        const struct gt_line *gpu =
            analysis->gpus.table.lines.items[analysis->gpus.of_device[lateness->device]];
        gt_put_text(row, "device", lateness->device ? gpu->name : NULL);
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
         "kept totals only; medians, spreads, shapes, steps, findings and the ranges' device time "
         "rest on the others");
    if (analysis->options.step && !gt_get(report, "steps"))
        gt_add(gt_get(report, "warnings"),
               gt_json_format(
                   "fewer than two ranges named \"%s\" launched work, so there are no steps",
                   analysis->options.step));
}

json_object *gt_report(struct gt_trace *trace, struct gt_analysis_options options)
{
    struct gt_analysis *analysis = gt_analyze(trace, options);
    const struct gt_stats *stats = analysis->stats;
    json_object *report = gt_new_object(), *processes = gt_activity_json(trace);
    gt_trace_verify(trace);
    gt_put_health(report, trace);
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
    put_steps(report, &analysis->steps);
    put_kernels(report, analysis);
    put_table(report, "copies", analysis, &stats->copies, copy_details);
    put_table(report, "api", analysis, &stats->calls, call_details);
    put_table(report, "ranges", analysis, &stats->ranges, range_details);
    put_graph_nodes(report, analysis);
    put_table(report, "collectives", analysis, &analysis->collectives.table, collective_details);
    put_late_ranks(report, analysis);
    put_caveats(report, analysis);
    gt_put_findings(report, analysis);
    gt_analysis_free(analysis);
    return report;
}
