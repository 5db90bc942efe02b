/* Plays a program's own rocprofiler-sdk, and says what it is given. */
#include <stdint.h>
#include <stdio.h>

int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance, void **tables,
                              uint64_t count)
{
    printf("sdk: %s %lu %lu, %lu table%s\n", name, version, instance, count, *tables ? "" : "?");
    return 0;
}
