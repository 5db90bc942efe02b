/* The part of OpenCL's ABI that we use. tests/opencl/abi.c holds it against the real headers. */
#ifndef GT_GUEST_OPENCL_ABI_H
#define GT_GUEST_OPENCL_ABI_H

#include "base/base.h"

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
typedef struct _cl_image_format cl_image_format;
typedef struct _cl_image_desc cl_image_desc;

#define GT_CL_CONSTANTS(X)                        \
    X(CL_SUCCESS, 0)                              \
    X(CL_PROFILING_INFO_NOT_AVAILABLE, -7)        \
    X(CL_INVALID_VALUE, -30)                      \
    X(CL_COMPLETE, 0)                             \
    X(CL_UUID_SIZE_KHR, 16)                       \
    X(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 1)  \
    X(CL_QUEUE_PROFILING_ENABLE, 2)               \
    X(CL_QUEUE_ON_DEVICE, 4)                      \
    X(CL_MEM_USE_HOST_PTR, 8)                     \
    X(CL_MEM_ALLOC_HOST_PTR, 16)                  \
    X(CL_MAP_READ, 1)                             \
    X(CL_MAP_WRITE_INVALIDATE_REGION, 4)          \
    X(CL_MIGRATE_MEM_OBJECT_HOST, 1)              \
    X(CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 2) \
    X(CL_PLATFORM_VERSION, 0x0901)                \
    X(CL_PLATFORM_NAME, 0x0902)                   \
    X(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)        \
    X(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)      \
    X(CL_DEVICE_MAX_CLOCK_FREQUENCY, 0x100C)      \
    X(CL_DEVICE_VENDOR_ID, 0x1001)                \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)          \
    X(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023)           \
    X(CL_DEVICE_NAME, 0x102B)                     \
    X(CL_DEVICE_PLATFORM, 0x1031)                 \
    X(CL_DEVICE_PARENT_DEVICE, 0x1042)            \
    X(CL_DEVICE_UUID_KHR, 0x106A)                 \
    X(CL_DEVICE_PCI_BUS_INFO_KHR, 0x410F)         \
    X(CL_CONTEXT_DEVICES, 0x1081)                 \
    X(CL_CONTEXT_REFERENCE_COUNT, 0x1080)         \
    X(CL_QUEUE_DEVICE, 0x1091)                    \
    X(CL_QUEUE_REFERENCE_COUNT, 0x1092)           \
    X(CL_QUEUE_PROPERTIES, 0x1093)                \
    X(CL_QUEUE_PROPERTIES_ARRAY, 0x1098)          \
    X(CL_MEM_FLAGS, 0x1101)                       \
    X(CL_MEM_SIZE, 0x1102)                        \
    X(CL_MEM_ASSOCIATED_MEMOBJECT, 0x1107)        \
    X(CL_IMAGE_ELEMENT_SIZE, 0x1111)              \
    X(CL_KERNEL_FUNCTION_NAME, 0x1190)            \
    X(CL_KERNEL_LOCAL_MEM_SIZE, 0x11B2)           \
    X(CL_KERNEL_PRIVATE_MEM_SIZE, 0x11B4)         \
    X(CL_EVENT_COMMAND_QUEUE, 0x11D0)             \
    X(CL_EVENT_REFERENCE_COUNT, 0x11D2)           \
    X(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)  \
    X(CL_PROFILING_COMMAND_QUEUED, 0x1280)        \
    X(CL_PROFILING_COMMAND_START, 0x1282)         \
    X(CL_PROFILING_COMMAND_END, 0x1283)           \
    X(CL_LAYER_API_VERSION, 0x4240)               \
    X(CL_LAYER_NAME, 0x4241)                      \
    X(CL_LAYER_API_VERSION_100, 100)

#define GT_CL_ENUMERATOR(name, value) GT_##name = (value),
enum { GT_CL_CONSTANTS(GT_CL_ENUMERATOR) };
#define GT_CL_DEVICE_TYPE_ALL UINT64_C(0xffffffff)

struct gt_cl_pci_address {
    cl_uint domain, bus, device, function;
};

/* The parameters that end a query and an enqueue. */
#define GT_CL_QUERY cl_uint name, size_t size, void *value, size_t *size_out
#define GT_CL_EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event

/* What we ask of the runtime ourselves. These calls pass none of our wrappers. */
struct gt_cl_runtime {
    cl_int (*clGetPlatformInfo)(cl_platform_id, GT_CL_QUERY);
    cl_int (*clGetDeviceIDs)(cl_platform_id, cl_ulong, cl_uint, cl_device_id *, cl_uint *);
    cl_int (*clGetDeviceInfo)(cl_device_id, GT_CL_QUERY);
    cl_int (*clGetDeviceAndHostTimer)(cl_device_id, cl_ulong *, cl_ulong *); /* may be NULL */
    cl_int (*clGetContextInfo)(cl_context, GT_CL_QUERY);
    cl_int (*clGetCommandQueueInfo)(cl_command_queue, GT_CL_QUERY);
    cl_int (*clGetMemObjectInfo)(cl_mem, GT_CL_QUERY);
    cl_int (*clGetImageInfo)(cl_mem, GT_CL_QUERY);
    cl_int (*clSetMemObjectDestructorCallback)(cl_mem, void (*)(cl_mem, void *), void *);
    cl_int (*clGetKernelInfo)(cl_kernel, GT_CL_QUERY);
    cl_int (*clGetKernelWorkGroupInfo)(cl_kernel, cl_device_id, GT_CL_QUERY);
    cl_int (*clGetEventInfo)(cl_event, GT_CL_QUERY);
    cl_int (*clGetEventProfilingInfo)(cl_event, GT_CL_QUERY);
    cl_int (*clRetainEvent)(cl_event);
    cl_int (*clReleaseEvent)(cl_event);
};
extern struct gt_cl_runtime gt_cl __attribute__((visibility("hidden")));

/* Asks for a value of a fixed size, and says whether it came. */
#define GT_CL_ASK(function, object, name, value) \
    (gt_cl.function(object, GT_##name, sizeof *(value), value, NULL) == GT_CL_SUCCESS)

#endif
