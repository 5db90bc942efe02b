/* The operations and arguments of ROCTx. */
#ifndef ROCPROFILER_SDK_MARKER_H
#define ROCPROFILER_SDK_MARKER_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

struct hsa_agent_s;
struct ihipStream_t;

typedef enum rocprofiler_marker_core_api_id_t {
    ROCPROFILER_MARKER_CORE_API_ID_NONE = -1,
    ROCPROFILER_MARKER_CORE_API_ID_roctxMarkA,
    ROCPROFILER_MARKER_CORE_API_ID_roctxRangePushA,
    ROCPROFILER_MARKER_CORE_API_ID_roctxRangePop,
    ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStartA,
    ROCPROFILER_MARKER_CORE_API_ID_roctxRangeStop,
    ROCPROFILER_MARKER_CORE_API_ID_roctxGetThreadId,
    ROCPROFILER_MARKER_CORE_API_ID_LAST,
} rocprofiler_marker_core_api_id_t;

typedef enum rocprofiler_marker_control_api_id_t {
    ROCPROFILER_MARKER_CONTROL_API_ID_NONE = -1,
    ROCPROFILER_MARKER_CONTROL_API_ID_roctxProfilerPause,
    ROCPROFILER_MARKER_CONTROL_API_ID_roctxProfilerResume,
    ROCPROFILER_MARKER_CONTROL_API_ID_LAST,
} rocprofiler_marker_control_api_id_t;

typedef enum rocprofiler_marker_name_api_id_t {
    ROCPROFILER_MARKER_NAME_API_ID_NONE = -1,
    ROCPROFILER_MARKER_NAME_API_ID_roctxNameOsThread,
    ROCPROFILER_MARKER_NAME_API_ID_roctxNameHsaAgent,
    ROCPROFILER_MARKER_NAME_API_ID_roctxNameHipDevice,
    ROCPROFILER_MARKER_NAME_API_ID_roctxNameHipStream,
    ROCPROFILER_MARKER_NAME_API_ID_LAST,
} rocprofiler_marker_name_api_id_t;

/* Here a range is one operation, from its push or start to its pop or stop. */
typedef enum rocprofiler_marker_core_range_api_id_t {
    ROCPROFILER_MARKER_CORE_RANGE_API_ID_NONE = -1,
    ROCPROFILER_MARKER_CORE_RANGE_API_ID_roctxMarkA,
    ROCPROFILER_MARKER_CORE_RANGE_API_ID_roctxThreadRangeA,
    ROCPROFILER_MARKER_CORE_RANGE_API_ID_roctxProcessRangeA,
    ROCPROFILER_MARKER_CORE_RANGE_API_ID_roctxGetThreadId,
    ROCPROFILER_MARKER_CORE_RANGE_API_ID_LAST,
} rocprofiler_marker_core_range_api_id_t;

typedef union rocprofiler_marker_api_args_t {
    struct {
        const char *message;
    } roctxMarkA, roctxRangePushA, roctxRangeStartA, roctxThreadRangeA, roctxProcessRangeA;
    struct {
        uint64_t id;
    } roctxRangeStop;
    struct {
        uint64_t *tid;
    } roctxGetThreadId;
    struct {
        uint64_t tid;
    } roctxProfilerPause, roctxProfilerResume;
    struct {
        const char *name;
    } roctxNameOsThread;
    struct {
        const char *name;
        const struct hsa_agent_s *agent;
    } roctxNameHsaAgent;
    struct {
        const char *name;
        int device_id;
    } roctxNameHipDevice;
    struct {
        const char *name;
        const struct ihipStream_t *stream;
    } roctxNameHipStream;
} rocprofiler_marker_api_args_t;

typedef union rocprofiler_marker_api_retval_t {
    int32_t int32_t_retval;
    int64_t int64_t_retval;
    uint64_t roctx_range_id_t_retval;
} rocprofiler_marker_api_retval_t;

ROCPROFILER_EXTERN_C_FINI

#endif
