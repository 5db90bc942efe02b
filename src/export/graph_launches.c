#include "export/graph_launches.h"

typedef GT_ARRAY(struct gt_graph_launch) launches;

static void count_kernel(struct gt_job *job, struct gt_map *places, launches *found,
                         const struct gt_work *work)
{
    if (!work->graph || !work->call)
        return;
    struct gt_map_entry *place = gt_map_entry(places, work->call);
    if (!place->value) {
        *GT_PUSH(found) = (struct gt_graph_launch){gt_agent(&job->subject.agents, work->device),
                                                   work->graph, work->queue, 0};
        place->value = found->count;
    }
    if (found->items)
        found->items[place->value - 1].kernels++;
}

void gt_walk_graph_launches(struct gt_job *job, gt_launch_visitor *visit, void *context)
{
    struct gt_map places = {0};
    launches found = {0};
    struct gt_batch batch;
    struct gt_selection selection = {.kinds = GT_BIT(GT_KERNEL), .processes = job->selected};
    struct gt_cursor *cursor = gt_cursor_open(job->trace, &selection);
    while (gt_job_goes_on(job) && gt_cursor_next(cursor, &batch))
        for (size_t row = 0; row < batch.count; row++)
            count_kernel(job, &places, &found, gt_row(&batch, row));
    gt_cursor_close(cursor);

    selection.kinds = GT_BIT(GT_CALL);
    selection.ordered = true;
    cursor = gt_cursor_open(job->trace, &selection);
    while (found.count && gt_job_goes_on(job) && gt_cursor_next(cursor, &batch))
        for (size_t row = 0; row < batch.count; row++) {
            const struct gt_record *call = gt_row(&batch, row);
            const struct gt_map_entry *place = call->id ? gt_map_find(&places, call->id) : NULL;
            if (!place)
                continue;
            struct gt_event event = {.record = call,
                                     .domain = GT_RUNTIME_DOMAIN,
                                     .kind = job->operations[call->type].kind,
                                     .operation = job->operations[call->type].number,
                                     .thread = gt_subject_thread(job, call->thread),
                                     .correlation = call->id};
            visit(context, &event, &found.items[place->value - 1]);
        }
    gt_cursor_close(cursor);
    gt_map_free(&places);
    free(found.items);
}
