/* The subject's events, with the names and numbers that rocprofv3 would give them. */
#ifndef GT_EXPORT_EVENTS_H
#define GT_EXPORT_EVENTS_H

#include "analyze/counts.h"
#include "api/arguments.h"
#include "export/vocabulary.h"

#define GT_CALL_DOMAINS \
    (GT_BIT(GT_DRIVER_DOMAIN) | GT_BIT(GT_RUNTIME_DOMAIN) | GT_BIT(GT_COLLECTIVE_DOMAIN))
#define GT_THREAD_DOMAINS (GT_CALL_DOMAINS | GT_BIT(GT_MARKER_DOMAIN))
#define GT_MEMORY_DOMAINS (GT_BIT(GT_SCRATCH_DOMAIN) | GT_BIT(GT_ALLOCATION_DOMAIN))
#define GT_WORK_DOMAINS (GT_BIT(GT_KERNEL_DOMAIN) | GT_BIT(GT_COPY_DOMAIN))
#define GT_ALL_DOMAINS (GT_BIT(GT_DOMAIN_COUNT) - 1)

struct gt_counter_value {
    uint32_t counter; /* the definition */
    const struct gt_tensor *parts;
    double sum; /* finite */
};

/* Valid until the visitor returns, and so is the name. */
struct gt_event {
    union {
        const struct gt_record *record;
        const struct gt_work *work;
        const struct gt_kernel *kernel;
        const struct gt_copy *copy;
        const struct gt_range *range;
        const struct gt_memory *memory;
        const struct gt_collective *collective;
    };
    const char *bytes;
    enum gt_domain domain;
    enum gt_sdk_kind kind;
    uint32_t operation;
    struct gt_name *name;
    struct gt_thread *thread;
    uint64_t correlation;
    uint64_t ancestor; /* the call or range around it */
    /* Where work runs or memory lies, and between which a copy goes. */
    const struct gt_agent *agent, *source, *target;
    /* For kernels. The ids count from 1 in the order of their starts. */
    const struct gt_symbol *symbol;
    uint64_t dispatch;
    uint32_t kernel_id;
    uint32_t renamed_by; /* -> scope */
    /* With GT_WITH_COUNTERS: those that were measured for a kernel, in the user's order. */
    const struct gt_counter_value *counters;
    size_t counter_count;
};

enum gt_walk_flag {
    GT_WITH_ANCESTORS = 1 << 0,
    GT_IN_ANY_ORDER = 1 << 1,
    GT_UNCOUNTED = 1 << 2,     /* another walk has the same events: add nothing to the totals */
    GT_STILL_OPEN = 1 << 3,    /* those that never ended, in place of the others */
    GT_BEFORE_WINDOW = 1 << 4, /* those that ended before the window, in place of the others */
    /* Kernels come with their counters, and those that have any come even if kernels are left out.
     */
    GT_WITH_COUNTERS = 1 << 5,
};

typedef void gt_visitor(void *context, const struct gt_event *event);
/* Visits the subject's events of some domains, by rising start. */
void gt_walk(struct gt_job *job, uint64_t domains, unsigned flags, gt_visitor *visit,
             void *context);

/* Visits the kernels once more, with their counters, if the trace has any. */
void gt_walk_counters(struct gt_job *job, gt_visitor *visit, void *context);

/* What an event has beyond rocprofv3's fixed fields: graph nodes, ranges, a collective's figures.
 * The value is the text, of any bytes, or else the number. */
struct gt_detail {
    const char *key, *text;
    int64_t number;
};

enum { GT_MOST_DETAILS = 12 };

struct gt_details {
    size_t count;
    struct gt_detail items[GT_MOST_DETAILS];
    char communicator[24];
};

void gt_find_details(const struct gt_job *job, const struct gt_event *event,
                     struct gt_details *details);

static inline size_t gt_find_arguments(const struct gt_job *job, const struct gt_event *event,
                                       const struct gt_argument **arguments)
{
    const struct gt_record *record = event->record;
    if (!record->size || !(GT_CALL_DOMAINS & GT_BIT(event->domain)))
        return 0;
    return gt_print_arguments(job->operations[record->type].printer, event->bytes, record->size,
                              arguments);
}

static inline uint64_t gt_grid_size(const struct gt_kernel *kernel)
{
    return kernel->grid[0] * kernel->grid[1] * kernel->grid[2];
}

static inline uint64_t gt_workgroup_size(const struct gt_kernel *kernel)
{
    return (uint64_t)kernel->block[0] * kernel->block[1] * kernel->block[2];
}

static inline uint64_t gt_lds_block_size(const struct gt_kernel *kernel)
{
    const uint64_t granule = 512;
    return (kernel->shared_bytes + granule - 1) / granule * granule;
}

/* rocprofv3 knows no size for a free, and no agent unless it is scratch. Scripts that add up the
 * column count on that. */
static inline uint64_t gt_allocation_size(const struct gt_event *event)
{
    return event->record->flags & GT_RELEASE ? 0 : event->memory->bytes;
}

static inline const struct gt_agent *gt_allocation_agent(const struct gt_event *event)
{
    bool known = event->domain == GT_SCRATCH_DOMAIN || !(event->record->flags & GT_RELEASE);
    return known ? event->agent : NULL;
}

/* A correlation id made unique among the chosen processes. With one, it stays as it is. */
static inline uint64_t gt_flow_id(const struct gt_job *job, uint64_t correlation)
{
    return correlation * job->processes.count + job->processes_begun - 1;
}

#endif
