/* Thread traces. The functions answer ROCPROFILER_STATUS_ERROR_NOT_IMPLEMENTED. */
#ifndef ROCPROFILER_SDK_EXPERIMENTAL_THREAD_TRACE_H
#define ROCPROFILER_SDK_EXPERIMENTAL_THREAD_TRACE_H

#include <rocprofiler-sdk/counters.h>

ROCPROFILER_EXTERN_C_INIT

typedef enum rocprofiler_thread_trace_parameter_type_t {
    ROCPROFILER_THREAD_TRACE_PARAMETER_TARGET_CU,
    ROCPROFILER_THREAD_TRACE_PARAMETER_SHADER_ENGINE_MASK,
    ROCPROFILER_THREAD_TRACE_PARAMETER_BUFFER_SIZE,
    ROCPROFILER_THREAD_TRACE_PARAMETER_SIMD_SELECT,
    ROCPROFILER_THREAD_TRACE_PARAMETER_PERFCOUNTERS_CTRL,
    ROCPROFILER_THREAD_TRACE_PARAMETER_PERFCOUNTER,
    ROCPROFILER_THREAD_TRACE_PARAMETER_SERIALIZE_ALL,
    ROCPROFILER_THREAD_TRACE_PARAMETER_LAST,
} rocprofiler_thread_trace_parameter_type_t;

typedef enum rocprofiler_thread_trace_control_flags_t {
    ROCPROFILER_THREAD_TRACE_CONTROL_NONE,
    ROCPROFILER_THREAD_TRACE_CONTROL_START_AND_STOP = 3,
} rocprofiler_thread_trace_control_flags_t;

typedef enum rocprofiler_thread_trace_decoder_info_t {
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_NONE,
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_DATA_LOST,
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_STITCH_INCOMPLETE,
    ROCPROFILER_THREAD_TRACE_DECODER_INFO_LAST,
} rocprofiler_thread_trace_decoder_info_t;

typedef enum rocprofiler_thread_trace_decoder_record_type_t {
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_GFXIP,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_OCCUPANCY,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_PERFEVENT,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_WAVE,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_INFO,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_DEBUG,
    ROCPROFILER_THREAD_TRACE_DECODER_RECORD_LAST,
} rocprofiler_thread_trace_decoder_record_type_t;

typedef struct rocprofiler_thread_trace_parameter_t {
    rocprofiler_thread_trace_parameter_type_t type;
    __extension__ union {
        uint64_t value;
        struct {
            rocprofiler_counter_id_t counter_id;
            uint64_t simd_mask : 4;
        };
    };

} rocprofiler_thread_trace_parameter_t;

typedef struct rocprofiler_thread_trace_decoder_id_t {
    uint64_t handle;
} rocprofiler_thread_trace_decoder_id_t;

typedef void (*rocprofiler_thread_trace_shader_data_callback_t)(rocprofiler_agent_id_t agent,
                                                                int64_t engine, void *bytes,
                                                                size_t size,
                                                                rocprofiler_user_data_t user_data);
typedef rocprofiler_thread_trace_control_flags_t (*rocprofiler_thread_trace_dispatch_callback_t)(
    rocprofiler_agent_id_t agent, rocprofiler_queue_id_t queue,
    rocprofiler_async_correlation_id_t correlation, rocprofiler_kernel_id_t kernel,
    rocprofiler_dispatch_id_t dispatch, void *data, rocprofiler_user_data_t *user_data);
typedef void (*rocprofiler_thread_trace_decoder_callback_t)(
    rocprofiler_thread_trace_decoder_record_type_t type, void *events, uint64_t count, void *data);

ROCPROFILER_API rocprofiler_status_t rocprofiler_configure_device_thread_trace_service(
    rocprofiler_context_id_t context, rocprofiler_agent_id_t agent,
    rocprofiler_thread_trace_parameter_t *parameters, size_t count,
    rocprofiler_thread_trace_shader_data_callback_t on_data, rocprofiler_user_data_t user_data);
ROCPROFILER_API rocprofiler_status_t rocprofiler_configure_dispatch_thread_trace_service(
    rocprofiler_context_id_t context, rocprofiler_agent_id_t agent,
    rocprofiler_thread_trace_parameter_t *parameters, size_t count,
    rocprofiler_thread_trace_dispatch_callback_t on_dispatch,
    rocprofiler_thread_trace_shader_data_callback_t on_data, void *data);
ROCPROFILER_API rocprofiler_status_t rocprofiler_thread_trace_decoder_create(
    rocprofiler_thread_trace_decoder_id_t *decoder, const char *path);
ROCPROFILER_API void
rocprofiler_thread_trace_decoder_destroy(rocprofiler_thread_trace_decoder_id_t decoder);
ROCPROFILER_API rocprofiler_status_t rocprofiler_thread_trace_decoder_codeobj_load(
    rocprofiler_thread_trace_decoder_id_t decoder, uint64_t id, uint64_t address,
    uint64_t loaded_size, const void *bytes, uint64_t size);
ROCPROFILER_API rocprofiler_status_t rocprofiler_thread_trace_decoder_codeobj_unload(
    rocprofiler_thread_trace_decoder_id_t decoder, uint64_t id);
ROCPROFILER_API rocprofiler_status_t rocprofiler_trace_decode(
    rocprofiler_thread_trace_decoder_id_t decoder,
    rocprofiler_thread_trace_decoder_callback_t callback, void *bytes, uint64_t size, void *data);
ROCPROFILER_API const char *
rocprofiler_thread_trace_decoder_info_string(rocprofiler_thread_trace_decoder_id_t decoder,
                                             rocprofiler_thread_trace_decoder_info_t info);

ROCPROFILER_EXTERN_C_FINI

#endif
