/* api_tables API MAJOR LENGTH: prints what the product knows of each function of a gt_api, in that
 * major version and a dispatch table of that length: name, position and text, each ended by a NUL.
 */
#include "api/api.h"
#include "check.h"

#include <string.h>

static int position_of(uint16_t id, unsigned major, size_t length)
{
    enum gt_api api = gt_function(id)->api;
    if (api != GT_API_CUDA_RUNTIME && api != GT_API_CUDA_DRIVER)
        return gt_function_position(id, length);
    int callback = gt_function(gt_function_in_major(id, major))->position;
    return gt_function_of_callback(api, (uint32_t)callback, major) == id ? callback : -1;
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    enum gt_api api = (enum gt_api)strtoul(argv[1], NULL, 10);
    unsigned major = (unsigned)strtoul(argv[2], NULL, 10);
    for (unsigned id = 1; id < GT_FN_COUNT; id++) {
        const char *name = gt_function(id)->name;
        if (gt_function(id)->api != api || gt_function_named(api, name) != id)
            continue;
        size_t size;
        char *text = gt_function_text(gt_function_in_major((uint16_t)id, major), &size);
        printf("%s%c%d%c%s%c", name, 0,
               position_of((uint16_t)id, major, strtoul(argv[3], NULL, 10)), 0,
               text + strlen(name) + 1, 0);
        free(text);
    }
    return 0;
}
