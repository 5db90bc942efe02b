/* The shared memory of a recording, which guests and the collector both map.
 *
 * A recording is a private folder in /dev/shm. It holds the file "session", the collector's
 * backlog, and a file for each process: a gt_process_page and then its rings. A guest keeps no
 * descriptor. It locks its file before it maps it, and the mapping keeps the lock, so the lock goes
 * when the process exits or execs, however that happens. */
#ifndef GT_RING_RING_H
#define GT_RING_RING_H

#include "api/api.h"

#include <limits.h>
#include <stdalign.h>
#include <stdatomic.h>

#define GT_SESSION_VARIABLE "GPUTAP_SESSION"
#define GT_SESSION_FILE "session"
#define GT_PROCESS_FILE_PREFIX "process-"
/* With a pid: a link to the file of that process. An image that exec puts in its place removes the
 * link, which tells the exec from a death. */
#define GT_IMAGE_LINK "image-%d"

/* Guest and collector must come from one build. */
#define GT_RING_LAYOUT                                                             \
    (sizeof(struct gt_session_page) << 44 ^ sizeof(struct gt_process_page) << 24 ^ \
     (uint64_t)GT_FN_COUNT << 10 ^ sizeof(struct gt_kernel) ^ GT_KIND_COUNT)

enum {
    GT_CACHE_LINE = 64,
    GT_MAP_UNIT = 64 << 10, /* the largest page size; mappings start at multiples of it */
    GT_SMALL_RING_BYTES = 32 << 10,
    GT_DEFAULT_RING_BYTES = 1 << 20,
    GT_LEAST_RING_BYTES = 2 * GT_MAX_BYTES, /* holds the largest record */
    GT_MAX_RING_BYTES = 1 << 30,
    GT_MAX_RINGS = 8192,
    GT_MAX_PATTERN = 4096,
};

/* Why capture is off. These share a word with the gt_capture bits, so that one load decides. */
enum gt_hold {
    GT_HOLD_STOPPED = 1 << 24,       /* by gputap stop, --delay or --duration */
    GT_HOLD_PAUSED = 1 << 25,        /* by the program or --paused */
    GT_HOLD_OUTSIDE_RANGE = 1 << 26, /* by --range */
    GT_HOLD_ANY = GT_HOLD_STOPPED | GT_HOLD_PAUSED | GT_HOLD_OUTSIDE_RANGE,
    GT_TAPPED = 1 << 29, /* there are tools in the process; never in shared memory */
    GT_NOT_JOINED = 1 << 30,
};

/* What the user asked for. It does not change during a recording. */
struct gt_settings {
    uint32_t capture;        /* gt_capture bits */
    uint32_t counting_bytes; /* of the file GT_COUNTING_FILE; 0 if nothing is counted */
    uint32_t ring_bytes;     /* for a busy thread */
    char kernel_pattern[GT_MAX_PATTERN], range_name[GT_MAX_PATTERN]; /* empty for all */
};

/* The selections that have matched something. */
enum gt_match { GT_MATCHED_KERNEL = 1, GT_MATCHED_RANGE = 2, GT_MATCHED_OPERATOR = 4 };

enum { GT_MAX_PERIODS = 64 };

/* Capture is off for the delay and then on for the length, so many times; 0 is for ever. */
struct gt_period {
    uint64_t delay_ns, length_ns, repeats;
};

/* What a collector needs, kept here so that another can take over from a dead one. */
struct gt_plan {
    char output[PATH_MAX];
    uint64_t recording;                       /* as in the trace's header */
    struct gt_period periods[GT_MAX_PERIODS]; /* one after another, until the first order */
    uint32_t period_count;
    uint64_t duration_ns; /* of capture after an order to start */
    uint64_t keep_ns, keep_bytes;
    uint32_t samples; /* gt_sample bits */
    uint64_t sample_interval_ns;
    char detail_ranks[GT_MAX_PATTERN]; /* empty for all */
    uint64_t begin_ticks, begin_ns;
    int32_t launcher_pid; /* 0 if a guest started the collector */
};

enum gt_order { GT_NO_ORDER, GT_ORDER_START, GT_ORDER_STOP };

/* The launcher, and a guest while it joins, hold a shared lock on this file. The collector ends the
 * recording under an exclusive one. */
struct gt_session_page {
    _Atomic uint64_t layout; /* GT_RING_LAYOUT, released when the rest is ready */
    bool counts_cycles;      /* host ticks are the processor's counter, not nanoseconds */
    struct gt_settings settings;
    struct gt_plan plan;
    atomic_uint next_definition, processes_announced;
    atomic_uint holds;                         /* that a new process starts with */
    atomic_uint matches;                       /* gt_match bits */
    _Atomic uint64_t lost[GT_LOSS_TYPE_COUNT]; /* by processes that could not make their file */
    _Atomic uint64_t lost_stored[GT_LOSS_TYPE_COUNT], unwritten; /* the collector's */
    atomic_int program_pid, program_status; /* set when the launched program has ended */
    atomic_bool closed, was_ordered, has_lost_backlog;
    /* A request asks the collector to carry out the order, if any, and to store all it has. */
    atomic_uint order, requests, requests_served;
    alignas(GT_CACHE_LINE) atomic_uint collector_asleep; /* a futex */
    atomic_uint heartbeat;                               /* rises with each of its passes */
};

/* For counters that wrap. */
static inline bool gt_reached(uint32_t counter, uint32_t target)
{
    return counter - target <= INT32_MAX;
}

/* One writer at a time, and the collector. head and tail count bytes from the ring's creation. A
 * record never wraps: GT_NO_KIND in its place means that the next is at the start of data. */
struct gt_ring {
    alignas(GT_CACHE_LINE) _Atomic uint64_t head; /* released after the record's bytes */
    /* The writer's outermost call; call_function is 0 between calls. */
    atomic_uint thread, call_function;
    _Atomic uint64_t call_begin, call_id;
    alignas(GT_CACHE_LINE) _Atomic uint64_t tail; /* released after the bytes were read */
    alignas(GT_CACHE_LINE) char data[];
};

struct gt_process_page {
    atomic_uint capture;                /* gt_capture and gt_hold bits */
    alignas(GT_CACHE_LINE) uint32_t id; /* of its definition */
    uint32_t pid, parent_pid;
    int32_t rank;
    uint64_t begin_ns, pid_namespace;
    atomic_bool has_image_link;
    atomic_bool exited;  /* its exit handlers ran */
    atomic_bool leaving; /* it records no more, and waits for its trace */
    atomic_int exit_status;
    _Atomic uint64_t lost[GT_LOSS_TYPE_COUNT], waited_ns;
    /* The collector's: the losses it has stored, and the operations it holds in its own memory. */
    _Atomic uint64_t lost_stored[GT_LOSS_TYPE_COUNT], unsaved;
    atomic_uint snapshots;
    char command[4096];
    uint32_t command_size;
    atomic_uint ring_count;            /* released after the ring's size and pages are there */
    uint32_t ring_bytes[GT_MAX_RINGS]; /* with the gt_ring itself */
};

/* Each ring follows the one before in the file, and the first follows the page. */
static inline uint64_t gt_next_mapping(uint64_t offset, uint64_t size)
{
    return (offset + size + GT_MAP_UNIT - 1) / GT_MAP_UNIT * GT_MAP_UNIT;
}

static inline size_t gt_padded(size_t bytes)
{
    return (bytes + 7) & ~(size_t)7;
}

#endif
