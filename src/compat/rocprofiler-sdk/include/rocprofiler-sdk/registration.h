/* How a tool is found, started and ended. */
#ifndef ROCPROFILER_SDK_REGISTRATION_H
#define ROCPROFILER_SDK_REGISTRATION_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

typedef struct rocprofiler_client_id_t {
    size_t size;
    const char *name; /* for the tool to set */
    const uint32_t handle;
} rocprofiler_client_id_t;

typedef void (*rocprofiler_client_finalize_t)(rocprofiler_client_id_t client);
typedef int (*rocprofiler_tool_initialize_t)(rocprofiler_client_finalize_t finalize,
                                             void *tool_data);
typedef void (*rocprofiler_tool_finalize_t)(void *tool_data);

typedef struct rocprofiler_tool_configure_result_t {
    size_t size;
    rocprofiler_tool_initialize_t initialize;
    rocprofiler_tool_finalize_t finalize;
    void *tool_data;
} rocprofiler_tool_configure_result_t;

/* The tool defines this, and returns NULL to stay out. priority is its place among the tools. */
ROCPROFILER_PUBLIC_API rocprofiler_tool_configure_result_t *
rocprofiler_configure(uint32_t version, const char *version_text, uint32_t priority,
                      rocprofiler_client_id_t *client);
typedef rocprofiler_tool_configure_result_t *(*rocprofiler_configure_func_t)(
    uint32_t version, const char *version_text, uint32_t priority, rocprofiler_client_id_t *client);

/* Starts all tools now, with this one first. */
ROCPROFILER_API rocprofiler_status_t
rocprofiler_force_configure(rocprofiler_configure_func_t configure);

/* The state is 0 before, -1 during and 1 after. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_is_initialized(int *state);
ROCPROFILER_API rocprofiler_status_t rocprofiler_is_finalized(int *state);

ROCPROFILER_EXTERN_C_FINI

#endif
