/* Exits with 0 if the ways in which programs look for ROCTx all find nothing. */
#include <dlfcn.h>

__attribute__((weak)) int roctxRangePushA(const char *message);

int main(void)
{
    return roctxRangePushA || dlsym(RTLD_DEFAULT, "roctxRangePushA") ||
           dlsym(RTLD_DEFAULT, "roctxProfilerPause") ||
           dlopen("libroctx64.so.4", RTLD_NOW | RTLD_NOLOAD) ||
           dlopen("librocprofiler-sdk-roctx.so.1", RTLD_NOW | RTLD_NOLOAD);
}
