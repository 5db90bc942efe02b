/* rocprofv3's names and numbers for kinds of events. */
#ifndef GT_EXPORT_VOCABULARY_H
#define GT_EXPORT_VOCABULARY_H

#include "export/job.h"

struct gt_domain_words {
    const char *column;   /* in statistics */
    const char *file;     /* before _trace.csv and _stats.csv */
    const char *category; /* in JSON, Perfetto and OTF2 */
    uint64_t kinds;       /* GT_BIT of the kinds of record that it comes from */
};
extern const struct gt_domain_words gt_domains[GT_DOMAIN_COUNT];

enum gt_sdk_kind {
    GT_SDK_HSA_CORE = 1,
    GT_SDK_HSA_AMD,
    GT_SDK_HSA_IMAGE,
    GT_SDK_HSA_FINALIZER,
    GT_SDK_COPY = 10,
    GT_SDK_KERNEL,
    GT_SDK_SCRATCH,
    GT_SDK_RCCL = 14,
    GT_SDK_ALLOCATION = 16,
    GT_SDK_HIP = 21,
    GT_SDK_HIP_COMPILER,
    GT_SDK_MARKER = 32,
    /* Our own. */
    GT_SDK_CUDA_RUNTIME,
    GT_SDK_CUDA_DRIVER,
    GT_SDK_OPENCL,
    GT_SDK_NCCL,
    GT_SDK_KIND_COUNT
};

enum { GT_MOST_OPERATIONS = 6 };

struct gt_sdk_kind_words {
    const char *name;
    uint32_t record_size;
    /* Up to NULL. Those of an API are the functions that the trace has. */
    const char *operations[GT_MOST_OPERATIONS + 1];
};
extern const struct gt_sdk_kind_words gt_sdk_kinds[GT_SDK_KIND_COUNT];

/* Fills in the job's operations and rows. */
void gt_number_operations(struct gt_job *job);
void gt_free_operations(struct gt_job *job);

#endif
