/* Three kernels, the second in a range. With CONTROLS=1 it also lies between a resume and a pause.
 * ROCTX names the library. */
#include "common.h"
#include <dlfcn.h>
#include <string.h>

KERNEL(first)
KERNEL(second)
KERNEL(third)

template <typename Argument> static void call(void *library, const char *name, Argument argument)
{
    reinterpret_cast<int (*)(Argument)>(dlsym(library, name))(argument);
}

int main()
{
    void *roctx = dlopen(getenv("ROCTX"), RTLD_NOW);
    REQUIRE(roctx);
    bool controls = !strcmp(getenv("CONTROLS"), "1");
    first<<<1, 64>>>(nullptr);
    if (controls)
        call(roctx, "roctxProfilerResume", 0UL);
    call(roctx, "roctxRangePushA", "region");
    second<<<1, 64>>>(nullptr);
    call(roctx, "roctxRangePop", 0);
    if (controls)
        call(roctx, "roctxProfilerPause", 0UL);
    third<<<1, 64>>>(nullptr);
    HIP(hipDeviceSynchronize());
}
