/* The few things that cost the most device time, each with its evidence and what to try. */
#include "analyze/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Less than this share of the devices' time, or than this time, is not worth a reader's while. */
static const double LEAST_SHARE = 0.05;
#define LEAST_NS GT_MILLISECOND
/* A kernel that is shorter than this could not be sped up by spreading it. */
#define LEAST_SPREADABLE_NS (50 * GT_MICROSECOND)
/* What recording adds on the host at most, for a call or range and for a kernel or copy. */
enum { EVENT_COST_NS = 50, OPERATION_COST_NS = 1200, NAME_WIDTH = 60, HABITUAL = 20 };

struct kind {
    const char *name, *title, *advice;
    uint64_t fewest;
    const char *one, *many, *evidence;
    enum gt_call_class calls; /* whose costliest the evidence names */
};

static const struct kind HABITS[GT_HABIT_COUNT] = {
    [GT_LAUNCH_BOUND] =
        {"launch-bound", "The GPU runs work faster than the host launches it",
         "Replay the sequence as a graph, fuse kernels, or give each kernel more work.", HABITUAL,
         "short gap", "short gaps", "came before the next launch was through", GT_OTHER_CALL},
    [GT_SYNCHRONISING] =
        {"synchronisation", "The host waits for the GPU, which then waits for the host",
         "Wait less often: queue the next work first, keep results on the GPU, and "
         "order streams with events.",
         HABITUAL, "gap", "gaps", "followed a wait", GT_WAITING_CALL},
    [GT_HOST_BOUND] =
        {"host-bound", "The GPU waits for the host",
         "Overlap that work with the GPU's, on another thread or after the launches, or "
         "profile it on the CPU.",
         1, "long gap", "long gaps", "passed before the next launch", GT_OTHER_CALL},
    [GT_ALLOCATING] = {"allocation", "Memory is allocated and freed in the hot loop",
                       "Allocate once and reuse, or use a pool or stream-ordered allocation.",
                       HABITUAL, "gap", "gaps", "fell in such calls", GT_ALLOCATING_CALL},
    [GT_COMPILING] = {"compilation", "Code is compiled or loaded in the middle of the run",
                      "Build, load and run each kernel once before the work starts, and keep the "
                      "runtime's cache on.",
                      1, "gap", "gaps", "fell in such calls or in a kernel's first launch",
                      GT_COMPILING_CALL},
    [GT_TINY_COPIES] =
        {"tiny copies", "Many copies are tiny",
         "Pack them into fewer and larger ones, or pass small values as kernel arguments.",
         HABITUAL, "copy", "copies", "moved 16 KiB or less", GT_OTHER_CALL},
    [GT_PAGEABLE_COPIES] =
        {"pageable copies", "Copies go through pageable host memory",
         "Allocate those buffers as pinned memory, and copy on a stream of their own.", 1, "copy",
         "copies", "used memory that is not pinned", GT_OTHER_CALL},
};

static const struct kind SMALL_GRIDS = {.name = "small grids",
                                        .title = "Grids are too small to fill the GPU",
                                        .advice =
                                            "Divide the work into more blocks, batch it, or run "
                                            "such kernels side by side on several streams."};
static const struct kind LATE_RANK = {.name = "late rank",
                                      .title = "One rank keeps the others waiting",
                                      .advice =
                                          "Compare that rank's trace with another's (gputap diff), "
                                          "and check its share of the work, its host and its GPU."};

/* Returns the finding, to which the evidence is still due, or NULL if too little is at stake. */
static json_object *find(json_object *report, const struct kind *kind, double ns)
{
    double whole = (double)gt_get_number(report, "examined_ns");
    if (ns < LEAST_NS || ns < LEAST_SHARE * whole || !whole)
        return NULL;
    json_object *finding = gt_add(gt_get(report, "findings"), gt_new_object());
    gt_put_text(finding, "name", kind->name);
    gt_put_text(finding, "title", kind->title);
    gt_put_rounded(finding, "total_ns", fmin(ns, whole));
    gt_put_text(finding, "advice", kind->advice);
    return finding;
}

static bool is_culprit(const json_object *cause, enum gt_habit habit, uint64_t habit_ns)
{
    enum gt_call_class class = gt_call_class(gt_get_text(cause, "call"));
    if (habit != GT_HOST_BOUND)
        return HABITS[habit].calls && class == HABITS[habit].calls;
    /* A cause that is far greater than the long gaps lies mostly outside them. */
    return gt_get_number(cause, "total_ns") / 2 <= habit_ns && class != GT_ALLOCATING_CALL &&
           class != GT_COMPILING_CALL &&
           !strncmp(gt_get_text(cause, "name"), "host ", strlen("host "));
}

/* The call and range of the greatest cause of idle time that fits a habit. */
static char *culprit(const json_object *report, enum gt_habit habit, uint64_t habit_ns)
{
    const json_object *causes = gt_get(report, "idle_causes"), *cause;
    for (size_t i = 0; (cause = gt_item(causes, i)) && !is_culprit(cause, habit, habit_ns);)
        i++;
    if (!cause)
        return gt_format("%s", "");
    const char *range = gt_get_text(gt_item(gt_get(cause, "ranges"), 0), "name");
    return gt_format(" Over all gaps, the host spent %s in %s%s%.*s%s.",
                     gt_time_text(gt_get_number(cause, "total_ns")).text,
                     gt_get(cause, "call") ? gt_get_text(cause, "call") : "its own code",
                     *range ? ", mostly inside the range \"" : "", NAME_WIDTH, range,
                     *range ? "\"" : "");
}

/* One gap that outweighs the others is often the start-up, and short ones are partly our doing. */
static char *caveat(const struct gt_analysis *analysis, enum gt_habit habit,
                    const struct gt_tally *sum)
{
    enum { OUTWEIGHS = 4 };
    if (habit == GT_LAUNCH_BOUND)
        return gt_format(" Tracing may have caused %s of that time.",
                         gt_time_text(GT_MIN(sum->count * OPERATION_COST_NS, sum->ns)).text);
    if (sum->longest * OUTWEIGHS <= sum->ns)
        return gt_format("%s", "");
    uint64_t end = sum->longest_end - gt_trace_status(analysis->trace)->begin;
    return gt_format(" One gap took %s; if that was start-up, --from %" PRIu64 "ms leaves it out.",
                     gt_time_text(sum->longest).text, end / GT_MILLISECOND + 1);
}

/* Work that a selection left out looks like a gap: any with --kernel, a long one with --range. */
static bool is_hidden_by_selection(const json_object *report, enum gt_habit habit)
{
    const json_object *selections = gt_get(report, "selections");
    for (size_t i = 0; habit <= GT_HOST_BOUND && i < gt_length(selections); i++)
        if (habit == GT_HOST_BOUND || strncmp(json_object_get_string(gt_item(selections, i)),
                                              "--range", strlen("--range")) != 0)
            return true;
    return false;
}

static void find_habit(json_object *report, const struct gt_analysis *analysis, enum gt_habit habit)
{
    const struct kind *kind = &HABITS[habit];
    struct gt_tally sum = {0};
    for (size_t gpu = 0; gpu < analysis->gpus.table.lines.count; gpu++)
        gt_tally_merge(&sum, &analysis->timelines[gpu].habits[habit]);
    bool counts = sum.count >= kind->fewest && !is_hidden_by_selection(report, habit);
    json_object *finding = counts ? find(report, kind, (double)sum.ns) : NULL;
    if (!finding)
        return;
    char *where = culprit(report, habit, sum.ns), *aside = caveat(analysis, habit, &sum);
    gt_put(finding, "evidence",
           gt_json_format("%s of %s%s %s.%s%s", gt_counted(sum.count, kind->one, kind->many).text,
                          gt_time_text(sum.ns / GT_MAX(sum.count, 1)).text,
                          sum.count > 1 ? " on average" : "", kind->evidence, where, aside));
    free(aside);
    free(where);
}

static uint64_t compute_units(const struct gt_trace *trace, uint32_t device)
{
    uint64_t simds_each = gt_device_property(trace, device, "simd_per_cu");
    return simds_each ? gt_device_property(trace, device, "simd_count") / simds_each
                      : gt_device_property(trace, device, "cu_count");
}

/* 0 if the runtime chose the blocks. */
static double blocks_of(const struct gt_shape *shape)
{
    double blocks = shape->block[0] ? 1 : 0;
    for (size_t i = 0; i < GT_COUNT(shape->grid); i++)
        blocks *= fmax(ceil((double)shape->grid[i] / fmax(shape->block[i], 1)), 1);
    return blocks;
}

static void find_small_grids(json_object *report, const struct gt_analysis *analysis)
{
    double unused_ns = 0, all_ns = 0, worst_ns = 0;
    const struct gt_line *worst = NULL;
    for (size_t i = 0; i < analysis->stats->shapes.lines.count; i++) {
        const struct gt_line *line = analysis->stats->shapes.lines.items[i];
        if (analysis->kernel_classes[gt_shape_of(line)->symbol] == 1 + GT_COLLECTIVE_WORK)
            continue;
        all_ns += (double)line->times.total;
        double blocks = blocks_of(gt_shape_of(line));
        if (!blocks || gt_times_mean(&line->times) < LEAST_SPREADABLE_NS)
            continue;
        double units = (double)compute_units(analysis->trace, line->example);
        double ns = 2 * blocks <= units ? (double)line->times.total * (1 - blocks / units) : 0;
        unused_ns += ns;
        if (ns > worst_ns) {
            worst_ns = ns;
            worst = line;
        }
    }
    /* Kernels that overlap fill the GPU between them: what they save together is not at stake. */
    double overlap_ns = all_ns - (double)gt_sum(gt_get(report, "devices"), "compute_ns");
    json_object *finding =
        worst ? find(report, &SMALL_GRIDS, unused_ns - fmax(overlap_ns, 0)) : NULL;
    if (!finding)
        return;
    char *name =
        gt_short_name(gt_kernel_name(analysis->trace, gt_shape_of(worst)->symbol), NAME_WIDTH);
    gt_put(
        finding, "evidence",
        gt_json_format("%s runs for %s with %s on %s compute units.", name,
                       gt_time_text(worst->times.total).text,
                       gt_counted((uint64_t)blocks_of(gt_shape_of(worst)), "block", "blocks").text,
                       gt_count_text(compute_units(analysis->trace, worst->example)).text));
    free(name);
}

/* Some rank is always last. It matters if it is mostly the same, by more than the clocks' error. */
static void find_late_rank(json_object *report)
{
    const json_object *rank = gt_item(gt_get(report, "late_ranks"), 0);
    uint64_t matched = gt_get_number(rank, "collectives");
    if (4 * gt_get_number(rank, "times_beyond_clock_error") <= 3 * matched)
        return;
    json_object *finding = find(report, &LATE_RANK, (double)gt_get_number(rank, "total_ns"));
    if (finding)
        gt_put(finding, "evidence",
               gt_json_format("Rank %s on %s is the last to reach %s of %s, by %s on average.",
                              gt_get_text(rank, "rank"),
                              gt_get_text(rank, gt_get(rank, "device") ? "device" : "host"),
                              gt_count_text(gt_get_number(rank, "times_last")).text,
                              gt_counted(matched, "collective", "collectives").text,
                              gt_time_text(gt_get_number(rank, "mean_lag_ns")).text));
}

static uint64_t calls_in(const struct gt_table *table)
{
    uint64_t calls = 0;
    for (size_t i = 0; i < table->lines.count; i++)
        calls += table->lines.items[i]->calls;
    return calls;
}

static void put_tracer_cost(json_object *report, const struct gt_stats *stats)
{
    uint64_t events = calls_in(&stats->calls) + calls_in(&stats->ranges);
    uint64_t operations = calls_in(&stats->kernels) + calls_in(&stats->copies);
    gt_put_number(report, "tracer_estimate_ns",
                  events * EVENT_COST_NS + operations * OPERATION_COST_NS +
                      gt_sum(gt_get(report, "processes"), "waited_for_collector_ns"));
}

void gt_put_findings(json_object *report, const struct gt_analysis *analysis)
{
    for (enum gt_habit habit = 0; habit < GT_HABIT_COUNT; habit++)
        find_habit(report, analysis, habit);
    find_small_grids(report, analysis);
    find_late_rank(report);
    gt_sort_by_total(gt_get(report, "findings"));
    put_tracer_cost(report, analysis->stats);
}
