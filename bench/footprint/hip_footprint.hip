#include "common.h"
#include "footprint.h"

KERNEL(empty)

static void call()
{
    int device;
    HIP(hipGetDevice(&device));
}

static void launch()
{
    empty<<<1, 64>>>(nullptr);
}

static void wait_for_all()
{
    HIP(hipDeviceSynchronize());
}

int main(int argc, char **argv)
{
    return live({call, launch, wait_for_all}, argc, argv);
}
