/* What we use of aqlprofile's first interface, and of ROCr for its sake. */
#ifndef GT_GUEST_AMD_AQLPROFILE_ABI_H
#define GT_GUEST_AMD_AQLPROFILE_ABI_H

#include "guest/amd/abi.h"

enum { GT_AQL_EXTENSION = 0x202, GT_AQL_VERSION = 1 };
enum { GT_AQL_BLOCK_ID = 5, GT_AQL_ENABLE_COMMAND = 6 };
enum { GT_HSA_AGENT_SHADER_ENGINES = 0xa00c };
enum { GT_HSA_POOL_FLAGS = 1, GT_HSA_KERNARG_POOL = 1, GT_HSA_FINE_GRAINED_POOL = 2 };
enum { GT_HSA_EXECUTABLE_MEMORY = 1 << 2 };
enum { GT_HSA_SYSTEM_FENCES = 2 << 1 | 2 << 3 }; /* in a packet's flags */

struct gt_hsa_barrier {
    uint8_t type, flags;
    struct gt_hsa_signal *dependencies[5];
    uint64_t reserved;
    struct gt_hsa_signal *signal;
};

struct gt_aql_event {
    uint32_t block, instance, id;
};

struct gt_aql_buffer {
    void *bytes;
    uint32_t size;
};

struct gt_aql_profile {
    uint64_t agent;
    uint32_t type;
    struct gt_aql_event *events;
    uint32_t event_count;
    const void *parameters;
    uint32_t parameter_count;
    struct gt_aql_buffer output, commands;
};

struct gt_aql_block {
    const char *name;
    uint32_t id, instances;
};

struct gt_aql_sample {
    uint32_t number, padding;
    struct gt_aql_event event;
    uint64_t value;
};

struct gt_aql_table {
    void *versions[2];
    int (*error_string)(const char **text);
    void *validate_event;
    int (*start)(struct gt_aql_profile *profile, struct gt_hsa_packet *packet);
    int (*stop)(const struct gt_aql_profile *profile, struct gt_hsa_packet *packet);
    int (*read)(const struct gt_aql_profile *profile, struct gt_hsa_packet *packet);
    void *legacy_get_pm4;
    int (*get_info)(struct gt_aql_profile *profile, int what, void *value);
    int (*iterate_data)(const struct gt_aql_profile *profile,
                        int (*visit)(int what, struct gt_aql_sample *sample, void *data),
                        void *data);
};

#endif
