#include "analyze/timeline.h"

#include <string.h>

enum {
    LOG_SIZE = 256,
    MOST_CAUSES = 1 << 12, /* for a timeline; further ones lose their range */
    RANGE_BITS = 18,
    FUNCTION_BITS = 16,
    THREAD_SHIFT = RANGE_BITS + FUNCTION_BITS + 3,
};
/* A longer gap is more than the cost of launching or of waking up. */
#define SHORT_GAP (500 * GT_MICROSECOND)
/* Work that waits longer than this on an idle device is held back by something. */
#define USUAL_LATENCY (50 * GT_MICROSECOND)

/* A stretch that a thread spent in one call, or between calls in one innermost range. */
struct stretch {
    uint64_t begin, end, call;
    uint32_t function, range;
};

struct open_range {
    uint64_t end;
    uint32_t range;
};

struct gt_host_thread {
    uint64_t key, number;
    uint64_t in_calls_until;
    uint64_t now; /* how far the log goes */
    GT_ARRAY(struct stretch) log;
    GT_ARRAY(struct open_range) ranges;
};

static uint64_t idle_key(enum gt_idle_cause cause, uint32_t function, uint32_t range)
{
    return ((uint64_t)(cause + 1) << FUNCTION_BITS | function) << RANGE_BITS | range;
}

struct gt_idle gt_idle_of_key(uint64_t key)
{
    return (struct gt_idle){.cause = (key >> (RANGE_BITS + FUNCTION_BITS) & 7) - 1,
                            .function = (uint16_t)(key >> RANGE_BITS),
                            .range = key & ((1 << RANGE_BITS) - 1)};
}

static uint64_t key_of(const struct stretch *stretch)
{
    return idle_key(stretch->function ? GT_HOST_IN_CALL : GT_HOST_LATE, stretch->function,
                    stretch->range);
}

static inline void charge(struct gt_map *causes, uint64_t key, uint64_t ns)
{
    if (!ns)
        return;
    struct gt_map_entry *entry = gt_map_find(causes, key);
    if (GT_UNLIKELY(!entry))
        entry = gt_map_entry(causes,
                             causes->count < MOST_CAUSES ? key : key >> RANGE_BITS << RANGE_BITS);
    entry->value += ns;
}

static uint64_t overlap(const struct stretch *stretch, uint64_t from, uint64_t to)
{
    from = GT_MAX(from, stretch->begin);
    to = GT_MIN(to, stretch->end);
    return to > from ? to - from : 0;
}

static inline struct gt_host_thread *thread_of(struct gt_scene *scene, uint32_t process,
                                               uint32_t id)
{
    uint64_t key = ((uint64_t)process + 1) << 32 | id;
    if (GT_LIKELY(scene->latest_thread && scene->latest_thread->key == key))
        return scene->latest_thread;
    struct gt_host_thread *thread = gt_map_pointer(&scene->threads, key);
    if (!thread) {
        thread = gt_zeroed(1, sizeof *thread);
        thread->key = key;
        thread->number = scene->threads.count;
        gt_map_entry(&scene->threads, key)->pointer = thread;
    }
    return scene->latest_thread = thread;
}

/* Drops the older part of a full log. An idle GPU keeps the totals, since it is not yet known which
 * thread will end its gap. */
static void shorten_log(struct gt_scene *scene, struct gt_host_thread *thread)
{
    enum { KEPT = LOG_SIZE / 8, DROPPED = LOG_SIZE - KEPT };
    const struct stretch *log = thread->log.items;
    for (size_t t = 0; t < scene->timelines.count; t++) {
        struct gt_timeline *timeline = scene->timelines.items[t];
        uint64_t since = timeline->busy.until;
        for (size_t i = DROPPED; timeline->operations && i-- && log[i].end > since;)
            charge(&timeline->backlog, thread->number << THREAD_SHIFT | key_of(&log[i]),
                   overlap(&log[i], since, UINT64_MAX));
    }
    memmove(thread->log.items, log + DROPPED, KEPT * sizeof *log);
    thread->log.count = KEPT;
}

static inline void log_until(struct gt_scene *scene, struct gt_host_thread *thread, uint64_t end,
                             uint64_t call, uint32_t function)
{
    if (end <= thread->now)
        return;
    if (GT_UNLIKELY(thread->log.count == LOG_SIZE))
        shorten_log(scene, thread);
    uint32_t range =
        thread->ranges.count ? thread->ranges.items[thread->ranges.count - 1].range : 0;
    *GT_PUSH(&thread->log) = (struct stretch){thread->now, end, call, function, range};
    thread->now = end;
}

/* Logs the ranges that the thread went through, outside calls, up to this time. */
static inline void advance(struct gt_scene *scene, struct gt_host_thread *thread, uint64_t time)
{
    for (; thread->ranges.count; thread->ranges.count--) {
        uint64_t end = thread->ranges.items[thread->ranges.count - 1].end;
        log_until(scene, thread, GT_MIN(end, time), 0, 0);
        if (end > time)
            break;
    }
    thread->now = GT_MAX(thread->now, time);
}

void gt_scene_call(struct gt_scene *scene, uint32_t process, const struct gt_record *call)
{
    if (call->flags & GT_NESTED)
        return;
    struct gt_host_thread *thread = thread_of(scene, process, call->thread);
    advance(scene, thread, call->begin);
    log_until(scene, thread, call->end, call->id, call->type);
    thread->in_calls_until = GT_MAX(thread->in_calls_until, call->end);
    scene->in_calls_until = GT_MAX(scene->in_calls_until, call->end);
}

void gt_scene_range(struct gt_scene *scene, uint32_t process, const struct gt_record *range,
                    uint32_t line)
{
    if (range->type != GT_PUSH_POP)
        return;
    struct gt_host_thread *thread = thread_of(scene, process, range->thread);
    advance(scene, thread, range->begin);
    *GT_PUSH(&thread->ranges) = (struct open_range){range->end, line};
}

/* The host is to blame from begin to ready, when it had handed over the work that starts at end. */
struct gap {
    uint64_t begin, ready, end;
    uint64_t unexplained;                     /* of the host's part */
    uint64_t in_launch;                       /* the call that launched the work */
    uint64_t in_calls[GT_COMPILING_CALL + 1]; /* the others, by gt_call_class */
};

static inline void blame_host(const struct gt_scene *scene, struct gt_timeline *timeline,
                              struct gap *gap, uint64_t key, uint64_t ns, bool is_launch)
{
    ns = GT_MIN(ns, gap->unexplained);
    gap->unexplained -= ns;
    if (is_launch)
        gap->in_launch += ns;
    else
        gap->in_calls[scene->call_classes[gt_idle_of_key(key).function]] += ns;
    charge(&timeline->idle, key, ns);
}

static void explain_host_part(struct gt_scene *scene, struct gt_timeline *timeline,
                              struct gt_host_thread *thread, const struct gt_work *work,
                              struct gap *gap)
{
    advance(scene, thread, GT_MIN(work->launched, gap->end));
    const struct stretch *log = thread->log.items;
    /* A graph's later nodes do not wait for the call that launched them all to return. */
    bool own_call = work->call && work->call != timeline->last_call;
    size_t first = thread->log.count;
    for (; first && log[first - 1].end > gap->begin; first--)
        if (own_call && log[first - 1].call == work->call)
            gap->ready = GT_MAX(gap->ready, GT_MIN(log[first - 1].end, gap->end));
    gap->unexplained = gap->ready - gap->begin;
    for (size_t i = first; i < thread->log.count && gap->unexplained; i++)
        blame_host(scene, timeline, gap, key_of(&log[i]), overlap(&log[i], gap->begin, gap->ready),
                   work->call && log[i].call == work->call);
    if (GT_UNLIKELY(timeline->backlog.count))
        for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&timeline->backlog, entry));)
            if (entry->key >> THREAD_SHIFT == thread->number)
                blame_host(scene, timeline, gap, entry->key & ((UINT64_C(1) << THREAD_SHIFT) - 1),
                           entry->value, false);
    charge(&timeline->idle, idle_key(GT_HOST_LATE, 0, 0), gap->unexplained);
}

/* Until when launched work seems to have waited for another stream. Dependencies are not recorded,
 * so this goes by timing: for work that was queued in time behind another stream's on this GPU, or
 * that waited unusually long while another GPU was busy. */
static uint64_t held_until(const struct gt_scene *scene, const struct gt_timeline *timeline,
                           const struct gt_work *work, uint64_t ready)
{
    if (ready == timeline->busy.until && work->stream != timeline->last_stream)
        return work->record.begin;
    if (work->record.begin - ready <= USUAL_LATENCY)
        return ready;
    uint64_t until = ready;
    for (size_t i = 0; i < scene->timelines.count; i++)
        until = GT_MAX(until, scene->timelines.items[i]->busy.until);
    return GT_MIN(until, work->record.begin);
}

static void tally(struct gt_timeline *timeline, enum gt_habit habit, uint64_t ns, bool counts)
{
    timeline->habits[habit].ns += ns;
    timeline->habits[habit].count += counts;
}

void gt_tally_merge(struct gt_tally *tally, const struct gt_tally *other)
{
    tally->ns += other->ns;
    tally->count += other->count;
    if (other->longest > tally->longest) {
        tally->longest = other->longest;
        tally->longest_end = other->longest_end;
    }
}

static enum gt_habit habit_of_copy(const struct gt_work *work)
{
    const struct gt_copy *copy = (const struct gt_copy *)work;
    if (work->record.kind != GT_COPY || work->record.type == GT_FILL)
        return GT_HABIT_COUNT;
    if (copy->bytes <= GT_TINY_COPY_BYTES)
        return GT_TINY_COPIES;
    return copy->pageable ? GT_PAGEABLE_COPIES : GT_HABIT_COUNT;
}

static bool is_first_run(const struct gt_scene *scene, const struct gt_work *work)
{
    return work->record.kind == GT_KERNEL &&
           !scene->has_run[((const struct gt_kernel *)work)->symbol];
}

static void tally_gap(const struct gt_scene *scene, struct gt_timeline *timeline,
                      const struct gt_work *work, const struct gap *gap)
{
    enum gt_habit copy_habit = habit_of_copy(work);
    uint64_t allocating = gap->in_calls[GT_ALLOCATING_CALL];
    uint64_t compiling = gap->in_calls[GT_COMPILING_CALL];
    uint64_t host_part = gap->ready - gap->begin - allocating - compiling;
    uint64_t latency = gap->end - held_until(scene, timeline, work, gap->ready);
    /* Runtimes load or compile a kernel at its first launch, and stage pageable data in the call.
     */
    if (is_first_run(scene, work) && gap->in_launch + latency > SHORT_GAP) {
        compiling += gap->in_launch + latency;
        host_part -= gap->in_launch;
        latency = 0;
    } else if (copy_habit == GT_PAGEABLE_COPIES) {
        tally(timeline, copy_habit, gap->in_launch, false);
        host_part -= gap->in_launch;
    }
    tally(timeline, GT_ALLOCATING, allocating, allocating);
    tally(timeline, GT_COMPILING, compiling, compiling);
    uint64_t rest = GT_MIN(host_part + latency, SHORT_GAP);
    if (host_part > SHORT_GAP)
        gt_tally_merge(&timeline->habits[GT_HOST_BOUND],
                       &(struct gt_tally){host_part, 1, host_part, gap->end});
    else if (copy_habit != GT_HABIT_COUNT)
        tally(timeline, copy_habit, rest, false);
    else if (host_part)
        tally(timeline, gap->in_calls[GT_WAITING_CALL] ? GT_SYNCHRONISING : GT_LAUNCH_BOUND, rest,
              true);
}

/* Apart, so that the usual gap, before a kernel that was queued in time, is dealt with quickly. */
static __attribute__((noinline)) uint64_t explain_late_launch(struct gt_scene *scene,
                                                              struct gt_timeline *timeline,
                                                              uint32_t process,
                                                              const struct gt_work *work)
{
    struct gap gap = {.begin = timeline->busy.until, .end = work->record.begin};
    gap.ready = GT_MAX(gap.begin, GT_MIN(work->launched, gap.end));
    if (gap.ready - gap.begin > SHORT_GAP && gt_blind_in(scene->blind, gap.begin, gap.ready)) {
        charge(&timeline->idle, idle_key(GT_NOT_CAPTURED, 0, 0), gap.end - gap.begin);
        return gap.end;
    }
    explain_host_part(scene, timeline, thread_of(scene, process, work->record.thread), work, &gap);
    tally_gap(scene, timeline, work, &gap);
    return gap.ready;
}

/* Whether the launching thread may have been in the launch, or before it, when the gap began. */
static inline bool may_be_late(struct gt_scene *scene, uint32_t process, const struct gt_work *work,
                               uint64_t since)
{
    return work->launched > since ||
           (scene->in_calls_until > since &&
            thread_of(scene, process, work->record.thread)->in_calls_until > since);
}

static void explain_gap(struct gt_scene *scene, struct gt_timeline *timeline, uint32_t process,
                        const struct gt_work *work, uint32_t range)
{
    uint64_t ready = timeline->busy.until;
    if (may_be_late(scene, process, work, ready) || work->record.kind == GT_COPY ||
        is_first_run(scene, work))
        ready = explain_late_launch(scene, timeline, process, work);
    uint64_t held = held_until(scene, timeline, work, ready);
    charge(&timeline->idle, idle_key(GT_OTHER_STREAM, 0, range), held - ready);
    charge(&timeline->idle, idle_key(GT_LAUNCH_LATENCY, 0, range), work->record.begin - held);
}

/* Returns how much longer the union has become. */
static inline uint64_t cover(struct gt_cover *cover, const struct gt_record *work)
{
    uint64_t until = GT_MAX(cover->until, work->end);
    uint64_t added = until - GT_MAX(cover->until, work->begin);
    cover->ns += added;
    cover->until = until;
    return added;
}

void gt_scene_work(struct gt_scene *scene, struct gt_timeline *timeline, uint32_t process,
                   const struct gt_work *work, enum gt_work_class class, uint32_t range)
{
    const struct gt_record *record = &work->record;
    if (GT_UNLIKELY(!timeline->operations++))
        timeline->first = record->begin;
    else if (record->begin > timeline->busy.until)
        explain_gap(scene, timeline, process, work, range);
    if (GT_UNLIKELY(timeline->backlog.count))
        gt_map_free(&timeline->backlog);
    if (record->end >= timeline->busy.until)
        timeline->last_stream = work->stream;
    timeline->last_call = work->call;

    uint64_t exposed = cover(&timeline->busy, record);
    scene->all_busy_until = timeline->busy.until;
    for (size_t i = 0; scene->timelines.count > 1 && i < scene->timelines.count; i++)
        scene->all_busy_until =
            GT_MIN(scene->all_busy_until, scene->timelines.items[i]->busy.until);
    if (class == GT_COPY_WORK) {
        cover(&timeline->copies, record);
        if (habit_of_copy(work) != GT_HABIT_COUNT)
            tally(timeline, habit_of_copy(work), exposed, true);
    } else {
        scene->has_run[((const struct gt_kernel *)work)->symbol] = true;
        cover(&timeline->kernels, record);
        cover(class == GT_COLLECTIVE_WORK ? &timeline->collectives : &timeline->compute, record);
    }
}

void gt_scene_free(struct gt_scene *scene)
{
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&scene->threads, entry));) {
        struct gt_host_thread *thread = entry->pointer;
        free(thread->log.items);
        free(thread->ranges.items);
        free(thread);
    }
    gt_map_free(&scene->threads);
    for (size_t i = 0; i < scene->timelines.count; i++)
        gt_map_free(&scene->timelines.items[i]->backlog);
    free(scene->timelines.items);
    free(scene->has_run);
}

void gt_timeline_append(struct gt_timeline *timeline, const struct gt_timeline *later)
{
    if (timeline->operations)
        charge(&timeline->idle, idle_key(GT_HOST_LATE, 0, 0), later->first - timeline->busy.until);
    else
        timeline->first = later->first;
    timeline->operations += later->operations;
    timeline->busy.until = later->busy.until;
    timeline->busy.ns += later->busy.ns;
    timeline->kernels.ns += later->kernels.ns;
    timeline->compute.ns += later->compute.ns;
    timeline->collectives.ns += later->collectives.ns;
    timeline->copies.ns += later->copies.ns;
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&later->idle, entry));)
        charge(&timeline->idle, entry->key, entry->value);
    for (size_t i = 0; i < GT_HABIT_COUNT; i++)
        gt_tally_merge(&timeline->habits[i], &later->habits[i]);
}

/* Whether this work overlapped that of other processes is unknown. It is taken not to. */
void gt_timeline_add_summary(struct gt_timeline *timeline, const struct gt_summary *sum)
{
    bool is_busy = sum->record.type == GT_SUM_BUSY, started = timeline->busy.until;
    gt_map_free(&timeline->idle);
    *timeline =
        (struct gt_timeline){.totals_only = true,
                             .first = timeline->first,
                             .busy = timeline->busy,
                             .operations = timeline->operations + sum->count - sum->untimed};
    if (is_busy) {
        timeline->first = started ? GT_MIN(timeline->first, sum->record.begin) : sum->record.begin;
        timeline->busy.until = GT_MAX(timeline->busy.until, sum->record.end);
        timeline->busy.ns += sum->total_ns;
    }
    uint64_t span = timeline->busy.until - timeline->first;
    charge(&timeline->idle, idle_key(GT_UNKNOWN_CAUSE, 0, 0),
           span - GT_MIN(timeline->busy.ns, span));
}
