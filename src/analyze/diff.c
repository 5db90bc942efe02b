#include "analyze/diff.h"

#include "analyze/table.h"

#include <math.h>
#include <string.h>

/* A change is noise if it is within this many standard errors. */
static const double ERRORS = 4;

enum { NAME_WIDTH = 60 };

static const struct section {
    const char *name, *title, *list, *key;
    bool on_host;
    /* Whole runs drift by about this share, however many calls they average over. */
    double drift;
    /* A change also has to be this share of the section's total or, on the host, of the run. */
    double least_effect;
} SECTIONS[] = {
    {"kernels", "Kernels", "kernels", "total_ns", false, 0.02, 0.002},
    {"copies", "Copies", "copies", "total_ns", false, 0.05, 0.002},
    {"ranges_on_device", "Ranges, device time", "ranges", "device_ns", false, 0.02, 0.002},
    {"ranges", "Ranges, host time", "ranges", "total_ns", true, 0.05, 0.01},
    {"api", "API calls", "api", "total_ns", true, 0.25, 0.05},
    {"idle_causes", "Idle time", "idle_causes", "total_ns", true, 0.08, 0.05},
};

/* One row or total in both runs. */
struct pair {
    const char *name;
    bool present[2], counted; /* not every section has calls */
    uint64_t calls[2];
    double ns[2], variance;
};

struct comparison {
    const json_object *reports[2];
    const regex_t *only;
    double scales[2]; /* of each run's times */
};

/* One section of both runs, from which its rows are made. */
struct pairs {
    const struct section *section;
    double least_ns;
    struct gt_table names;
    GT_ARRAY(struct pair) list;
};

static double variance_of_total(const json_object *row)
{
    double deviation = (double)gt_get_number(row, "stddev_ns");
    return (double)gt_get_number(row, "calls") * deviation * deviation;
}

/* That a kernel's launch shapes differ in their times is no noise. */
static double variance_of(const json_object *row)
{
    const json_object *shapes = gt_get(row, "shapes");
    double variance = 0;
    uint64_t calls = 0;
    for (size_t i = 0; i < gt_length(shapes); i++) {
        json_object *shape = gt_take_item(shapes, i);
        variance += variance_of_total(shape);
        calls += gt_get_number(shape, "calls");
        json_object_put(shape);
    }
    return calls < gt_get_number(row, "calls") ? variance_of_total(row) : variance;
}

/* A range's device time is taken to vary as the run's kernels do. */
static double kernel_variance_per_ns(const json_object *report)
{
    const json_object *kernels = gt_get(report, "kernels");
    double variance = 0, ns = 0;
    for (size_t i = 0; i < gt_length(kernels); i++) {
        json_object *kernel = gt_take_item(kernels, i);
        variance += variance_of(kernel);
        ns += (double)gt_get_number(kernel, "total_ns");
        json_object_put(kernel);
    }
    return variance / fmax(ns, 1);
}

static const char *change_of(const struct pair *pair, bool significant)
{
    if (pair->present[0] != pair->present[1])
        return pair->present[0] ? "vanished" : "new";
    return !significant ? "same" : pair->ns[1] > pair->ns[0] ? "slower" : "faster";
}

static void put_pair(json_object *object, const struct pairs *pairs, const struct pair *pair)
{
    double noise =
        fmax(ERRORS * sqrt(pair->variance), pairs->section->drift * fmin(pair->ns[0], pair->ns[1]));
    double change = pair->ns[1] - pair->ns[0];
    bool one_sided = pair->present[0] != pair->present[1];
    bool significant = (one_sided || fabs(change) > noise) && fabs(change) > pairs->least_ns;
    gt_put_rounded(object, "before_ns", pair->ns[0]);
    gt_put_rounded(object, "after_ns", pair->ns[1]);
    gt_put_signed(object, "change_ns",
                  gt_get_signed(object, "after_ns") - gt_get_signed(object, "before_ns"));
    gt_put_rounded(object, "noise_ns", one_sided ? 0 : noise);
    gt_put_flag(object, "significant", significant);
    gt_put_text(object, "change", change_of(pair, significant));
}

static int compare_changes(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    double a_ns = fabs(a->ns[1] - a->ns[0]), b_ns = fabs(b->ns[1] - b->ns[0]);
    if (a_ns != b_ns)
        return a_ns > b_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

static struct pair *pair_of(struct pairs *pairs, const json_object *row)
{
    const char *domain = gt_get_text(row, "domain");
    char *key = gt_format("%s\n%s", domain, gt_get_text(row, "name"));
    const struct gt_line *line = gt_table_line(&pairs->names, 0, key, strlen(key));
    free(key);
    while (line->index >= pairs->list.count)
        *GT_PUSH(&pairs->list) = (struct pair){.name = line->name + strlen(domain) + 1};
    return &pairs->list.items[line->index];
}

static void pair_rows(const struct comparison *comparison, int side, struct pairs *pairs)
{
    const struct section *section = pairs->section;
    const json_object *list = gt_get(comparison->reports[side], section->list);
    bool is_own_time = !strcmp(section->key, "total_ns");
    double variance_per_ns =
        is_own_time || !gt_length(list) ? 0 : kernel_variance_per_ns(comparison->reports[side]);
    for (size_t i = 0; i < gt_length(list); i++) {
        json_object *row = gt_take_item(list, i);
        if (!comparison->only || !regexec(comparison->only, gt_get_text(row, "name"), 0, NULL, 0)) {
            struct pair *pair = pair_of(pairs, row);
            double ns = (double)gt_get_number(row, section->key), scale = comparison->scales[side];
            pair->present[side] = true;
            pair->counted = gt_get(row, "calls");
            pair->calls[side] += gt_get_number(row, "calls");
            pair->ns[side] += ns * scale;
            pair->variance +=
                (is_own_time ? variance_of(row) : variance_per_ns * ns) * scale * scale;
        }
        json_object_put(row);
    }
}

static void fill_pair(json_object *row, json_object *source, size_t index)
{
    const struct pairs *pairs = json_object_get_userdata(source);
    const struct pair *pair = &pairs->list.items[index];
    /* The name has been made valid text once already. */
    gt_put(row, "name", gt_allocated(json_object_new_string(pair->name)));
    gt_put_known(row, "before_calls", pair->calls[0], pair->counted && pair->present[0]);
    gt_put_known(row, "after_calls", pair->calls[1], pair->counted && pair->present[1]);
    put_pair(row, pairs, pair);
}

static void release_pairs(json_object *source, void *data)
{
    (void)source;
    struct pairs *pairs = data;
    gt_table_free(&pairs->names);
    free(pairs->list.items);
    free(pairs);
}

static json_object *compare_section(const struct comparison *comparison,
                                    const struct section *section)
{
    struct pairs *pairs = gt_zeroed(1, sizeof *pairs);
    pairs->section = section;
    for (int side = 0; side < 2; side++)
        pair_rows(comparison, side, pairs);
    struct pair total = {0};
    size_t common = 0;
    for (size_t i = 0; i < pairs->list.count; i++) {
        const struct pair *pair = &pairs->list.items[i];
        total.ns[0] += pair->ns[0];
        total.ns[1] += pair->ns[1];
        total.variance += pair->variance;
        common += pair->present[0] && pair->present[1];
    }
    pairs->least_ns =
        section->least_effect *
        (section->on_host
             ? (double)gt_get_number(comparison->reports[0], "duration_ns") * comparison->scales[0]
             : total.ns[0]);
    /* A few tiny copies differ by nanoseconds, which is nothing beside the kernels. */
    if (!strcmp(section->name, "copies"))
        pairs->least_ns += section->least_effect * comparison->scales[0] *
                           (double)gt_sum(gt_get(comparison->reports[0], "kernels"), "total_ns");
    if (pairs->list.count)
        qsort(pairs->list.items, pairs->list.count, sizeof(struct pair), compare_changes);
    json_object *object = gt_new_object(), *source = gt_new_source(pairs, release_pairs);
    put_pair(object, pairs, &total);
    gt_put_number(object, "in_common", common);
    gt_put(object, "rows",
           gt_new_lazy_list((struct gt_lazy_list){source, fill_pair, 0, pairs->list.count}));
    json_object_put(source);
    return object;
}

static uint64_t failed_processes(const json_object *report)
{
    const json_object *processes = gt_get(report, "processes");
    uint64_t count = 0;
    for (size_t i = 0; i < gt_length(processes); i++)
        count += gt_get_number(gt_item(processes, i), "exit_status") != 0;
    return count;
}

/* Each is a reason why the run after may look faster than it is. */
static void put_doubts(json_object *diff, const json_object *const reports[2])
{
    static const char *const names[] = {"the run before", "the run after"};
    json_object *doubts = gt_put(diff, "doubts", gt_new_list());
    json_object *notes = gt_put(diff, "notes", gt_new_list());
    for (int side = 0; side < 2; side++) {
        const json_object *report = reports[side];
        const char *problem = json_object_get_string(gt_item(gt_get(report, "problems"), 0));
        if (!gt_get_number(report, "complete"))
            gt_add(doubts, gt_json_format("%s is incomplete: %s", names[side],
                                          problem ? problem : "see its report"));
        if (gt_get_number(report, "bad_times"))
            gt_add(doubts, gt_json_format("%s has operations with impossible times", names[side]));
        if (gt_sum(gt_get(report, "processes"), "totals_only"))
            gt_add(notes,
                   gt_json_format("in %s, %s kept totals only: their noise, causes of idle time "
                                  "and ranges' device time are unknown",
                                  names[side],
                                  gt_counted(gt_sum(gt_get(report, "processes"), "totals_only"),
                                             "process", "processes")
                                      .text));
        if (gt_get_number(report, "trimmed_files"))
            gt_add(doubts, gt_json_format("only the last part of %s was kept", names[side]));
    }
    const json_object *before = reports[0], *after = reports[1];
    if (gt_length(gt_get(after, "processes")) < gt_length(gt_get(before, "processes")) ||
        gt_get_number(after, "missing_ranks") != gt_get_number(before, "missing_ranks"))
        gt_add(doubts, gt_json_format("the runs do not have the same processes or ranks"));
    if (gt_sum(gt_get(after, "processes"), "totals_only") !=
        gt_sum(gt_get(before, "processes"), "totals_only"))
        gt_add(doubts, gt_json_format("the runs kept detail for different numbers of processes"));
    if (failed_processes(after) > failed_processes(before))
        gt_add(doubts, gt_json_format("a process of the run after exited with an error"));
    if (!json_object_equal(gt_get(after, "selections"), gt_get(before, "selections")))
        gt_add(doubts, gt_json_format("the runs were recorded with different selections"));
    if (gt_get_number(before, "captured") & ~gt_get_number(after, "captured"))
        gt_add(doubts, gt_json_format("the run after was recorded with less in --trace"));
    if (!gt_get_number(after, "serialized_kernels") != !gt_get_number(before, "serialized_kernels"))
        gt_add(doubts, gt_json_format("only one run had its kernels serialised, for counters"));
    if (gt_length(gt_get(after, "capture_switches")) !=
        gt_length(gt_get(before, "capture_switches")))
        gt_add(doubts,
               gt_json_format("capture was started and stopped differently in the two runs"));
}

/* Whether the clock or a user chose how much of the run was captured. */
static bool is_excerpt(const json_object *report)
{
    const json_object *switches = gt_get(report, "capture_switches");
    return gt_sum(switches, "by_program") < gt_length(switches);
}

static uint64_t kernel_calls(const json_object *report)
{
    return gt_sum(gt_get(report, "kernels"), "calls");
}

/* Two captures of equal length have equal totals, however much slower the steps have become. */
static void weigh_steps(json_object *diff, struct comparison *comparison, bool per_step)
{
    uint64_t before = gt_get_number(gt_get(diff, "before"), "steps"),
             after = gt_get_number(gt_get(diff, "after"), "steps");
    gt_put_flag(diff, "per_step", per_step && before && after);
    if (per_step && before && after) {
        comparison->scales[0] = 1 / (double)before;
        comparison->scales[1] = 1 / (double)after;
    } else if (per_step) {
        gt_add(gt_get(diff, "doubts"),
               gt_json_format("the run %s has no steps, so the totals are compared",
                              before ? "after" : "before"));
    } else if (before && after && before != after) {
        gt_add(gt_get(diff, after < before ? "doubts" : "notes"),
               gt_json_format("the runs have %s and %s steps; --per-step compares the mean step",
                              gt_count_text(before).text, gt_count_text(after).text));
    } else if (is_excerpt(comparison->reports[1]) &&
               kernel_calls(comparison->reports[1]) < kernel_calls(comparison->reports[0])) {
        gt_add(gt_get(diff, "doubts"),
               gt_json_format("the run after was captured in part, and has fewer kernels"));
    }
}

json_object *gt_diff(const json_object *before, const json_object *after, const regex_t *only,
                     bool per_step)
{
    struct comparison comparison = {.reports = {before, after}, .only = only, .scales = {1, 1}};
    json_object *diff = gt_new_object();
    for (int side = 0; side < 2; side++) {
        static const char *const keys[] = {"contents", "complete", "lost", "duration_ns"};
        json_object *run = gt_put(diff, side ? "after" : "before", gt_new_object());
        for (size_t i = 0; i < GT_COUNT(keys); i++)
            gt_put(run, keys[i], json_object_get(gt_get(comparison.reports[side], keys[i])));
        const json_object *steps = gt_get(comparison.reports[side], "steps");
        gt_put_number(run, "steps", gt_get_number(steps, "count"));
        gt_put_known(run, "median_step_ns", gt_get_number(steps, "median_ns"), steps);
    }
    put_doubts(diff, comparison.reports);
    weigh_steps(diff, &comparison, per_step);
    for (size_t i = 0; i < GT_COUNT(SECTIONS); i++)
        gt_put(diff, SECTIONS[i].name, compare_section(&comparison, &SECTIONS[i]));
    return diff;
}

bool gt_is_diff_section(const char *name)
{
    for (size_t i = 0; i < GT_COUNT(SECTIONS); i++)
        if (!strcmp(name, SECTIONS[i].name))
            return true;
    return false;
}

static double relative(const json_object *pair, const char *key)
{
    return (double)gt_get_signed(pair, key) / fmax((double)gt_get_number(pair, "before_ns"), 1);
}

static json_object *explain_failure(const json_object *section, const char *name, double share)
{
    const json_object *rows = gt_get(section, "rows");
    json_object *cause = NULL;
    for (size_t i = 0; i < gt_length(rows) && gt_get_signed(cause, "change_ns") <= 0; i++) {
        json_object_put(cause);
        cause = gt_take_item(rows, i);
    }
    char *culprit = gt_short_name(gt_get_text(cause, "name"), NAME_WIDTH);
    json_object *reason = gt_json_format(
        "%s: %+.1f%%, above the limit of %g%%; the greatest cause is %s, with %s more", name,
        100 * relative(section, "change_ns"), 100 * share, culprit,
        gt_time_text(gt_get_number(cause, "change_ns")).text);
    free(culprit);
    json_object_put(cause);
    return reason;
}

/* A gain has to be shown, so one that may be noise fails. */
static enum gt_verdict demand_gain(const json_object *section, const char *name, double share,
                                   json_object **reason)
{
    double change = relative(section, "change_ns"), noise = relative(section, "noise_ns");
    bool is_enough = change <= share, is_real = -change > noise;
    *reason = is_enough && !is_real ? gt_json_format("%s: %+.1f%%, within the noise of %.1f%%",
                                                     name, 100 * change, 100 * noise)
                                    : gt_json_format("%s: %+.1f%%, where %g%% is demanded", name,
                                                     100 * change, 100 * share);
    return is_enough && is_real ? GT_PASSED : GT_FAILED;
}

static enum gt_verdict decide(const json_object *diff, const char *name, double share,
                              json_object **reason)
{
    const json_object *section = gt_get(diff, name);
    double change = relative(section, "change_ns");
    if (gt_length(gt_get(diff, "doubts")))
        *reason = json_object_get(gt_item(gt_get(diff, "doubts"), 0));
    else if (!gt_get_number(section, "before_ns") || !gt_get_number(section, "after_ns"))
        *reason = gt_json_format("the run %s has no time in %s to compare",
                                 gt_get_number(section, "before_ns") ? "after" : "before", name);
    else if (!gt_get_number(section, "in_common"))
        *reason = gt_json_format("the runs have no %s in common", name);
    if (*reason)
        return GT_UNDECIDED;
    if (share < 0)
        return demand_gain(section, name, share, reason);
    if (change > share &&
        gt_get_signed(section, "change_ns") > gt_get_signed(section, "noise_ns")) {
        *reason = explain_failure(section, name, share);
        return GT_FAILED;
    }
    *reason =
        change > share
            ? gt_json_format("%s: %+.1f%%, within the noise of %.1f%%; longer runs would tell more",
                             name, 100 * change, 100 * relative(section, "noise_ns"))
            : gt_json_format("%s: %+.1f%%, within the limit of %g%%", name, 100 * change,
                             100 * share);
    return GT_PASSED;
}

enum gt_verdict gt_gate(json_object *diff, const char *section, double share)
{
    static const char *const names[] = {
        [GT_PASSED] = "passed", [GT_FAILED] = "failed", [GT_UNDECIDED] = "undecided"};
    json_object *reason = NULL, *gate = gt_put(diff, "gate", gt_new_object());
    enum gt_verdict verdict = decide(diff, section, share, &reason);
    gt_put_text(gate, "verdict", names[verdict]);
    gt_put(gate, "reason", reason);
    return verdict;
}

static json_object *text_row(const json_object *pair, const char *name)
{
    static const char *const keys[] = {"change_ns", "before_ns", "after_ns", "noise_ns"};
    json_object *row = gt_new_object();
    for (size_t i = 0; i < GT_COUNT(keys); i++)
        gt_put(row, keys[i], json_object_get(gt_get(pair, keys[i])));
    gt_put_text(row, "name", name);
    const char *change = gt_get_text(pair, "change");
    bool has_ratio = gt_get_number(pair, "before_ns") && gt_get_number(pair, "after_ns");
    gt_put(row, "verdict",
           has_ratio ? gt_json_format("%+.1f%% %s", 100 * relative(pair, "change_ns"),
                                      gt_get_number(pair, "significant") ? change : "noise")
                     : gt_json_format("%s", change));
    uint64_t before = gt_get_number(pair, "before_calls"),
             after = gt_get_number(pair, "after_calls");
    if (before != after)
        gt_put(row, "calls",
               gt_json_format("%s to %s", gt_count_text(before).text, gt_count_text(after).text));
    return row;
}

void gt_print_diff(const struct gt_page *page, const json_object *diff)
{
    static const struct gt_column columns[] = {{"Change", "change_ns", GT_CELL_TIME_CHANGE, NULL},
                                               GT_WORDS_COLUMN("", "verdict"),
                                               GT_TIME_COLUMN("Before", "before_ns"),
                                               GT_TIME_COLUMN("After", "after_ns"),
                                               GT_TIME_COLUMN("Noise", "noise_ns"),
                                               GT_WORDS_COLUMN("Calls", "calls"),
                                               GT_NAME_COLUMN("Name", "name")};
    gt_print_paragraph(page->out, "Before: ", "%s",
                       gt_get_text(gt_get(diff, "before"), "contents"));
    gt_print_paragraph(page->out, "After:  ", "%s", gt_get_text(gt_get(diff, "after"), "contents"));
    const json_object *before = gt_get(diff, "before"), *after = gt_get(diff, "after");
    if (gt_get_number(before, "steps") && gt_get_number(after, "steps"))
        fprintf(page->out, "The median step took %s before, and %s after.\n",
                gt_time_text(gt_get_number(before, "median_step_ns")).text,
                gt_time_text(gt_get_number(after, "median_step_ns")).text);
    for (size_t i = 0; i < gt_length(gt_get(diff, "doubts")); i++)
        gt_print_paragraph(page->out, "warning: ", "%s",
                           json_object_get_string(gt_item(gt_get(diff, "doubts"), i)));
    for (size_t i = 0; i < gt_length(gt_get(diff, "notes")); i++)
        gt_print_paragraph(page->out, "note: ", "%s",
                           json_object_get_string(gt_item(gt_get(diff, "notes"), i)));
    const json_object *kernels = gt_get(diff, "kernels");
    if (gt_length(gt_get(kernels, "rows")) && !gt_get_number(kernels, "in_common"))
        gt_print_paragraph(page->out, "warning: ", "the runs have no kernels in common");

    json_object *totals = gt_new_list();
    for (size_t s = 0; s < GT_COUNT(SECTIONS); s++) {
        const json_object *section = gt_get(diff, SECTIONS[s].name);
        if (gt_get_number(section, "before_ns") || gt_get_number(section, "after_ns"))
            gt_add(totals, text_row(section, SECTIONS[s].title));
    }
    struct gt_page whole_page = {.out = page->out, .most_rows = SIZE_MAX};
    gt_print_table(&whole_page, gt_get_number(diff, "per_step") ? "Times for each step" : "Totals",
                   totals, columns);
    json_object_put(totals);

    size_t changes = 0;
    for (size_t s = 0; s < GT_COUNT(SECTIONS); s++) {
        const json_object *pairs = gt_get(gt_get(diff, SECTIONS[s].name), "rows");
        json_object *rows = gt_new_list();
        for (size_t i = 0; i < gt_length(pairs); i++) {
            json_object *pair = gt_take_item(pairs, i);
            if (gt_get_number(pair, "significant"))
                gt_add(rows, gt_length(rows) < page->most_rows
                                 ? text_row(pair, gt_get_text(pair, "name"))
                                 : NULL);
            json_object_put(pair);
        }
        changes += gt_length(rows);
        gt_print_table(page, SECTIONS[s].title, rows, columns);
        json_object_put(rows);
    }
    if (!changes)
        fputs("\nNothing changed by more than its noise.\n", page->out);
}
