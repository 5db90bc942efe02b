/* Adds a record of what is exchanged to each NCCL or RCCL call that communicates. */
#include "guest/calls/calls.h"
#include "guest/collectives/communicators.h"
#include "guest/origin.h"

#include <errno.h>
#include <stdlib.h>

enum { NONE = -1 };

/* Where a function has its arguments. The stream follows the communicator. */
struct layout {
    int8_t count, type, reduction, peer, communicator;
};
static const struct layout reducing = {2, 3, 4, NONE, 5}, reducing_to_root = {2, 3, 4, 5, 6},
                           moving = {2, 3, NONE, NONE, 4}, moving_with_root = {2, 3, NONE, 4, 5},
                           one_buffer = {1, 2, NONE, 3, 4}, count_per_rank = {1, 6, NONE, NONE, 7};

/* NCCL and RCCL spell all-to-all differently. */
#define EXCHANGES(X)                         \
    X(ncclAllReduce, reducing)               \
    X(ncclAllReduceConfig, reducing)         \
    X(ncclReduceScatter, reducing)           \
    X(ncclReduceScatterConfig, reducing)     \
    X(ncclReduce, reducing_to_root)          \
    X(ncclReduceConfig, reducing_to_root)    \
    X(ncclAllGather, moving)                 \
    X(ncclAllGatherConfig, moving)           \
    X(ncclAlltoAll, moving)                  \
    X(ncclAlltoAllConfig, moving)            \
    X(ncclAllToAll, moving)                  \
    X(ncclAllToAllv, count_per_rank)         \
    X(ncclBroadcast, moving_with_root)       \
    X(ncclBroadcastConfig, moving_with_root) \
    X(ncclGather, moving_with_root)          \
    X(ncclGatherConfig, moving_with_root)    \
    X(ncclScatter, moving_with_root)         \
    X(ncclScatterConfig, moving_with_root)   \
    X(ncclBcast, one_buffer)                 \
    X(ncclSend, one_buffer)                  \
    X(ncclRecv, one_buffer)

/* In the order of ncclDataType_t and ncclRedOp_t. The last stands for all later values. */
static const struct {
    const char *name;
    uint8_t bytes;
} types[] = {{"int8", 1},       {"uint8", 1},      {"int32", 4},   {"uint32", 4},  {"int64", 8},
             {"uint64", 8},     {"float16", 2},    {"float32", 4}, {"float64", 8}, {"bfloat16", 2},
             {"float8e4m3", 1}, {"float8e5m2", 1}, {"unknown", 0}};
static const char *const reductions[] = {"sum", "prod", "max", "min", "avg", "custom"};

/* These functions take at most nine integers and pointers, which both our ABIs pass as words. Words
 * beyond a function's own are passed on unread. */
typedef union {
    void *pointer;
    size_t size;
    int number;
} word;
typedef int (*exchange_function)(word, word, word, word, word, word, word, word, word);

static _Thread_local struct {
    bool exchanging; /* RCCL builds some collectives from its own public functions */
    /* A group launches its work when it ends, so its records wait for the id of that call. */
    unsigned depth;
    struct gt_collective *held;
    size_t count, capacity;
} thread;

static uint32_t defined_once(atomic_uint *id, const char *text)
{
    if (!*id)
        *id = gt_define_string(text);
    return *id;
}

static void describe(struct gt_collective *record, const struct layout *at, const word *arguments)
{
    static atomic_uint type_ids[GT_COUNT(types)], reduction_ids[GT_COUNT(reductions)];
    bool accepted = gt_nccl_accepted(record->record.result);
    if (at == &count_per_rank) {
        const size_t *counts = arguments[at->count].pointer;
        for (int rank = 0; accepted && rank < record->ranks; rank++)
            record->elements += counts[rank];
    } else {
        record->elements = arguments[at->count].size;
    }
    size_t type = GT_MIN((unsigned)arguments[at->type].number, GT_COUNT(types) - 1);
    record->bytes = record->elements * types[type].bytes;
    record->element_type = defined_once(&type_ids[type], types[type].name);
    if (at->reduction != NONE) {
        size_t op = GT_MIN((unsigned)arguments[at->reduction].number, GT_COUNT(reductions) - 1);
        record->reduction = defined_once(&reduction_ids[op], reductions[op]);
    }
    uint32_t (*stream_number)(uintptr_t) =
        gt_called_api() == GT_API_RCCL ? gt_hip_stream_number : gt_cuda_stream_number;
    if (stream_number && accepted)
        record->stream = stream_number(arguments[at->communicator + 1].size);
}

static void hold_until_group_ends(const struct gt_collective *record)
{
    if (thread.count == thread.capacity) {
        size_t capacity = 2 * thread.capacity + 8;
        int saved = errno;
        struct gt_collective *held = realloc(thread.held, capacity * sizeof *held);
        errno = saved;
        if (!held) {
            gt_lose(GT_LOST_NO_RESOURCES, 1);
            return;
        }
        thread.held = held;
        thread.capacity = capacity;
    }
    thread.held[thread.count++] = *record;
}

static int forward(uint16_t function, const word *words)
{
    bool outer = thread.exchanging;
    thread.exchanging = true;
    int status = ((exchange_function)gt_next(function))(
        words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8]);
    thread.exchanging = outer;
    return status;
}

static enum gt_direction direction_of(uint16_t function)
{
    if (function == GT_FN_ncclSend)
        return GT_TO_PEER;
    return function == GT_FN_ncclRecv ? GT_FROM_PEER : GT_AMONG_ALL;
}

static int exchange(uint16_t function, const struct layout *at, const word *arguments)
{
    if (thread.exchanging)
        return forward(function, arguments);
    bool captured = gt_capturing(GT_CAPTURE_COLLECTIVES);
    gt_communicator communicator = arguments[at->communicator].pointer;
    struct gt_collective record = {.record = {.kind = GT_COLLECTIVE,
                                              .type = function,
                                              .begin = gt_call_begin(),
                                              .id = gt_thread.call},
                                   .call = gt_thread.call,
                                   .peer = at->peer == NONE ? NONE : arguments[at->peer].number};
    gt_describe_communicator(communicator, &record);
    int status = forward(function, arguments);
    /* Calls are counted while capture is off too, since ranks may turn it on at different calls. */
    if (gt_nccl_accepted(status))
        record.sequence = gt_count_exchange(communicator, direction_of(function), record.peer);
    if (!captured)
        return status;

    record.record.end = gt_ticks();
    record.record.thread = gt_thread_id();
    record.record.result = status;
    describe(&record, at, arguments);
    if (thread.depth && gt_nccl_accepted(status))
        hold_until_group_ends(&record);
    else
        GT_EMIT(&record);
    return status;
}

#define DEFINE_HOOK(name, layout)                                                                \
    static int on_##name(word a, word b, word c, word d, word e, word f, word g, word h, word i) \
    {                                                                                            \
        return exchange(GT_FN_##name, &(layout), (word[]){a, b, c, d, e, f, g, h, i});           \
    }
EXCHANGES(DEFINE_HOOK)

static int group_start(void)
{
    int status = GT_NEXT(ncclGroupStart, group_start)();
    if (status == GT_NCCL_SUCCESS && thread.depth++ == 0)
        gt_communicators_group_started();
    return status;
}

/* Stores the held records before the group's work starts, which is where a job may hang. */
static bool leave_group(bool launches)
{
    if (!thread.depth || --thread.depth)
        return false;
    for (size_t at = 0; launches && at < thread.count; at++) {
        if (gt_thread.call)
            thread.held[at].call = gt_thread.call;
        GT_EMIT(&thread.held[at]);
    }
    free(thread.held);
    thread.held = NULL;
    thread.count = thread.capacity = 0;
    return true;
}

static int group_end(void)
{
    bool outermost = leave_group(true);
    int status = GT_NEXT(ncclGroupEnd, group_end)();
    if (outermost)
        gt_communicators_group_ended(status);
    return status;
}

static int group_simulate_end(void *estimate)
{
    bool outermost = leave_group(false);
    int status = GT_NEXT(ncclGroupSimulateEnd, group_simulate_end)(estimate);
    if (outermost)
        gt_communicators_group_ended(status);
    return status;
}

void gt_collectives_start(void)
{
    if (!(gt_join()->capture & GT_CAPTURE_COLLECTIVES))
        return;
    gt_hook_communicators();
    GT_HOOK(ncclGroupStart, group_start);
    GT_HOOK(ncclGroupEnd, group_end);
    GT_HOOK(ncclGroupSimulateEnd, group_simulate_end);
#define SET_HOOK(name, layout) GT_HOOK(name, on_##name);
    EXCHANGES(SET_HOOK)
}
