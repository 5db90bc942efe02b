/* sdk_host TOOL LIBRARY [ARGUMENT...]: opens a tool and then a workload, as Python opens modules.
 */
#include <dlfcn.h>
#include <stdio.h>

static void *find(const char *file, const char *name)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    void *found = library ? dlsym(library, name) : NULL;
    if (!found)
        fprintf(stderr, "%s\n", dlerror());
    return found;
}

int main(int argc, char **argv)
{
    int (*force)(void *) = argc > 2 ? find(argv[1], "rocprofiler_force_configure") : NULL;
    if (!force || force(find(argv[1], "rocprofiler_configure")))
        return 1;
    int (*run)(int, char **) = find(argv[2], "main");
    return run ? run(argc - 2, argv + 2) : 1;
}
