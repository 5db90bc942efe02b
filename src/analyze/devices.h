/* Physical devices. Each process defines the devices that it sees, under indexes of its own; those
 * with one identity on one host are one GPU. */
#ifndef GT_ANALYZE_DEVICES_H
#define GT_ANALYZE_DEVICES_H

#include "analyze/table.h"
#include "trace/reader.h"

struct gt_gpus {
    /* A line for each GPU, whose name is its id, "host:identity", and whose example -> device. The
     * first stands for an unknown device. */
    struct gt_table table;
    uint32_t *of_device; /* the line for each device definition */
};

struct gt_gpus gt_gpus_find(const struct gt_trace *trace);
void gt_gpus_free(struct gt_gpus *gpus);

/* One of a device's numeric properties, or 0. */
uint64_t gt_device_property(const struct gt_trace *trace, uint32_t device, const char *name);

#endif
