/* The variables of roctracer's tool library. */
#include "compat/rocprofv3/request.h"

static bool read_buffer_size(struct gt_settings *settings, struct gt_error *error)
{
    const char *text = gt_variable("ROCTRACER_BUFFER_SIZE", NULL);
    if (!text)
        return true;
    char *end;
    long long bytes = strtoll(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
    if (*end || bytes <= 0)
        return gt_fail(error, "ROCTRACER_BUFFER_SIZE: '%s' is not a number of bytes", text);
    settings->ring_bytes = (uint32_t)gt_next_mapping(
        0, (uint64_t)GT_MIN(GT_MAX(bytes, GT_LEAST_RING_BYTES), GT_MAX_RING_BYTES));
    return true;
}

static bool read_request(struct gt_request *request, struct gt_error *error)
{
    const char *domains = gt_variable("ROCTRACER_DOMAIN", "");
    const char *plugin = gt_variable("ROCTRACER_PLUGIN_LIB", "libfile_plugin.so");
    if (strcasestr(domains, "pcs"))
        return gt_fail(error, "ROCTRACER_DOMAIN=pcs cannot be honoured: gputap lacks PC sampling");
    if (gt_variable("ROCP_INPUT", NULL))
        return gt_fail(error, "ROCP_INPUT cannot be honoured: choose with ROCTRACER_DOMAIN");
    if (!strstr(plugin, "file_plugin"))
        return gt_fail(error,
                       "ROCTRACER_PLUGIN_LIB=%s cannot be honoured: gputap writes the files itself",
                       plugin);
    bool is_system = strcasestr(domains, "sys"), truncates = false;
    request->export.legacy.hip_activity = is_system || strcasestr(domains, "hip");
    request->export.legacy.hsa_activity = strcasestr(domains, "hsa");
    if (request->export.legacy.hip_activity) {
        gt_want_runtime_calls(request);
        gt_want(request, GT_RUNTIME_DOMAIN, GT_API_HIP_COMPILER);
        gt_want(request, GT_KERNEL_DOMAIN, GT_API_NONE);
    }
    if (request->export.legacy.hip_activity || request->export.legacy.hsa_activity)
        gt_want(request, GT_COPY_DOMAIN, GT_API_NONE);
    if (request->export.legacy.hsa_activity || is_system)
        gt_want_driver_calls(request);
    if (strcasestr(domains, "roctx"))
        gt_want(request, GT_MARKER_DOMAIN, GT_API_NONE);
    if (!request->recording.settings.capture)
        return gt_fail(error,
                       "ROCTRACER_DOMAIN is '%s', and needs one or more of hip, hsa, roctx and sys",
                       domains);
    request->recording.settings.capture |= GT_CAPTURE_ARGUMENTS;
    request->folder = gt_variable("ROCP_OUTPUT_DIR", NULL);
    request->is_quiet = true;
    gt_want_output(request, &gt_roctracer_exporter,
                   request->folder ? gt_format("%s/%%pid%%_", request->folder) : gt_format("-"));
    if (!gt_read_switch("ROCP_TRUNCATE_NAMES", &truncates, error))
        return false;
    request->export.kernel_names = truncates ? GT_TRUNCATED_NAMES : GT_DEMANGLED_NAMES;
    return read_buffer_size(&request->recording.settings, error) &&
           gt_read_cycle(request, "ROCP_CTRL_RATE", GT_MICROSECOND, error);
}

const struct gt_dialect gt_roctracer = {"roctracer_tool", read_request};
