/* The SDK's operations and gputap's functions. For HIP and HSA, an operation's number is the
 * function's position in its dispatch table. */
#include "api/api.h"
#include "sdk.h"

static const struct row {
    uint16_t function;
    int16_t position;
    sdk_kind kind;
    const char *signature;
} rows[] = {
#define KIND_OF_HIP KIND(HIP_RUNTIME_API)
#define KIND_OF_HIP_COMPILER KIND(HIP_COMPILER_API)
#define KIND_OF_HSA_CORE KIND(HSA_CORE_API)
#define KIND_OF_HSA_AMD KIND(HSA_AMD_EXT_API)
#define KIND_OF_HSA_IMAGE KIND(HSA_IMAGE_EXT_API)
#define KIND_OF_HSA_FINALIZER KIND(HSA_FINALIZE_EXT_API)
#define FUNCTION(name, api, position, first, last, version, signature) \
    {GT_FN_##name, position, KIND_OF_##api, signature},
#define OLDER(...)
#define ALIAS(...)
#define INSERTED(...)
#define TYPE(...)
#include "../../../api/hip.def"
#include "../../../api/hsa.def"
#define RCCL(name) {GT_FN_##name##_of_rccl, ROCPROFILER_RCCL_API_ID_##name, KIND(RCCL_API), ""},
#define MSCCL(name)
#define RENAMED(...)
#include "differences.def"
};

struct sdk_function sdk_functions[GT_FN_COUNT];
static uint16_t numbers[KIND(LAST)][SDK_MAX_OPERATIONS];

static void find_stream(struct sdk_function *function, const char *signature)
{
    const char *taken = strstr(signature, "; hipStream_t ");
    const char *stream = taken ? taken : strstr(signature, "; hipStream_t* ");
    if (!stream)
        return;
    function->stream_use = taken ? SDK_TAKES_STREAM : SDK_CREATES_STREAM;
    while (signature < stream)
        function->stream_index += *signature++ == ';';
}

static void index_functions(void)
{
    for (const struct row *row = rows; row < rows + GT_COUNT(rows); row++) {
        struct sdk_function *function = &sdk_functions[row->function];
        if (row->kind == KIND(HIP_RUNTIME_API))
            find_stream(function, row->signature);
        if (row->position < 0 || row->position >= sdk_kinds[row->kind].count)
            continue;
        numbers[row->kind][row->position] = row->function;
        function->kind = row->kind;
        function->operation = row->position;
        function->has_strings = strstr(row->signature, "; const char* ");
        function->returns_status = strstr(row->signature, " return :status");
    }
    /* ROCm 6 gave it this name. */
    sdk_functions[GT_FN_hipGetDeviceProperties] = sdk_functions[GT_FN_hipGetDevicePropertiesR0000];
    sdk_functions[GT_FN_hipStreamDestroy].stream_use = SDK_DESTROYS_STREAM;
#define ALLOCATION(name, operation) \
    sdk_functions[GT_FN_##name].allocation = ROCPROFILER_MEMORY_ALLOCATION_##operation
    ALLOCATION(hsa_memory_allocate, ALLOCATE);
    ALLOCATION(hsa_amd_memory_pool_allocate, ALLOCATE);
    ALLOCATION(hsa_amd_vmem_handle_create, VMEM_ALLOCATE);
    ALLOCATION(hsa_memory_free, FREE);
    ALLOCATION(hsa_amd_memory_pool_free, FREE);
    ALLOCATION(hsa_amd_vmem_handle_release, VMEM_FREE);
}

void sdk_index_functions(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_functions);
}

uint32_t sdk_function_number(sdk_kind kind, int operation)
{
    sdk_index_functions();
    return (unsigned)operation < SDK_MAX_OPERATIONS ? numbers[kind][operation] : 0;
}
