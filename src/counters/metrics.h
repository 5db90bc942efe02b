/* What one kind of GPU can count: measured counters, and metrics derived from them. */
#ifndef GT_COUNTERS_METRICS_H
#define GT_COUNTERS_METRICS_H

#include "counters/expression.h"
#include "trace/schema.h"

struct gt_metric {
    enum gt_counter_type type;
    char *name, *unit, *description, *block, *expression; /* never NULL */
    uint32_t event;
    /* For accumulate(): the counter that must lie in the slot before this one. */
    const struct gt_metric *level;
    const char *file; /* that defines it, or NULL; it outlives the metric */
    size_t line;

    size_t index; /* in the list */
    enum { GT_UNRESOLVED, GT_RESOLVING, GT_RESOLVED } state;
    int height; /* the longest chain of metrics below it */
    gt_program program;
    struct gt_tensor value; /* for one kernel: set by the caller if it is measured */
    bool is_evaluated;
};
typedef GT_ARRAY(struct gt_metric *) gt_metric_list;

/* A zeroed one is empty. */
struct gt_metrics {
    char architecture[64];
    gt_metric_list list;
    struct gt_map by_name;
    GT_ARRAY(char *) files; /* that were read, in order */
};

/* Copies the texts, of which any but the name may be NULL. A metric of that name is replaced, and
 * lends its unit and description where the new one has none. Not after any was resolved. */
struct gt_metric *gt_add_metric(struct gt_metrics *metrics, struct gt_metric metric);
/* By its exact name, or NULL. */
struct gt_metric *gt_metric_named(const struct gt_metrics *metrics, const char *name);
/* As a user types it: letter case matters only between names that differ in nothing else. */
struct gt_metric *gt_find_metric(const struct gt_metrics *metrics, const char *name,
                                 struct gt_error *error);
/* Compiles the metric and all that it uses. It may add to the list. */
bool gt_resolve_metric(struct gt_metrics *metrics, struct gt_metric *metric,
                       struct gt_error *error);
/* Adds a resolved metric and all that it uses to a list, but for those in seen, by index + 1. */
void gt_gather_metrics(struct gt_metric *metric, gt_metric_list *list, struct gt_map *seen);
/* Of a resolved metric. properties are the GPU's, as lines of "name value". */
const struct gt_tensor *gt_evaluate(struct gt_metric *metric, const char *properties);
/* Before the next kernel. */
void gt_forget_values(struct gt_metrics *metrics);
void gt_free_metrics(struct gt_metrics *metrics);

/* NAN if there is none. */
double gt_property(const char *properties, const char *name);

#endif
