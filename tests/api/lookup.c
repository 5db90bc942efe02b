/* api_lookup LIBRARY...: checks that no runtime's function can be seen, and runs each library's
 * main in a scope of its own. */
#include "check.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    const char *names[] = {"hipMalloc", "__hipRegisterFatBinary", "cudaMalloc", "ncclAllReduce",
                           "rocprofiler_register_library_api_table"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        CHECK(!dlsym(RTLD_DEFAULT, names[i]) && !dlsym(dlopen(NULL, RTLD_NOW), names[i]));
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        CHECK(library);
        int (*entry)(int, char **) = (int (*)(int, char **))dlsym(library, "main");
        CHECK(entry(1, argv) == 0 && !dlerror());
        dlclose(library);
    }
    return 0;
}
