/* hip_lifetime LIBRARY [raise]: uses HIP at the edges of a program's life, and exits with 7.
 * LIBRARY is this same file as a shared library, so each constructor and destructor runs twice.
 * With "raise" it ends by a handler that raises SIGTERM again. */
#include "common.h"
#include <atomic>
#include <dlfcn.h>
#include <signal.h>
#include <thread>

KERNEL(in_main)
KERNEL(in_exit_handler)

static void run(void (*kernel)(int *))
{
    kernel<<<1, 64>>>(nullptr);
    HIP(hipDeviceSynchronize());
}

__attribute__((constructor)) static void at_load()
{
    int version;
    HIP(hipDriverGetVersion(&version));
}

__attribute__((destructor)) static void at_unload()
{
    int version;
    HIP(hipRuntimeGetVersion(&version));
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 2 && dlopen(argv[1], RTLD_NOW));
    run(in_main);
    atexit([] { run(in_exit_handler); });
    static std::atomic<int> calls;
    std::thread([] {
        for (;; calls++)
            (void)hipPeekAtLastError();
    }).detach();
    while (calls < 100)
        std::this_thread::yield();
    if (argc > 2) {
        signal(SIGTERM, raise_again);
        raise(SIGTERM);
    }
    exit(7);
}
