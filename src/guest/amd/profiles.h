/* The packets that measure a pass of counters on one GPU, and the values that they leave. Only one
 * kernel is counted at a time, so one buffer serves all. */
#ifndef GT_GUEST_AMD_PROFILES_H
#define GT_GUEST_AMD_PROFILES_H

#include "guest/amd/amd.h"
#include "guest/amd/aqlprofile_abi.h"

struct gt_amd_profile {
    struct gt_hsa_packet start, read, stop;
    bool has_read; /* else stop does the reading */
    uint32_t pass;
    struct gt_aql_profile aql;
    struct gt_amd_series *series;
    uint32_t series_count;
    /* aqlprofile gives its samples in a fixed order; this is each one's place in values. */
    uint32_t *places, sample_count, samples_seen;
    double *values;
};

struct gt_amd_profiles {
    struct gt_hsa_packet enable; /* for each queue, once */
    struct gt_amd_profile *items;
    uint32_t count; /* more than 1 if passes take turns */
};

/* Defines the GPU's counters. Returns false, having told the user why, if none can be measured. */
bool gt_amd_make_profiles(struct gt_amd_device *device, struct gt_amd_profiles *profiles);
/* The runtime frees the buffers as it ends. */
void gt_amd_drop_profiles(struct gt_amd_profiles *profiles);
void gt_amd_clear_values(struct gt_amd_profile *profile);
void gt_amd_store_values(struct gt_amd_profile *profile, const struct gt_values *kernel);

#endif
