/* ROCTx: marks, ranges, names and control for profilers. Link with -lrocprofiler-sdk-roctx. */
#ifndef ROCPROFILER_SDK_ROCTX_ROCTX_H
#define ROCPROFILER_SDK_ROCTX_ROCTX_H

#include "types.h"
#include "version.h"

#include <stddef.h>

#ifndef ROCTX_API
#define ROCTX_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* An instant. */
ROCTX_API void roctxMarkA(const char *message);

/* Ranges that nest on the calling thread. Both return the level of the range, counted from 0. Pop
 * returns -1 if none is open. */
ROCTX_API int roctxRangePushA(const char *message);
ROCTX_API int roctxRangePop(void);

/* Ranges that may overlap, and that any thread may stop. */
ROCTX_API roctx_range_id_t roctxRangeStartA(const char *message);
ROCTX_API void roctxRangeStop(roctx_range_id_t id);

/* The functions from here on return 0 for success. */

/* Turn a profiler's capture off and on. tid is 0 for the process, or from roctxGetThreadId. */
ROCTX_API int roctxProfilerPause(roctx_thread_id_t tid);
ROCTX_API int roctxProfilerResume(roctx_thread_id_t tid);
ROCTX_API int roctxGetThreadId(roctx_thread_id_t *tid);

/* Names for a profiler to show. The system's own names do not change. */
ROCTX_API int roctxNameOsThread(const char *name);
ROCTX_API int roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent);
ROCTX_API int roctxNameHipDevice(const char *name, int device_id);
ROCTX_API int roctxNameHipStream(const char *name, const struct ihipStream_t *stream);

#ifndef roctxMark
#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)
#endif

#ifdef __cplusplus
}
#endif

#endif
