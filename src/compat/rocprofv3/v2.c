/* rocprofv2: its command line, and the variables that this comes down to. */
#include "cli/cli.h"
#include "collect/launch.h"
#include "compat/rocprofv3/counters.h"
#include "compat/rocprofv3/v3_options.h"

#include <stdio.h>
#include <sys/wait.h>

#define INPUT_VARIABLE "COUNTERS_PATH"

enum trace {
    HIP_API,
    HIP_ACTIVITY,
    HSA_API,
    HSA_ACTIVITY,
    ROCTX,
    KERNELS,
    BASE_NAMES,
    NO_FLOWS,
    CONCURRENT,
    EACH_XCC,
    SWITCH_COUNT
};

static const char *const switches[SWITCH_COUNT] = {
    "ROCPROFILER_HIP_API_TRACE",        "ROCPROFILER_HIP_ACTIVITY_TRACE",
    "ROCPROFILER_HSA_API_TRACE",        "ROCPROFILER_HSA_ACTIVITY_TRACE",
    "ROCPROFILER_ROCTX_TRACE",          "ROCPROFILER_KERNEL_TRACE",
    "ROCPROFILER_TRUNCATE_KERNEL_PATH", "ROCPROFILER_DISABLE_JSON_DATA_FLOWS",
    "ROCPROFILER_NO_SERIALIZATION",     "ROCPROFILER_INDIVIDUAL_XCC_MODE"};

static const struct option {
    const char *name, *other_name;
    uint64_t switches;    /* that it turns on */
    const char *variable; /* that takes its value */
    const char *help;
} options[] = {
    {"--hip-api", NULL, GT_BIT(HIP_API), NULL, "calls of HIP, the CUDA runtime and OpenCL"},
    {"--hip-trace", "--hip-activity", GT_BIT(HIP_API) | GT_BIT(HIP_ACTIVITY), NULL,
     "the same, with kernels and copies"},
    {"--hsa-api", NULL, GT_BIT(HSA_API), NULL, "calls of HSA and the CUDA driver"},
    {"--hsa-trace", "--hsa-activity", GT_BIT(HSA_API) | GT_BIT(HSA_ACTIVITY), NULL,
     "the same, with kernels and copies"},
    {"--roctx-trace", NULL, GT_BIT(ROCTX), NULL, "ROCTx and NVTX"},
    {"--kernel-trace", NULL, GT_BIT(KERNELS), NULL, "kernels, with their shapes and resources"},
    {"--sys-trace", NULL, GT_BIT(HIP_API) | GT_BIT(HIP_ACTIVITY) | GT_BIT(HSA_API) | GT_BIT(ROCTX),
     NULL, "--hip-trace, --hsa-api and --roctx-trace"},
    {"--basenames", NULL, GT_BIT(BASE_NAMES), NULL, "keep only the base of kernels' names"},
    {"--disable-json-data-flows", NULL, GT_BIT(NO_FLOWS), NULL,
     "no arrows in JSON, for speedscope"},
    {"--output-directory", "-d", 0, "OUTPUT_PATH", "the files' folder"},
    {"--output-file-name", "-o", 0, "OUT_FILE_NAME", "what ends their names in place of the pid"},
    {"--plugin", NULL, 0, "ROCPROFILER_PLUGIN_LIB", "cli, file, perfetto or json"},
    {"--plugin-version", NULL, 0, "ROCPROFILER_PLUGIN_LIB_VERSION", "the files' layout: 1 or 2"},
    {"--trace-period", "-tp", 0, "ROCPROFILER_TRACE_PERIOD",
     "DELAY:LENGTH[:INTERVAL] in milliseconds"},
    {"--flush-interval", "-fi", 0, "ROCPROFILER_FLUSH_INTERVAL",
     "accepted; records are stored as the run goes"},
    {"--no-serialization", "-ns", GT_BIT(CONCURRENT), NULL,
     "accepted without counters; tracing never serialises kernels"},
    {"--input", "-i", 0, INPUT_VARIABLE, "a file with a pmc: line of counters for each run"},
    {"--list-counters", NULL, 0, NULL, "list the counters"},
    {"-m", NULL, 0, "ROCPROFILER_METRICS_PATH", "a file that defines counters"},
};

static bool read_plugin(struct gt_request *request, struct gt_error *error)
{
    const char *folder = gt_variable("OUTPUT_PATH", NULL),
               *name = gt_variable("OUT_FILE_NAME", NULL);
    const char *plugin = gt_variable("ROCPROFILER_PLUGIN_LIB", folder || name ? "file" : "cli");
    const char *version = gt_variable("ROCPROFILER_PLUGIN_LIB_VERSION",
                                      strstr(plugin, ".so.") ? strrchr(plugin, '.') : "2");
    version += *version == '.';
    if (strcmp(version, "1") != 0 && strcmp(version, "2") != 0)
        return gt_fail(error, "--plugin-version is 1 or 2, not '%s'", version);
    request->export.legacy.first_layout = *version == '1';
    request->folder = folder ? folder : ".";
    if (strstr(plugin, "cli") || (strstr(plugin, "file") && !folder && !name)) {
        request->folder = NULL;
        gt_want_output(request, &gt_rocprofv2_exporter, gt_format("-"));
    } else if (strstr(plugin, "file")) {
        gt_want_output(request, &gt_rocprofv2_exporter,
                       gt_format("%s/%s", request->folder, name ? name : "%pid%"));
    } else if (strstr(plugin, "perfetto") || strstr(plugin, "json")) {
        bool is_json = strstr(plugin, "json");
        gt_want_output(request, is_json ? &gt_chrome_exporter : &gt_perfetto_exporter,
                       gt_format("%s/%s%s%%pid%%_output.%s", request->folder, name ? name : "",
                                 name ? "_" : "", is_json ? "json" : "pftrace"));
    } else {
        return gt_fail(error,
                       "--plugin %s cannot be honoured: gputap has cli, file, perfetto and json",
                       plugin);
    }
    return true;
}

/* A kernel is counted if its name holds any of the line's words. */
static const char *read_filter(struct gt_request *request)
{
    const char *line = gt_variable("ROCPROFILER_KERNEL_FILTER", ""), *blanks = " \t\r,";
    gt_buffer pattern = {0};
    line += strncmp(line, "kernel:", strlen("kernel:")) ? 0 : strlen("kernel:");
    while (*(line += strspn(line, blanks))) {
        gt_append(&pattern, "|", pattern.count > 0);
        for (; *line && !strchr(blanks, *line); line++) {
            gt_append(&pattern, "\\", strchr("\\^$.[|()*+?{", *line) != NULL);
            gt_append(&pattern, line, 1);
        }
    }
    *GT_PUSH(&pattern) = '\0';
    return gt_keep(request, (char *)pattern.items);
}

static bool read_request(struct gt_request *request, struct gt_error *error)
{
    bool is_on[SWITCH_COUNT] = {0};
    for (enum trace which = 0; which < SWITCH_COUNT; which++)
        if (!gt_read_switch(switches[which], &is_on[which], error))
            return false;
    const char *counters = gt_variable("ROCPROFILER_COUNTERS", NULL);
    if (counters && is_on[CONCURRENT])
        return gt_fail(error,
                       "--no-serialization cannot be honoured: gputap counts one kernel at a time");
    if (!gt_want_counters(request, counters, error))
        return false;
    if (request->counters.list_count && is_on[EACH_XCC])
        return gt_fail(error, "%s cannot be honoured; rocprofv3's JSON has each XCC's values",
                       switches[EACH_XCC]);
    request->counters.included = read_filter(request);
    is_on[KERNELS] |= counters != NULL;
    if (is_on[HIP_API]) {
        gt_want_runtime_calls(request);
        gt_want(request, GT_RUNTIME_DOMAIN, GT_API_HIP_COMPILER);
    }
    if (is_on[HSA_API])
        gt_want_driver_calls(request);
    if (is_on[ROCTX])
        gt_want(request, GT_MARKER_DOMAIN, GT_API_NONE);
    if (is_on[HIP_ACTIVITY] || is_on[HSA_ACTIVITY] || is_on[KERNELS])
        gt_want(request, GT_KERNEL_DOMAIN, GT_API_NONE);
    if (is_on[HIP_ACTIVITY] || is_on[HSA_ACTIVITY])
        gt_want(request, GT_COPY_DOMAIN, GT_API_NONE);
    request->export.without_flows = is_on[NO_FLOWS];
    request->export.legacy.results = is_on[KERNELS];
    request->export.legacy.hip_activity = is_on[HIP_ACTIVITY];
    request->export.legacy.hsa_activity = is_on[HSA_ACTIVITY];
    request->export.kernel_names = is_on[BASE_NAMES] ? GT_TRUNCATED_NAMES : GT_DEMANGLED_NAMES;
    return gt_read_cycle(request, "ROCPROFILER_TRACE_PERIOD", GT_MILLISECOND, error) &&
           read_plugin(request, error);
}

const struct gt_dialect gt_rocprofv2 = {"rocprofv2", read_request};

static int print_help(void)
{
    puts("usage: rocprofv2 [OPTION...] PROGRAM [ARGUMENT...]\n\ngputap's replacement for AMD's "
         "rocprofv2.\n");
    for (const struct option *option = options; option < options + GT_COUNT(options); option++)
        printf("  %-25s %-14s %s %s\n", option->name, option->other_name ? option->other_name : "",
               option->variable ? "X" : " ", option->help);
    puts("\nexample: rocprofv2 --hip-trace -d out ./app");
    return EXIT_SUCCESS;
}

static void enter_pass(const gt_v3_jobs *jobs, size_t index, const char *folder)
{
    char *line = gt_format("pmc: %s", gt_v3_get(&jobs->items[index], "pmc"));
    char *path = folder ? gt_format("%s/pmc_%zu", folder, index + 1) : NULL;
    setenv("ROCPROFILER_COUNTERS", line, 1);
    if (path)
        setenv("OUTPUT_PATH", path, 1);
    free(path);
    free(line);
}

/* Returns a status as from waitpid. */
static int run_passes(const char *input, char **program)
{
    static gt_v3_jobs jobs;
    static char *filter, *folder;
    struct gt_error error;
    if (!gt_read_counter_file(input, &jobs, &filter, &error))
        return W_EXITCODE(gt_usage_error("%s", error.text), 0);
    if (filter)
        setenv("ROCPROFILER_KERNEL_FILTER", filter, 1);
    if (gt_variable("OUTPUT_PATH", gt_variable("OUT_FILE_NAME", NULL)))
        folder = gt_format("%s", gt_variable("OUTPUT_PATH", "."));
    for (size_t i = 0; i < jobs.count; i++) {
        enter_pass(&jobs, i, folder);
        if (!gt_check_request(&gt_rocprofv2, &error))
            return W_EXITCODE(gt_usage_error("rocprofv2: run %zu: %s", i + 1, error.text), 0);
    }
    int status = 0;
    for (size_t i = 0; i < jobs.count && !WIFSIGNALED(status); i++) {
        enter_pass(&jobs, i, folder);
        int own = gt_run_request(&gt_rocprofv2, program);
        status = own ? own : status;
    }
    return status;
}

int gt_rocprofv2_main(char **arguments)
{
    bool lists = false;
    while (*arguments && **arguments == '-') {
        const char *word = *arguments++;
        if (!strcmp(word, "--"))
            break;
        if (!strcmp(word, "-h") || !strcmp(word, "--help"))
            return print_help();
        if (!strcmp(word, "--version"))
            return puts("ROCProfiler version: 2.0\ngputap version: " GT_VERSION) < 0;
        const struct option *option = options, *end = options + GT_COUNT(options);
        while (option < end && strcmp(word, option->name) != 0 &&
               !(option->other_name && !strcmp(word, option->other_name)))
            option++;
        if (option == end)
            return gt_usage_error("rocprofv2: %s is an option that gputap does not have", word);
        lists |= !strcmp(word, "--list-counters");
        if (option->variable && !*arguments)
            return gt_usage_error("rocprofv2: %s needs a value", word);
        if (option->variable)
            setenv(option->variable, *arguments++, 1);
        for (enum trace which = 0; which < SWITCH_COUNT; which++)
            if (option->switches & GT_BIT(which))
                setenv(switches[which], "1", 1);
    }
    if (lists)
        return gt_list_available(&gt_rocprofv2);
    if (!*arguments)
        return gt_usage_error("rocprofv2 needs a program, as in 'rocprofv2 --hip-trace ./app'");
    const char *input = gt_variable(INPUT_VARIABLE, NULL);
    gt_exit_like(input ? run_passes(input, arguments) : gt_run_request(&gt_rocprofv2, arguments));
}
