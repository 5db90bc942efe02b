#include "export/events.h"

#include <math.h>
#include <string.h>

enum { MOST_NAME_BYTES = 24 << 20, CHECK_PERIOD = 4096 };
enum { MARK_OPERATION, THREAD_RANGE_OPERATION, PROCESS_RANGE_OPERATION };
enum { ALLOCATE_OPERATION = 1, FREE_SCRATCH_OPERATION, FREE_OPERATION };
enum { COMPLETE_OPERATION = 2 };
static const char CUT[] = "[cut]";

struct walk {
    struct gt_job *job;
    uint64_t domains;
    unsigned flags;
    gt_visitor *visit;
    void *context;
    struct gt_thread *thread; /* of the last event */
    struct gt_counts *counts; /* NULL if none are wanted or there */
    GT_ARRAY(struct gt_counter_value) counters;
};

static struct gt_name *text_name(struct gt_job *job, enum gt_domain domain, const char *bytes,
                                 const struct gt_record *record)
{
    if (!(record->flags & GT_CUT))
        return gt_intern(job, domain, bytes, record->size);
    gt_buffer marked = {0};
    gt_append(&marked, bytes, record->size);
    gt_append(&marked, CUT, sizeof CUT - 1);
    struct gt_name *name = gt_intern(job, domain, (char *)marked.items, marked.count);
    free(marked.items);
    return name;
}

static struct gt_name *new_name(struct gt_job *job, const struct gt_event *event,
                                enum gt_kind source, uint32_t index)
{
    if (source == GT_SCOPE)
        return text_name(job, event->domain, gt_text(job->trace, source, index),
                         gt_definition(job->trace, source, index));
    size_t size;
    const char *text;
    if (source == GT_SYMBOL) {
        text = gt_symbol_name(job->trace, index, job->options->kernel_names, &size);
    } else {
        text = source == GT_FUNCTION ? gt_text(job->trace, source, index)
                                     : gt_sdk_kinds[event->kind].operations[event->operation];
        size = strlen(text);
    }
    return gt_intern(job, event->domain, text, size);
}

/* The source is the kind of definition that has the name, or else the kind of the event. */
static inline struct gt_name *known_name(struct gt_job *job, const struct gt_event *event,
                                         enum gt_kind source, uint32_t index)
{
    uint64_t key = (uint64_t)source << 40 | (uint64_t)event->kind << 32 | index;
    struct gt_name *name = gt_map_pointer(&job->names.by_source, key);
    if (GT_UNLIKELY(!name)) {
        name = new_name(job, event, source, index);
        gt_map_entry(&job->names.by_source, key)->pointer = name;
    }
    return name;
}

static void describe_work(struct gt_job *job, struct gt_event *event)
{
    if (event->work->call)
        event->correlation = event->work->call;
    event->agent = gt_agent(&job->subject.agents, event->work->device);
}

static void describe_kernel(struct gt_job *job, struct gt_event *event)
{
    struct gt_subject *subject = &job->subject;
    const struct gt_work *work = event->work;
    uint32_t symbol = event->kernel->symbol;
    describe_work(job, event);
    event->kind = GT_SDK_KERNEL;
    event->operation = COMPLETE_OPERATION;
    event->dispatch = ++subject->dispatches;
    event->symbol = gt_definition(job->trace, GT_SYMBOL, symbol);
    struct gt_map_entry *id = gt_map_find(&subject->kernel_ids, (uint64_t)symbol + 1);
    if (GT_UNLIKELY(!id)) {
        *GT_PUSH(&subject->symbols) = symbol;
        id = gt_map_entry(&subject->kernel_ids, (uint64_t)symbol + 1);
        id->value = subject->symbols.count;
    }
    event->kernel_id = (uint32_t)id->value;
    event->renamed_by = !job->options->rename_kernels ? 0
                        : work->capture_scope         ? work->capture_scope
                                                      : work->scope;
    event->name = event->renamed_by ? known_name(job, event, GT_SCOPE, event->renamed_by)
                                    : known_name(job, event, GT_SYMBOL, symbol);
}

static void describe_copy(struct gt_job *job, struct gt_event *event)
{
    static const struct {
        uint8_t operation;
        bool from_device, to_device;
    } directions[GT_COPY_TYPE_COUNT] = {
        [GT_HOST_TO_HOST] = {1, false, false},  [GT_HOST_TO_DEVICE] = {2, false, true},
        [GT_DEVICE_TO_HOST] = {3, true, false}, [GT_DEVICE_TO_DEVICE] = {4, true, true},
        [GT_PEER_TO_PEER] = {4, true, true},    [GT_FILL] = {5, true, true}};
    const struct gt_copy *copy = event->copy;
    const struct gt_agents *agents = &job->subject.agents;
    uint16_t type = event->record->type < GT_COPY_TYPE_COUNT ? event->record->type : GT_COPY_OTHER;
    describe_work(job, event);
    event->kind = GT_SDK_COPY;
    event->operation = directions[type].operation;
    event->source = directions[type].from_device && !copy->source ? event->agent
                                                                  : gt_agent(agents, copy->source);
    event->target =
        directions[type].to_device && !copy->target ? event->agent : gt_agent(agents, copy->target);
    event->name = known_name(job, event, GT_COPY, event->operation);
}

static void describe_memory(struct gt_job *job, struct gt_event *event)
{
    const struct gt_record *record = event->record;
    bool scratch = event->domain == GT_SCRATCH_DOMAIN;
    event->kind = scratch ? GT_SDK_SCRATCH : GT_SDK_ALLOCATION;
    event->operation = !(record->flags & GT_RELEASE) ? ALLOCATE_OPERATION
                       : scratch                     ? FREE_SCRATCH_OPERATION
                                                     : FREE_OPERATION;
    if (event->memory->call)
        event->correlation = event->memory->call;
    event->agent = gt_agent(&job->subject.agents,
                            record->type == GT_PINNED_MEMORY ? 0 : event->memory->device);
    event->name = known_name(job, event, GT_MEMORY, event->operation);
}

static void describe_range(struct gt_job *job, struct gt_event *event)
{
    const struct gt_record *record = event->record;
    event->kind = GT_SDK_MARKER;
    event->operation = record->type == GT_MARK         ? MARK_OPERATION
                       : record->type == GT_START_STOP ? PROCESS_RANGE_OPERATION
                                                       : THREAD_RANGE_OPERATION;
    if (!event->ancestor)
        event->ancestor = event->range->parent;
    event->name = text_name(job, event->domain, event->bytes, record);
}

static void describe(struct gt_job *job, struct gt_event *event)
{
    const struct gt_record *record = event->record;
    switch (event->domain) {
    case GT_KERNEL_DOMAIN: describe_kernel(job, event); break;
    case GT_COPY_DOMAIN: describe_copy(job, event); break;
    case GT_MARKER_DOMAIN: describe_range(job, event); break;
    case GT_SCRATCH_DOMAIN:
    case GT_ALLOCATION_DOMAIN: describe_memory(job, event); break;
    default:
        event->kind = job->operations[record->type].kind;
        event->operation = job->operations[record->type].number;
        event->name = known_name(job, event, GT_FUNCTION, record->type);
    }
}

/* GT_DOMAIN_COUNT for an event that the options leave out. */
static enum gt_domain domain_of(const struct gt_job *job, enum gt_kind kind,
                                const struct gt_record *record)
{
    switch (kind) {
    case GT_KERNEL: return GT_KERNEL_DOMAIN;
    case GT_COPY: return GT_COPY_DOMAIN;
    case GT_RANGE: return GT_MARKER_DOMAIN;
    case GT_MEMORY:
        return record->type == GT_SCRATCH_MEMORY ? GT_SCRATCH_DOMAIN : GT_ALLOCATION_DOMAIN;
    default:
        if (job->operations[record->type].omitted)
            return GT_DOMAIN_COUNT;
        return kind == GT_COLLECTIVE ? GT_COLLECTIVE_DOMAIN : job->operations[record->type].domain;
    }
}

static uint64_t enter(struct gt_thread *thread, enum gt_kind kind, const struct gt_record *record)
{
    const struct gt_open_span *around = NULL;
    for (; thread->open.count && !around; thread->open.count -= !around) {
        const struct gt_open_span *top = &thread->open.items[thread->open.count - 1];
        around = top->end > record->begin && top->end >= record->end ? top : NULL;
    }
    uint64_t ancestor = around ? around->id : 0;
    if (kind == GT_MEMORY)
        return around && ancestor == ((const struct gt_memory *)record)->call ? around->ancestor
                                                                              : ancestor;
    *GT_PUSH(&thread->open) = (struct gt_open_span){record->id, record->end, ancestor};
    return ancestor;
}

static void count(struct gt_job *job, const struct gt_event *event)
{
    uint64_t time = event->record->end - event->record->begin;
    bool trusted = !(event->record->flags & GT_BAD_TIME);
    job->events++;
    if (job->keeps_totals)
        gt_add_sums(&event->name->total->times,
                    &(struct gt_sums){1, trusted, time, time, time, (gt_wide)time * time});
}

static void find_counters(struct walk *walk, struct gt_event *event)
{
    const struct gt_count *counts;
    size_t count = gt_counts_of(walk->counts, walk->job->subject.index, event->kernel, &counts);
    walk->counters.count = 0;
    for (size_t i = 0; i < count; i++) {
        double sum = counts[i].value->values ? gt_tensor_sum(counts[i].value) : NAN;
        if (isfinite(sum))
            *GT_PUSH(&walk->counters) =
                (struct gt_counter_value){counts[i].counter, counts[i].value, sum};
    }
    event->counters = walk->counters.items;
    event->counter_count = walk->counters.count;
}

static void take_row(struct walk *walk, const struct gt_batch *batch, size_t row)
{
    struct gt_job *job = walk->job;
    const struct gt_record *record = gt_row(batch, row);
    struct gt_event event;
    event.domain = domain_of(job, batch->kind, record);
    bool is_omitted =
        event.domain == GT_DOMAIN_COUNT || (job->options->omitted_domains & GT_BIT(event.domain));
    bool may_have_counters = walk->counts && batch->kind == GT_KERNEL;
    if (is_omitted && !may_have_counters)
        return;
    if (!walk->thread || walk->thread->id != record->thread)
        walk->thread = gt_subject_thread(job, record->thread);
    bool nests = batch->kind == GT_RANGE ? record->type != GT_START_STOP
                                         : !(GT_WORK_DOMAINS & GT_BIT(event.domain));
    event.ancestor =
        nests && (walk->flags & GT_WITH_ANCESTORS) ? enter(walk->thread, batch->kind, record) : 0;
    if (!(walk->domains & GT_BIT(event.domain)) ||
        ((walk->flags & GT_BEFORE_WINDOW) && record->end >= job->options->from))
        return;
    if (GT_UNLIKELY(job->names.bytes > MOST_NAME_BYTES))
        gt_forget_names(job);
    event.record = record;
    event.bytes = gt_row_bytes(batch, row);
    event.thread = walk->thread;
    event.correlation = record->id;
    describe(job, &event);
    event.counter_count = 0;
    if (may_have_counters && record->type == GT_COUNTED_KERNEL)
        find_counters(walk, &event);
    if (!is_omitted && !(walk->flags & GT_UNCOUNTED))
        count(job, &event);
    if (!is_omitted || event.counter_count)
        walk->visit(walk->context, &event);
}

static struct gt_selection select_rows(const struct gt_job *job, uint64_t domains, unsigned flags)
{
    struct gt_selection selection = {.from = job->options->from,
                                     .to = job->options->to,
                                     .processes = job->selected,
                                     .ordered = !(flags & GT_IN_ANY_ORDER),
                                     .unfinished = flags & GT_STILL_OPEN};
    if (flags & GT_BEFORE_WINDOW) {
        selection.to = selection.from;
        selection.from = 0;
    }
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++)
        if ((domains & GT_BIT(domain)) && (job->rows[domain] || selection.unfinished))
            selection.kinds |= gt_domains[domain].kinds;
    if (flags & GT_WITH_COUNTERS)
        selection.kinds |= GT_BIT(GT_KERNEL);
    if (selection.kinds && (flags & GT_WITH_ANCESTORS))
        selection.kinds |= GT_BIT(GT_CALL) | GT_BIT(GT_RANGE) | GT_BIT(GT_COLLECTIVE);
    return selection;
}

static double share_of_rows(const struct gt_job *job, uint64_t domains)
{
    double part = 0, whole = 1;
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++) {
        part += domains & GT_BIT(domain) ? (double)job->rows[domain] : 0;
        whole += (double)job->rows[domain];
    }
    return part / whole;
}

void gt_walk(struct gt_job *job, uint64_t domains, unsigned flags, gt_visitor *visit, void *context)
{
    struct gt_subject *subject = &job->subject;
    if (!gt_trace_status(job->trace)->rows[GT_VALUES])
        flags &= ~(unsigned)GT_WITH_COUNTERS;
    struct walk walk = {job, domains, flags, visit, context, .thread = NULL};
    struct gt_selection selection = select_rows(job, domains, flags);
    if (!selection.kinds || ((flags & GT_BEFORE_WINDOW) && !selection.to) || !gt_job_goes_on(job))
        return;
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&subject->threads, entry));)
        ((struct gt_thread *)entry->pointer)->open.count = 0;
    if ((domains & GT_BIT(GT_KERNEL_DOMAIN)) && !(flags & GT_STILL_OPEN))
        subject->dispatches = 0;
    if (flags & GT_WITH_COUNTERS)
        walk.counts = gt_counts_open(job->trace, selection);
    double share = flags & GT_UNCOUNTED ? 0 : share_of_rows(job, domains);
    struct gt_cursor *cursor = gt_cursor_open(job->trace, &selection);
    struct gt_batch batch;
    for (size_t unchecked = 0; !job->failed && gt_cursor_next(cursor, &batch);) {
        for (size_t row = 0; row < batch.count; row++)
            take_row(&walk, &batch, row);
        if ((unchecked += batch.count) >= CHECK_PERIOD && gt_job_goes_on(job)) {
            gt_show_progress(job, subject->progress + share * gt_cursor_progress(cursor));
            unchecked = 0;
        }
    }
    gt_cursor_close(cursor);
    if (walk.counts)
        gt_counts_close(walk.counts);
    free(walk.counters.items);
    subject->progress += share;
}

void gt_walk_counters(struct gt_job *job, gt_visitor *visit, void *context)
{
    if (gt_trace_status(job->trace)->rows[GT_VALUES])
        gt_walk(job, GT_BIT(GT_KERNEL_DOMAIN), GT_WITH_COUNTERS | GT_UNCOUNTED, visit, context);
}
