/* The version of AMD's interface that gputap provides, and the macros that clients use. */
#ifndef ROCPROFILER_SDK_DEFINES_H
#define ROCPROFILER_SDK_DEFINES_H

#include <stddef.h>
#include <stdint.h>

#define ROCPROFILER_IS_ROCPROFILER_SDK 1
#define ROCPROFILER_VERSION_MAJOR 1
#define ROCPROFILER_VERSION_MINOR 0
#define ROCPROFILER_VERSION_PATCH 0
#define ROCPROFILER_VERSION_STRING "1.0.0"
#define ROCPROFILER_SOVERSION ROCPROFILER_VERSION_MAJOR
#define ROCPROFILER_SDK_COMPUTE_VERSION(major, minor, patch) \
    (10000 * (major) + 100 * (minor) + (patch))
#define ROCPROFILER_VERSION                                                               \
    ROCPROFILER_SDK_COMPUTE_VERSION(ROCPROFILER_VERSION_MAJOR, ROCPROFILER_VERSION_MINOR, \
                                    ROCPROFILER_VERSION_PATCH)
#define ROCPROFILER_SDK_VERSION_MAJOR ROCPROFILER_VERSION_MAJOR
#define ROCPROFILER_SDK_VERSION_MINOR ROCPROFILER_VERSION_MINOR
#define ROCPROFILER_SDK_VERSION_PATCH ROCPROFILER_VERSION_PATCH
#define ROCPROFILER_SDK_VERSION_STRING ROCPROFILER_VERSION_STRING
#define ROCPROFILER_SDK_VERSION ROCPROFILER_VERSION

#define ROCPROFILER_PUBLIC_API __attribute__((visibility("default")))
#define ROCPROFILER_API ROCPROFILER_PUBLIC_API

#ifdef __cplusplus
#define ROCPROFILER_EXTERN_C_INIT extern "C" {
#define ROCPROFILER_EXTERN_C_FINI }
#define ROCPROFILER_HANDLE_LITERAL(type, value) (type{value})
#else
#define ROCPROFILER_EXTERN_C_INIT
#define ROCPROFILER_EXTERN_C_FINI
#define ROCPROFILER_HANDLE_LITERAL(type, value) ((type){value})
#endif

/* Types from ROCm's headers are used where those are found. Sizes and offsets are the same without
 * them. */
#if defined(__has_include) && !defined(ROCPROFILER_SDK_WITHOUT_ROCM)
#define ROCPROFILER_SDK_FINDS(header) __has_include(header)
#else
#define ROCPROFILER_SDK_FINDS(header) 0
#endif

#endif
