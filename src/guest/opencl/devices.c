#include "guest/opencl/devices.h"

#include "guest/opencl/layer.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { TEXT_BYTES = 512, MAX_DEVICES = 256, NVIDIA_VENDOR = 0x10de };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_cl_device *_Atomic devices;

struct text {
    char bytes[TEXT_BYTES];
};

static struct text platform_text(cl_platform_id platform, cl_uint name)
{
    struct text text = {"unknown"};
    gt_cl.clGetPlatformInfo(platform, name, sizeof text.bytes - 1, text.bytes, NULL);
    return text;
}

static uint32_t index_on_platform(const struct gt_cl_device *device)
{
    cl_device_id all[MAX_DEVICES];
    cl_uint count = 0;
    gt_cl.clGetDeviceIDs(device->platform, GT_CL_DEVICE_TYPE_ALL, MAX_DEVICES, all, &count);
    uint32_t index = 0;
    while (index < GT_MIN(count, (cl_uint)MAX_DEVICES) && all[index] != device->handle)
        index++;
    return index;
}

/* As in nvidia-smi and in CUDA traces. */
static void write_nvidia_uuid(char *text, const uint8_t *uuid)
{
    text += sprintf(text, "GPU");
    for (int i = 0; i < GT_CL_UUID_SIZE_KHR; i++)
        text += sprintf(text, i % 2 == 0 && i != 2 && i <= 10 ? "-%02x" : "%02x", uuid[i]);
}

static uint32_t define_identity(const struct gt_cl_device *device, uint32_t index,
                                const char *platform)
{
    char text[2 * TEXT_BYTES];
    cl_uint vendor = 0;
    uint8_t uuid[GT_CL_UUID_SIZE_KHR];
    struct gt_cl_pci_address pci;
    if (GT_CL_ASK(clGetDeviceInfo, device->handle, CL_DEVICE_VENDOR_ID, &vendor) &&
        vendor == NVIDIA_VENDOR &&
        GT_CL_ASK(clGetDeviceInfo, device->handle, CL_DEVICE_UUID_KHR, &uuid))
        write_nvidia_uuid(text, uuid);
    else if (GT_CL_ASK(clGetDeviceInfo, device->handle, CL_DEVICE_PCI_BUS_INFO_KHR, &pci))
        snprintf(text, sizeof text, "%04x:%02x:%02x.%x", pci.domain, pci.bus, pci.device,
                 pci.function);
    else
        snprintf(text, sizeof text, "%s #%u", platform, index);
    return gt_define_string(text);
}

static uint32_t define_properties(cl_device_id device, const char *platform)
{
    static const struct {
        const char *title;
        cl_uint name, size, unit;
    } numbers[] = {
        {"vendor_id", GT_CL_DEVICE_VENDOR_ID, sizeof(cl_uint), 1},
        {"cu_count", GT_CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint), 1},
        {"max_engine_clk_fcompute", GT_CL_DEVICE_MAX_CLOCK_FREQUENCY, sizeof(cl_uint), 1},
        {"workgroup_max_size", GT_CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t), 1},
        {"lds_size_in_kb", GT_CL_DEVICE_LOCAL_MEM_SIZE, sizeof(cl_ulong), 1024},
        {"local_mem_size", GT_CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong), 1},
    };
    char text[2 * TEXT_BYTES];
    int size = snprintf(text, sizeof text, "platform %s\n", platform);
    for (size_t i = 0; i < GT_COUNT(numbers); i++) {
        uint64_t value = 0; /* little-endian, so a shorter answer fits too */
        if (!gt_cl.clGetDeviceInfo(device, numbers[i].name, numbers[i].size, &value, NULL))
            size += snprintf(text + size, sizeof text - (size_t)size, "%s %" PRIu64 "\n",
                             numbers[i].title, value / numbers[i].unit);
    }
    return gt_define_string(text);
}

/* An object of a driver starts with its dispatch table, which lies in that driver. */
static const char *driver_path(cl_platform_id platform)
{
    Dl_info driver;
    return platform && dladdr(*(void **)platform, &driver) ? driver.dli_fname : "unknown";
}

static void label_runtime(cl_platform_id platform)
{
    char text[PATH_MAX], number[16] = "unknown";
    struct text version = platform_text(platform, GT_CL_PLATFORM_VERSION);
    sscanf(version.bytes, "OpenCL %15s", number);
    snprintf(text, sizeof text, "%s %s", number, driver_path(platform));
    gt_label(GT_LABEL_RUNTIME, GT_API_OPENCL, text);
}

static bool runs_on_traced_hsa(cl_platform_id platform)
{
    return strstr(driver_path(platform), "/libamdocl") && gt_next(GT_FN_hsa_queue_create);
}

static uint32_t define(const struct gt_cl_device *device)
{
    struct text platform = platform_text(device->platform, GT_CL_PLATFORM_NAME), name = {"unknown"};
    gt_cl.clGetDeviceInfo(device->handle, GT_CL_DEVICE_NAME, TEXT_BYTES - 1, name.bytes, NULL);
    struct gt_device definition = {.record = {.kind = GT_DEVICE, .type = GT_API_OPENCL},
                                   .index = index_on_platform(device)};
    definition.identity = define_identity(device, definition.index, platform.bytes);
    definition.product = gt_define_string(name.bytes);
    definition.properties = define_properties(device->handle, platform.bytes);
    return GT_DEFINE(&definition, name.bytes);
}

void gt_cl_define_device(struct gt_cl_device *device)
{
    pthread_mutex_lock(&lock);
    if (!device->id)
        device->id = define(device);
    pthread_mutex_unlock(&lock);
}

static struct gt_cl_device *find_device(cl_device_id handle)
{
    struct gt_cl_device *device = devices;
    while (device && device->handle != handle)
        device = device->next;
    return device;
}

/* The facts are gathered outside the lock, since dladdr takes the dynamic loader's. */
static struct gt_cl_device *add_device(cl_device_id handle)
{
    struct gt_cl_device *device = calloc(1, sizeof *device);
    if (!device)
        return NULL;
    device->handle = handle;
    (void)GT_CL_ASK(clGetDeviceInfo, handle, CL_DEVICE_PLATFORM, &device->platform);
    device->left_to_hsa = runs_on_traced_hsa(device->platform);
    gt_cl_clock_init(&device->clock, handle);
    label_runtime(device->platform);

    pthread_mutex_lock(&lock);
    struct gt_cl_device *earlier = find_device(handle);
    if (!earlier) {
        device->next = devices;
        devices = device;
    }
    pthread_mutex_unlock(&lock);
    if (earlier)
        free(device);
    return earlier ? earlier : device;
}

struct gt_cl_device *gt_cl_device(cl_device_id handle)
{
    cl_device_id parent;
    while (GT_CL_ASK(clGetDeviceInfo, handle, CL_DEVICE_PARENT_DEVICE, &parent) && parent)
        handle = parent;
    struct gt_cl_device *device = find_device(handle);
    return device ? device : add_device(handle);
}

struct gt_cl_device *gt_cl_context_device(cl_context context)
{
    cl_device_id all[MAX_DEVICES];
    return GT_CL_ASK(clGetContextInfo, context, CL_CONTEXT_DEVICES, &all) ? gt_cl_device(all[0])
                                                                          : NULL;
}

/* A trace has the devices that the program saw, also those that ran nothing. */
static cl_int get_devices(cl_platform_id platform, cl_ulong type, cl_uint room, cl_device_id *found,
                          cl_uint *count)
{
    cl_int status = gt_cl.clGetDeviceIDs(platform, type, room, found, count);
    cl_uint available = 0;
    if (status == GT_CL_SUCCESS && found)
        gt_cl.clGetDeviceIDs(platform, type, 0, NULL, &available);
    for (cl_uint i = 0; i < GT_MIN(room, available); i++) {
        struct gt_cl_device *device = gt_cl_device(found[i]);
        if (device)
            gt_cl_device_id(device);
    }
    return status;
}

/* A forked child is another process, with definitions of its own. */
static void forget_definitions(void)
{
    pthread_mutex_init(&lock, NULL);
    for (struct gt_cl_device *device = devices; device; device = device->next) {
        device->id = 0;
        gt_cl_clock_init(&device->clock, device->handle);
    }
}

void gt_cl_hook_devices(void)
{
    pthread_atfork(NULL, NULL, forget_definitions);
    GT_HOOK(clGetDeviceIDs, get_devices);
}
