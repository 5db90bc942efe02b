/* What the OpenCL test programs and the benchmark share. */
#ifndef GT_TESTS_OPENCL_COMMON_H
#define GT_TESTS_OPENCL_COMMON_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "base/base.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEVICES = 8, BUFFER_BYTES = 1 << 20, GRID = 64, BLOCK = 16 };

static inline void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s: %d\n", what, status);
        exit(1);
    }
}
#define CL(call) check(call, #call)
/* For a function whose last parameter is its status. */
#define MAKE(function, ...)                                  \
    __extension__({                                          \
        cl_int status_;                                      \
        __auto_type made_ = function(__VA_ARGS__, &status_); \
        check(status_, #function);                           \
        made_;                                               \
    })

struct setup {
    cl_platform_id platform;
    cl_device_id devices[MAX_DEVICES];
    cl_context context;
    cl_program program;
    cl_mem buffer;
};

/* A context over all devices of a platform. */
static inline struct setup set_up(unsigned platform)
{
    const char *source =
        "kernel void alpha(global uint *a, uint n) { a[get_global_id(0)] += 1; }\n"
        "kernel void beta(global uint *a, uint n) { a[get_global_id(0)] += 2; }\n"
        "kernel void spin(global uint *a, uint n)\n"
        "{ uint x = a[0]; while (n--) x = x * x + 12345; a[get_global_id(0)] = x; }\n"
        "kernel void tiled(global uint *a, uint n, local uint *t)\n"
        "{ t[get_local_id(0)] = n; barrier(CLK_LOCAL_MEM_FENCE); a[get_global_id(0)] = t[0]; }\n";
    struct setup made;
    cl_platform_id platforms[MAX_DEVICES] = {0};
    cl_uint count;
    CL(clGetPlatformIDs(MAX_DEVICES, platforms, NULL));
    made.platform = platforms[platform];
    CL(clGetDeviceIDs(made.platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, made.devices, &count));
    made.context = MAKE(clCreateContext, NULL, count, made.devices, NULL, NULL);
    made.program = MAKE(clCreateProgramWithSource, made.context, 1, &source, NULL);
    CL(clBuildProgram(made.program, 0, NULL, "", NULL, NULL));
    made.buffer = MAKE(clCreateBuffer, made.context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL);
    return made;
}

static inline cl_kernel make_kernel(const struct setup *setup, const char *name, cl_uint rounds)
{
    cl_kernel kernel = MAKE(clCreateKernel, setup->program, name);
    CL(clSetKernelArg(kernel, 0, sizeof setup->buffer, &setup->buffer));
    CL(clSetKernelArg(kernel, 1, sizeof rounds, &rounds));
    return kernel;
}

/* `after` and `event` may be NULL. */
static inline void launch(cl_command_queue queue, cl_kernel kernel, cl_event after, cl_event *event)
{
    CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){GRID}, &(size_t){BLOCK},
                              after != NULL, after ? &after : NULL, event));
}

#endif
