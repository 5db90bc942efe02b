/* One program for AMD's command lines, which are links to it, and for their preloaded libraries,
 * which are links to the guest. */
#include "cli/cli.h"
#include "collect/host.h"
#include "compat/rocprofv3/request.h"
#include "ring/environment.h"

int main(int count, char **arguments)
{
    /* The libraries' names, as the guest passes them on. */
    static const struct {
        const char *name;
        const struct gt_dialect *dialect;
    } dialects[] = {{"rocprofv3", &gt_rocprofv3},
                    {"rocprofiler-sdk-tool", &gt_rocprofv3},
                    {"rocprofv2", &gt_rocprofv2},
                    {"roctracer_tool", &gt_roctracer}};
    if (!count || !gt_occupy_standard_streams())
        return GT_EXIT_FAILURE;
    const char *name = basename(arguments[0]);
    if (!strcmp(name, "rocprofv3"))
        return gt_rocprofv3_main(arguments + 1);
    if (!strcmp(name, "rocprofv2"))
        return gt_rocprofv2_main(arguments + 1);
    for (size_t i = 0; i < GT_COUNT(dialects); i++)
        if (count > 1 && !strcmp(arguments[1], "collect") &&
            !strcmp(gt_variable(GT_ADAPTER_VARIABLE, ""), dialects[i].name))
            return gt_serve_guest(dialects[i].dialect, arguments + 2);
    return gt_usage_error("run this program through a link named rocprofv3 or rocprofv2");
}
