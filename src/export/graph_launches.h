/* The records of rocprofv3 --hip-graph-trace: each call that launched a graph's kernels. */
#ifndef GT_EXPORT_GRAPH_LAUNCHES_H
#define GT_EXPORT_GRAPH_LAUNCHES_H

#include "export/events.h"

struct gt_graph_launch {
    const struct gt_agent *agent;
    uint32_t graph, queue, kernels;
};

/* The call has no name. */
typedef void gt_launch_visitor(void *context, const struct gt_event *call,
                               const struct gt_graph_launch *launch);
/* Visits those of the subject's whole run, by rising start. Its memory grows with their number. */
void gt_walk_graph_launches(struct gt_job *job, gt_launch_visitor *visit, void *context);

#endif
