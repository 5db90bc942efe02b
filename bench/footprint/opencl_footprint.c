#define CL_TARGET_OPENCL_VERSION 120
#include "footprint.h"
#include <CL/cl.h>

static cl_platform_id platform;
static cl_command_queue queue;
static cl_kernel kernel;

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(1);
    }
}

static void call(void)
{
    size_t size;
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 0, NULL, &size));
}

static void launch(void)
{
    size_t items = 1;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

static void wait_for_all(void)
{
    check(clFinish(queue));
}

int main(int argc, char **argv)
{
    const char *source = "kernel void empty(void) {}";
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    queue = clCreateCommandQueue(context, device, 0, NULL);
    kernel = clCreateKernel(program, "empty", NULL);
    return live((struct runtime){call, launch, wait_for_all}, argc, argv);
}
