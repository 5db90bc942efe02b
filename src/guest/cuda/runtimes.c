#include "guest/cuda/runtimes.h"

#include "guest/calls/calls.h"
#include "guest/cuda/devices.h"
#include "guest/cuda/switches.h"

static atomic_bool interposing, static_runtime_seen, unsure;
static int (*device_of_context)(int *device);

void gt_cuda_watch_runtimes(void)
{
    unsure = false;
    if (gt_capture_word() & GT_CAPTURE_API)
        gt_cuda_switch_domain(GT_CUDA_US, GT_CUPTI_RUNTIME, true);
}

void gt_cuda_rewatch_runtimes(void)
{
    if (GT_UNLIKELY(unsure) && gt_capturing(GT_CAPTURE_API))
        gt_cuda_watch_runtimes();
}

static void note_static_runtime(void)
{
    device_of_context = gt_cuda_driver_function("cuCtxGetDevice");
    static_runtime_seen = true;
    gt_cuda_watch_runtimes();
}

void gt_cuda_learn_from_call(uint32_t id, bool recorded_by_callback)
{
    if (GT_LIKELY(static_runtime_seen))
        return;
    if (recorded_by_callback) {
        note_static_runtime();
    } else if (interposing) {
        gt_cuda_switch_callback(GT_CUDA_US, GT_CUPTI_RUNTIME, id, false);
        if (static_runtime_seen)
            gt_cuda_watch_runtimes(); /* another thread saw it meanwhile */
        else if (!gt_capturing(GT_CAPTURE_API))
            unsure = true;
    }
}

/* Nine in ten of PyTorch's calls are this one, and the static runtime in cuBLAS keeps the callbacks
 * on. The runtime's answer is the current context's device, which the driver gives with no
 * callback. */
static int get_device(int *device)
{
    bool program_listens =
        gt_cuda_kind_parties[GT_CUPTI_RUNTIME_CALL] ||
        gt_cuda_callback_parties[GT_CUPTI_RUNTIME][GT_CUPTI_GET_DEVICE] & GT_CUDA_PROGRAM;
    if (static_runtime_seen && !program_listens && device && device_of_context &&
        device_of_context(device) == 0)
        return 0;
    return GT_NEXT(cudaGetDevice, get_device)(device);
}

void gt_cuda_note_interposition(void)
{
    interposing = true;
    if (gt_capture_word() & GT_CAPTURE_API)
        GT_HOOK(cudaGetDevice, get_device);
}
