/* Somebody else's layer. It prints the properties of the queues that it sees made. With
 * LAYER_CLOCK it stands for a driver whose clock is far from the host's and 200 ppm fast, and which
 * has clGetDeviceAndHostTimer if the value is "timer". With LAYER_GPU it reports a UUID and a PCI
 * address, and that vendor. */
#include "common.h"

#include <CL/cl_layer.h>

static const cl_icd_dispatch *next;
static cl_icd_dispatch ours;

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status)
{
    fprintf(stderr, "layer: queue with properties %d\n", (int)properties);
    return next->clCreateCommandQueue(context, device, properties, status);
}

static cl_ulong device_time(cl_ulong raw)
{
    return raw + raw / 5000 + 1000000 * GT_SECOND;
}

static cl_int get_time(cl_event event, cl_profiling_info name, size_t size, void *value,
                       size_t *size_out)
{
    cl_int status = next->clGetEventProfilingInfo(event, name, size, value, size_out);
    if (status == CL_SUCCESS && value)
        *(cl_ulong *)value = device_time(*(cl_ulong *)value);
    return status;
}

static cl_int get_timer(cl_device_id device, cl_ulong *device_now, cl_ulong *host_now)
{
    (void)device;
    *host_now = gt_clock_ns(CLOCK_MONOTONIC_RAW);
    *device_now = device_time(*host_now);
    return CL_SUCCESS;
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *size_out)
{
    if (name == CL_DEVICE_VENDOR_ID)
        *(cl_uint *)value = (cl_uint)strtoul(getenv("LAYER_GPU"), NULL, 0);
    else if (name == CL_DEVICE_UUID_KHR)
        memcpy(value, "0123456789:;<=>?", CL_UUID_SIZE_KHR);
    else if (name == CL_DEVICE_PCI_BUS_INFO_KHR)
        *(cl_device_pci_bus_info_khr *)value = (cl_device_pci_bus_info_khr){1, 0xc1, 2, 3};
    else
        return next->clGetDeviceInfo(device, name, size, value, size_out);
    return CL_SUCCESS;
}

/* These extension functions have twins in the core, of the same type. */
static void *get_function(cl_platform_id platform, const char *name)
{
    if (!strcmp(name, "clCreateCommandQueueWithPropertiesKHR"))
        return (void *)next->clCreateCommandQueueWithProperties;
    if (!strcmp(name, "clEnqueueMemcpyINTEL"))
        return (void *)next->clEnqueueSVMMemcpy;
    if (!strcmp(name, "clEnqueueMemFillINTEL"))
        return (void *)next->clEnqueueSVMMemFill;
    return next->clGetExtensionFunctionAddressForPlatform(platform, name);
}

cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_out)
{
    (void)size, (void)size_out;
    if (name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                   const cl_icd_dispatch **layer)
{
    const char *clock = getenv("LAYER_CLOCK");
    next = target;
    ours.clCreateCommandQueue = create_queue;
    ours.clGetExtensionFunctionAddressForPlatform = get_function;
    if (clock)
        ours.clGetEventProfilingInfo = get_time;
    if (clock && !strcmp(clock, "timer"))
        ours.clGetDeviceAndHostTimer = get_timer;
    if (getenv("LAYER_GPU"))
        ours.clGetDeviceInfo = get_device_info;
    *count_out = GT_MIN(count, (cl_uint)(sizeof ours / sizeof(void *)));
    *layer = &ours;
    return CL_SUCCESS;
}
