#include "analyze/analysis.h"

#include "analyze/exchanges.h"
#include "analyze/sweep.h"

/* Processes whose use of a GPU overlaps form a group, which is named after its first process. */
struct groups {
    size_t process_count;
    uint32_t *of_process;
    bool *stale; /* by group: it has grown since it was read */
    gt_usages usages;
};

static void read_group(struct gt_analysis *analysis, struct groups *groups, uint32_t group,
                       bool first_reading)
{
    bool *selected = gt_zeroed(groups->process_count + 1, sizeof *selected);
    for (size_t i = 1; i <= groups->process_count; i++)
        selected[i] = groups->of_process[i] == group;
    size_t first_new = groups->usages.count;
    gt_sweep(analysis, selected, first_reading, &groups->usages);
    for (size_t i = first_new; i < groups->usages.count; i++)
        groups->usages.items[i]->group = group;
    free(selected);
}

static int compare_usages(const void *left, const void *right)
{
    const struct gt_timeline *a = &(*(struct gt_usage *const *)left)->timeline;
    const struct gt_timeline *b = &(*(struct gt_usage *const *)right)->timeline;
    if (a->gpu != b->gpu)
        return a->gpu < b->gpu ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static void join(struct groups *groups, uint32_t one, uint32_t other)
{
    uint32_t kept = GT_MIN(groups->of_process[one], groups->of_process[other]);
    uint32_t gone = GT_MAX(groups->of_process[one], groups->of_process[other]);
    for (size_t i = gone; i <= groups->process_count; i++)
        if (groups->of_process[i] == gone)
            groups->of_process[i] = kept;
    groups->stale[kept] = true;
}

/* Sorts the usages by GPU and time, and returns whether any overlap. */
static bool join_overlapping(struct groups *groups)
{
    struct gt_usage **usages = groups->usages.items;
    if (!groups->usages.count)
        return false;
    qsort(usages, groups->usages.count, sizeof(struct gt_usage *), compare_usages);
    bool joined = false;
    for (size_t i = 1, longest = 0; i < groups->usages.count; i++) {
        const struct gt_timeline *earlier = &usages[longest]->timeline,
                                 *later = &usages[i]->timeline;
        if (earlier->gpu == later->gpu && later->first < earlier->busy.until) {
            join(groups, usages[longest]->group, usages[i]->group);
            joined = true;
        }
        if (earlier->gpu != later->gpu || later->busy.until > earlier->busy.until)
            longest = i;
    }
    return joined;
}

static void free_usage(struct gt_usage *usage)
{
    gt_map_free(&usage->timeline.idle);
    free(usage);
}

static void read_stale_groups(struct gt_analysis *analysis, struct groups *groups)
{
    size_t kept = 0;
    for (size_t i = 0; i < groups->usages.count; i++) {
        struct gt_usage *usage = groups->usages.items[i];
        if (groups->stale[groups->of_process[usage->group]])
            free_usage(usage);
        else
            groups->usages.items[kept++] = usage;
    }
    groups->usages.count = kept;
    for (uint32_t group = 1; group <= groups->process_count; group++) {
        if (groups->stale[group] && groups->of_process[group] == group)
            read_group(analysis, groups, group, false);
        groups->stale[group] = false;
    }
}

static void read_processes(struct gt_analysis *analysis)
{
    size_t count = gt_definition_count(analysis->trace, GT_PROCESS);
    struct groups groups = {.process_count = count,
                            .of_process = gt_zeroed(count + 1, sizeof(uint32_t)),
                            .stale = gt_zeroed(count + 1, sizeof(bool))};
    for (uint32_t process = 1; process <= count; process++) {
        groups.of_process[process] = analysis->steps.process = process;
        read_group(analysis, &groups, process, true);
    }
    while (join_overlapping(&groups))
        read_stale_groups(analysis, &groups);
    for (size_t i = 0; i < groups.usages.count; i++) {
        struct gt_usage *usage = groups.usages.items[i];
        gt_timeline_append(&analysis->timelines[usage->timeline.gpu], &usage->timeline);
        free_usage(usage);
    }
    free(groups.usages.items);
    free(groups.of_process);
    free(groups.stale);
}

static void read_summaries(struct gt_analysis *analysis)
{
    struct gt_selection selection = {
        .kinds = GT_BIT(GT_SUMMARY), .from = analysis->options.from, .to = analysis->options.to};
    struct gt_cursor *cursor = gt_cursor_open(analysis->trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);) {
        gt_stats_add(analysis->stats, &batch);
        analysis->totals_only[batch.process] = true;
        for (size_t i = 0; i < batch.count; i++) {
            const struct gt_summary *sum = gt_row(&batch, i);
            const struct gt_device *device = gt_definition(analysis->trace, GT_DEVICE, sum->device);
            analysis->bad_times += sum->untimed;
            if (!sum->device || device->is_host)
                continue;
            analysis->device_used[sum->device] = true;
            gt_timeline_add_summary(&analysis->timelines[analysis->gpus.of_device[sum->device]],
                                    sum);
        }
    }
    gt_cursor_close(cursor);
}

static const char *step_range(const struct gt_trace *trace, const char *wanted)
{
    for (uint32_t scope = gt_definition_count(trace, GT_SCOPE); scope && !wanted; scope--)
        if (gt_names_step("step", gt_text(trace, GT_SCOPE, scope)))
            wanted = "step";
    return wanted;
}

static void *one_for_each(const struct gt_trace *trace, enum gt_kind kind, size_t size)
{
    return gt_zeroed((size_t)gt_definition_count(trace, kind) + 1, size);
}

struct gt_analysis *gt_analyze(struct gt_trace *trace, struct gt_analysis_options options)
{
    struct gt_analysis *analysis = gt_zeroed(1, sizeof *analysis);
    *analysis = (struct gt_analysis){.trace = trace,
                                     .options = options,
                                     .stats = gt_stats_new(trace),
                                     .gpus = gt_gpus_find(trace),
                                     .device_used = one_for_each(trace, GT_DEVICE, sizeof(bool)),
                                     .totals_only = one_for_each(trace, GT_PROCESS, sizeof(bool)),
                                     .collectives = gt_collectives_new(trace),
                                     .steps.range = step_range(trace, options.step),
                                     .call_classes = one_for_each(trace, GT_FUNCTION, 1),
                                     .kernel_classes = one_for_each(trace, GT_SYMBOL, 1)};
    analysis->blind = gt_find_blind_stretches(trace);
    analysis->steps.blind = &analysis->blind;
    analysis->collectives.meets_in_ranges = options.exchange;
    analysis->stats->folds_operators = true;
    analysis->origins = gt_origins_new(analysis->stats);
    analysis->timelines = gt_zeroed(analysis->gpus.table.lines.count, sizeof(struct gt_timeline));
    for (uint32_t function = gt_definition_count(trace, GT_FUNCTION); function; function--)
        analysis->call_classes[function] = gt_call_class(gt_text(trace, GT_FUNCTION, function));

    read_processes(analysis);
    read_summaries(analysis);
    if (options.exchange)
        analysis->why_no_exchanges = gt_match_exchanges(analysis);

    gt_origins_finish(&analysis->origins);
    gt_collectives_finish(&analysis->collectives);
    const struct gt_table *ranges = &analysis->stats->ranges;
    analysis->ranges = gt_zeroed(ranges->lines.count + 1, sizeof(struct gt_line *));
    for (size_t i = 0; i < ranges->lines.count; i++)
        analysis->ranges[i + 1] = ranges->lines.items[i];
    gt_stats_finish(analysis->stats);
    return analysis;
}

void gt_analysis_free(struct gt_analysis *analysis)
{
    for (size_t i = 0; i < analysis->gpus.table.lines.count; i++)
        gt_map_free(&analysis->timelines[i].idle);
    free(analysis->timelines);
    gt_gpus_free(&analysis->gpus);
    gt_origins_free(&analysis->origins);
    gt_collectives_free(&analysis->collectives);
    gt_steps_free(&analysis->steps);
    gt_stats_free(analysis->stats);
    free(analysis->blind.items);
    free(analysis->device_used);
    free(analysis->totals_only);
    free(analysis->ranges);
    free(analysis->call_classes);
    free(analysis->kernel_classes);
    free(analysis);
}
