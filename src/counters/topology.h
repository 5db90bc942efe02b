/* The AMD GPUs of this host, as the driver lists them. It starts no runtime. */
#ifndef GT_COUNTERS_TOPOLOGY_H
#define GT_COUNTERS_TOPOLOGY_H

#include "support/memory.h"

struct gt_amd_gpu {
    char architecture[16];
    char address[16]; /* on the PCI bus, as in a device's identity */
    bool is_first_of_kind;
};
typedef GT_ARRAY(struct gt_amd_gpu) gt_amd_gpus;

/* The caller frees the items. */
gt_amd_gpus gt_list_amd_gpus(void);

#endif
