#include "analyze/devices.h"

#include <string.h>

static char *id_of(const struct gt_trace *trace, const struct gt_device *device)
{
    const struct gt_process *process = gt_definition(trace, GT_PROCESS, device->process);
    const char *host = gt_text(trace, GT_STRING, process->host);
    const char *identity = gt_text(trace, GT_STRING, device->identity);
    return *identity ? gt_format("%s:%s", host, identity)
                     : gt_format("%s:pid%u:%u", host, process->pid, device->index);
}

struct gt_gpus gt_gpus_find(const struct gt_trace *trace)
{
    size_t count = gt_definition_count(trace, GT_DEVICE);
    struct gt_gpus gpus = {.of_device = gt_zeroed(count + 1, sizeof *gpus.of_device)};
    gt_table_line(&gpus.table, 0, "unknown", strlen("unknown"));
    for (uint32_t i = 1; i <= count; i++) {
        const struct gt_device *device = gt_definition(trace, GT_DEVICE, i);
        char *id = id_of(trace, device);
        struct gt_line *line = gt_table_line(&gpus.table, device->is_host, id, strlen(id));
        if (!line->example)
            line->example = i;
        gpus.of_device[i] = line->index;
        free(id);
    }
    return gpus;
}

void gt_gpus_free(struct gt_gpus *gpus)
{
    gt_table_free(&gpus->table);
    free(gpus->of_device);
}

uint64_t gt_device_property(const struct gt_trace *trace, uint32_t device, const char *name)
{
    const struct gt_device *definition = gt_definition(trace, GT_DEVICE, device);
    size_t length = strlen(name);
    for (const char *line = gt_text(trace, GT_STRING, definition->properties); line;
         line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!strncmp(line, name, length) && line[length] == ' ')
            return strtoull(line + length, NULL, 10);
    }
    return 0;
}
