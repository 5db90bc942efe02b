/* OpenMP's tool interface, which is not traced. */
#ifndef ROCPROFILER_SDK_OMPT_H
#define ROCPROFILER_SDK_OMPT_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

struct ompt_start_tool_result_t;

ROCPROFILER_API rocprofiler_status_t rocprofiler_ompt_is_initialized(int *state);
ROCPROFILER_API rocprofiler_status_t rocprofiler_ompt_is_finalized(int *state);
ROCPROFILER_API struct ompt_start_tool_result_t *
rocprofiler_ompt_start_tool(unsigned int omp_version, const char *runtime_version);

ROCPROFILER_EXTERN_C_FINI

#endif
