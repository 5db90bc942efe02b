/* Collectives with the device time of their kernels, and the ranks that keep the others waiting. A
 * rank arrives when its kernel starts, or when it makes the call if no kernel was recorded. So that
 * all are judged alike, it is always the call if some ranks kept totals only. */
#ifndef GT_ANALYZE_COLLECTIVES_H
#define GT_ANALYZE_COLLECTIVES_H

#include "analyze/table.h"
#include "trace/reader.h"

/* Sums over the collectives that one process was the last to reach. */
struct gt_lateness {
    uint64_t arrivals; /* at all collectives, last or not */
    uint64_t times_last, times_beyond_error;
    uint64_t lag_ns;    /* behind the last rank but one */
    uint64_t waited_ns; /* by all other ranks */
    uint32_t device;    /* -> device */
    int32_t rank;       /* in the communicator */
};

/* The process that was most often the last to reach the collectives of one line. */
struct gt_straggler {
    uint32_t process;
    uint64_t times_last, waited_ns; /* waited_ns is for all late processes */
};

struct gt_collectives {
    struct gt_table table;                    /* by function; the tag is the number of ranks */
    struct gt_lateness *lateness;             /* by process */
    uint64_t matched;                         /* collectives that were seen on two ranks or more */
    uint64_t partial;                         /* that were not seen on all of their ranks */
    uint64_t skipped;                         /* arrivals for which there was no room */
    GT_ARRAY(struct gt_straggler) stragglers; /* by the index of a line */
    uint64_t work_bytes; /* of the collectives that the latest work was the first to serve */

    struct gt_trace *trace;
    bool meets_in_ranges;     /* then calls have no late rank: the ranges may hold them */
    struct gt_map times_last; /* by line and process */
    struct gt_map meetings, by_call;
    struct gt_pending_collective *pending; /* a ring of the latest calls of the present process */
    uint64_t pending_count;
};

struct gt_collectives gt_collectives_new(struct gt_trace *trace);
/* Give one process at a time, and its calls and kernels in the order of their beginnings. */
void gt_collectives_call(struct gt_collectives *collectives, uint32_t process,
                         const struct gt_collective *call);
/* Returns whether the work belongs to a collective. */
bool gt_collectives_work(struct gt_collectives *collectives, const struct gt_work *work);
/* The range in which one process takes part in an exchange; see exchanges.h. */
struct gt_exchange {
    const char *name;
    uint64_t sequence;
    uint32_t process, device;
    int32_t ranks;
};
void gt_collectives_exchange(struct gt_collectives *collectives, const struct gt_exchange *exchange,
                             const struct gt_record *range);
void gt_collectives_end_process(struct gt_collectives *collectives);
void gt_collectives_finish(struct gt_collectives *collectives);
void gt_collectives_free(struct gt_collectives *collectives);

#endif
