/* Compiles only if our declarations agree with Khronos's headers. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <CL/cl_layer.h>

/* C11 allows a typedef to be repeated only with the same type. */
#include "guest/opencl/abi.h"

#define SAME_VALUE(name, value) _Static_assert(name == (value), #name);
GT_CL_CONSTANTS(SAME_VALUE)
_Static_assert(GT_CL_DEVICE_TYPE_ALL == CL_DEVICE_TYPE_ALL, "CL_DEVICE_TYPE_ALL");

#define SAME_TYPE(name) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(gt_cl.name), __typeof__(&name)), #name)
SAME_TYPE(clGetPlatformInfo);
SAME_TYPE(clGetDeviceIDs);
SAME_TYPE(clGetDeviceInfo);
SAME_TYPE(clGetDeviceAndHostTimer);
SAME_TYPE(clGetContextInfo);
SAME_TYPE(clGetCommandQueueInfo);
SAME_TYPE(clGetMemObjectInfo);
SAME_TYPE(clGetImageInfo);
SAME_TYPE(clSetMemObjectDestructorCallback);
SAME_TYPE(clGetKernelInfo);
SAME_TYPE(clGetKernelWorkGroupInfo);
SAME_TYPE(clGetEventInfo);
SAME_TYPE(clGetEventProfilingInfo);
SAME_TYPE(clRetainEvent);
SAME_TYPE(clReleaseEvent);

#define SAME_PLACE(field)                                                 \
    _Static_assert(offsetof(struct gt_cl_pci_address, field) ==           \
                       offsetof(cl_device_pci_bus_info_khr, pci_##field), \
                   #field)
SAME_PLACE(domain);
SAME_PLACE(bus);
SAME_PLACE(device);
SAME_PLACE(function);
_Static_assert(sizeof(struct gt_cl_pci_address) == sizeof(cl_device_pci_bus_info_khr), "PCI");

int main(void)
{
    return 0;
}
