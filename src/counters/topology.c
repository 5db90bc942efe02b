#include "counters/topology.h"

#include "base/file.h"
#include "counters/metrics.h"

#include <stdio.h>

enum { MOST_NODES = 256, PROPERTY_BYTES = 4096 };

static unsigned number(const char *properties, const char *name)
{
    double value = gt_property(properties, name);
    return value > 0 && value <= UINT32_MAX ? (unsigned)value : 0;
}

/* A container may read only some of the nodes, so a gap does not end the list. */
gt_amd_gpus gt_list_amd_gpus(void)
{
    gt_amd_gpus gpus = {0};
    for (unsigned node = 0; node < MOST_NODES; node++) {
        char path[80], properties[PROPERTY_BYTES];
        snprintf(path, sizeof path, "/sys/class/kfd/kfd/topology/nodes/%u/properties", node);
        gt_read_file(path, properties, sizeof properties);
        unsigned version = number(properties, "gfx_target_version");
        unsigned location = number(properties, "location_id");
        if (!version)
            continue;
        struct gt_amd_gpu gpu = {.is_first_of_kind = true};
        snprintf(gpu.architecture, sizeof gpu.architecture, "gfx%u%x%x", version / 10000,
                 version / 100 % 100, version % 100);
        snprintf(gpu.address, sizeof gpu.address, "%04x:%02x:%02x.%x",
                 number(properties, "domain") & 0xffff, location >> 8 & 0xff, location >> 3 & 0x1f,
                 location & 7);
        for (size_t i = 0; i < gpus.count; i++)
            gpu.is_first_of_kind &= strcmp(gpus.items[i].architecture, gpu.architecture) != 0;
        *GT_PUSH(&gpus) = gpu;
    }
    return gpus;
}
