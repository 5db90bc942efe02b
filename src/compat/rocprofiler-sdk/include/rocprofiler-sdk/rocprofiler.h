/* AMD's rocprofiler-sdk 1.0 interface, as gputap provides it. Link with -lrocprofiler-sdk. */
#ifndef ROCPROFILER_SDK_ROCPROFILER_H
#define ROCPROFILER_SDK_ROCPROFILER_H

#include <rocprofiler-sdk/agent.h>
#include <rocprofiler-sdk/buffer.h>
#include <rocprofiler-sdk/buffer_tracing.h>
#include <rocprofiler-sdk/callback_tracing.h>
#include <rocprofiler-sdk/context.h>
#include <rocprofiler-sdk/counters.h>
#include <rocprofiler-sdk/external_correlation.h>
#include <rocprofiler-sdk/intercept_table.h>
#include <rocprofiler-sdk/ompt.h>
#include <rocprofiler-sdk/pc_sampling.h>
#include <rocprofiler-sdk/registration.h>

ROCPROFILER_EXTERN_C_INIT

typedef struct rocprofiler_version_triplet_t {
    uint32_t major, minor, patch;
} rocprofiler_version_triplet_t;

ROCPROFILER_API rocprofiler_status_t rocprofiler_get_version(uint32_t *major, uint32_t *minor,
                                                             uint32_t *patch);
ROCPROFILER_API rocprofiler_status_t
rocprofiler_get_version_triplet(rocprofiler_version_triplet_t *version);
ROCPROFILER_API rocprofiler_status_t rocprofiler_get_timestamp(rocprofiler_timestamp_t *now);
ROCPROFILER_API rocprofiler_status_t rocprofiler_get_thread_id(rocprofiler_thread_id_t *thread);
/* These give NULL for what is no status. */
ROCPROFILER_API const char *rocprofiler_get_status_name(rocprofiler_status_t status);
ROCPROFILER_API const char *rocprofiler_get_status_string(rocprofiler_status_t status);

ROCPROFILER_EXTERN_C_FINI

#endif
