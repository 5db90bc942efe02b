/* Memory in use over time. Pinned memory counts for its host, and all other kinds for their GPU. */
#ifndef GT_ANALYZE_MEMORY_USE_H
#define GT_ANALYZE_MEMORY_USE_H

#include "analyze/devices.h"

/* What is in use from this time on. */
struct gt_memory_point {
    uint64_t time;
    uint32_t process;
    uint32_t device; /* -> device; 0 for pinned memory */
    bool pinned;
    uint64_t process_bytes; /* held by this process */
    uint64_t total_bytes;   /* held on this GPU or host by all selected processes */
    /* The allocation or free, or NULL where a process ended and gave back what it held. */
    const struct gt_memory *event;
};

/* Visits each change of the selected processes (NULL for all), host by host and in the order of
 * time. It starts at the trace's beginning, because earlier allocations count in any window. */
void gt_memory_walk(struct gt_trace *trace, const bool *processes,
                    void (*visit)(void *context, const struct gt_memory_point *point),
                    void *context);

#endif
