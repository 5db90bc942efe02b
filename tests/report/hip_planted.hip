/* hip_planted FAULT: twenty kernels back to back, with a fault before the last. Prints how long
 * the fault took by its own clock. FAULT is none, sleep or narrow. */
#include "common.h"

#include <string.h>
#include <time.h>

KERNEL(wide)
KERNEL(narrow)

static long now_ns()
{
    timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    for (int i = 0; i < 19; i++)
        hipLaunchKernelGGL(wide, 1024, 64, 0, 0, nullptr);
    long planted_ns = 0;
    if (!strcmp(argv[1], "sleep")) {
        HIP(hipDeviceSynchronize());
        long begin = now_ns();
        timespec span = {0, 400000000};
        nanosleep(&span, nullptr);
        planted_ns = now_ns() - begin;
    }
    for (int i = 0; i < 10 && !strcmp(argv[1], "narrow"); i++)
        hipLaunchKernelGGL(narrow, 1, 64, 0, 0, nullptr);
    hipLaunchKernelGGL(wide, 1024, 64, 0, 0, nullptr);
    HIP(hipDeviceSynchronize());
    printf("ok %ld\n", planted_ns);
}
