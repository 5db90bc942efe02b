#include "analyze/live.h"

#include "analyze/activity.h"
#include "analyze/analysis.h"

enum { BAR_WIDTH = 20, LONGEST_PATH = 48 };

static void put_rate(json_object *row, const char *key, uint64_t count, uint64_t ns)
{
    gt_put_rounded(row, key, (double)count * GT_SECOND / (double)ns);
}

static void put_devices(json_object *list, const struct gt_analysis *analysis, uint64_t ns)
{
    for (size_t gpu = 1; gpu < analysis->gpus.table.lines.count; gpu++) {
        const struct gt_line *line = analysis->gpus.table.lines.items[gpu];
        const struct gt_timeline *timeline = &analysis->timelines[gpu];
        if (line->tag && !timeline->operations)
            continue;
        /* Work that reaches out of the view counts in full, and so does the time that it took. */
        uint64_t span = ns;
        if (timeline->busy.ns)
            span = GT_MAX(timeline->busy.until, analysis->options.to) -
                   GT_MIN(timeline->first, analysis->options.from);
        uint64_t busy = GT_MIN(timeline->busy.ns, span);
        json_object *row = gt_add(list, gt_new_object());
        gt_put(row, "name",
               gt_json_format("%s %s", line->name,
                              gt_text(analysis->trace, GT_DEVICE, line->example)));
        gt_put_number(row, "total_ns", busy);
        gt_put_number(row, "span_ns", span);
        put_rate(row, "operations_per_s", timeline->operations, span);
    }
}

static void put_kernels(json_object *list, const struct gt_table *kernels, uint64_t ns)
{
    for (size_t i = 0; i < kernels->lines.count; i++) {
        const struct gt_line *line = kernels->lines.items[i];
        json_object *row = gt_add(list, gt_new_object());
        gt_put(row, "name", gt_json_text(line->name, line->name_size));
        gt_put_number(row, "calls", line->calls);
        put_rate(row, "calls_per_s", line->calls, ns);
        gt_put_number(row, "total_ns", line->times.total);
        gt_put_known(row, "median_ns", gt_times_quantile(&line->times, 0.5),
                     gt_times_samples(&line->times));
        gt_put_known(row, "max_ns", line->times.max, line->times.count);
    }
}

static void put_worker_rates(json_object *workers, struct gt_trace *trace, uint64_t from,
                             uint64_t to)
{
    struct counts {
        uint64_t of[GT_KIND_COUNT], bytes;
    } *counts = gt_zeroed(gt_length(workers) + 1, sizeof *counts);
    struct gt_selection selection = {
        .kinds = GT_BIT(GT_CALL) | GT_BIT(GT_KERNEL) | GT_BIT(GT_COPY), .from = from, .to = to};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);) {
        counts[batch.process].of[batch.kind] += batch.count;
        for (size_t i = 0; batch.kind == GT_COPY && i < batch.count; i++)
            counts[batch.process].bytes += ((const struct gt_copy *)gt_row(&batch, i))->bytes;
    }
    gt_cursor_close(cursor);
    for (size_t i = 0; i < gt_length(workers); i++) {
        json_object *row = gt_item(workers, i);
        put_rate(row, "calls_per_s", counts[i + 1].of[GT_CALL], to - from);
        put_rate(row, "kernels_per_s", counts[i + 1].of[GT_KERNEL], to - from);
        put_rate(row, "copies_per_s", counts[i + 1].of[GT_COPY], to - from);
        put_rate(row, "bytes_per_s", counts[i + 1].bytes, to - from);
    }
    free(counts);
}

static char *identity_of(const json_object *row)
{
    return gt_format("%s\n%s\n%s", gt_get_text(row, "name"), gt_get_text(row, "host"),
                     gt_get_text(row, "pid"));
}

/* The end of a trace names only the devices and processes that did something in it. */
static void keep_quiet_rows(json_object *list, const json_object *earlier)
{
    struct gt_table seen = {0};
    for (size_t i = 0, present = gt_length(list); i < present + gt_length(earlier); i++) {
        json_object *row = i < present ? gt_item(list, i) : gt_item(earlier, i - present);
        char *identity = identity_of(row);
        bool is_new = !gt_table_line(&seen, 0, identity, strlen(identity))->calls++;
        free(identity);
        const char *state = gt_get_text(row, "state");
        if (i < present || !is_new || (*state && strcmp(state, "running") != 0))
            continue;
        json_object *quiet = gt_add(list, gt_new_object());
        for (struct lh_entry *at = json_object_get_object(row)->head; at; at = at->next) {
            const char *key = lh_entry_k(at);
            if (strstr(key, "_per_s") || !strcmp(key, "total_ns"))
                gt_put_number(quiet, key, 0);
            else if (!strcmp(key, "threads") || !strcmp(key, "unfinished"))
                gt_put(quiet, key, gt_new_list());
            else
                gt_put(quiet, key, json_object_get(lh_entry_v(at)));
        }
    }
    gt_table_free(&seen);
}

json_object *gt_live_view(struct gt_trace *trace, uint64_t from, uint64_t to,
                          const json_object *earlier)
{
    struct gt_analysis *analysis =
        gt_analyze(trace, (struct gt_analysis_options){.from = from, .to = to});
    json_object *view = gt_new_object();
    gt_put_number(view, "window_ns", to - from);
    gt_put_number(view, "lost", gt_trace_status(trace)->lost);
    gt_put_number(view, "losses", gt_trace_status(trace)->losses);
    put_devices(gt_put(view, "devices", gt_new_list()), analysis, to - from);
    put_kernels(gt_put(view, "kernels", gt_new_list()), &analysis->stats->kernels, to - from);
    put_worker_rates(gt_put(view, "processes", gt_activity_json(trace)), trace, from, to);
    keep_quiet_rows(gt_get(view, "devices"), gt_get(earlier, "devices"));
    keep_quiet_rows(gt_get(view, "processes"), gt_get(earlier, "processes"));
    gt_analysis_free(analysis);
    return view;
}

static void put_bar(json_object *device)
{
    char bar[BAR_WIDTH + 1] = "";
    double share =
        (double)gt_get_number(device, "total_ns") / (double)gt_get_number(device, "span_ns");
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 0.5 < share * BAR_WIDTH ? '#' : '.';
    gt_put_text(device, "bar", bar);
}

/* A process has threads and unfinished work to show once something has been open for a second. */
static void put_doing(json_object *process)
{
    const json_object *threads = gt_get(process, "threads"), *longest = NULL;
    for (size_t i = 0; i < gt_length(threads); i++)
        if (gt_get_number(gt_item(threads, i), "for_ns") > gt_get_number(longest, "for_ns"))
            longest = gt_item(threads, i);
    const json_object *work = gt_item(gt_get(process, "unfinished"), 0);
    const json_object *open = longest ? longest : work;
    bool running = !strcmp(gt_get_text(process, "state"), "running");
    gt_put(process, "doing",
           running && open
               ? gt_json_format("%s %s %s", gt_time_text(gt_get_number(open, "for_ns")).text,
                                longest ? "in" : "since launching",
                                gt_get_text(open, longest ? "call" : "name"))
               : gt_json_format("%s", gt_get_text(process, "state")));
}

static void print_heading(FILE *out, const json_object *view)
{
    char *name = gt_short_name(basename(gt_get_text(view, "trace")), LONGEST_PATH);
    uint64_t lost = gt_get_number(view, "lost");
    fprintf(out, "%s: capture is %s, %s recorded, %s lost\n", name, gt_get_text(view, "capture"),
            gt_time_text(gt_get_number(view, "elapsed_ns")).text,
            lost                            ? gt_counted(lost, "operation", "operations").text
            : gt_get_number(view, "losses") ? "some operations may be"
                                            : "nothing");
    if (gt_get_number(view, "has_totals_only"))
        fputs("  Ranks outside --detail-ranks show every 10 s, with all work since then.\n", out);
    if (!gt_length(gt_get(view, "processes")))
        fputs("  No process has recorded anything yet.\n", out);
    free(name);
}

void gt_print_live_view(const struct gt_page *page, const json_object *view)
{
    static const struct gt_column device_columns[] = {
        GT_WORDS_COLUMN("", "bar"), GT_SHARE_COLUMN("Busy", "total_ns", "span_ns"),
        GT_COUNT_COLUMN("Operations/s", "operations_per_s"), GT_NAME_COLUMN("Device", "name")};
    static const struct gt_column kernel_columns[] = {
        GT_TIME_COLUMN("Total", "total_ns"),       GT_SHARE_COLUMN("Share", "total_ns", NULL),
        GT_COUNT_COLUMN("Calls/s", "calls_per_s"), GT_TIME_COLUMN("Median", "median_ns"),
        GT_TIME_COLUMN("Max", "max_ns"),           GT_NAME_COLUMN("Kernel", "name")};
    static const struct gt_column worker_columns[] = {GT_WORDS_COLUMN("Rank", "rank"),
                                                      GT_WORDS_COLUMN("Pid", "pid"),
                                                      GT_COUNT_COLUMN("Calls/s", "calls_per_s"),
                                                      GT_COUNT_COLUMN("Kernels/s", "kernels_per_s"),
                                                      GT_COUNT_COLUMN("Copies/s", "copies_per_s"),
                                                      GT_BYTES_COLUMN("Copied/s", "bytes_per_s"),
                                                      GT_NAME_COLUMN("State", "doing")};
    const json_object *devices = gt_get(view, "devices"), *workers = gt_get(view, "processes");
    json_object *running_first = gt_new_list();
    for (size_t i = 0; i < gt_length(devices); i++)
        put_bar(gt_item(devices, i));
    for (int ended = 0; ended <= 1; ended++)
        for (size_t i = 0; i < gt_length(workers); i++)
            if (ended == (strcmp(gt_get_text(gt_item(workers, i), "state"), "running") != 0))
                put_doing(gt_add(running_first, json_object_get(gt_item(workers, i))));
    char *title =
        gt_format("Devices, over %s", gt_time_text(gt_get_number(view, "window_ns")).text);
    print_heading(page->out, view);
    gt_print_table(page, title, devices, device_columns);
    gt_print_table(page, "Workers", running_first, worker_columns);
    gt_print_table(page, "Hottest kernels", gt_get(view, "kernels"), kernel_columns);
    json_object_put(running_first);
    free(title);
}
