/* Put before each source of the layer, it lets that compile only if every hook has the type of its
 * function in Khronos's headers. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "guest/calls/calls.h"

#include <CL/cl.h>

#undef GT_HOOK
#define GT_HOOK(name, hook)                                                                  \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), __typeof__(hook)), #name); \
    (void)hook
