/* The kernels of work.c over the mock. Each runs for as many nanoseconds as its argument says. */
#include "mock.h"

static const struct mock_kernel quick = {"_Z5quickl"}, other = {"_Z5otherl"}, spin = {"_Z4spinl"};

#define KERNEL(name) (&(name))
#define EXPORTED
#define LAUNCH(name, grid, block, shared, stream, ns)                                           \
    cudaLaunchKernel(&(name), (dim3){grid, 1, 1}, (dim3){block, 1, 1}, (void *[]){&(long){ns}}, \
                     shared, stream)

cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
