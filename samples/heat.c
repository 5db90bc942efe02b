/* Heat spreading over a plate, in OpenCL. It has the usual flaws for a profiler to find: it reads
 * the whole plate back too often, and the device idles while the host looks at it. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 512, CELLS = SIDE * SIDE, STEPS = 600, STEPS_PER_CHECK = 20, MAX_PLATFORMS = 16 };

static const char *source =
    "kernel void heat_corner(global float *plate)\n"
    "{ plate[(get_global_id(1) + 64) * SIDE + get_global_id(0) + 64] = 100; }\n"
    "kernel void diffuse(global float *next, global const float *plate) {\n"
    "    size_t at = (get_global_id(1) + 1) * SIDE + get_global_id(0) + 1;\n"
    "    next[at] = (plate[at - 1] + plate[at + 1] + plate[at - SIDE] + plate[at + SIDE]) / 4;\n"
    "}\n"
    "kernel void radiate(global float *plate)\n"
    "{ size_t at = get_global_id(0); plate[at] *= exp(-1e-4f * plate[at]); }\n";

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "heat: %s failed with OpenCL error %d\n", what, status);
        exit(EXIT_FAILURE);
    }
}

static cl_device_id first_device(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    check(device ? CL_SUCCESS : CL_DEVICE_NOT_FOUND, "the search for a device (is PoCL there?)");
    return device;
}

static cl_kernel kernel_named(cl_program program, const char *name)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, name);
    return kernel;
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_mem plate, size_t x, size_t y)
{
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &plate), "an argument");
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){x, y}, NULL, 0, NULL, NULL),
          "a launch");
}

static double mean_warmth(const float *plate)
{
    double sum = 0;
    for (size_t at = 0; at < CELLS; at++)
        sum += log1p(plate[at] + 1.0);
    return expm1(sum / CELLS) - 1;
}

int main(void)
{
    static float host[CELLS];
    char options[32];
    cl_int status;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "the context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "the queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    snprintf(options, sizeof options, "-DSIDE=%d", SIDE);
    check(clBuildProgram(program, 1, &device, options, NULL, NULL), "the build");
    cl_kernel heat = kernel_named(program, "heat_corner");
    cl_kernel diffuse = kernel_named(program, "diffuse");
    cl_kernel radiate = kernel_named(program, "radiate");

    cl_mem plates[2];
    for (int i = 0; i < 2; i++) {
        plates[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof host, NULL, NULL);
        check(clEnqueueWriteBuffer(queue, plates[i], CL_TRUE, 0, sizeof host, host, 0, NULL, NULL),
              "the upload");
    }
    double warmth = 0;
    for (int step = 1; step <= STEPS; step++) {
        cl_mem plate = plates[step % 2], next = plates[1 - step % 2];
        launch(queue, heat, plate, 32, 32);
        check(clSetKernelArg(diffuse, 1, sizeof(cl_mem), &plate), "an argument");
        launch(queue, diffuse, next, SIDE - 2, SIDE - 2);
        if (step % STEPS_PER_CHECK)
            continue;
        launch(queue, radiate, next, CELLS, 1);
        check(clEnqueueReadBuffer(queue, next, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL),
              "the download");
        warmth = mean_warmth(host);
    }
    printf("After %d steps the plate is %.3f degrees warmer.\n", STEPS, warmth);
    return 0;
}
