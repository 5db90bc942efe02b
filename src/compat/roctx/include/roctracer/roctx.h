/* ROCTx 4.1: marks and ranges for profilers. Link with -lroctx64. */
#ifndef ROCTX_H_
#define ROCTX_H_ 1

#include <stdint.h>

#define ROCTX_VERSION_MAJOR 4
#define ROCTX_VERSION_MINOR 1
#define ROCTX_VERSION_4_1

#ifndef ROCTX_API
#define ROCTX_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t roctx_range_id_t;

/* The version of the library that is loaded. */
ROCTX_API uint32_t roctx_version_major(void);
ROCTX_API uint32_t roctx_version_minor(void);

/* An instant. */
ROCTX_API void roctxMarkA(const char *message);

/* Ranges that nest on the calling thread. Both return the level of the range, counted from 0. Pop
 * returns -1 if none is open. */
ROCTX_API int roctxRangePushA(const char *message);
ROCTX_API int roctxRangePop(void);

/* Ranges that may overlap, and that any thread may stop. */
ROCTX_API roctx_range_id_t roctxRangeStartA(const char *message);
ROCTX_API void roctxRangeStop(roctx_range_id_t id);

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)

#ifdef __cplusplus
}
#endif

#endif
