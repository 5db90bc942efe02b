/* The ROCPROF_ variables, and the ROCPROFILER_ ones of the SDK's first tool library. */
#include "compat/rocprofv3/counters.h"
#include "compat/rocprofv3/v3_options.h"

#include <strings.h>

#define GROUP_SEPARATOR "##@@##"

enum { MOST_GROUPS = 64 };

/* Each value gets the check that its option has. */
static bool read_options(struct gt_v3_job *job, struct gt_error *error)
{
    for (const struct gt_v3_option *option = gt_v3_options; option->name; option++) {
        char *name = gt_format("ROCPROF_%s", option->variable ? option->variable : "");
        const char *value = option->variable ? gt_variable(name, NULL) : NULL;
        char *copy = value ? gt_format("%s", value) : NULL, *rest = NULL;
        const char *separators = option->form == GT_V3_LIST && option->choices ? " \t,;:" : "";
        struct gt_error cause = {""};
        for (char *word = copy ? strtok_r(copy, separators, &rest) : NULL;
             word && gt_v3_set(job, option, word, &cause);)
            word = strtok_r(NULL, separators, &rest);
        if (cause.text[0])
            gt_fail(error, "%s %s", name, cause.text);
        free(copy);
        free(name);
        if (cause.text[0])
            return false;
    }
    return true;
}

static bool read_domains(struct gt_request *request, const struct gt_v3_job *job,
                         struct gt_error *error)
{
    static const struct {
        const char *option;
        enum gt_domain domain;
        enum gt_api api;
    } traces[] = {
        {"hip-compiler-trace", GT_RUNTIME_DOMAIN, GT_API_HIP_COMPILER},
        {"hsa-core-trace", GT_DRIVER_DOMAIN, GT_API_HSA_CORE},
        {"hsa-core-trace", GT_DRIVER_DOMAIN, GT_API_CUDA_DRIVER},
        {"hsa-amd-trace", GT_DRIVER_DOMAIN, GT_API_HSA_AMD},
        {"hsa-image-trace", GT_DRIVER_DOMAIN, GT_API_HSA_IMAGE},
        {"hsa-finalizer-trace", GT_DRIVER_DOMAIN, GT_API_HSA_FINALIZER},
        {"marker-trace", GT_MARKER_DOMAIN, GT_API_NONE},
        {"rccl-trace", GT_COLLECTIVE_DOMAIN, GT_API_NONE},
        {"kernel-trace", GT_KERNEL_DOMAIN, GT_API_NONE},
        {"memory-copy-trace", GT_COPY_DOMAIN, GT_API_NONE},
        {"memory-allocation-trace", GT_ALLOCATION_DOMAIN, GT_API_NONE},
        {"scratch-memory-trace", GT_SCRATCH_DOMAIN, GT_API_NONE},
    };
    for (size_t i = 0; i < GT_COUNT(traces); i++)
        if (gt_v3_is_on(job, traces[i].option))
            gt_want(request, traces[i].domain, traces[i].api);
    if (gt_v3_is_on(job, "hip-runtime-trace"))
        gt_want_runtime_calls(request);
    request->export.graph_launches = gt_v3_is_on(job, "hip-graph-trace");
    if (request->export.graph_launches)
        request->recording.settings.capture |= GT_CAPTURE_KERNELS | gt_api_capture(GT_API_HIP);
    bool kernels = false, driver = false;
    if (!gt_read_switch("ROCPROFILER_KERNEL_TRACE", &kernels, error) ||
        !gt_read_switch("ROCPROFILER_HSA_API_TRACE", &driver, error))
        return false;
    if (kernels)
        gt_want(request, GT_KERNEL_DOMAIN, GT_API_NONE);
    if (driver)
        gt_want_driver_calls(request);
    return true;
}

static bool read_periods(struct gt_plan *plan, const char *text, struct gt_error *error)
{
    for (char *end; text && *(text += strspn(text, ";")); text = end) {
        if (plan->period_count == GT_MAX_PERIODS)
            return gt_fail(error, "there may be up to %d collection periods", GT_MAX_PERIODS);
        struct gt_period *period = &plan->periods[plan->period_count++];
        period->delay_ns = strtoull(text, &end, 10);
        period->length_ns = *end == ':' ? strtoull(end + 1, &end, 10) : 0;
        if (!period->length_ns || *end != ':' ||
            (period->repeats = strtoull(end + 1, &end, 10), !strchr(";", *end)))
            return gt_fail(
                error, "ROCPROF_COLLECTION_PERIOD: '%s' is not DELAY:LENGTH:REPEATS in nanoseconds",
                text);
    }
    return true;
}

/* The place of the option's value among these, or 0. */
static int position_of(const struct gt_v3_job *job, const char *option, const char *const *values)
{
    const char *value = gt_v3_get(job, option);
    for (int i = 0; value && values[i]; i++)
        if (!strcmp(value, values[i]))
            return i;
    return 0;
}

static bool read_summary(struct gt_request *request, const struct gt_v3_job *job,
                         const char *prefix, struct gt_error *error)
{
    static const char *groups[MOST_GROUPS];
    struct gt_summary_options *summary = &request->export.summary;
    const char *given = gt_v3_get(job, "summary-groups"),
               *file = gt_v3_get(job, "summary-output-file");
    for (char *group = given ? gt_keep(request, gt_format("%s", given)) : NULL; group;) {
        if (summary->group_count == MOST_GROUPS)
            return gt_fail(error, "there may be up to %d summary groups", MOST_GROUPS);
        groups[summary->group_count++] = group;
        if ((group = strstr(group, GROUP_SEPARATOR)))
            group = (char *)memset(group, 0, 1) + strlen(GROUP_SEPARATOR);
    }
    summary->groups = groups;
    summary->per_domain = gt_v3_is_on(job, "summary-per-domain");
    summary->without_overall = !gt_v3_is_on(job, "summary");
    summary->unit =
        position_of(job, "summary-units", (const char *[]){"nsec", "usec", "msec", "sec", NULL});
    if (summary->without_overall && !summary->per_domain && !summary->group_count)
        return true;
    bool is_stderr = !file || !strcasecmp(file, "stderr");
    summary->indented = is_stderr || !strcasecmp(file, "stdout");
    gt_want_output(request, &gt_summary_exporter,
                   summary->indented ? gt_format("%s", is_stderr ? "/dev/stderr" : "-")
                                     : gt_format("%s%s.txt", prefix, file));
    return gt_check_summary(summary, error);
}

static bool read_outputs(struct gt_request *request, const struct gt_v3_job *job,
                         struct gt_error *error)
{
    static const struct {
        const char *name, *ending;
        const struct gt_exporter *exporter;
        bool has_arguments;
    } formats[] = {{"csv", "", &gt_csv_exporter, false},
                   {"json", "results.json", &gt_json_exporter, true},
                   {"pftrace", "results.pftrace", &gt_perfetto_exporter, false},
                   {"otf2", "results.otf2", &gt_otf2_exporter, false},
                   {"rocpd", "results.db", &gt_rocpd_exporter, true}};
    const char *chosen = gt_v3_get(job, "output-format");
    /* The first tool library knew only CSV. */
    bool is_first_tool =
        gt_variable("ROCPROFILER_KERNEL_TRACE", gt_variable("ROCPROFILER_HSA_API_TRACE", NULL));
    chosen = chosen ? chosen : is_first_tool ? "csv" : "rocpd";
    request->folder =
        gt_variable("ROCPROF_OUTPUT_PATH", gt_variable("ROCPROFILER_OUTPUT_PATH", "%cwd%"));
    const char *name = gt_variable("ROCPROF_OUTPUT_FILE_NAME",
                                   gt_variable("ROCPROFILER_OUTPUT_FILE_NAME", "%hostname%/%pid%"));
    char *prefix =
        *name == '/' ? gt_format("%s_", name) : gt_format("%s/%s_", request->folder, name);
    for (size_t i = 0; i < GT_COUNT(formats); i++) {
        if (!strstr(chosen, formats[i].name))
            continue;
        gt_want_output(request, formats[i].exporter, gt_format("%s%s", prefix, formats[i].ending));
        if (formats[i].has_arguments && !(request->export.omitted_apis & GT_BIT(GT_API_HIP)))
            request->recording.settings.capture |= GT_CAPTURE_ARGUMENTS;
    }
    bool is_good = read_summary(request, job, prefix, error);
    free(prefix);
    return is_good;
}

/* AMD's expressions are ECMAScript's. Of what people use, only \d would mean something else here.
 */
static const char *read_pattern(struct gt_request *request, const char *pattern)
{
    if (!pattern)
        return NULL;
    gt_buffer text = {0};
    for (bool in_brackets = false; *pattern; pattern++) {
        size_t length = *pattern == '\\' && pattern[1] ? 2 : 1;
        const char *digit = in_brackets ? "0-9" : "[0-9]";
        bool is_digit = length == 2 && pattern[1] == 'd';
        gt_append(&text, is_digit ? digit : pattern, is_digit ? strlen(digit) : length);
        in_brackets = *pattern == '[' || (in_brackets && *pattern != ']');
        pattern += length - 1;
    }
    *GT_PUSH(&text) = '\0';
    return gt_keep(request, (char *)text.items);
}

static bool read_counters(struct gt_request *request, const struct gt_v3_job *job,
                          struct gt_error *error)
{
    struct gt_counter_request *counters = &request->counters;
    const char *list = gt_v3_get(job, "pmc"), *groups = gt_v3_get(job, "pmc-groups");
    const char *interval = gt_v3_get(job, "pmc-group-interval");
    bool counts = true;
    if (!gt_read_switch("ROCPROF_COUNTER_COLLECTION", &counts, error))
        return false;
    if (!counts)
        return true;
    if (list && groups)
        return gt_fail(error, "pmc and pmc_groups cannot be used together");
    char *end = NULL;
    unsigned long turn = interval ? strtoul(interval, &end, 10) : 1;
    if ((end && *end) || !turn || turn > UINT32_MAX)
        return gt_fail(error, "pmc_group_interval takes a number of kernels, not '%s'", interval);
    counters->rotation = groups ? (uint32_t)turn : 0;
    counters->included = read_pattern(request, gt_v3_get(job, "kernel-include-regex"));
    counters->excluded = read_pattern(request, gt_v3_get(job, "kernel-exclude-regex"));
    counters->iterations = gt_variable("ROCPROF_KERNEL_FILTER_RANGE", NULL);
    if (!gt_want_counters(request, list ? list : groups, error))
        return false;
    return !list || counters->list_count <= 1 ||
           gt_fail(error, "ROCPROF_COUNTERS takes one line; ROCPROF_COUNTER_GROUPS takes several");
}

static bool read_job(struct gt_request *request, struct gt_v3_job *job, struct gt_error *error)
{
    struct gt_export_options *export = &request->export;
    bool demangles = true;
    if (!read_options(job, error) || !read_domains(request, job, error) ||
        !read_outputs(request, job, error) ||
        !read_periods(&request->recording.plan, gt_v3_get(job, "collection-period"), error) ||
        !gt_read_switch("ROCPROF_DEMANGLE_KERNELS", &demangles, error))
        return false;
    export->without_stats = !gt_v3_is_on(job, "stats");
    if (!request->recording.settings.capture &&
        (!export->without_stats || export->summary.per_domain || !export->summary.without_overall ||
         export->summary.group_count))
        return gt_fail(error,
                       "statistics and summaries need something to trace, such as --kernel-trace");
    if (!read_counters(request, job, error))
        return false;
    export->kernel_names = !demangles                             ? GT_MANGLED_NAMES
                           : gt_v3_is_on(job, "truncate-kernels") ? GT_TRUNCATED_NAMES
                                                                  : GT_DEMANGLED_NAMES;
    export->rename_kernels = gt_v3_is_on(job, "kernel-rename");
    if (export->rename_kernels)
        request->recording.settings.capture |= GT_CAPTURE_MARKERS;
    export->group_by_queue = gt_v3_is_on(job, "group-by-queue");
    export->agent_index = position_of(
        job, "agent-index", (const char *[]){"relative", "absolute", "type-relative", NULL});
    request->recording.holds = gt_v3_is_on(job, "selected-regions") ? GT_HOLD_PAUSED : 0;
    request->least_bytes = strtoull(gt_variable("ROCPROF_MINIMUM_OUTPUT_BYTES", "0"), NULL, 10);
    request->is_quiet = position_of(job, "log-level", (const char *[]){"", "fatal", "error", NULL});
    return true;
}

static bool read_request(struct gt_request *request, struct gt_error *error)
{
    struct gt_v3_job job = {0};
    bool is_good = read_job(request, &job, error);
    for (size_t i = 0; i < GT_COUNT(job.values); i++)
        free(job.values[i]);
    return is_good;
}

const struct gt_dialect gt_rocprofv3 = {"rocprofv3", read_request};
