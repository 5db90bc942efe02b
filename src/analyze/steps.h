/* The steps of a loop on each GPU, marked by a range or by launches of graphs. */
#ifndef GT_ANALYZE_STEPS_H
#define GT_ANALYZE_STEPS_H

#include "analyze/blind.h"
#include "analyze/classes.h"
#include "analyze/times.h"

/* The step that one GPU of one process is in. A zeroed one is in none. */
struct gt_step {
    bool open;
    uint64_t id; /* when its range began, or its graph was launched */
    uint64_t begin, end, class_ns[GT_WORK_CLASS_COUNT];
    uint64_t copy_bytes, collective_bytes;
    uint32_t process; /* once it is closed */
    uint64_t call;
    uint32_t graph, first_node;
    uint64_t after_graph_ns[GT_WORK_CLASS_COUNT]; /* counts only if another launch follows */
    uint64_t after_graph_bytes;
};

/* Some steps' time in all, by class of work. What is left of the total was idle. */
struct gt_step_parts {
    double steps, total_ns, class_ns[GT_WORK_CLASS_COUNT];
    struct gt_step longest;
};

struct gt_step_mark {
    uint64_t begin, end;
};

struct gt_steps {
    const char *range; /* the name that marks a step, or NULL for graphs */
    const gt_blind_stretches *blind;
    uint32_t process; /* the present one */
    uint64_t copy_bytes, collective_bytes;
    struct gt_times times;
    struct gt_map parts;                 /* a gt_step_parts for each bucket of times */
    GT_ARRAY(struct gt_step_mark) marks; /* the latest of the present process */
    struct gt_step_mark latest;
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
                                 uint64_t busy_until, uint64_t collective_bytes)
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
    if (class_ns && class == GT_COPY_WORK && work->record.type != GT_FILL)
        *(class_ns == step->class_ns ? &step->copy_bytes : &step->after_graph_bytes) +=
            ((const struct gt_copy *)work)->bytes;
    if (class_ns && class == GT_COLLECTIVE_WORK)
        step->collective_bytes += collective_bytes;
}

void gt_steps_close(struct gt_steps *steps, struct gt_step *step);

/* The sum of the steps between two quantiles of their times. */
struct gt_step_parts gt_steps_between(const struct gt_steps *steps, double low, double high);
/* The longest of the steps that last about as long as the one that this many are slower than. */
const struct gt_step *gt_step_at(const struct gt_steps *steps, uint64_t slower);
/* How many steps such a one stands for. */
uint64_t gt_steps_like(const struct gt_steps *steps, const struct gt_step *step);
void gt_steps_free(struct gt_steps *steps);

#endif
