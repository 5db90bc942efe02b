#include "guest/cuda/devices.h"

#include "guest/calls/calls.h"
#include "guest/calls/library.h"
#include "guest/cuda/cupti.h"
#include "guest/origin.h"

#include <dlfcn.h>
#include <stdio.h>

enum { MAX_DEVICES = 64, MAX_DEFAULT_STREAMS = 256, UUID_BYTES = 16, TEXT_BYTES = 256 };

static atomic_uint devices[MAX_DEVICES];
/* CUPTI's ids of the contexts' default streams, up to the first 0. */
static atomic_uint default_streams[MAX_DEFAULT_STREAMS];
static _Thread_local bool asking_driver;

void *gt_cuda_driver_function(const char *name)
{
    void *driver = gt_loaded_library("libcuda.so", NULL);
    return driver ? dlsym(driver, name) : NULL;
}

unsigned gt_cuda_driver_version(void)
{
    int (*get)(int *) = gt_cuda_driver_function("cuDriverGetVersion");
    int version = 0;
    return get && get(&version) == 0 ? (unsigned)version : 0;
}

static int attribute(int device, enum gt_cuda_attribute which)
{
    int (*get)(int *, int, int) = gt_cuda_driver_function("cuDeviceGetAttribute");
    int value = 0;
    return get && get(&value, (int)which, device) == 0 ? value : 0;
}

/* As nvidia-smi writes it. */
static uint32_t define_identity(int device)
{
    int (*get)(uint8_t *, int) = gt_cuda_driver_function("cuDeviceGetUuid_v2");
    uint8_t uuid[UUID_BYTES];
    if (!get || get(uuid, device) != 0)
        return 0;
    char text[TEXT_BYTES] = "GPU";
    char *end = text + strlen(text);
    for (int i = 0; i < UUID_BYTES; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        end += snprintf(end, sizeof "-00", starts_group ? "-%02x" : "%02x", uuid[i]);
    }
    return gt_define_string(text);
}

static uint32_t define_product(int device)
{
    int (*get)(char *, int, int) = gt_cuda_driver_function("cuDeviceGetName");
    char text[TEXT_BYTES] = "";
    return get && get(text, sizeof text - 1, device) == 0 ? gt_define_string(text) : 0;
}

static uint32_t define_properties(int device)
{
    enum {
        SIMDS_PER_SM = 4,
        NVIDIA = 0x10de,
        BUS_SHIFT = 8,
        SLOT_SHIFT = 3,
        KIB = 1024,
        KHZ = 1000
    };
    int warp = attribute(device, GT_CUDA_WARP_SIZE);
    char text[2 * TEXT_BYTES];
    snprintf(text, sizeof text,
             "simd_count %d\nsimd_per_cu %d\nwave_front_size %d\nmax_waves_per_simd %d\n"
             "lds_size_in_kb %d\nmax_engine_clk_fcompute %d\nvendor_id %d\nlocation_id %d\n"
             "domain %d\n",
             attribute(device, GT_CUDA_MULTIPROCESSORS) * SIMDS_PER_SM, SIMDS_PER_SM, warp,
             attribute(device, GT_CUDA_THREADS_PER_MULTIPROCESSOR) / GT_MAX(warp, 1) / SIMDS_PER_SM,
             attribute(device, GT_CUDA_SHARED_PER_MULTIPROCESSOR) / KIB,
             attribute(device, GT_CUDA_CLOCK_RATE) / KHZ, NVIDIA,
             attribute(device, GT_CUDA_PCI_BUS) << BUS_SHIFT | attribute(device, GT_CUDA_PCI_SLOT)
                                                                   << SLOT_SHIFT,
             attribute(device, GT_CUDA_PCI_DOMAIN));
    return gt_define_string(text);
}

static uint32_t define_device(int index)
{
    struct gt_device device = {.record = {.kind = GT_DEVICE, .type = GT_API_CUDA_DRIVER},
                               .index = (uint32_t)index,
                               .identity = define_identity(index),
                               .product = define_product(index),
                               .properties = define_properties(index)};
    char name[TEXT_BYTES];
    snprintf(name, sizeof name, "sm_%d%d", attribute(index, GT_CUDA_MAJOR),
             attribute(index, GT_CUDA_MINOR));
    return GT_DEFINE(&device, name);
}

/* Threads that race here store equal definitions, which the reader merges. */
void gt_cuda_define_devices(void)
{
    static atomic_bool done;
    if (atomic_load(&done))
        return;
    asking_driver = true;
    int (*get_count)(int *) = gt_cuda_driver_function("cuDeviceGetCount");
    int count = 0;
    bool whole = get_count && get_count(&count) == 0;
    for (int i = 0; i < GT_MIN(count, MAX_DEVICES); i++) {
        if (!devices[i])
            devices[i] = define_device(i);
        whole = whole && devices[i];
    }
    asking_driver = false;
    atomic_store(&done, whole);
}

bool gt_cuda_asking_driver(void)
{
    return asking_driver;
}

uint32_t gt_cuda_device(uint32_t index)
{
    return index < MAX_DEVICES ? atomic_load(&devices[index]) : 0;
}

uint32_t gt_cuda_stream(uint32_t id)
{
    for (size_t i = 0; i < MAX_DEFAULT_STREAMS && default_streams[i]; i++)
        if (default_streams[i] == id)
            return 0;
    return id;
}

static uint32_t stream_id(void *context, uintptr_t stream)
{
    uint32_t id = 0;
    bool per_thread = stream == GT_PER_THREAD_STREAM;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the handle was a pointer before */
    gt_cupti.stream_id(context, per_thread ? NULL : (void *)stream, per_thread, &id);
    return id;
}

static void note_default_stream(void *context)
{
    uint32_t id = stream_id(context, 0);
    for (size_t i = 0; i < MAX_DEFAULT_STREAMS; i++) {
        unsigned found = 0;
        if (atomic_compare_exchange_strong(&default_streams[i], &found, id) || found == id)
            return;
    }
}

void gt_cuda_note_place(struct gt_work *work, void *context, uint32_t context_id, uintptr_t stream)
{
    static _Thread_local struct {
        uintptr_t handle;
        uint32_t context_id, device, stream;
    } last;
    if (GT_UNLIKELY(last.context_id != context_id) && context) {
        uint32_t index = 0;
        gt_cuda_define_devices();
        gt_cupti.device_id(context, &index);
        note_default_stream(context);
        last.context_id = context_id;
        last.device = gt_cuda_device(index);
        last.handle = last.stream = 0;
    }
    if (last.handle != stream) {
        last.handle = stream;
        last.stream = gt_cuda_stream(stream_id(context, stream));
    }
    work->device = last.device;
    work->stream = last.stream;
}

uint32_t gt_cuda_stream_number(uintptr_t stream)
{
    enum { LEGACY_STREAM = 1 };
    return gt_cupti.stream_id && stream > LEGACY_STREAM ? stream_id(NULL, stream) : 0;
}
