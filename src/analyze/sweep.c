#include "analyze/sweep.h"

/* The events of one kind in order. A cursor for each kind keeps the reader's batches long. */
struct stream {
    struct gt_cursor *cursor;
    struct gt_batch batch;
    size_t at;
    const struct gt_record *next; /* NULL at the end */
};

struct sweep {
    struct gt_analysis *analysis;
    bool first_reading;
    struct stream calls, ranges, collectives, kernels, copies;
    struct gt_scene scene;
    struct gt_usage **of_device;
    gt_usages *usages;
};

static void refill(struct sweep *sweep, struct stream *stream)
{
    stream->next = NULL;
    stream->at = 0;
    while (!stream->next && stream->cursor && gt_cursor_next(stream->cursor, &stream->batch)) {
        stream->next = stream->batch.count ? gt_row(&stream->batch, 0) : NULL;
        if (sweep->first_reading)
            gt_stats_add(sweep->analysis->stats, &stream->batch);
    }
}

static inline void step(struct sweep *sweep, struct stream *stream)
{
    if (GT_LIKELY(++stream->at < stream->batch.count))
        stream->next = (const void *)((const char *)stream->next + stream->batch.stride);
    else
        refill(sweep, stream);
}

static void open_stream(struct sweep *sweep, struct stream *stream, enum gt_kind kind,
                        const bool *processes, bool ordered)
{
    const struct gt_analysis *analysis = sweep->analysis;
    struct gt_selection selection = {.kinds = GT_BIT(kind),
                                     .from = analysis->options.from,
                                     .to = analysis->options.to,
                                     .processes = processes,
                                     .ordered = ordered};
    if (gt_trace_status(analysis->trace)->rows[kind])
        stream->cursor = gt_cursor_open(analysis->trace, &selection);
    refill(sweep, stream);
}

static void close_stream(struct sweep *sweep, struct stream *stream)
{
    while (sweep->first_reading && stream->next)
        refill(sweep, stream);
    if (stream->cursor)
        gt_cursor_close(stream->cursor);
}

static inline bool begins_by(const struct stream *stream, uint64_t time)
{
    return stream->next && stream->next->begin <= time;
}

/* A call that ended while every GPU was busy explains no gap. */
static inline void take_calls(struct sweep *sweep, uint64_t time)
{
    for (struct stream *calls = &sweep->calls; begins_by(calls, time); step(sweep, calls))
        if (calls->next->end > sweep->scene.all_busy_until)
            gt_scene_call(&sweep->scene, calls->batch.process, calls->next);
}

static void take_range(struct sweep *sweep)
{
    struct stream *ranges = &sweep->ranges;
    const struct gt_range *range = (const struct gt_range *)ranges->next;
    const char *name = gt_row_bytes(&ranges->batch, ranges->at);
    struct gt_line *line =
        gt_range_line(sweep->analysis->stats, range->domain, &range->record, name);
    if (range->record.begin)
        take_calls(sweep, range->record.begin - 1);
    gt_scene_range(&sweep->scene, ranges->batch.process, &range->record, line->index + 1);
    if (sweep->first_reading)
        gt_steps_range(&sweep->analysis->steps, &range->record, name);
    step(sweep, ranges);
}

static inline void take_collectives(struct sweep *sweep, uint64_t time)
{
    for (struct stream *calls = &sweep->collectives; begins_by(calls, time); step(sweep, calls))
        gt_collectives_call(&sweep->analysis->collectives, calls->batch.process,
                            (const struct gt_collective *)calls->next);
}

static struct gt_usage *start_using(struct sweep *sweep, uint32_t device)
{
    uint32_t gpu = sweep->analysis->gpus.of_device[device];
    sweep->analysis->device_used[device] = true;
    for (size_t i = 0; i < sweep->scene.timelines.count; i++)
        if (sweep->scene.timelines.items[i]->gpu == gpu)
            return (struct gt_usage *)sweep->scene.timelines.items[i];
    struct gt_usage *usage = gt_zeroed(1, sizeof *usage);
    usage->timeline.gpu = gpu;
    *GT_PUSH(&sweep->scene.timelines) = &usage->timeline;
    *GT_PUSH(sweep->usages) = usage;
    return usage;
}

/* A symbol's class is kept plus 1, so that names are looked at only once they are used. */
static inline enum gt_work_class class_of(struct gt_analysis *analysis, const struct gt_work *work)
{
    if (work->record.kind == GT_COPY)
        return GT_COPY_WORK;
    uint32_t symbol = ((const struct gt_kernel *)work)->symbol;
    if (GT_UNLIKELY(!analysis->kernel_classes[symbol]))
        analysis->kernel_classes[symbol] =
            1 + gt_kernel_class(gt_kernel_name(analysis->trace, symbol));
    return analysis->kernel_classes[symbol] - 1;
}

static bool runs_on_host(const struct gt_analysis *analysis, const struct gt_work *work)
{
    const struct gt_device *device = gt_definition(analysis->trace, GT_DEVICE, work->device);
    return work->record.kind == GT_COPY && (!work->device || device->is_host);
}

static inline void count_work(struct sweep *sweep, const struct gt_work *work)
{
    struct gt_analysis *analysis = sweep->analysis;
    analysis->shifted += (work->record.flags & GT_SHIFTED) != 0;
    gt_origins_work(&analysis->origins, work);
    take_collectives(sweep, work->record.begin);
    analysis->collectives.work_bytes = 0;
    /* A symbol that a collective has launched is a collective's in graphs too, which have no call.
     */
    if (analysis->collectives.by_call.count && gt_collectives_work(&analysis->collectives, work) &&
        work->record.kind == GT_KERNEL)
        analysis->kernel_classes[((const struct gt_kernel *)work)->symbol] = 1 + GT_COLLECTIVE_WORK;
}

static inline void take_work(struct sweep *sweep, uint32_t process, const struct gt_work *work)
{
    struct gt_analysis *analysis = sweep->analysis;
    if (GT_UNLIKELY(work->record.flags & GT_BAD_TIME)) {
        analysis->bad_times += sweep->first_reading;
        return;
    }
    uint64_t launched = GT_MIN(work->launched, work->record.begin);
    while (begins_by(&sweep->ranges, launched))
        take_range(sweep);
    take_calls(sweep, launched);
    /* A back end may have read the clock a little earlier than the launching call did. */
    if (GT_UNLIKELY(sweep->calls.next && sweep->calls.next->id == work->call))
        take_calls(sweep, GT_MIN(sweep->calls.next->begin, work->record.begin));
    if (sweep->first_reading)
        count_work(sweep, work);

    struct gt_usage **usage = &sweep->of_device[work->device];
    if (GT_UNLIKELY(!*usage)) {
        if (runs_on_host(analysis, work))
            return;
        *usage = start_using(sweep, work->device);
    }
    struct gt_timeline *timeline = &(*usage)->timeline;
    enum gt_work_class class = class_of(analysis, work);
    if (sweep->first_reading && (analysis->steps.range || work->graph || (*usage)->step.open))
        gt_steps_work(&analysis->steps, &(*usage)->step, work, class, timeline->busy.until,
                      analysis->collectives.work_bytes);
    uint32_t range = work->scope ? gt_scope_line(&analysis->origins, work->scope)->index + 1 : 0;
    gt_scene_work(&sweep->scene, timeline, process, work, class, range);
}

static void end_process(struct sweep *sweep)
{
    struct gt_analysis *analysis = sweep->analysis;
    take_collectives(sweep, UINT64_MAX);
    gt_collectives_end_process(&analysis->collectives);
    for (size_t i = 0; i < sweep->scene.timelines.count; i++)
        gt_steps_close(&analysis->steps,
                       &((struct gt_usage *)sweep->scene.timelines.items[i])->step);
    analysis->steps.marks.count = 0;
}

void gt_sweep(struct gt_analysis *analysis, const bool *processes, bool first_reading,
              gt_usages *usages)
{
    size_t devices = (size_t)gt_definition_count(analysis->trace, GT_DEVICE) + 1;
    size_t symbols = (size_t)gt_definition_count(analysis->trace, GT_SYMBOL) + 1;
    struct sweep sweep = {.analysis = analysis,
                          .first_reading = first_reading,
                          .scene.blind = &analysis->blind,
                          .scene.call_classes = analysis->call_classes,
                          .scene.has_run = gt_zeroed(symbols, sizeof(bool)),
                          .of_device = gt_zeroed(devices, sizeof(struct gt_usage *)),
                          .usages = usages};
    struct stream *kernels = &sweep.kernels, *copies = &sweep.copies;
    open_stream(&sweep, kernels, GT_KERNEL, processes, true);
    open_stream(&sweep, copies, GT_COPY, processes, true);
    bool has_work = kernels->next || copies->next;
    open_stream(&sweep, &sweep.calls, GT_CALL, processes, has_work);
    open_stream(&sweep, &sweep.ranges, GT_RANGE, processes, has_work);
    if (first_reading)
        open_stream(&sweep, &sweep.collectives, GT_COLLECTIVE, processes, true);

    while (kernels->next || copies->next) {
        bool copy_first = !kernels->next || begins_by(copies, kernels->next->begin);
        struct stream *work = copy_first ? copies : kernels, *other = copy_first ? kernels : copies;
        uint64_t limit = other->next ? other->next->begin : UINT64_MAX;
        do {
            take_work(&sweep, work->batch.process, (const struct gt_work *)work->next);
            step(&sweep, work);
        } while (begins_by(work, limit));
    }

    if (first_reading)
        end_process(&sweep);
    struct stream *streams[] = {kernels, copies, &sweep.calls, &sweep.ranges, &sweep.collectives};
    for (size_t i = 0; i < GT_COUNT(streams); i++)
        close_stream(&sweep, streams[i]);
    gt_scene_free(&sweep.scene);
    free(sweep.of_device);
}
