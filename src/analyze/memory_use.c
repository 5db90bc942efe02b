#include "analyze/memory_use.h"

/* What one process holds of one GPU's memory, or of pinned memory. */
struct holding {
    struct gt_memory_point latest;
    uint64_t *total;
    uint64_t ends; /* with its process */
};

struct walk {
    struct gt_trace *trace;
    struct gt_gpus gpus;
    uint64_t *gpu_bytes, pinned_bytes;
    struct gt_map holdings;
    uint64_t next_end;
    void (*visit)(void *context, const struct gt_memory_point *point);
    void *context;
};

static void change(struct walk *walk, struct holding *holding, uint64_t time, uint64_t bytes,
                   const struct gt_memory *event)
{
    *holding->total += bytes - holding->latest.process_bytes;
    holding->latest.time = GT_MAX(time, holding->latest.time);
    holding->latest.process_bytes = bytes;
    holding->latest.total_bytes = *holding->total;
    holding->latest.event = event;
    walk->visit(walk->context, &holding->latest);
}

static struct gt_map_entry *first_to_end(const struct walk *walk)
{
    struct gt_map_entry *first = NULL;
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&walk->holdings, entry));)
        if (!first ||
            ((struct holding *)entry->pointer)->ends < ((struct holding *)first->pointer)->ends)
            first = entry;
    return first;
}

/* Drops the holdings of processes that were gone before this time. */
static void end_processes(struct walk *walk, uint64_t time)
{
    walk->next_end = UINT64_MAX;
    for (struct gt_map_entry *entry; (entry = first_to_end(walk));) {
        struct holding *holding = entry->pointer;
        if (holding->ends >= time) {
            walk->next_end = holding->ends;
            return;
        }
        if (holding->latest.process_bytes)
            change(walk, holding, holding->ends, 0, NULL);
        gt_map_remove(&walk->holdings, entry);
        free(holding);
    }
}

static struct holding *holding_of(struct walk *walk, uint32_t process,
                                  const struct gt_memory *memory)
{
    bool pinned = memory->record.type == GT_PINNED_MEMORY;
    uint32_t gpu = walk->gpus.of_device[memory->device];
    struct gt_map_entry *entry =
        gt_map_entry(&walk->holdings, (uint64_t)process << 32 | (pinned ? UINT32_MAX : gpu + 1));
    if (!entry->pointer) {
        const struct gt_record *state = &gt_process_state(walk->trace, process)->record;
        bool ended = state->type != GT_RUNNING && state->end >= memory->record.begin;
        struct holding *holding = entry->pointer = gt_zeroed(1, sizeof *holding);
        holding->latest = (struct gt_memory_point){
            .process = process, .device = pinned ? 0 : memory->device, .pinned = pinned};
        holding->total = pinned ? &walk->pinned_bytes : &walk->gpu_bytes[gpu];
        holding->ends = ended ? state->end : UINT64_MAX;
        walk->next_end = GT_MIN(walk->next_end, holding->ends);
    }
    return entry->pointer;
}

static void apply(struct walk *walk, uint32_t process, const struct gt_memory *memory)
{
    if (memory->record.begin > walk->next_end)
        end_processes(walk, memory->record.begin);
    struct holding *holding = holding_of(walk, process, memory);
    uint64_t held = holding->latest.process_bytes;
    /* What is freed may have been allocated before capture started. */
    held = memory->record.flags & GT_RELEASE ? held - GT_MIN(held, memory->bytes)
                                             : held + memory->bytes;
    change(walk, holding, memory->record.begin, held, memory);
}

static void walk_host(struct walk *walk, const bool *processes)
{
    struct gt_selection selection = {
        .kinds = GT_BIT(GT_MEMORY), .processes = processes, .ordered = true};
    struct gt_cursor *cursor = gt_cursor_open(walk->trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            apply(walk, batch.process, gt_row(&batch, i));
    gt_cursor_close(cursor);
    end_processes(walk, UINT64_MAX);
    gt_map_free_pointers(&walk->holdings);
    walk->pinned_bytes = walk->gpu_bytes[0] = 0;
}

static uint32_t host_of(const struct gt_trace *trace, uint32_t process)
{
    return ((const struct gt_process *)gt_definition(trace, GT_PROCESS, process))->host;
}

void gt_memory_walk(struct gt_trace *trace, const bool *processes,
                    void (*visit)(void *context, const struct gt_memory_point *point),
                    void *context)
{
    if (!gt_trace_status(trace)->rows[GT_MEMORY])
        return;
    struct walk walk = {
        .trace = trace, .gpus = gt_gpus_find(trace), .visit = visit, .context = context};
    walk.gpu_bytes = gt_zeroed(walk.gpus.table.lines.count, sizeof *walk.gpu_bytes);
    size_t count = gt_definition_count(trace, GT_PROCESS);
    bool *on_host = gt_zeroed(count + 1, sizeof *on_host);
    bool *walked = gt_zeroed((size_t)gt_definition_count(trace, GT_STRING) + 1, sizeof *walked);
    for (uint32_t first = 1; first <= count; first++) {
        uint32_t host = host_of(trace, first);
        if (walked[host])
            continue;
        walked[host] = true;
        for (uint32_t i = 1; i <= count; i++)
            on_host[i] = host_of(trace, i) == host && (!processes || processes[i]);
        walk_host(&walk, on_host);
    }
    free(walked);
    free(on_host);
    free(walk.gpu_bytes);
    gt_gpus_free(&walk.gpus);
}
