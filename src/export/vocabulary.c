#include "export/vocabulary.h"

#include "api/arguments.h"

const struct gt_domain_words gt_domains[GT_DOMAIN_COUNT] = {
    [GT_DRIVER_DOMAIN] = {"HSA_API", "hsa_api", "hsa_api", GT_BIT(GT_CALL)},
    [GT_RUNTIME_DOMAIN] = {"HIP_API", "hip_api", "hip_api", GT_BIT(GT_CALL)},
    [GT_MARKER_DOMAIN] = {"MARKER_API", "marker_api", "marker_api", GT_BIT(GT_RANGE)},
    [GT_KERNEL_DOMAIN] = {"KERNEL_DISPATCH", "kernel", "kernel_dispatch", GT_BIT(GT_KERNEL)},
    [GT_COPY_DOMAIN] = {"MEMORY_COPY", "memory_copy", "memory_copy", GT_BIT(GT_COPY)},
    [GT_SCRATCH_DOMAIN] = {"SCRATCH_MEMORY", "scratch_memory", "scratch_memory", GT_BIT(GT_MEMORY)},
    [GT_COLLECTIVE_DOMAIN] = {"RCCL_API", "rccl_api", "rccl_api",
                              GT_BIT(GT_CALL) | GT_BIT(GT_COLLECTIVE)},
    [GT_ALLOCATION_DOMAIN] = {"MEMORY_ALLOCATION", "memory_allocation", "memory_allocation",
                              GT_BIT(GT_MEMORY)},
};

/* The SDK's kinds that we never write are named too, because scripts look kinds up by name. */
const struct gt_sdk_kind_words gt_sdk_kinds[GT_SDK_KIND_COUNT] = {
    {.name = "NONE"},
    [GT_SDK_HSA_CORE] = {"HSA_CORE_API", 64, {0}},
    [GT_SDK_HSA_AMD] = {"HSA_AMD_EXT_API", 64, {0}},
    [GT_SDK_HSA_IMAGE] = {"HSA_IMAGE_EXT_API", 64, {0}},
    [GT_SDK_HSA_FINALIZER] = {"HSA_FINALIZE_EXT_API", 64, {0}},
    {.name = "HIP_RUNTIME_API"},
    {.name = "HIP_COMPILER_API"},
    {.name = "MARKER_CORE_API"},
    {.name = "MARKER_CONTROL_API"},
    {.name = "MARKER_NAME_API"},
    [GT_SDK_COPY] = {"MEMORY_COPY",
                     96,
                     {"MEMORY_COPY_NONE", "MEMORY_COPY_HOST_TO_HOST", "MEMORY_COPY_HOST_TO_DEVICE",
                      "MEMORY_COPY_DEVICE_TO_HOST", "MEMORY_COPY_DEVICE_TO_DEVICE",
                      "MEMORY_COPY_FILL"}},
    [GT_SDK_KERNEL] = {"KERNEL_DISPATCH",
                       184,
                       {"KERNEL_DISPATCH_NONE", "KERNEL_DISPATCH_ENQUEUE",
                        "KERNEL_DISPATCH_COMPLETE"}},
    [GT_SDK_SCRATCH] = {"SCRATCH_MEMORY",
                        96,
                        {"SCRATCH_MEMORY_NONE", "SCRATCH_MEMORY_ALLOC", "SCRATCH_MEMORY_FREE",
                         "SCRATCH_MEMORY_ASYNC_RECLAIM"}},
    {.name = "CORRELATION_ID_RETIREMENT"},
    [GT_SDK_RCCL] = {"RCCL_API", 64, {0}},
    {.name = "OMPT"},
    [GT_SDK_ALLOCATION] = {"MEMORY_ALLOCATION",
                           88,
                           {"MEMORY_ALLOCATION_NONE", "MEMORY_ALLOCATION_ALLOCATE",
                            "MEMORY_ALLOCATION_VMEM_ALLOCATE", "MEMORY_ALLOCATION_FREE",
                            "MEMORY_ALLOCATION_VMEM_FREE"}},
    {.name = "RUNTIME_INITIALIZATION"},
    {.name = "ROCDECODE_API"},
    {.name = "ROCJPEG_API"},
    {.name = "HIP_STREAM"},
    [GT_SDK_HIP] = {"HIP_RUNTIME_API_EXT", 176, {0}},
    [GT_SDK_HIP_COMPILER] = {"HIP_COMPILER_API_EXT", 176, {0}},
    {.name = "ROCDECODE_API_EXT"},
    {.name = "KFD_EVENT_PAGE_MIGRATE"},
    {.name = "KFD_EVENT_PAGE_FAULT"},
    {.name = "KFD_EVENT_QUEUE"},
    {.name = "KFD_EVENT_UNMAP_FROM_GPU"},
    {.name = "KFD_EVENT_DROPPED_EVENTS"},
    {.name = "KFD_PAGE_MIGRATE"},
    {.name = "KFD_PAGE_FAULT"},
    {.name = "KFD_QUEUE"},
    [GT_SDK_MARKER] = {"MARKER_CORE_RANGE_API",
                       64,
                       {"roctxMarkA", "roctxThreadRangeA", "roctxProcessRangeA",
                        "roctxGetThreadId"}},
    [GT_SDK_CUDA_RUNTIME] = {"CUDA_RUNTIME_API", 176, {0}},
    [GT_SDK_CUDA_DRIVER] = {"CUDA_DRIVER_API", 64, {0}},
    [GT_SDK_OPENCL] = {"OPENCL_API", 176, {0}},
    [GT_SDK_NCCL] = {"NCCL_API", 64, {0}},
};

static struct gt_operation classify(enum gt_api api)
{
    static const uint8_t places[GT_API_COUNT][2] = {
        [GT_API_HIP] = {GT_RUNTIME_DOMAIN, GT_SDK_HIP},
        [GT_API_HIP_COMPILER] = {GT_RUNTIME_DOMAIN, GT_SDK_HIP_COMPILER},
        [GT_API_HSA_CORE] = {GT_DRIVER_DOMAIN, GT_SDK_HSA_CORE},
        [GT_API_HSA_AMD] = {GT_DRIVER_DOMAIN, GT_SDK_HSA_AMD},
        [GT_API_HSA_IMAGE] = {GT_DRIVER_DOMAIN, GT_SDK_HSA_IMAGE},
        [GT_API_HSA_FINALIZER] = {GT_DRIVER_DOMAIN, GT_SDK_HSA_FINALIZER},
        [GT_API_CUDA_RUNTIME] = {GT_RUNTIME_DOMAIN, GT_SDK_CUDA_RUNTIME},
        [GT_API_CUDA_DRIVER] = {GT_DRIVER_DOMAIN, GT_SDK_CUDA_DRIVER},
        [GT_API_OPENCL] = {GT_RUNTIME_DOMAIN, GT_SDK_OPENCL},
        [GT_API_NCCL] = {GT_COLLECTIVE_DOMAIN, GT_SDK_NCCL},
        [GT_API_RCCL] = {GT_COLLECTIVE_DOMAIN, GT_SDK_RCCL},
    };
    if (api >= GT_API_COUNT || !places[api][1])
        return (struct gt_operation){.domain = GT_RUNTIME_DOMAIN};
    return (struct gt_operation){.domain = places[api][0], .kind = places[api][1]};
}

/* called has the domains that some function belongs to. */
static void estimate_rows(struct gt_job *job, uint64_t called)
{
    const uint64_t *rows = gt_trace_status(job->trace)->rows;
    uint64_t sharers = GT_MAX(__builtin_popcountll(called), 1);
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++) {
        uint64_t kinds = gt_domains[domain].kinds;
        if (job->options->omitted_domains & GT_BIT(domain))
            continue;
        if (called & GT_BIT(domain))
            job->rows[domain] = (rows[GT_CALL] + sharers - 1) / sharers;
        for (int kind = GT_CALL + 1; kind < GT_KIND_COUNT; kind++)
            job->rows[domain] += kinds & GT_BIT(kind) ? rows[kind] : 0;
    }
}

void gt_number_operations(struct gt_job *job)
{
    uint32_t count = gt_definition_count(job->trace, GT_FUNCTION);
    uint32_t numbers[GT_SDK_KIND_COUNT] = {0};
    uint64_t called = 0;
    job->operations = gt_zeroed(count + 1, sizeof *job->operations);
    for (uint32_t function = 0; function <= count; function++) {
        const struct gt_record *definition = gt_definition(job->trace, GT_FUNCTION, function);
        struct gt_operation *operation = &job->operations[function];
        *operation = classify(definition->type);
        operation->number = numbers[operation->kind]++;
        operation->omitted =
            operation->kind && (job->options->omitted_apis & GT_BIT(definition->type));
        operation->printer =
            gt_argument_printer_open(gt_text(job->trace, GT_FUNCTION, function), definition->size);
        called |= function ? GT_BIT(operation->domain) : 0;
    }
    estimate_rows(job, called);
}

void gt_free_operations(struct gt_job *job)
{
    for (uint32_t function = 0; function <= gt_definition_count(job->trace, GT_FUNCTION);
         function++)
        gt_argument_printer_close(job->operations[function].printer);
    free(job->operations);
}
