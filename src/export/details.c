#include "export/events.h"

#include <inttypes.h>

static void add_number(struct gt_details *details, const char *key, int64_t number)
{
    details->items[details->count++] = (struct gt_detail){key, NULL, number};
}

static void add_text(struct gt_details *details, const char *key, const char *text)
{
    details->items[details->count++] = (struct gt_detail){key, text, 0};
}

static void add_definition(const struct gt_job *job, struct gt_details *details, const char *key,
                           enum gt_kind kind, uint32_t index)
{
    if (index)
        add_text(details, key, gt_text(job->trace, kind, index));
}

static void add_site(const struct gt_job *job, struct gt_details *details,
                     const struct gt_work *work)
{
    const struct gt_site_view *view =
        gt_view_site(job->sites, job->trace, work->site, gt_symbol_of(work));
    if (view->operators.count)
        add_text(details, "operator", view->operators.items[0]);
    if (view->operators.count > 1)
        add_text(details, "operators", view->operators_text);
    if (view->launcher) {
        add_text(details, "launched_by", view->launcher->text);
        add_text(details, "stack", view->stack_text);
    }
}

static void add_work(const struct gt_job *job, struct gt_details *details,
                     const struct gt_work *work)
{
    if (work->graph) {
        add_number(details, "graph_exec_id", work->graph);
        add_number(details, "graph_node_id", work->node);
    }
    add_definition(job, details, "range", GT_SCOPE, work->scope);
    add_definition(job, details, "capture_range", GT_SCOPE, work->capture_scope);
    if (work->site)
        add_site(job, details, work);
    if (work->record.flags & (GT_BAD_TIME | GT_SHIFTED))
        add_text(details, "device_time", work->record.flags & GT_BAD_TIME ? "invalid" : "shifted");
}

static void add_collective(const struct gt_job *job, struct gt_details *details,
                           const struct gt_collective *collective)
{
    snprintf(details->communicator, sizeof details->communicator, "0x%016" PRIx64,
             collective->communicator);
    add_text(details, "communicator", details->communicator);
    add_number(details, "sequence", (int64_t)collective->sequence);
    add_number(details, "rank", collective->rank);
    add_number(details, "ranks", collective->ranks);
    if (collective->peer >= 0)
        add_number(details, "peer", collective->peer);
    add_number(details, "elements", (int64_t)collective->elements);
    add_definition(job, details, "element_type", GT_STRING, collective->element_type);
    add_definition(job, details, "reduction", GT_STRING, collective->reduction);
    add_number(details, "bytes", (int64_t)collective->bytes);
    add_number(details, "launch_id", (int64_t)collective->call);
}

static void add_memory(struct gt_details *details, const struct gt_memory *memory)
{
    static const char *const types[GT_MEMORY_TYPE_COUNT] = {"device", "pinned", "managed", "pooled",
                                                            "scratch"};
    if (memory->record.type < GT_MEMORY_TYPE_COUNT)
        add_text(details, "memory_type", types[memory->record.type]);
    if (memory->record.flags & GT_RELEASE)
        add_number(details, "freed_bytes", (int64_t)memory->bytes);
}

void gt_find_details(const struct gt_job *job, const struct gt_event *event,
                     struct gt_details *details)
{
    details->count = 0;
    if (event->record->result)
        add_number(details, "result", event->record->result);
    switch (event->record->kind) {
    case GT_KERNEL:
    case GT_COPY: add_work(job, details, event->work); break;
    case GT_RANGE: add_definition(job, details, "domain", GT_STRING, event->range->domain); break;
    case GT_MEMORY: add_memory(details, event->memory); break;
    case GT_COLLECTIVE: add_collective(job, details, event->collective); break;
    default: break;
    }
}
