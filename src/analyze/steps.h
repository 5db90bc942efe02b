/* The steps of a loop on each GPU, marked by a range or by launches of graphs. */
#ifndef GT_ANALYZE_STEPS_H
#define GT_ANALYZE_STEPS_H

#include "analyze/classes.h"
#include "analyze/times.h"

/* Some steps' time in all, by class of work. What is left of the total was idle. */
struct gt_step_parts {
    double steps, total_ns, class_ns[GT_WORK_CLASS_COUNT];
};

struct gt_step_mark {
    uint64_t begin, end;
};

struct gt_steps {
    const char *range; /* the name that marks a step, or NULL for graphs */
    struct gt_times times;
    struct gt_map parts;                 /* a gt_step_parts for each bucket of times */
    GT_ARRAY(struct gt_step_mark) marks; /* the latest of the present process */
    struct gt_step_mark latest;
};

/* The step that one GPU of one process is in. A zeroed one is in none. */
struct gt_step {
    bool open;
    uint64_t id; /* when its range began, or its graph was launched */
    uint64_t begin, end, class_ns[GT_WORK_CLASS_COUNT];
    uint64_t call;
    uint32_t graph, first_node;
    uint64_t after_graph_ns[GT_WORK_CLASS_COUNT]; /* counts only if another launch follows */
};

/* Whether a range's name is the wanted one, perhaps with a number after it. */
bool gt_names_step(const char *wanted, const char *name);

/* Give ranges and work in the order of their beginnings. */
void gt_steps_range(struct gt_steps *steps, const struct gt_record *range, const char *name);
/* For gt_steps_work alone: moves on to the work's step, and returns where its time counts or NULL.
 */
uint64_t *gt_steps_follow(struct gt_steps *steps, struct gt_step *step, const struct gt_work *work,
                          uint64_t busy_until);

/* busy_until is the end of the GPU's earlier work. */
static inline void gt_steps_work(struct gt_steps *steps, struct gt_step *step,
                                 const struct gt_work *work, enum gt_work_class class,
                                 uint64_t busy_until)
{
    bool in_latest = step->id == steps->latest.begin && work->launched >= step->id &&
                     work->launched < steps->latest.end;
    uint64_t *class_ns =
        in_latest && step->open ? step->class_ns : gt_steps_follow(steps, step, work, busy_until);
    uint64_t end = GT_MAX(work->record.end, busy_until);
    if (class_ns)
        class_ns[class] += end - GT_MAX(work->record.begin, busy_until);
    if (class_ns == step->class_ns)
        step->end = GT_MAX(step->end, end);
}

void gt_steps_close(struct gt_steps *steps, struct gt_step *step);

/* The sum of the steps between two quantiles of their times. */
struct gt_step_parts gt_steps_between(const struct gt_steps *steps, double low, double high);
void gt_steps_free(struct gt_steps *steps);

#endif
