/* The kinds and their operations, by name and by number. */
#include "sdk.h"

#define REQUESTED(name) ROCPROFILER_EXTERNAL_CORRELATION_REQUEST_##name
#define LISTED(...) (const char *const[]){__VA_ARGS__}, GT_COUNT(((const char *[]){__VA_ARGS__}))
#define IN_TABLE(api) NULL, ROCPROFILER_##api##_API_ID_LAST
#define IN_ALL_MODES(kind, operations) [KIND(kind)] = {operations, BUFFERED(kind), REQUESTED(kind)}

static const char *const rccl_names[] = {
#define RCCL(name) #name,
#define MSCCL RCCL
#define RENAMED(...)
#include "differences.def"
};

/* The kinds that are left out are not traced. */
const struct sdk_kind_facts sdk_kinds[KIND(LAST)] = {
    IN_ALL_MODES(HSA_CORE_API, IN_TABLE(HSA_CORE)),
    IN_ALL_MODES(HSA_AMD_EXT_API, IN_TABLE(HSA_AMD_EXT)),
    IN_ALL_MODES(HSA_IMAGE_EXT_API, IN_TABLE(HSA_IMAGE_EXT)),
    IN_ALL_MODES(HSA_FINALIZE_EXT_API, IN_TABLE(HSA_FINALIZE_EXT)),
    IN_ALL_MODES(HIP_RUNTIME_API, IN_TABLE(HIP_RUNTIME)),
    IN_ALL_MODES(HIP_COMPILER_API, IN_TABLE(HIP_COMPILER)),
    IN_ALL_MODES(MARKER_CORE_API, LISTED("roctxMarkA", "roctxRangePushA", "roctxRangePop",
                                         "roctxRangeStartA", "roctxRangeStop", "roctxGetThreadId")),
    IN_ALL_MODES(MARKER_CONTROL_API, LISTED("roctxProfilerPause", "roctxProfilerResume")),
    IN_ALL_MODES(MARKER_NAME_API, LISTED("roctxNameOsThread", "roctxNameHsaAgent",
                                         "roctxNameHipDevice", "roctxNameHipStream")),
    IN_ALL_MODES(MARKER_CORE_RANGE_API, LISTED("roctxMarkA", "roctxThreadRangeA",
                                               "roctxProcessRangeA", "roctxGetThreadId")),
    IN_ALL_MODES(KERNEL_DISPATCH, LISTED("KERNEL_DISPATCH_NONE", "KERNEL_DISPATCH_ENQUEUE",
                                         "KERNEL_DISPATCH_COMPLETE")),
    IN_ALL_MODES(MEMORY_COPY, LISTED("MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_HOST",
                                     "MEMORY_COPY_HOST_TO_DEVICE", "MEMORY_COPY_DEVICE_TO_HOST",
                                     "MEMORY_COPY_DEVICE_TO_DEVICE")),
    IN_ALL_MODES(MEMORY_ALLOCATION,
                 LISTED("MEMORY_ALLOCATION_NONE", "MEMORY_ALLOCATION_ALLOCATE",
                        "MEMORY_ALLOCATION_VMEM_ALLOCATE", "MEMORY_ALLOCATION_FREE",
                        "MEMORY_ALLOCATION_VMEM_FREE")),
    IN_ALL_MODES(SCRATCH_MEMORY, LISTED("SCRATCH_MEMORY_NONE", "SCRATCH_MEMORY_ALLOC",
                                        "SCRATCH_MEMORY_FREE", "SCRATCH_MEMORY_ASYNC_RECLAIM")),
    [KIND(RCCL_API)] = {rccl_names, GT_COUNT(rccl_names), BUFFERED(RCCL_API), REQUESTED(RCCL_API)},
    [KIND(CODE_OBJECT)] = {LISTED("CODE_OBJECT_NONE", "CODE_OBJECT_LOAD",
                                  "CODE_OBJECT_DEVICE_KERNEL_SYMBOL_REGISTER",
                                  "CODE_OBJECT_HOST_KERNEL_SYMBOL_REGISTER"),
                           BUFFERED(NONE), REQUESTED(NONE)},
    [KIND(HIP_STREAM)] = {LISTED("HIP_STREAM_NONE", "HIP_STREAM_CREATE", "HIP_STREAM_DESTROY",
                                 "HIP_STREAM_SET"),
                          BUFFERED(HIP_STREAM), REQUESTED(NONE)},
    [KIND(RUNTIME_INITIALIZATION)] =
        {LISTED("RUNTIME_INITIALIZATION_NONE", "RUNTIME_INITIALIZATION_HSA",
                "RUNTIME_INITIALIZATION_HIP", "RUNTIME_INITIALIZATION_MARKER",
                "RUNTIME_INITIALIZATION_RCCL", "RUNTIME_INITIALIZATION_ROCDECODE",
                "RUNTIME_INITIALIZATION_ROCJPEG"),
         BUFFERED(RUNTIME_INITIALIZATION), REQUESTED(NONE)},
};

#define NAME(mode, kind) [mode(kind)] = #kind
#define COMMON_NAMES(mode)                                                                      \
    NAME(mode, NONE), NAME(mode, HSA_CORE_API), NAME(mode, HSA_AMD_EXT_API),                    \
        NAME(mode, HSA_IMAGE_EXT_API), NAME(mode, HSA_FINALIZE_EXT_API),                        \
        NAME(mode, HIP_RUNTIME_API), NAME(mode, HIP_COMPILER_API), NAME(mode, MARKER_CORE_API), \
        NAME(mode, MARKER_CONTROL_API), NAME(mode, MARKER_NAME_API), NAME(mode, MEMORY_COPY),   \
        NAME(mode, KERNEL_DISPATCH), NAME(mode, SCRATCH_MEMORY), NAME(mode, RCCL_API),          \
        NAME(mode, OMPT), NAME(mode, MEMORY_ALLOCATION), NAME(mode, ROCDECODE_API),             \
        NAME(mode, ROCJPEG_API), NAME(mode, MARKER_CORE_RANGE_API)

/* clang-format off */
static const char *const request_names[] = {COMMON_NAMES(REQUESTED)};
static const char *const callback_names[] = {
    COMMON_NAMES(KIND), NAME(KIND, CODE_OBJECT), NAME(KIND, RUNTIME_INITIALIZATION),
    NAME(KIND, HIP_STREAM)};
static const char *const buffered_names[] = {
    COMMON_NAMES(BUFFERED), NAME(BUFFERED, CORRELATION_ID_RETIREMENT),
    NAME(BUFFERED, RUNTIME_INITIALIZATION), NAME(BUFFERED, HIP_STREAM),
    NAME(BUFFERED, HIP_RUNTIME_API_EXT), NAME(BUFFERED, HIP_COMPILER_API_EXT),
    NAME(BUFFERED, ROCDECODE_API_EXT), NAME(BUFFERED, KFD_EVENT_PAGE_MIGRATE),
    NAME(BUFFERED, KFD_EVENT_PAGE_FAULT), NAME(BUFFERED, KFD_EVENT_QUEUE),
    NAME(BUFFERED, KFD_EVENT_UNMAP_FROM_GPU), NAME(BUFFERED, KFD_EVENT_DROPPED_EVENTS),
    NAME(BUFFERED, KFD_PAGE_MIGRATE), NAME(BUFFERED, KFD_PAGE_FAULT), NAME(BUFFERED, KFD_QUEUE)};
static const char *const table_names[] = {
    "HSA", "HIP (runtime)", "HIP (compiler)", "MARKER (ROCTx)", "MARKER (ROCTx Control)",
    "MARKER (ROCTx Name)", "RCCL", "rocDecode", "rocJPEG"};
/* clang-format on */

#define AT(names, index) ((unsigned)(index) < GT_COUNT(names) ? (names)[index] : NULL)

sdk_kind sdk_kind_of_buffered(rocprofiler_buffer_tracing_kind_t buffered)
{
    if (buffered == BUFFERED(HIP_RUNTIME_API_EXT))
        return KIND(HIP_RUNTIME_API);
    if (buffered == BUFFERED(HIP_COMPILER_API_EXT))
        return KIND(HIP_COMPILER_API);
    for (sdk_kind kind = 0; kind < KIND(LAST); kind++)
        if (sdk_kinds[kind].buffered == buffered)
            return kind;
    return KIND(NONE);
}

const char *sdk_operation_name(sdk_kind kind, int operation)
{
    if ((unsigned)operation >= sdk_kinds[kind].count)
        return NULL;
    return sdk_kinds[kind].names
               ? sdk_kinds[kind].names[operation]
               : gputap_operation_name(GPUTAP_CALL, sdk_function_number(kind, operation));
}

static rocprofiler_status_t answer(const char *found, rocprofiler_status_t otherwise,
                                   const char **name, uint64_t *length)
{
    if (name)
        *name = found;
    if (length)
        *length = found ? strlen(found) : 0;
    return found ? OK : otherwise;
}

rocprofiler_status_t
rocprofiler_query_callback_tracing_kind_name(rocprofiler_callback_tracing_kind_t kind,
                                             const char **name, uint64_t *length)
{
    return answer(AT(callback_names, kind), FAIL(KIND_NOT_FOUND), name, length);
}

rocprofiler_status_t
rocprofiler_query_buffer_tracing_kind_name(rocprofiler_buffer_tracing_kind_t kind,
                                           const char **name, uint64_t *length)
{
    return answer(AT(buffered_names, kind), FAIL(KIND_NOT_FOUND), name, length);
}

rocprofiler_status_t rocprofiler_query_external_correlation_id_request_kind_name(
    rocprofiler_external_correlation_id_request_kind_t kind, const char **name, uint64_t *length)
{
    return answer(AT(request_names, kind), FAIL(KIND_NOT_FOUND), name, length);
}

rocprofiler_status_t rocprofiler_query_intercept_table_name(rocprofiler_intercept_table_t table,
                                                            const char **name, uint64_t *length)
{
    const char *found =
        __builtin_popcount(table) == 1 ? AT(table_names, __builtin_ctz(table)) : NULL;
    return answer(found, FAIL(KIND_NOT_FOUND), name, length);
}

/* Whether the operations of a kind can be listed. asked is the kind as the client numbers it. */
static rocprofiler_status_t check_kind(unsigned asked, unsigned last, sdk_kind kind)
{
    if (!asked || asked >= last)
        return asked ? FAIL(KIND_NOT_FOUND) : FAIL(INVALID_ARGUMENT);
    return sdk_kinds[kind].count ? OK : FAIL(NOT_IMPLEMENTED);
}

static rocprofiler_status_t name_operation(rocprofiler_status_t status, sdk_kind kind,
                                           int operation, const char **name, uint64_t *length)
{
    return answer(status ? NULL : sdk_operation_name(kind, operation),
                  status ? status : FAIL(OPERATION_NOT_FOUND), name, length);
}

rocprofiler_status_t
rocprofiler_query_callback_tracing_kind_operation_name(rocprofiler_callback_tracing_kind_t kind,
                                                       rocprofiler_tracing_operation_t operation,
                                                       const char **name, uint64_t *length)
{
    return name_operation(check_kind(kind, KIND(LAST), kind), kind, operation, name, length);
}

rocprofiler_status_t
rocprofiler_query_buffer_tracing_kind_operation_name(rocprofiler_buffer_tracing_kind_t buffered,
                                                     rocprofiler_tracing_operation_t operation,
                                                     const char **name, uint64_t *length)
{
    sdk_kind kind = sdk_kind_of_buffered(buffered);
    return name_operation(check_kind(buffered, BUFFERED(LAST), kind), kind, operation, name,
                          length);
}

rocprofiler_status_t
rocprofiler_iterate_callback_tracing_kinds(rocprofiler_callback_tracing_kind_cb_t callback,
                                           void *data)
{
    for (sdk_kind kind = 0; callback && kind < KIND(LAST) && !callback(kind, data);)
        kind++;
    return callback ? OK : FAIL(INVALID_ARGUMENT);
}

rocprofiler_status_t
rocprofiler_iterate_buffer_tracing_kinds(rocprofiler_buffer_tracing_kind_cb_t callback, void *data)
{
    for (unsigned kind = 0; callback && kind < BUFFERED(LAST) && !callback(kind, data);)
        kind++;
    return callback ? OK : FAIL(INVALID_ARGUMENT);
}

rocprofiler_status_t rocprofiler_iterate_callback_tracing_kind_operations(
    rocprofiler_callback_tracing_kind_t kind,
    rocprofiler_callback_tracing_kind_operation_cb_t callback, void *data)
{
    rocprofiler_status_t status =
        callback ? check_kind(kind, KIND(LAST), kind) : FAIL(INVALID_ARGUMENT);
    for (int at = 0; !status && at < sdk_kinds[kind].count && !callback(kind, at, data);)
        at++;
    return status;
}

rocprofiler_status_t rocprofiler_iterate_buffer_tracing_kind_operations(
    rocprofiler_buffer_tracing_kind_t buffered,
    rocprofiler_buffer_tracing_kind_operation_cb_t callback, void *data)
{
    sdk_kind kind = sdk_kind_of_buffered(buffered);
    rocprofiler_status_t status =
        callback ? check_kind(buffered, BUFFERED(LAST), kind) : FAIL(INVALID_ARGUMENT);
    for (int at = 0; !status && at < sdk_kinds[kind].count && !callback(buffered, at, data);)
        at++;
    return status;
}
