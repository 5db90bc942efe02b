/* The report for a terminal. It is printed from the JSON document, so the two cannot disagree. */
#include "analyze/activity.h"
#include "analyze/health.h"
#include "analyze/report.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_QUIET_PROCESSES = 4, MOST_CAPTURES = 8 };

static struct gt_figure time_of(const json_object *object, const char *key)
{
    return gt_time_text(gt_get_number(object, key));
}

/* Adds a copy of a row to a list, so that cells for the text alone can be put into it. */
static json_object *add_copy(json_object *list, const json_object *row)
{
    json_object *copy = gt_add(list, gt_new_object());
    for (struct lh_entry *entry = json_object_get_object(row)->head; entry; entry = entry->next)
        gt_put(copy, lh_entry_k(entry), json_object_get(lh_entry_v(entry)));
    return copy;
}

/* Prints a table whose rows get further cells from a function. It has no shares of a sum. */
static void print_with(const struct gt_page *page, const char *title, const json_object *rows,
                       const struct gt_column *columns, void (*put_cells)(json_object *row))
{
    json_object *copies = gt_new_list();
    for (size_t i = 0; i < gt_length(rows); i++)
        if (i < page->most_rows)
            put_cells(add_copy(copies, gt_item(rows, i)));
        else
            gt_add(copies, NULL);
    gt_print_table(page, title, copies, columns);
    json_object_put(copies);
}

/* Each capture as the options that select it. Several processes may have noted the same switch. */
static void print_captures(FILE *out, const json_object *switches, uint64_t duration)
{
    if (!gt_length(switches) || !duration)
        return;
    fputs("  Capture was not on all the time. Single captures:\n", out);
    for (size_t i = 0, shown = 0; i < gt_length(switches); shown++) {
        if (shown == MOST_CAPTURES) {
            fputs("    and more\n", out);
            return;
        }
        const json_object *first = gt_item(switches, i);
        while (gt_get_number(gt_item(switches, i), "on"))
            i++;
        while (gt_item(switches, i) && !gt_get_number(gt_item(switches, i), "on"))
            i++;
        uint64_t from = gt_get_number(first, "on") ? gt_get_number(first, "at_ns") : 0;
        /* Work may end after its capture, so the window reaches to the next one. */
        uint64_t to = gt_get_number(gt_item(switches, i), "at_ns") / GT_MICROSECOND;
        from /= GT_MICROSECOND;
        if (to > from)
            fprintf(out, "    --from %" PRIu64 "us --to %" PRIu64 "us\n", from, to);
        else if (!gt_item(switches, i) && from * GT_MICROSECOND <= duration)
            fprintf(out, "    --from %" PRIu64 "us\n", from);
    }
}

static void print_opening(FILE *out, const json_object *report)
{
    gt_print_paragraph(out, "", "%s", gt_get_text(report, "contents"));
    gt_print_health(out, "  ", report);
    if (gt_get(report, "from_ns") || gt_get(report, "to_ns"))
        gt_print_paragraph(out, "  ", "What follows covers the time from %s to %s.",
                           time_of(report, "from_ns").text,
                           gt_get(report, "to_ns") ? time_of(report, "to_ns").text : "the end");
    const json_object *selections = gt_get(report, "selections");
    for (size_t i = 0; i < gt_length(selections); i++)
        gt_print_paragraph(out, "  ", "Recorded with %s. Other work looks like idle time.",
                           json_object_get_string(gt_item(selections, i)));
    print_captures(out, gt_get(report, "capture_switches"), gt_get_number(report, "duration_ns"));
    if (!gt_get(report, "clock_error_ns"))
        gt_print_paragraph(out, "  ",
                           "Hosts are aligned by their wall clocks, whose error is unknown.");
    else if (gt_get_number(report, "clock_error_ns"))
        gt_print_paragraph(out, "  ", "Hosts are aligned to within %s.",
                           time_of(report, "clock_error_ns").text);
}

static void print_findings(FILE *out, const json_object *report)
{
    const json_object *findings = gt_get(report, "findings");
    double whole = (double)gt_get_number(report, "examined_ns");
    if (gt_length(findings))
        fputs("\nFindings\n", out);
    for (size_t i = 0; i < gt_length(findings); i++) {
        const json_object *finding = gt_item(findings, i);
        char *number = gt_format("  %zu. ", i + 1);
        gt_print_paragraph(out, number, "%s: %s, %s of device time.", gt_get_text(finding, "title"),
                           time_of(finding, "total_ns").text,
                           gt_share_text((double)gt_get_number(finding, "total_ns"), whole).text);
        gt_print_paragraph(out, "     ", "%s", gt_get_text(finding, "evidence"));
        gt_print_paragraph(out, "     Try: ", "%s", gt_get_text(finding, "advice"));
        free(number);
    }
}

/* Each process that has something to tell is shown, however many there are. */
static void print_processes(const struct gt_page *page, const json_object *processes)
{
    size_t quiet = 0;
    for (size_t i = 0; i < gt_length(processes); i++)
        quiet += gt_ended_quietly(gt_item(processes, i));
    bool all = quiet <= MOST_QUIET_PROCESSES || page->most_rows == SIZE_MAX;
    if (gt_length(processes))
        fputs("\nProcesses\n", page->out);
    for (size_t i = 0; i < gt_length(processes); i++)
        if (all || !gt_ended_quietly(gt_item(processes, i)))
            gt_print_process(page->out, gt_item(processes, i));
    if (!all)
        fprintf(page->out, "  %s processes ended normally\n", gt_count_text(quiet).text);
}

static void put_device_cells(json_object *row)
{
    const json_object *users = gt_get(row, "used_by"), *first = gt_item(users, 0);
    bool ranked = gt_get(first, "rank");
    char *others = gt_length(users) > 1 ? gt_format(" +%zu", gt_length(users) - 1) : NULL;
    if (first)
        gt_put(row, "user",
               gt_json_format("%s in %s %s%s", gt_get_text(first, "index"), ranked ? "rank" : "pid",
                              gt_get_text(first, ranked ? "rank" : "pid"), others ? others : ""));
    gt_put(row, "label",
           gt_json_format("%.16s %s", gt_get_text(row, "name"), gt_get_text(row, "id")));
    free(others);
}

static void add_use(json_object *rows, const char *name, uint64_t ns, uint64_t hidden_ns)
{
    if (!ns && !hidden_ns)
        return;
    json_object *row = gt_add(rows, gt_new_object());
    gt_put_number(row, "total_ns", ns);
    gt_put(row, "name",
           hidden_ns ? gt_json_format("%s (%s more hide behind kernels)", name,
                                      gt_time_text(hidden_ns).text)
                     : gt_json_format("%s", name));
}

static void print_devices(const struct gt_page *page, const json_object *report)
{
    static const struct gt_column columns[] = {
        GT_TIME_COLUMN("Busy", "busy_ns"), GT_SHARE_COLUMN("Share", "busy_ns", "span_ns"),
        GT_TIME_COLUMN("Idle", "idle_ns"), GT_COUNT_COLUMN("Operations", "operations"),
        GT_WORDS_COLUMN("Index", "user"),  GT_NAME_COLUMN("Device", "label")};
    static const struct gt_column uses[] = {GT_TIME_COLUMN("Time", "total_ns"),
                                            GT_SHARE_COLUMN("Share", "total_ns", NULL),
                                            GT_NAME_COLUMN("Use", "name")};
    const json_object *devices = gt_get(report, "devices"), *causes = gt_get(report, "idle_causes");
    print_with(page, "Devices, from their first operation to their last", devices, columns,
               put_device_cells);

    json_object *rows = gt_new_list();
    add_use(rows, "computing", gt_sum(devices, "compute_ns"), 0);
    add_use(rows, "collectives alone", gt_sum(devices, "exposed_collective_ns"),
            gt_sum(devices, "hidden_collective_ns"));
    add_use(rows, "copies alone", gt_sum(devices, "exposed_copy_ns"),
            gt_sum(devices, "hidden_copy_ns"));
    add_use(rows, "busy, in processes that kept totals only",
            gt_sum(devices, "busy_ns") - gt_sum(rows, "total_ns"), 0);
    for (size_t i = 0; i < gt_length(causes); i++) {
        const json_object *cause = gt_item(causes, i), *range = gt_item(gt_get(cause, "ranges"), 0);
        char *where = gt_get(range, "name")
                          ? gt_format(" (%s inside \"%s\")", time_of(range, "total_ns").text,
                                      gt_get_text(range, "name"))
                          : NULL;
        gt_put(add_copy(rows, cause), "name",
               gt_json_format("idle: %s%s", gt_get_text(cause, "name"), where ? where : ""));
        free(where);
    }
    gt_print_table(page, "Where the devices' time went", rows, uses);
    json_object_put(rows);
}

/* In microseconds, rounded outwards, as report and export take it. */
static void put_example_cells(json_object *row)
{
    gt_put(row, "span",
           gt_json_format("%" PRIu64 "us %" PRIu64 "us",
                          gt_get_number(row, "from_ns") / GT_MICROSECOND,
                          gt_get_number(row, "to_ns") / GT_MICROSECOND + 1));
}

static void print_steps(const struct gt_page *page, const json_object *steps)
{
    static const struct gt_column columns[] = {GT_TIME_COLUMN("Mean", "mean_ns"),
                                               GT_SHARE_COLUMN("Share", "mean_ns", NULL),
                                               GT_TIME_COLUMN("Typical", "typical_ns"),
                                               GT_TIME_COLUMN("Slowest 1%", "slowest_ns"),
                                               {"Extra", "extra_ns", GT_CELL_TIME_CHANGE, NULL},
                                               GT_NAME_COLUMN("Part", "name")};
    static const struct gt_column examples[] = {
        GT_TIME_COLUMN("Time", "total_ns"), GT_WORDS_COLUMN("--from, --to", "span"),
        GT_WORDS_COLUMN("Rank", "rank"), GT_TIME_COLUMN("Extra", "cause_ns"),
        GT_NAME_COLUMN("Greatest cause", "name")};
    char *range = gt_short_name(gt_get_text(steps, "range"), GT_PAGE_WIDTH / 5);
    char *title =
        gt_format("Steps: %s x %s, median %s, 99th percentile %s, longest %s",
                  gt_count_text(gt_get_number(steps, "count")).text,
                  gt_get(steps, "range") ? range : "graph launch", time_of(steps, "median_ns").text,
                  time_of(steps, "p99_ns").text, time_of(steps, "max_ns").text);
    gt_print_table(page, title, gt_get(steps, "parts"), columns);
    if (gt_get_number(steps, "copy_bytes") || gt_get_number(steps, "collective_bytes"))
        fprintf(page->out, "  The mean step moves %s in copies and %s in collectives.\n",
                gt_bytes_text(gt_get_number(steps, "copy_bytes")).text,
                gt_bytes_text(gt_get_number(steps, "collective_bytes")).text);
    print_with(page, "Single steps: a typical one, and the slowest", gt_get(steps, "examples"),
               examples, put_example_cells);
    free(title);
    free(range);
}

static json_object *dimensions(const json_object *sizes)
{
    int64_t x = json_object_get_int64(gt_item(sizes, 0)),
            y = json_object_get_int64(gt_item(sizes, 1)),
            z = json_object_get_int64(gt_item(sizes, 2));
    if (z > 1)
        return gt_json_format("%" PRId64 "x%" PRId64 "x%" PRId64, x, y, z);
    if (y > 1)
        return gt_json_format("%" PRId64 "x%" PRId64, x, y);
    return x ? gt_json_format("%" PRId64, x) : gt_json_format("auto");
}

/* Shapes that differ in their grids alone use the same. */
static bool uses_the_same(const json_object *a, const json_object *b)
{
    static const char *const keys[] = {"symbol", "block", "shared_bytes", "scratch_bytes",
                                       "registers"};
    for (size_t i = 0; i < GT_COUNT(keys); i++)
        if (!json_object_equal(gt_get(a, keys[i]), gt_get(b, keys[i])))
            return false;
    return true;
}

static json_object *distinct_uses(const json_object *shapes)
{
    json_object *uses = gt_new_list();
    for (size_t i = 0; gt_item(shapes, i); i++)
        if (!i || !uses_the_same(gt_item(shapes, i), gt_item(shapes, i - 1)))
            gt_add(uses, json_object_get(gt_item(shapes, i)));
    return uses;
}

static void print_kernels(const struct gt_page *page, const json_object *kernels)
{
    static const struct gt_column columns[] = {
        GT_TIME_COLUMN("Total", "total_ns"),    GT_SHARE_COLUMN("Share", "total_ns", NULL),
        GT_COUNT_COLUMN("Calls", "calls"),      GT_TIME_COLUMN("Median", "median_ns"),
        GT_TIME_COLUMN("Std dev", "stddev_ns"), GT_TIME_COLUMN("Max", "max_ns"),
        GT_NAME_COLUMN("Kernel", "name")};
    static const struct gt_column shape_columns[] = {
        GT_TIME_COLUMN("Total", "total_ns"),   GT_COUNT_COLUMN("Calls", "calls"),
        GT_TIME_COLUMN("Median", "median_ns"), GT_TIME_COLUMN("Std dev", "stddev_ns"),
        GT_WORDS_COLUMN("Grid", "grid"),       GT_WORDS_COLUMN("Block", "block"),
        GT_NAME_COLUMN("Kernel", "name")};
    static const struct gt_column resource_columns[] = {
        GT_WORDS_COLUMN("Block", "block"),
        GT_COUNT_COLUMN("Regs", "registers"),
        GT_BYTES_COLUMN("Shared", "shared_bytes"),
        GT_BYTES_COLUMN("Scratch", "scratch_bytes"),
        GT_WORDS_COLUMN("Occupancy, limit", "occupancy"),
        GT_NAME_COLUMN("Kernel", "name")};
    static const struct gt_column symbol_columns[] = {
        GT_COUNT_COLUMN("Calls", "calls"), GT_WORDS_COLUMN("Grid", "grid"),
        GT_WORDS_COLUMN("Block", "block"), GT_NAME_COLUMN("Symbol", "symbol")};
    bool has_resources = false;
    gt_print_table(page, "Kernels", kernels, columns);
    json_object *rows = gt_new_list();
    for (size_t k = 0; k < gt_length(kernels); k++) {
        json_object *kernel = gt_take_item(kernels, k), *shapes = gt_get(kernel, "shapes");
        for (size_t i = 0; i < gt_length(shapes); i++) {
            if (gt_length(rows) >= page->most_rows) {
                gt_add(rows, NULL);
                continue;
            }
            json_object *row = add_copy(rows, gt_item(shapes, i));
            gt_put(row, "name", json_object_get(gt_get(kernel, "name")));
            if (!gt_get(row, "symbol"))
                gt_put(row, "symbol", json_object_get(gt_get(kernel, "symbol")));
            gt_put(row, "grid", dimensions(gt_get(row, "grid")));
            gt_put(row, "block", dimensions(gt_get(row, "block")));
            has_resources |= gt_get_number(row, "registers") || gt_get_number(row, "shared_bytes");
            if (gt_get(row, "occupancy_percent"))
                gt_put(row, "occupancy",
                       gt_json_format("%s%% %s", gt_get_text(row, "occupancy_percent"),
                                      gt_get_text(row, "limited_by")));
        }
        json_object_put(kernel);
    }
    gt_print_table(page, "Kernels by launch shape, with grids in work-items", rows, shape_columns);
    json_object *uses = distinct_uses(rows);
    if (has_resources)
        gt_print_table(page, "What those launches use", uses, resource_columns);
    json_object_put(uses);
    if (page->full_names)
        gt_print_table(page, "Their exact symbols", rows, symbol_columns);
    json_object_put(rows);
}

static void put_site_cells(json_object *row)
{
    const char *file = gt_get_text(row, gt_get(row, "line") ? "file" : "object");
    if (gt_get(row, "line"))
        gt_put(row, "place", gt_json_format("%s:%s", basename(file), gt_get_text(row, "line")));
    else if (gt_get(row, "function"))
        gt_put(row, "place", gt_json_format("%s", basename(file)));
}

static void print_sites(const struct gt_page *page, const json_object *report)
{
    static const struct gt_column operators[] = {
        GT_TIME_COLUMN("Own", "total_ns"),      GT_SHARE_COLUMN("Share", "total_ns", NULL),
        GT_COUNT_COLUMN("Operations", "calls"), GT_TIME_COLUMN("With inner", "inclusive_ns"),
        GT_WORDS_COLUMN("Operator", "name"),    GT_NAME_COLUMN("Mostly", "top_kernel")};
    static const struct gt_column sites[] = {
        GT_TIME_COLUMN("Total", "total_ns"), GT_COUNT_COLUMN("Calls", "calls"),
        GT_WORDS_COLUMN("Work", "name"), GT_WORDS_COLUMN("Place", "place"),
        GT_NAME_COLUMN("Function", "function")};
    gt_print_table(page, "Device time by PyTorch operator", gt_get(report, "operators"), operators);
    print_with(page, "Who launched it", gt_get(report, "launch_sites"), sites, put_site_cells);
}

static void put_memory_cells(json_object *row)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const json_object *slices = gt_get(row, "over_time");
    double peak = (double)gt_get_number(row, "peak_bytes") + 1;
    gt_buffer chart = {0};
    for (size_t i = 0; i < gt_length(slices); i++) {
        double bytes = json_object_get_double(gt_item(slices, i));
        size_t levels = GT_COUNT(bars), level = (size_t)(bytes / peak * (double)levels);
        const char *bar = bytes > 0 ? bars[GT_MIN(level, levels - 1)] : " ";
        gt_append(&chart, bar, strlen(bar));
    }
    gt_put(row, "chart", gt_json_text((const char *)chart.items, chart.count));
    free(chart.items);
}

static void put_range_cells(json_object *row)
{
    if (gt_get(row, "domain"))
        gt_put(row, "name",
               gt_json_format("%s [%s]", gt_get_text(row, "name"), gt_get_text(row, "domain")));
}

static void put_node_cells(json_object *row)
{
    gt_put(row, "place",
           gt_json_format("%s.%s", gt_get_text(row, "graph"), gt_get_text(row, "node")));
}

static void put_rank_cells(json_object *row)
{
    gt_put(row, "label",
           gt_json_format("%s on %s", gt_get_text(row, "rank"),
                          gt_get_text(row, gt_get(row, "device") ? "device" : "host")));
}

static void print_other_tables(const struct gt_page *page, const json_object *report)
{
    static const struct gt_column copies[] = {
        GT_TIME_COLUMN("Total", "total_ns"),         GT_COUNT_COLUMN("Calls", "calls"),
        GT_TIME_COLUMN("Median", "median_ns"),       GT_BYTES_COLUMN("Bytes", "bytes"),
        {"Rate", "bytes", GT_CELL_RATE, "total_ns"}, GT_NAME_COLUMN("Direction", "name")};
    static const struct gt_column calls[] = {
        GT_TIME_COLUMN("Total", "total_ns"), GT_SHARE_COLUMN("Share", "total_ns", NULL),
        GT_COUNT_COLUMN("Calls", "calls"),   GT_TIME_COLUMN("Median", "median_ns"),
        GT_TIME_COLUMN("Max", "max_ns"),     GT_COUNT_COLUMN("Errors", "errors"),
        GT_NAME_COLUMN("Function", "name")};
    static const struct gt_column ranges[] = {
        GT_TIME_COLUMN("Total", "total_ns"),      GT_COUNT_COLUMN("Calls", "calls"),
        GT_TIME_COLUMN("Median", "median_ns"),    GT_TIME_COLUMN("Max", "max_ns"),
        GT_TIME_COLUMN("On device", "device_ns"), GT_COUNT_COLUMN("Operations", "operations"),
        GT_NAME_COLUMN("Range", "name")};
    static const struct gt_column nodes[] = {
        GT_TIME_COLUMN("Total", "total_ns"),     GT_COUNT_COLUMN("Calls", "calls"),
        GT_TIME_COLUMN("Min", "min_ns"),         GT_TIME_COLUMN("Max", "max_ns"),
        GT_WORDS_COLUMN("Node", "place"),        GT_WORDS_COLUMN("Captured in", "captured_in"),
        GT_WORDS_COLUMN("Operator", "operator"), GT_NAME_COLUMN("Work", "name")};
    static const struct gt_column collectives[] = {
        GT_TIME_COLUMN("On device", "device_ns"), GT_TIME_COLUMN("In calls", "total_ns"),
        GT_COUNT_COLUMN("Calls", "calls"),        GT_COUNT_COLUMN("Ranks", "ranks"),
        GT_BYTES_COLUMN("Bytes", "bytes"),        {"Rate", "bytes", GT_CELL_RATE, "device_ns"},
        GT_TIME_COLUMN("Waited", "waited_ns"),    GT_WORDS_COLUMN("Last rank", "last_rank"),
        GT_NAME_COLUMN("Collective", "name")};
    static const struct gt_column ranks[] = {
        GT_TIME_COLUMN("Others waited", "total_ns"),
        GT_COUNT_COLUMN("Times last", "times_last"),
        GT_COUNT_COLUMN("Of", "collectives"),
        GT_COUNT_COLUMN("Beyond clock error", "times_beyond_clock_error"),
        GT_TIME_COLUMN("Mean lag", "mean_lag_ns"),
        GT_NAME_COLUMN("Rank", "label")};
    static const struct gt_column memory[] = {GT_BYTES_COLUMN("Peak", "peak_bytes"),
                                              GT_TIME_COLUMN("At", "peak_at_ns"),
                                              GT_COUNT_COLUMN("Allocations", "allocations"),
                                              GT_BYTES_COLUMN("Not freed", "unfreed_bytes"),
                                              GT_WORDS_COLUMN("Over time", "chart"),
                                              GT_NAME_COLUMN("Where", "name")};
    gt_print_table(page, "Copies", gt_get(report, "copies"), copies);
    gt_print_table(page, "API calls", gt_get(report, "api"), calls);
    print_with(page, "Ranges", gt_get(report, "ranges"), ranges, put_range_cells);
    print_with(page, "Graph nodes", gt_get(report, "graph_nodes"), nodes, put_node_cells);
    gt_print_table(page, "Collectives", gt_get(report, "collectives"), collectives);
    print_with(page, "Ranks that reach collectives last", gt_get(report, "late_ranks"), ranks,
               put_rank_cells);
    print_with(page, "Memory", gt_get(report, "memory"), memory, put_memory_cells);
}

void gt_print_report(const struct gt_page *page, const json_object *report)
{
    print_opening(page->out, report);
    print_findings(page->out, report);
    print_processes(page, gt_get(report, "processes"));
    print_devices(page, report);
    print_steps(page, gt_get(report, "steps"));
    print_kernels(page, gt_get(report, "kernels"));
    print_sites(page, report);
    gt_print_counters(page, report);
    print_other_tables(page, report);
    uint64_t cost = gt_get_number(report, "tracer_estimate_ns");
    uint64_t steps = gt_get_number(gt_get(report, "steps"), "count");
    if (cost)
        fprintf(page->out, "\nTracing may have added about %s of host time, over all threads.\n",
                gt_time_text(cost).text);
    if (cost && steps)
        fprintf(page->out, "If all of that fell in steps, it is %s for each.\n",
                gt_time_text(cost / steps).text);
    if (gt_get_number(report, "shifted_times"))
        fprintf(
            page->out,
            "%s moved, to start after the launch and after earlier work of the stream.\n",
            gt_counted(gt_get_number(report, "shifted_times"), "operation was", "operations were")
                .text);
}
