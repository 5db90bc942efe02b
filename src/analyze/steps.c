#include "analyze/steps.h"

#include <math.h>
#include <string.h>

/* By how many steps the host can be ahead of the GPU. */
enum { MOST_MARKS = 1 << 17 };

bool gt_names_step(const char *wanted, const char *name)
{
    if (strncmp(name, wanted, strlen(wanted)) != 0)
        return false;
    const char *rest = name + strlen(wanted), *number = rest + strspn(rest, " #_:=-");
    return !*rest || (*number && !number[strspn(number, "0123456789")]);
}

void gt_steps_range(struct gt_steps *steps, const struct gt_record *range, const char *name)
{
    if (!steps->range || range->type == GT_MARK || !gt_names_step(steps->range, name))
        return;
    if (steps->marks.count == MOST_MARKS) {
        steps->marks.count /= 2;
        memcpy(steps->marks.items, steps->marks.items + steps->marks.count,
               steps->marks.count * sizeof *steps->marks.items);
    }
    *GT_PUSH(&steps->marks) = steps->latest = (struct gt_step_mark){range->begin, range->end};
}

static const struct gt_step_mark *mark_at(const struct gt_steps *steps, uint64_t time)
{
    const struct gt_step_mark *marks = steps->marks.items;
    size_t low = 0, high = steps->marks.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (marks[middle].begin <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low && marks[low - 1].end >= time ? &marks[low - 1] : NULL;
}

void gt_steps_close(struct gt_steps *steps, struct gt_step *step)
{
    const struct gt_blind_stretch *blind = gt_blind_in(steps->blind, step->begin, step->end);
    if (step->open && !(blind && blind->begin >= step->begin && blind->end <= step->end)) {
        uint64_t ns = step->end - step->begin;
        step->process = steps->process;
        steps->copy_bytes += step->copy_bytes;
        steps->collective_bytes += step->collective_bytes;
        gt_times_add(&steps->times, ns);
        struct gt_map_entry *entry = gt_map_entry(&steps->parts, gt_time_bucket(ns) + 1);
        if (!entry->pointer)
            entry->pointer = gt_zeroed(1, sizeof(struct gt_step_parts));
        struct gt_step_parts *parts = entry->pointer;
        if (ns >= parts->longest.end - parts->longest.begin)
            parts->longest = *step;
        parts->steps++;
        parts->total_ns += (double)ns;
        for (size_t i = 0; i < GT_WORK_CLASS_COUNT; i++)
            parts->class_ns[i] += (double)step->class_ns[i];
    }
    *step = (struct gt_step){0};
}

/* A step lasts from its range's beginning, or the end of earlier work, until both the range and its
 * work have ended. Returns whether the work belongs to a step. */
static bool follow_range(struct gt_steps *steps, struct gt_step *step, const struct gt_work *work,
                         uint64_t busy_until)
{
    const struct gt_step_mark *mark = mark_at(steps, work->launched);
    if (mark && (!step->open || mark->begin > step->id)) {
        gt_steps_close(steps, step);
        uint64_t begin = GT_MAX(mark->begin, busy_until);
        *step = (struct gt_step){
            .open = true, .id = mark->begin, .begin = begin, .end = GT_MAX(begin, mark->end)};
    }
    return mark != NULL;
}

/* A step lasts from a graph's first node to the first node of the next launch. */
static void follow_graph(struct gt_steps *steps, struct gt_step *step, const struct gt_work *work,
                         uint64_t start)
{
    if (step->open)
        for (size_t i = 0; i < GT_WORK_CLASS_COUNT; i++) {
            step->class_ns[i] += step->after_graph_ns[i];
            step->after_graph_ns[i] = 0;
        }
    step->copy_bytes += step->after_graph_bytes;
    step->after_graph_bytes = 0;
    bool same_launch = work->call ? work->call == step->call
                                  : work->graph == step->graph && work->node != step->first_node;
    if (!step->open || (work->launched > step->id && !same_launch)) {
        step->end = start;
        gt_steps_close(steps, step);
        *step = (struct gt_step){.open = true,
                                 .id = work->launched,
                                 .begin = start,
                                 .call = work->call,
                                 .graph = work->graph,
                                 .first_node = work->node};
    }
}

uint64_t *gt_steps_follow(struct gt_steps *steps, struct gt_step *step, const struct gt_work *work,
                          uint64_t busy_until)
{
    if (steps->range)
        return follow_range(steps, step, work, busy_until) ? step->class_ns : NULL;
    if (!work->graph)
        return step->after_graph_ns;
    follow_graph(steps, step, work, GT_MAX(work->record.begin, busy_until));
    return step->class_ns;
}

struct gt_step_parts gt_steps_between(const struct gt_steps *steps, double low, double high)
{
    struct gt_step_parts sum = {0};
    double count = (double)steps->times.count, seen = 0;
    for (uint32_t bucket = gt_time_bucket(steps->times.min);
         bucket <= gt_time_bucket(steps->times.max); bucket++) {
        const struct gt_step_parts *parts = gt_map_pointer(&steps->parts, bucket + 1);
        if (!parts)
            continue;
        double inside = fmin(seen + parts->steps, high * count) - fmax(seen, low * count);
        double share = fmax(inside, 0) / parts->steps;
        seen += parts->steps;
        sum.steps += share * parts->steps;
        sum.total_ns += share * parts->total_ns;
        for (size_t i = 0; i < GT_WORK_CLASS_COUNT; i++)
            sum.class_ns[i] += share * parts->class_ns[i];
    }
    return sum;
}

const struct gt_step *gt_step_at(const struct gt_steps *steps, uint64_t slower)
{
    for (uint32_t bucket = gt_time_bucket(steps->times.max);; bucket--) {
        const struct gt_step_parts *parts = gt_map_pointer(&steps->parts, bucket + 1);
        if (parts && slower < (uint64_t)parts->steps)
            return &parts->longest;
        slower -= parts ? (uint64_t)parts->steps : 0;
    }
}

uint64_t gt_steps_like(const struct gt_steps *steps, const struct gt_step *step)
{
    const struct gt_step_parts *parts =
        gt_map_pointer(&steps->parts, gt_time_bucket(step->end - step->begin) + 1);
    return (uint64_t)parts->steps;
}

void gt_steps_free(struct gt_steps *steps)
{
    gt_map_free_pointers(&steps->parts);
    gt_times_free(&steps->times);
    free(steps->marks.items);
}
