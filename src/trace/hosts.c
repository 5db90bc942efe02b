/* Puts the files of several hosts on one timeline, by their wall clocks. */
#include "trace/catalog.h"

static const struct gt_process *process_of(const struct gt_trace *trace, size_t file)
{
    return gt_definition(trace, GT_PROCESS, trace->files.items[file].any_process);
}

/* Two hosts are off by no more than the two largest errors. Containers that share a boot share
 * its wall clock. */
static uint64_t error_between(const struct gt_map *hosts)
{
    uint64_t largest = 0, second = 0;
    bool is_one_boot = true, is_known = true;
    const struct gt_process *first = NULL;
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(hosts, entry));) {
        const struct gt_process *process = entry->pointer;
        first = first ? first : process;
        is_one_boot &= process->boot == first->boot;
        is_known &= process->wall_error != 0;
        second = GT_MAX(second, GT_MIN(largest, process->wall_error));
        largest = GT_MAX(largest, process->wall_error);
    }
    if (is_one_boot)
        return 0;
    return is_known ? largest + second : UINT64_MAX;
}

static uint64_t host_key(const struct gt_process *process)
{
    return ((uint64_t)process->host << 32 | process->boot) + 1;
}

void gt_align_hosts(struct gt_trace *trace)
{
    /* One process speaks for each host, so that its files keep their exact order. The host that
     * booted first gives the timeline, so that no time becomes negative. */
    struct gt_map hosts = {0};
    int64_t first_boot = INT64_MAX;
    for (size_t i = 0; i < trace->files.count; i++) {
        const struct gt_process *process = process_of(trace, i);
        if (trace->files.items[i].any_process && !gt_map_find(&hosts, host_key(process))) {
            gt_map_entry(&hosts, host_key(process))->pointer = (void *)process;
            first_boot = GT_MIN(first_boot, process->wall_offset);
        }
    }
    for (size_t i = 0; i < trace->files.count; i++) {
        const struct gt_process *host = gt_map_pointer(&hosts, host_key(process_of(trace, i)));
        if (host)
            trace->files.items[i].shift = (uint64_t)host->wall_offset - (uint64_t)first_boot;
    }
    for (size_t i = 1; i < trace->definitions[GT_PROCESS].count; i++) {
        struct gt_process *process = (struct gt_process *)trace->definitions[GT_PROCESS].items[i];
        const struct gt_process *host = gt_map_pointer(&hosts, host_key(process));
        if (host)
            process->record.end = process->record.begin +=
                (uint64_t)host->wall_offset - (uint64_t)first_boot;
    }
    for (size_t i = 1; hosts.count && i < trace->definitions[GT_PROCESS].count; i++)
        ((struct gt_process *)trace->definitions[GT_PROCESS].items[i])->wall_offset = first_boot;
    trace->status.clock_error = error_between(&hosts);
    gt_map_free(&hosts);
}
