#include "export/timeline.h"

#include "export/endings.h"

#include <math.h>

enum counter_type { COPY_COUNTER, ALLOCATION_COUNTER, SCRATCH_COUNTER, COUNTER_TYPES };

struct counter {
    struct gt_counter_track track;
    uint64_t bytes;
    gt_endings in_flight; /* whose values are bytes */
};

struct timeline {
    struct gt_job *job;
    const struct gt_painter *painter;
    void *context;
    bool by_queue;
    struct gt_lanes lanes;
    struct counter *counters;         /* by agent and type */
    struct gt_counter_track *defined; /* by definition */
};

static char *plain_track_name(const struct gt_track *track)
{
    const struct gt_agent *agent = track->agent;
    const struct gt_thread *thread = track->thread;
    switch (track->type) {
    case GT_THREAD_TRACK: return gt_format("THREAD %u (%u)", thread->ordinal, thread->id);
    case GT_SPAN_TRACK: return gt_format("RANGES of THREAD %u (%u)", thread->ordinal, thread->id);
    case GT_STREAM_TRACK: return gt_format("STREAM [\" %u \"] ", track->number);
    case GT_QUEUE_TRACK:
        return gt_format("COMPUTE %s [%u] QUEUE [%u] %s", agent->word, agent->index,
                         track->number - 1, agent->type);
    case GT_COPY_TRACK:
        return gt_format("COPY to AGENT [%u] THREAD [%u] (%s)", agent->logical_node,
                         thread->ordinal, agent->type);
    default: return gt_format("UNFINISHED");
    }
}

static char *track_name(const struct gt_job *job, const struct gt_track *track)
{
    char *plain = plain_track_name(track);
    bool is_thread = track->type == GT_THREAD_TRACK;
    const char *label = is_thread ? gt_subject_label(job, GT_LABEL_THREAD, track->thread->id)
                        : track->type == GT_STREAM_TRACK
                            ? gt_subject_label(job, GT_LABEL_STREAM, track->number)
                            : NULL;
    if (!label)
        return plain;
    char *labelled = gt_format("%s%s%s", plain, is_thread ? " " : "", label);
    free(plain);
    return labelled;
}

static inline void draw(struct timeline *timeline, const struct gt_event *event,
                        struct gt_track track)
{
    struct gt_lane *lane = gt_find_lane(&timeline->lanes, &track, event->record);
    if (GT_UNLIKELY(!lane->number)) {
        char *name = track_name(timeline->job, &track);
        lane->number =
            timeline->painter->define_lane(timeline->context, &track, lane->is_first, name);
        free(name);
    }
    timeline->painter->draw_slice(timeline->context, event, lane->number);
}

/* Takes the name. */
static void define_counter(struct timeline *timeline, struct gt_counter_track *track, char *name,
                           enum gt_counter_track_type type)
{
    *track = (struct gt_counter_track){name, type, 0};
    track->number = timeline->painter->define_counter(timeline->context, track);
}

static struct counter *counter_of(struct timeline *timeline, const struct gt_agent *agent,
                                  enum counter_type type)
{
    static const char *const titles[] = {"COPY BYTES to", "ALLOCATE BYTES on", "SCRATCH MEMORY on"};
    struct counter *counter = &timeline->counters[agent->position * COUNTER_TYPES + type];
    if (!counter->track.name)
        define_counter(
            timeline, &counter->track,
            gt_format("%s %s [%u] (%s)", titles[type], agent->word, agent->index, agent->type),
            GT_BYTES_TRACK);
    return counter;
}

static void draw_counter(struct timeline *timeline, const struct counter *counter, uint64_t time)
{
    timeline->painter->draw_value(timeline->context, &counter->track, time, (double)counter->bytes);
}

static struct counter *count_memory(struct timeline *timeline, const struct gt_event *event)
{
    struct counter *counter =
        counter_of(timeline, event->agent,
                   event->domain == GT_SCRATCH_DOMAIN ? SCRATCH_COUNTER : ALLOCATION_COUNTER);
    /* The allocation of what is freed may lie before the capture. */
    if (event->record->flags & GT_RELEASE)
        counter->bytes -= GT_MIN(counter->bytes, event->memory->bytes);
    else
        counter->bytes += event->memory->bytes;
    return counter;
}

static void count_earlier_memory(void *context, const struct gt_event *event)
{
    count_memory(context, event);
}

static void draw_memory(void *context, const struct gt_event *event)
{
    struct timeline *timeline = context;
    draw_counter(timeline, count_memory(timeline, event),
                 GT_MAX(event->record->begin, timeline->job->options->from));
}

static void end_transfers(struct timeline *timeline, struct counter *counter, uint64_t time)
{
    for (struct gt_ending end; gt_take_ending(&counter->in_flight, time, &end);) {
        counter->bytes -= end.value;
        draw_counter(timeline, counter, end.time);
    }
}

static void begin_transfer(struct timeline *timeline, const struct gt_event *event)
{
    struct counter *counter = counter_of(timeline, event->target, COPY_COUNTER);
    end_transfers(timeline, counter, event->record->begin);
    gt_add_ending(&counter->in_flight,
                  (struct gt_ending){event->record->end, event->copy->bytes, 0});
    counter->bytes += event->copy->bytes;
    draw_counter(timeline, counter, event->record->begin);
}

static void draw_on_host(void *context, const struct gt_event *event)
{
    draw(context, event, gt_host_track(event));
}

static void draw_work(void *context, const struct gt_event *event)
{
    struct timeline *timeline = context;
    const struct gt_work *work = event->work;
    struct gt_track track = {GT_STREAM_TRACK, event->agent, NULL, work->stream};
    if (timeline->by_queue && event->domain == GT_COPY_DOMAIN)
        track = (struct gt_track){GT_COPY_TRACK, event->target, event->thread, 0};
    else if (timeline->by_queue && work->queue)
        track = (struct gt_track){GT_QUEUE_TRACK, event->agent, NULL, work->queue};
    draw(timeline, event, track);
    if (event->domain == GT_COPY_DOMAIN)
        begin_transfer(timeline, event);
}

/* A counter has its kernel's value for as long as that runs. */
static void draw_hardware_counters(void *context, const struct gt_event *event)
{
    struct timeline *timeline = context;
    for (size_t i = 0; i < event->counter_count; i++) {
        const struct gt_counter_value *value = &event->counters[i];
        struct gt_counter_track *track = &timeline->defined[value->counter];
        if (!track->name)
            define_counter(timeline, track,
                           gt_format("%s [%u] PMC %s", event->agent->word, event->agent->index,
                                     gt_text(timeline->job->trace, GT_COUNTER, value->counter)),
                           GT_HARDWARE_TRACK);
        timeline->painter->draw_value(timeline->context, track, event->record->begin, value->sum);
        timeline->painter->draw_value(timeline->context, track, event->record->end, 0);
    }
}

static void draw_unfinished(void *context, const struct gt_event *event)
{
    draw(context, event, (struct gt_track){.type = GT_UNFINISHED_TRACK});
}

/* A program that uses HSA alone has no streams. */
static bool groups_by_queue(const struct gt_job *job)
{
    return job->options->group_by_queue ||
           (gt_subject_label(job, GT_LABEL_RUNTIME, GT_API_HSA_CORE) &&
            !gt_subject_label(job, GT_LABEL_RUNTIME, GT_API_HIP));
}

static void paint_process(struct timeline *timeline)
{
    struct gt_job *job = timeline->job;
    size_t counters = job->subject.agents.list.count * COUNTER_TYPES;
    timeline->counters = gt_zeroed(counters, sizeof *timeline->counters);
    timeline->by_queue = timeline->painter->has_queue_tracks && groups_by_queue(job);
    timeline->painter->begin_process(timeline->context);

    gt_walk(job, GT_MEMORY_DOMAINS, GT_BEFORE_WINDOW | GT_UNCOUNTED, count_earlier_memory,
            timeline);
    for (size_t i = 0; i < counters; i++)
        if (timeline->counters[i].track.name)
            draw_counter(timeline, &timeline->counters[i], job->options->from);
    gt_walk(job, GT_MEMORY_DOMAINS, 0, draw_memory, timeline);
    gt_walk(job, GT_THREAD_DOMAINS, GT_WITH_ANCESTORS, draw_on_host, timeline);
    gt_walk(job, GT_WORK_DOMAINS, 0, draw_work, timeline);
    gt_walk_counters(job, draw_hardware_counters, timeline);
    gt_walk(job, GT_THREAD_DOMAINS | GT_WORK_DOMAINS, GT_STILL_OPEN | GT_UNCOUNTED, draw_unfinished,
            timeline);

    for (size_t i = 0; i < counters; i++) {
        end_transfers(timeline, &timeline->counters[i], UINT64_MAX);
        free(timeline->counters[i].in_flight.items);
        free(timeline->counters[i].track.name);
    }
    free(timeline->counters);
    gt_free_lanes(&timeline->lanes);
}

static void paint_losses(const struct timeline *timeline)
{
    struct gt_job *job = timeline->job;
    const bool *chosen = job->options->processes;
    struct gt_selection selection = {
        .kinds = GT_BIT(GT_LOSS), .from = job->options->from, .to = job->options->to};
    struct gt_cursor *cursor = gt_cursor_open(job->trace, &selection);
    for (struct gt_batch batch; gt_job_goes_on(job) && gt_cursor_next(cursor, &batch);) {
        if (batch.process && chosen && !chosen[batch.process])
            continue;
        for (size_t row = 0; row < batch.count; row++) {
            const char *cause = gt_row_bytes(&batch, row);
            char *name = gt_format("operations lost%s%s", *cause ? ": " : "", cause);
            timeline->painter->draw_loss(timeline->context, gt_row(&batch, row), name);
            free(name);
        }
    }
    gt_cursor_close(cursor);
}

/* A track keeps a value until the next, so a rate is drawn at the start of its span. */
static void paint_readings(struct timeline *timeline)
{
    struct gt_job *job = timeline->job;
    struct gt_selection selection = {
        .kinds = GT_BIT(GT_READING), .from = job->options->from, .to = job->options->to};
    struct gt_cursor *cursor = gt_cursor_open(job->trace, &selection);
    for (struct gt_batch batch; gt_job_goes_on(job) && gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++) {
            const struct gt_reading *reading = gt_row(&batch, row);
            const struct gt_counter *counter =
                gt_definition(job->trace, GT_COUNTER, reading->counter);
            const char *unit = gt_text(job->trace, GT_STRING, counter->unit);
            struct gt_counter_track *track = &timeline->defined[reading->counter];
            if (!track->name)
                define_counter(timeline, track,
                               gt_format("%s %s (%s)",
                                         gt_text(job->trace, GT_STRING, counter->identity),
                                         gt_text(job->trace, GT_COUNTER, reading->counter),
                                         *unit ? unit : "raw"),
                               GT_READING_TRACK);
            if (isfinite(reading->value))
                timeline->painter->draw_value(timeline->context, track, reading->record.begin,
                                              reading->value);
        }
    gt_cursor_close(cursor);
}

void gt_paint_timeline(struct gt_job *job, const struct gt_painter *painter, void *context)
{
    struct timeline timeline = {.job = job, .painter = painter, .context = context};
    uint32_t definitions = gt_definition_count(job->trace, GT_COUNTER) + 1;
    timeline.defined = gt_zeroed(definitions, sizeof *timeline.defined);
    while (gt_next_process(job))
        paint_process(&timeline);
    paint_losses(&timeline);
    paint_readings(&timeline);
    for (uint32_t i = 0; i < definitions; i++)
        free(timeline.defined[i].name);
    free(timeline.defined);
}
