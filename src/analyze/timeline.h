/* One GPU's time from its first operation to its last: how much was busy, and why the rest was not.
 * The host's threads are followed alongside, so that a gap can be laid against what they did. */
#ifndef GT_ANALYZE_TIMELINE_H
#define GT_ANALYZE_TIMELINE_H

#include "analyze/blind.h"
#include "analyze/classes.h"
#include "support/memory.h"

enum gt_idle_cause {
    GT_HOST_LATE,
    GT_HOST_IN_CALL,
    GT_OTHER_STREAM,
    GT_LAUNCH_LATENCY,
    GT_UNKNOWN_CAUSE,
    GT_NOT_CAPTURED
};

/* A cause of idle time. range is the index of a line of ranges plus 1, or 0 outside ranges. */
struct gt_idle {
    enum gt_idle_cause cause;
    uint32_t function, range;
};
struct gt_idle gt_idle_of_key(uint64_t key);

/* Habits that cost device time. Each moment counts for one at most. */
enum gt_habit {
    GT_LAUNCH_BOUND,
    GT_SYNCHRONISING,
    GT_HOST_BOUND,
    GT_ALLOCATING,
    GT_COMPILING,
    GT_TINY_COPIES,
    GT_PAGEABLE_COPIES,
    GT_HABIT_COUNT
};
enum { GT_TINY_COPY_BYTES = 16 << 10 };

struct gt_tally {
    uint64_t ns, count;
    uint64_t longest, longest_end; /* of the long gaps */
};
void gt_tally_merge(struct gt_tally *tally, const struct gt_tally *other);

/* The length of a union of intervals, which are added in the order of their beginnings. */
struct gt_cover {
    uint64_t ns, until;
};

struct gt_timeline {
    uint32_t gpu;
    uint64_t first, operations;
    struct gt_cover busy, kernels, compute, collectives, copies;
    struct gt_map idle; /* nanoseconds by the key of a gt_idle */
    struct gt_tally habits[GT_HABIT_COUNT];
    bool totals_only; /* then only its span and its busy time are known */

    /* While it is being built. */
    uint64_t last_call;
    uint32_t last_stream;
    struct gt_map backlog; /* what the threads did in the open gap, and their logs have dropped */
};

/* The threads of some processes, and the timelines of the GPUs that they use. */
struct gt_scene {
    GT_ARRAY(struct gt_timeline *) timelines;
    const gt_blind_stretches *blind;
    const uint8_t *call_classes; /* by function */
    bool *has_run;               /* by symbol */
    uint64_t all_busy_until, in_calls_until;
    struct gt_map threads;
    struct gt_host_thread *latest_thread;
};

/* Give work in the order of its beginnings, and before each the calls and ranges that began by its
 * launch, in that order too. */
void gt_scene_call(struct gt_scene *scene, uint32_t process, const struct gt_record *call);
void gt_scene_range(struct gt_scene *scene, uint32_t process, const struct gt_record *range,
                    uint32_t line);
/* range is where the work was launched. */
void gt_scene_work(struct gt_scene *scene, struct gt_timeline *timeline, uint32_t process,
                   const struct gt_work *work, enum gt_work_class class, uint32_t range);
/* The caller keeps the timelines themselves. */
void gt_scene_free(struct gt_scene *scene);

/* Adds a timeline that starts after this one's end. */
void gt_timeline_append(struct gt_timeline *timeline, const struct gt_timeline *later);
/* Adds the work of a process that kept no detail, after all else. */
void gt_timeline_add_summary(struct gt_timeline *timeline, const struct gt_summary *sum);

#endif
