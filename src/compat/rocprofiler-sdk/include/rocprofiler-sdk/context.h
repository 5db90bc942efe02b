/* A context is a set of services that start and stop together. */
#ifndef ROCPROFILER_SDK_CONTEXT_H
#define ROCPROFILER_SDK_CONTEXT_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

/* Only in a tool's initialize. *context must be 0. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_create_context(rocprofiler_context_id_t *context);
ROCPROFILER_API rocprofiler_status_t rocprofiler_start_context(rocprofiler_context_id_t context);
ROCPROFILER_API rocprofiler_status_t rocprofiler_stop_context(rocprofiler_context_id_t context);
ROCPROFILER_API rocprofiler_status_t rocprofiler_context_is_active(rocprofiler_context_id_t context,
                                                                   int *answer);
ROCPROFILER_API rocprofiler_status_t rocprofiler_context_is_valid(rocprofiler_context_id_t context,
                                                                  int *answer);

ROCPROFILER_EXTERN_C_FINI

#endif
