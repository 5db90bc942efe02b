/* The report's steps: how they divide, and single ones with what made them slow. */
#include "analyze/activity.h"
#include "analyze/report.h"

#include <math.h>
#include <string.h>

enum { FEWEST_STEPS = 2, MOST_SLOW_EXAMPLES = 4 };
static const double SLOWEST_SHARE = 0.01;
/* A step is slow if it takes this many typical ones. */
static const double SLOW = 1.1;

static void add_part(json_object *parts, const char *name, const double ns[3])
{
    json_object *row = gt_add(parts, gt_new_object());
    gt_put_text(row, "name", name);
    gt_put_rounded(row, "mean_ns", ns[0]);
    gt_put_rounded(row, "typical_ns", ns[1]);
    gt_put_rounded(row, "slowest_ns", ns[2]);
    gt_put_signed(row, "extra_ns",
                  gt_get_signed(row, "slowest_ns") - gt_get_signed(row, "typical_ns"));
}

static void put_parts(json_object *parts, const struct gt_steps *steps)
{
    static const char *const names[GT_WORK_CLASS_COUNT] = {[GT_MATRIX_WORK] = "matrix products",
                                                           [GT_ATTENTION_WORK] = "attention",
                                                           [GT_OTHER_WORK] = "other kernels",
                                                           [GT_COLLECTIVE_WORK] = "collectives",
                                                           [GT_COPY_WORK] = "copies"};
    const struct gt_step_parts groups[] = {gt_steps_between(steps, 0, 1),
                                           gt_steps_between(steps, 0.25, 0.75),
                                           gt_steps_between(steps, 1 - SLOWEST_SHARE, 1)};
    double idle[GT_COUNT(groups)], ns[GT_COUNT(groups)];
    for (size_t g = 0; g < GT_COUNT(groups); g++)
        idle[g] = groups[g].total_ns / groups[g].steps;
    for (size_t class = 0; class < GT_WORK_CLASS_COUNT; class ++) {
        for (size_t g = 0; g < GT_COUNT(groups); g++)
            idle[g] -= ns[g] = groups[g].class_ns[class] / groups[g].steps;
        if (ns[0] > 0)
            add_part(parts, names[class], ns);
    }
    add_part(parts, "idle", idle);
}

static double length_of(const struct gt_step *step)
{
    return (double)(step->end - step->begin);
}

static double idle_in(const struct gt_step *step)
{
    double ns = length_of(step);
    for (size_t class = 0; class < GT_WORK_CLASS_COUNT; class ++)
        ns -= (double)step->class_ns[class];
    return ns;
}

/* What a step's process did in it. The neighbours' events, which end or begin at its edges, stay
 * out. */
static struct gt_stats *contents_of(struct gt_trace *trace, const struct gt_step *step)
{
    bool *processes = gt_zeroed((size_t)gt_definition_count(trace, GT_PROCESS) + 1, sizeof(bool));
    processes[step->process] = true;
    struct gt_selection selection = {.kinds = GT_BIT(GT_CALL) | GT_BIT(GT_RANGE) |
                                              GT_BIT(GT_KERNEL) | GT_BIT(GT_COPY),
                                     .from = step->begin + 1,
                                     .to = GT_MAX(step->end, 2) - 1,
                                     .processes = processes};
    struct gt_stats *stats = gt_stats_new(trace);
    stats->folds_operators = true;
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        gt_stats_add(stats, &batch);
    gt_cursor_close(cursor);
    gt_stats_finish(stats);
    free(processes);
    return stats;
}

struct suspect {
    const char *kind, *name;
    double ns; /* more than in the typical step */
};

static double excess_of(const struct gt_line *line, const struct gt_table *typical)
{
    const struct gt_line *usual = gt_table_find(typical, line->tag, line->name, line->name_size);
    return (double)line->times.total - (usual ? (double)usual->times.total : 0);
}

static void suspect_work(struct suspect *suspect, const char *kind, const struct gt_table *slow,
                         const struct gt_table *typical)
{
    for (size_t i = 0; i < slow->lines.count; i++) {
        const struct gt_line *line = slow->lines.items[i];
        if (excess_of(line, typical) > suspect->ns)
            *suspect = (struct suspect){kind, line->name, excess_of(line, typical)};
    }
}

/* The shortest call or range that holds most of the extra idle time: the others lie around it. A
 * wait is long because the GPU is, and what outlasts the step says nothing of it. */
static bool suspect_host(struct suspect *suspect, const char *kind, const struct gt_table *slow,
                         const struct gt_table *typical, const struct gt_step *step,
                         const char *step_range)
{
    for (size_t i = slow->lines.count; i--;) {
        const struct gt_line *line = slow->lines.items[i];
        bool is_no_cause = step_range ? gt_names_step(step_range, line->name)
                                      : gt_call_class(line->name) == GT_WAITING_CALL;
        if (!is_no_cause && excess_of(line, typical) > suspect->ns / 2 &&
            (double)line->times.max <= length_of(step)) {
            *suspect =
                (struct suspect){kind, line->name, fmin(excess_of(line, typical), suspect->ns)};
            return true;
        }
    }
    return false;
}

static void put_cause(json_object *row, const struct gt_analysis *analysis,
                      const struct gt_step *step, const struct gt_step *typical,
                      const struct gt_stats *usual)
{
    struct gt_stats *slow = contents_of(analysis->trace, step);
    const char *range = analysis->steps.range ? analysis->steps.range : "step";
    struct suspect suspect = {"idle", "", idle_in(step) - idle_in(typical)};
    if (2 * suspect.ns < length_of(step) - length_of(typical)) {
        suspect_work(&suspect, "kernel ", &slow->kernels, &usual->kernels);
        suspect_work(&suspect, "copy ", &slow->copies, &usual->copies);
    } else if (!suspect_host(&suspect, "idle, host in ", &slow->calls, &usual->calls, step, NULL)) {
        suspect_host(&suspect, "idle, inside ", &slow->ranges, &usual->ranges, step, range);
    }
    char *name = gt_short_name(suspect.name, GT_PAGE_WIDTH / 2);
    gt_put(row, "name", gt_json_format("%s%s", suspect.kind, name));
    gt_put_rounded(row, "cause_ns", suspect.ns);
    free(name);
    gt_stats_free(slow);
}

static json_object *add_example(json_object *list, const struct gt_trace *trace,
                                const struct gt_step *step)
{
    json_object *row = gt_add(list, gt_new_object());
    uint64_t from = step->begin - GT_MIN(step->begin, gt_trace_status(trace)->begin);
    gt_put_text(row, "name", "typical");
    gt_put_number(row, "total_ns", step->end - step->begin);
    gt_put_number(row, "from_ns", from);
    gt_put_number(row, "to_ns", from + (step->end - step->begin));
    gt_put_process_name(row, trace, step->process);
    return row;
}

static void put_examples(json_object *list, const struct gt_analysis *analysis)
{
    const struct gt_steps *steps = &analysis->steps;
    const struct gt_step *typical = gt_step_at(steps, steps->times.count / 2);
    add_example(list, analysis->trace, typical);
    struct gt_stats *usual = NULL;
    for (uint64_t slower = 0; (double)slower < SLOWEST_SHARE * (double)steps->times.count &&
                              gt_length(list) <= MOST_SLOW_EXAMPLES;) {
        const struct gt_step *step = gt_step_at(steps, slower);
        if (length_of(step) <= SLOW * length_of(typical))
            break;
        usual = usual ? usual : contents_of(analysis->trace, typical);
        put_cause(add_example(list, analysis->trace, step), analysis, step, typical, usual);
        slower += gt_steps_like(steps, step);
    }
    if (usual)
        gt_stats_free(usual);
}

void gt_put_steps(json_object *report, const struct gt_analysis *analysis)
{
    const struct gt_steps *steps = &analysis->steps;
    uint64_t count = steps->times.count;
    json_object *object = gt_put(report, "steps", count >= FEWEST_STEPS ? gt_new_object() : NULL);
    if (!object)
        return;
    gt_put_text(object, "range", steps->range);
    gt_put_number(object, "count", count);
    gt_put_spread(object, &steps->times);
    gt_put_number(object, "copy_bytes", steps->copy_bytes / count);
    gt_put_number(object, "collective_bytes", steps->collective_bytes / count);
    put_parts(gt_put(object, "parts", gt_new_list()), steps);
    put_examples(gt_put(object, "examples", gt_new_list()), analysis);
}
