#include "analyze/classes.h"

#include <string.h>

static bool contains_any(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words != NULL;
}
#define CONTAINS(name, ...) contains_any(name, (const char *const[]){__VA_ARGS__, NULL})

enum gt_work_class gt_kernel_class(const char *name)
{
    if (CONTAINS(name, "nccl", "rccl", "msccl", "cross_device_reduce"))
        return GT_COLLECTIVE_WORK;
    /* Attention comes first, because it is often made of a matrix library's templates. */
    if (CONTAINS(name, "attention", "attn", "flash_fwd", "flash_bwd", "fmha", "sdpa",
                 "withpagedkv"))
        return GT_ATTENTION_WORK;
    if (CONTAINS(name, "gemm", "gemv", "matmul", "cijk_", "nvjet", "cutlass", "cublas", "marlin"))
        return GT_MATRIX_WORK;
    return GT_OTHER_WORK;
}

enum gt_call_class gt_call_class(const char *name)
{
    if (CONTAINS(name, "Synchronize", "clFinish", "WaitForEvents", "signal_wait") ||
        (CONTAINS(name, "Memcpy") && !CONTAINS(name, "Async", "Node")))
        return GT_WAITING_CALL;
    if (CONTAINS(name, "alloc", "free", "clCreateBuffer", "ReleaseMemObject", "HostRegister",
                 "HostUnregister"))
        return GT_ALLOCATING_CALL;
    if (CONTAINS(name, "BuildProgram", "CompileProgram", "LinkProgram", "ModuleLoad", "LibraryLoad",
                 "cuLink", "hsa_executable_"))
        return GT_COMPILING_CALL;
    return GT_OTHER_CALL;
}
