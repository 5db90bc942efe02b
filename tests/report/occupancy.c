/* occupancy MAJOR MINOR THREADS_PER_SM SHARED_PER_SM < lines of "threads registers shared": the
 * blocks on one multiprocessor, as NVIDIA's calculator has them. */
#include <stdio.h>
#include <stdlib.h>

#include <cuda_occupancy.h>

static int number(char **text)
{
    return (int)strtol(*text, text, 10);
}

int main(int count, char **arguments)
{
    if (count != 5)
        return 2;
    cudaOccDeviceProp device = {.maxThreadsPerBlock = 1024,
                                .regsPerBlock = 65536,
                                .regsPerMultiprocessor = 65536,
                                .warpSize = 32,
                                .sharedMemPerBlock = 48 << 10,
                                .numSms = 1};
    device.computeMajor = number(&arguments[1]);
    device.computeMinor = number(&arguments[2]);
    device.maxThreadsPerMultiprocessor = number(&arguments[3]);
    device.sharedMemPerMultiprocessor = (size_t)number(&arguments[4]);
    device.reservedSharedMemPerBlock = device.computeMajor >= 8 ? 1024 : 0;
    device.sharedMemPerBlockOptin =
        device.sharedMemPerMultiprocessor - device.reservedSharedMemPerBlock;
    for (char line[64], *rest; (rest = fgets(line, sizeof line, stdin));) {
        int threads = number(&rest);
        cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024, .numRegs = number(&rest)};
        cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
        cudaOccResult result;
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads,
                                                    (size_t)number(&rest)))
            return 1;
        printf("%d\n", result.activeBlocksPerMultiprocessor);
    }
    return 0;
}
