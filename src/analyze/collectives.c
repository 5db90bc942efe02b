#include "analyze/collectives.h"

#include <string.h>
#include <xxhash.h>

enum { MOST_PENDING = 1 << 14, MOST_MEETINGS = 1 << 20 };

struct arrival {
    uint64_t time;
    uint32_t process, device;
    int32_t rank, ranks;
};

struct gt_pending_collective {
    struct gt_line *line;
    uint64_t call, bytes;
    uint64_t meeting;    /* its key; 0 once the rank has arrived, or if there is none */
    uint64_t group_size; /* the calls so far that share its kernels, itself included */
    uint64_t earlier;    /* the number of the one before it in that group */
    struct arrival arrival;
};

/* One collective across its ranks. */
struct meeting {
    struct arrival last;
    uint64_t last_but_one, sum;
    int32_t arrived;
    uint32_t line;
};

struct gt_collectives gt_collectives_new(struct gt_trace *trace)
{
    size_t processes = (size_t)gt_definition_count(trace, GT_PROCESS) + 1;
    return (struct gt_collectives){
        .trace = trace,
        .lateness = gt_zeroed(processes, sizeof(struct gt_lateness)),
        .pending = gt_zeroed(MOST_PENDING, sizeof(struct gt_pending_collective))};
}

static void count_straggler(struct gt_collectives *collectives, uint32_t line, uint32_t process,
                            uint64_t waited)
{
    struct gt_straggler *straggler = &collectives->stragglers.items[line];
    uint64_t times =
        ++gt_map_entry(&collectives->times_last, ((uint64_t)line + 1) << 32 | process)->value;
    straggler->waited_ns += waited;
    if (times > straggler->times_last)
        *straggler = (struct gt_straggler){process, times, straggler->waited_ns};
}

static void close_meeting(struct gt_collectives *collectives, struct meeting *meeting)
{
    const struct arrival *last = &meeting->last;
    collectives->partial += meeting->arrived < last->ranks;
    if (meeting->arrived > 1) {
        struct gt_lateness *lateness = &collectives->lateness[last->process];
        uint64_t lag = last->time - meeting->last_but_one;
        collectives->matched++;
        lateness->times_last++;
        lateness->times_beyond_error += lag > gt_trace_status(collectives->trace)->clock_error;
        lateness->lag_ns += lag;
        uint64_t waited = last->time * (uint64_t)meeting->arrived - meeting->sum;
        lateness->waited_ns += waited;
        count_straggler(collectives, meeting->line, last->process, waited);
        lateness->device = last->device;
        lateness->rank = last->rank;
    }
    free(meeting);
}

static void arrive(struct gt_collectives *collectives, struct gt_pending_collective *pending)
{
    uint64_t key = pending->meeting, time = pending->arrival.time;
    pending->meeting = 0;
    if (!key)
        return;
    struct gt_map_entry *entry = gt_map_find(&collectives->meetings, key);
    if (!entry && collectives->meetings.count >= MOST_MEETINGS) {
        collectives->skipped++;
        return;
    }
    if (!entry) {
        entry = gt_map_entry(&collectives->meetings, key);
        entry->pointer = gt_zeroed(1, sizeof(struct meeting));
    }
    struct meeting *meeting = entry->pointer;
    collectives->lateness[pending->arrival.process].arrivals++;
    meeting->line = pending->line->index;
    meeting->sum += time;
    meeting->last_but_one = GT_MAX(meeting->last_but_one, GT_MIN(time, meeting->last.time));
    if (time >= meeting->last.time)
        meeting->last = pending->arrival;
    if (++meeting->arrived >= meeting->last.ranks) {
        close_meeting(collectives, meeting);
        gt_map_remove(&collectives->meetings, entry);
    }
}

/* Sends and receives involve two ranks only, and a refused call has no place in the sequence. */
static uint64_t meeting_of(const struct gt_collective *call, const struct gt_line *line)
{
    uint64_t words[] = {call->communicator, call->sequence, line->index};
    bool meets = call->communicator && call->sequence && call->ranks > 1 &&
                 !strstr(line->name, "Send") && !strstr(line->name, "Recv");
    return meets ? XXH3_64bits(words, sizeof words) | 1 : 0;
}

static struct gt_pending_collective *numbered(struct gt_collectives *collectives, uint64_t number)
{
    bool kept = number && number + MOST_PENDING > collectives->pending_count;
    return kept ? &collectives->pending[number % MOST_PENDING] : NULL;
}

static void retire(struct gt_collectives *collectives, uint64_t number)
{
    struct gt_pending_collective *pending = numbered(collectives, number);
    arrive(collectives, pending);
    struct gt_map_entry *entry = gt_map_find(&collectives->by_call, pending->call);
    if (entry && entry->value == number)
        gt_map_remove(&collectives->by_call, entry);
}

static struct gt_line *count_call(struct gt_collectives *collectives, const char *name,
                                  int32_t ranks, const struct gt_record *record)
{
    struct gt_line *line = gt_table_line(&collectives->table, (uint32_t)ranks, name, strlen(name));
    if (!line->calls++)
        *GT_PUSH(&collectives->stragglers) = (struct gt_straggler){0};
    line->failures += record->result != 0;
    gt_times_add(&line->times, record->end - record->begin);
    return line;
}

void gt_collectives_exchange(struct gt_collectives *collectives, const struct gt_exchange *exchange,
                             const struct gt_record *range)
{
    arrive(collectives, &(struct gt_pending_collective){
                            .line = count_call(collectives, exchange->name, exchange->ranks, range),
                            .meeting = exchange->sequence,
                            .arrival = {.time = range->begin,
                                        .process = exchange->process,
                                        .device = exchange->device,
                                        .ranks = exchange->ranks}});
}

void gt_collectives_call(struct gt_collectives *collectives, uint32_t process,
                         const struct gt_collective *call)
{
    const struct gt_record *record = &call->record;
    const char *name = gt_text(collectives->trace, GT_FUNCTION, record->type);
    struct gt_line *line = count_call(collectives, name, call->ranks, record);
    line->bytes += call->bytes;

    if (collectives->pending_count >= MOST_PENDING)
        retire(collectives, collectives->pending_count + 1 - MOST_PENDING);
    uint64_t number = ++collectives->pending_count;
    struct gt_pending_collective *pending = &collectives->pending[number % MOST_PENDING];
    *pending = (struct gt_pending_collective){
        .line = line,
        .call = call->call,
        .bytes = call->bytes,
        .meeting = collectives->meets_in_ranges ? 0 : meeting_of(call, line),
        .group_size = 1,
        .arrival = {
            .time = record->begin, .process = process, .rank = call->rank, .ranks = call->ranks}};
    if (call->call) {
        struct gt_map_entry *entry = gt_map_entry(&collectives->by_call, call->call);
        const struct gt_pending_collective *earlier = numbered(collectives, entry->value);
        pending->group_size += earlier ? earlier->group_size : 0;
        pending->earlier = entry->value;
        entry->value = number;
    }
}

/* The calls of a group share the time of its kernels evenly. */
bool gt_collectives_work(struct gt_collectives *collectives, const struct gt_work *work)
{
    const struct gt_map_entry *entry = gt_map_find(&collectives->by_call, work->call);
    if (!entry)
        return false;
    uint64_t left = work->record.end - work->record.begin;
    collectives->pending[entry->value % MOST_PENDING].line->operations++;
    for (struct gt_pending_collective *pending = numbered(collectives, entry->value); pending;
         pending = numbered(collectives, pending->earlier)) {
        uint64_t share = left / pending->group_size;
        left -= share;
        collectives->work_bytes += pending->bytes;
        pending->bytes = 0;
        pending->line->device_ns += share;
        if (!gt_trace_status(collectives->trace)->rows[GT_SUMMARY])
            pending->arrival.time = work->record.begin;
        pending->arrival.device = work->device;
        arrive(collectives, pending);
    }
    return true;
}

void gt_collectives_end_process(struct gt_collectives *collectives)
{
    for (uint64_t number = collectives->pending_count; numbered(collectives, number); number--)
        retire(collectives, number);
    collectives->pending_count = 0;
}

void gt_collectives_finish(struct gt_collectives *collectives)
{
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&collectives->meetings, entry));)
        close_meeting(collectives, entry->pointer);
    gt_map_free(&collectives->meetings);
    gt_table_sort(&collectives->table);
}

void gt_collectives_free(struct gt_collectives *collectives)
{
    gt_table_free(&collectives->table);
    gt_map_free(&collectives->by_call);
    gt_map_free(&collectives->times_last);
    free(collectives->stragglers.items);
    free(collectives->lateness);
    free(collectives->pending);
}
