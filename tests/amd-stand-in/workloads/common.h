/* What the HIP workloads share. Each kernel's name says where it is launched from. */
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                  \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                        \
        }                                                                   \
    } while (0)

#define HIP(call) REQUIRE((call) == hipSuccess)

#define KERNEL(name)                                       \
    extern "C" __global__ void name(int *data)             \
    {                                                      \
        if (data)                                          \
            data[blockIdx.x * blockDim.x + threadIdx.x]++; \
    }
