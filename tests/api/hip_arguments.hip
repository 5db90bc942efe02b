/* Calls the real HIP runtime with arguments of many kinds, and prints what it gave back. */
#include "common.h"

#include <hip/hip_ext.h>
#include <string.h>

int main()
{
    char name[64];
    HIP(hipDeviceGetPCIBusId(name, sizeof name, 0));
    hipDeviceProp_t properties;
    HIP(hipGetDeviceProperties(&properties, 0));
    int device;
    HIP(hipChooseDevice(&device, &properties));
    hipEvent_t event;
    HIP(hipEventCreateWithFlags(&event, hipEventBlockingSync | hipEventDisableTiming));

    char *memory, secret[64] = "contents of a buffer";
    HIP(hipMalloc(&memory, sizeof secret));
    HIP(hipMemcpy(memory, secret, sizeof secret, hipMemcpyHostToDevice));
    hipPointerAttribute_t attributes;
    HIP(hipPointerGetAttributes(&attributes, memory));

    hipResourceDesc resource = {};
    resource.resType = hipResourceTypeLinear;
    resource.res.linear.sizeInBytes = 4096;
    resource.res.linear.desc = hipCreateChannelDesc(32, 0, 0, 0, hipChannelFormatKindFloat);
    REQUIRE(hipCreateTextureObject(nullptr, &resource, nullptr, nullptr) == hipErrorInvalidValue);
    REQUIRE(hipCreateTextureObject(nullptr, (hipResourceDesc *)8, (hipTextureDesc *)-64, nullptr) ==
            hipErrorInvalidValue);
    REQUIRE(hipMalloc(nullptr, 1) == hipErrorInvalidValue);
    REQUIRE(hipExtModuleLaunchKernel(nullptr, 1, 2, 3, 1, 1, 1, 9, nullptr, nullptr, nullptr,
                                     nullptr, nullptr, hipExtAnyOrderLaunch) != hipSuccess);
    printf("%s %p %p\n", name, (void *)event, (void *)memory);
}
