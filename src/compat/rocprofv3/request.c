#include "compat/rocprofv3/request.h"

#include <strings.h>

const struct gt_request *gt_read_request(const struct gt_dialect *dialect, struct gt_error *error)
{
    static struct gt_request request;
    while (request.kept.count)
        free(request.kept.items[--request.kept.count]);
    free(request.kept.items);
    request =
        (struct gt_request){.recording.settings.ring_bytes = GT_DEFAULT_RING_BYTES,
                            .export = {.omitted_domains = UINT64_MAX, .omitted_apis = UINT64_MAX}};
    return dialect->read(&request, error) ? &request : NULL;
}

const char *gt_variable(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

bool gt_parse_boolean(const char *text, bool *value)
{
    static const char *const words[][2] = {{"0", "1"},        {"no", "yes"}, {"n", "y"},
                                           {"false", "true"}, {"f", "t"},    {"off", "on"}};
    for (size_t i = 0; i < GT_COUNT(words); i++)
        if ((*value = !strcasecmp(text, words[i][1])) || !strcasecmp(text, words[i][0]))
            return true;
    return false;
}

bool gt_read_switch(const char *name, bool *value, struct gt_error *error)
{
    const char *text = gt_variable(name, *value ? "1" : "0");
    return gt_parse_boolean(text, value) ||
           gt_fail(error, "%s: '%s' is neither true nor false", name, text);
}

void gt_want(struct gt_request *request, enum gt_domain domain, enum gt_api api)
{
    static const uint32_t captures[GT_DOMAIN_COUNT] = {[GT_MARKER_DOMAIN] = GT_CAPTURE_MARKERS,
                                                       [GT_KERNEL_DOMAIN] = GT_CAPTURE_KERNELS,
                                                       [GT_COPY_DOMAIN] = GT_CAPTURE_COPIES,
                                                       [GT_SCRATCH_DOMAIN] = GT_CAPTURE_MEMORY,
                                                       [GT_COLLECTIVE_DOMAIN] =
                                                           GT_CAPTURE_COLLECTIVES,
                                                       [GT_ALLOCATION_DOMAIN] = GT_CAPTURE_MEMORY};
    request->recording.settings.capture |=
        captures[domain] ? captures[domain] : gt_api_capture(api);
    request->export.omitted_domains &= ~GT_BIT(domain);
    request->export.omitted_apis &= ~(GT_BIT(api) | GT_BIT(GT_API_ROCTX) | GT_BIT(GT_API_NVTX) |
                                      GT_BIT(GT_API_NCCL) | GT_BIT(GT_API_RCCL));
}

void gt_want_runtime_calls(struct gt_request *request)
{
    gt_want(request, GT_RUNTIME_DOMAIN, GT_API_HIP);
    gt_want(request, GT_RUNTIME_DOMAIN, GT_API_CUDA_RUNTIME);
    gt_want(request, GT_RUNTIME_DOMAIN, GT_API_OPENCL);
}

void gt_want_driver_calls(struct gt_request *request)
{
    for (enum gt_api api = GT_API_HSA_CORE; api <= GT_API_HSA_FINALIZER; api++)
        gt_want(request, GT_DRIVER_DOMAIN, api);
    gt_want(request, GT_DRIVER_DOMAIN, GT_API_CUDA_DRIVER);
}

char *gt_keep(struct gt_request *request, char *text)
{
    return *GT_PUSH(&request->kept) = text;
}

void gt_want_output(struct gt_request *request, const struct gt_exporter *exporter, char *path)
{
    request->outputs[request->output_count++] =
        (struct gt_wanted_output){exporter, gt_keep(request, path)};
}

bool gt_read_cycle(struct gt_request *request, const char *name, uint64_t unit_ns,
                   struct gt_error *error)
{
    const char *text = gt_variable(name, NULL), *at = text;
    if (!text)
        return true;
    uint64_t numbers[3] = {0};
    size_t count = 0;
    for (char *end; count < GT_COUNT(numbers); at = end + 1) {
        /* roctracer takes a delay of -1 as "never". */
        numbers[count++] = (uint32_t)strtoll(at, &end, 10) * unit_ns;
        if (end == at || *end != ':') {
            at = end == at ? text : end;
            break;
        }
    }
    if (count < 2 || *at || !numbers[1] || (count == 3 && numbers[2] < numbers[1]))
        return gt_fail(
            error, "%s: '%s' is not DELAY:LENGTH:INTERVAL with a length from 1 up to the interval",
            name, text);
    struct gt_plan *plan = &request->recording.plan;
    plan->periods[plan->period_count++] = (struct gt_period){numbers[0], numbers[1], 1};
    if (count == 3)
        plan->periods[plan->period_count++] =
            (struct gt_period){numbers[2] - numbers[1], numbers[1], 0};
    return true;
}
