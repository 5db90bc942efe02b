#include "guest/tools/tools.h"

const char *gputap_status_text(enum gputap_status status)
{
    switch (status) {
    case GPUTAP_OK: return "success";
    case GPUTAP_INVALID: return "a null pointer, an unknown id or number, or a wrong size";
    case GPUTAP_FINALIZED: return "the tool has been finalized";
    case GPUTAP_TOO_LATE: return "a runtime has started without what this needs";
    case GPUTAP_WRONG_PLACE: return "this cannot be done in this place";
    case GPUTAP_NO_ROOM: return "out of memory, tools or subscriptions";
    default: return "unknown status";
    }
}

uint32_t gputap_function(enum gputap_api api, const char *name)
{
    return name ? gt_function_named((enum gt_api)api, name) : 0;
}

enum gputap_api gputap_function_api(uint32_t function)
{
    return gt_function(function) ? gt_function(function)->api : GPUTAP_NO_API;
}

const char *gputap_api_name(enum gputap_api api)
{
    static const char *const names[GT_API_COUNT] = {
        NULL,        "HIP",           "HIP compiler", "HSA",         "HSA AMD",
        "HSA image", "HSA finalizer", "CUDA runtime", "CUDA driver", "OpenCL",
        "NCCL",      "RCCL",          "ROCTx",        "NVTX"};
    return (unsigned)api < GT_API_COUNT ? names[api] : NULL;
}

const char *gputap_kind_name(enum gputap_kind kind)
{
    static const char *const names[] = {"call", "kernel", "copy", "range", "memory", "runtime"};
    for (size_t bit = 0; bit < GT_COUNT(names); bit++)
        if (kind == 1U << bit)
            return names[bit];
    return NULL;
}

const char *gputap_operation_name(enum gputap_kind kind, uint32_t operation)
{
    if (kind == GPUTAP_CALL)
        return gt_function(operation) ? gt_function(operation)->name : NULL;
    return kind == GPUTAP_RUNTIME ? gputap_api_name(operation) : gt_operation_name(kind, operation);
}
