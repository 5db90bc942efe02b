#include "guest/cuda/runtimes.h"

#include "guest/calls/calls.h"
#include "guest/cuda/cupti.h"
#include "guest/cuda/devices.h"
#include "guest/cuda/switches.h"

static unsigned cuda_major;
static atomic_bool has_unwrapped_caller;
static int (*_Atomic device_of_context)(int *device);

/* The compiler's calls are not the program's, but for the one that <<<>>> becomes. */
static void watch_function(uint32_t id, const char *name)
{
    if (name[0] != '_' || strstr(name, "LaunchKernel"))
        gt_cuda_switch_callback(GT_CUDA_US, GT_CUPTI_RUNTIME, id, true);
}

static void watch(bool wrapped_too)
{
    if (!(gt_capture_word() & GT_CAPTURE_API))
        return;
    bool is_known[GT_CUDA_CALLBACKS] = {0};
    for (uint32_t row = 1; row < GT_FN_COUNT; row++) {
        const struct gt_function *function = gt_function(row);
        if (function->api != GT_API_CUDA_RUNTIME || function->position < 0 ||
            cuda_major < function->first_major || cuda_major > function->last_major)
            continue;
        is_known[function->position] = true;
        if (wrapped_too)
            watch_function((uint32_t)function->position, function->name);
    }
    /* What is newer than our table has no wrapper. Its calls are counted as lost. */
    const char *name;
    for (uint32_t id = 1; id < GT_CUDA_CALLBACKS; id++)
        if (!is_known[id] &&
            gt_cupti.callback_name(GT_CUPTI_RUNTIME, id, &name) == GT_CUPTI_SUCCESS && name)
            watch_function(id, name);
}

/* Nine in ten of PyTorch's calls are this one, and the static runtime in cuBLAS keeps the callbacks
 * on. The runtime's answer is the current context's device, which the driver gives with no
 * callback. */
static int get_device(int *device)
{
    bool program_listens =
        gt_cuda_kind_parties[GT_CUPTI_RUNTIME_CALL] ||
        gt_cuda_callback_parties[GT_CUPTI_RUNTIME][GT_CUPTI_GET_DEVICE] & GT_CUDA_PROGRAM;
    if (!program_listens && device && device_of_context && device_of_context(device) == 0)
        return 0;
    return GT_NEXT(cudaGetDevice, get_device)(device);
}

void gt_cuda_note_driver_use(void)
{
    if (GT_LIKELY(has_unwrapped_caller) || gt_called_api() == GT_API_CUDA_RUNTIME)
        return;
    watch(true);
    device_of_context = gt_cuda_driver_function("cuCtxGetDevice");
    if (gt_capture_word() & GT_CAPTURE_API)
        GT_HOOK(cudaGetDevice, get_device);
    has_unwrapped_caller = true;
}

void gt_cuda_runtimes_start(unsigned major)
{
    cuda_major = major;
    gt_cuda_note_driver_use();
    if (!has_unwrapped_caller)
        watch(false);
}
