#include "compat/rocprofv3/v3_options.h"

#include <ctype.h>

#define SAMPLING "PC sampling"
#define THREAD_TRACE "thread trace"
#define NO_EFFECT "accepted; "

enum { MOST_VALUE_BYTES = 64 << 10 };

/* clang-format off */
#define SWITCH(name, letter, variable, help) {name, letter, GT_V3_SWITCH, variable, help, NULL, NULL}
#define VALUE(name, letter, variable, help, choices) {name, letter, GT_V3_VALUE, variable, help, choices, NULL}
#define LIST(name, letter, variable, help, choices) {name, letter, GT_V3_LIST, variable, help, choices, NULL}
#define LACKING(name, letter, form, variable, what) {name, letter, form, variable, NULL, NULL, what}

const struct gt_v3_option gt_v3_options[] = {
    SWITCH("help", 'h', NULL, "show this text"),
    SWITCH("version", 'v', NULL, "show the version"),
    VALUE("input", 'i', NULL, "a .txt file of pmc: lines, or a .json or .yaml file of jobs", NULL),
    VALUE("output-file", 'o', "OUTPUT_FILE_NAME", "how the files' names start (default: %hostname%/%pid%)", NULL),
    VALUE("output-directory", 'd', "OUTPUT_PATH", "their folder", NULL),
    LIST("output-format", 'f', "OUTPUT_FORMAT", "(default: rocpd)", " csv json pftrace otf2 rocpd "),
    VALUE("log-level", 0, "LOG_LEVEL", "", " fatal error warning info trace env config "),

    SWITCH("runtime-trace", 'r', NULL, "runtime calls, markers, collectives, kernels, copies and memory"),
    SWITCH("sys-trace", 's', NULL, "the same, with compiler and driver calls"),
    SWITCH("hip-trace", 0, NULL, "runtime and compiler calls"),
    SWITCH("hsa-trace", 0, NULL, "all driver calls"),
    SWITCH("hip-runtime-trace", 0, "HIP_RUNTIME_API_TRACE", "calls of HIP, the CUDA runtime and OpenCL"),
    SWITCH("hip-compiler-trace", 0, "HIP_COMPILER_API_TRACE", "calls that HIP's compiler generates"),
    SWITCH("hsa-core-trace", 0, "HSA_CORE_API_TRACE", "calls of HSA's core and of the CUDA driver"),
    SWITCH("hsa-amd-trace", 0, "HSA_AMD_EXT_API_TRACE", "calls of HSA's AMD extension"),
    SWITCH("hsa-image-trace", 0, "HSA_IMAGE_EXT_API_TRACE", "calls of HSA's image extension"),
    SWITCH("hsa-finalizer-trace", 0, "HSA_FINALIZER_EXT_API_TRACE", "calls of HSA's finalizer"),
    SWITCH("marker-trace", 0, "MARKER_API_TRACE", "ROCTx and NVTX"),
    SWITCH("rccl-trace", 0, "RCCL_API_TRACE", "RCCL and NCCL"),
    SWITCH("kernel-trace", 0, "KERNEL_TRACE", "kernels"),
    SWITCH("hip-graph-trace", 0, "HIP_GRAPH_TRACE", "launches of graphs, in json and rocpd"),
    SWITCH("kokkos-trace", 0, NULL, "Kokkos's labels as markers, and kernels named after them"),
    SWITCH("memory-copy-trace", 0, "MEMORY_COPY_TRACE", "copies"),
    SWITCH("memory-allocation-trace", 0, "MEMORY_ALLOCATION_TRACE", "allocations and frees"),
    SWITCH("scratch-memory-trace", 0, "SCRATCH_MEMORY_TRACE", "scratch memory"),

    SWITCH("selected-regions", 0, "SELECTED_REGIONS", "only from roctxProfilerResume to roctxProfilerPause"),
    LIST("collection-period", 'P', "COLLECTION_PERIOD", "DELAY:LENGTH:REPEATS, where 0 repeats for ever", NULL),
    VALUE("collection-period-unit", 0, NULL, "(default: sec)", " hour min sec msec usec nsec "),
    VALUE("profile-mpi-ranks", 0, NULL, "trace only these ranks, such as 0-3,8", NULL),
    VALUE("mpi-world-rank-variable", 0, "MPI_RANK_VAR", "the variable that holds the rank", NULL),
    VALUE("mpi-world-size-variable", 0, "MPI_SIZE_VAR", "and the number of ranks", NULL),

    SWITCH("stats", 0, "STATS", "write statistics too"),
    SWITCH("summary", 'S', "STATS_SUMMARY", "print one table of all domains"),
    SWITCH("summary-per-domain", 'D', "STATS_SUMMARY_PER_DOMAIN", "print a table for each domain"),
    LIST("summary-groups", 0, "STATS_SUMMARY_GROUPS", "print a table for each expression over domains", NULL),
    VALUE("summary-output-file", 0, "STATS_SUMMARY_OUTPUT", "stderr (the default), stdout or a name", NULL),
    VALUE("summary-units", 'u', "STATS_SUMMARY_UNITS", "(default: nsec)", " sec msec usec nsec "),
    SWITCH("mangled-kernels", 'M', NULL, "keep kernels' symbols"),
    SWITCH("truncate-kernels", 'T', "TRUNCATE_KERNELS", "keep only the base of kernels' names"),
    SWITCH("kernel-rename", 0, "KERNEL_RENAME", "name kernels after the range of their launch"),
    VALUE("agent-index", 'A', "AGENT_INDEX", "(default: relative)", " absolute relative type-relative "),
    SWITCH("group-by-queue", 0, "GROUP_BY_QUEUE", "Perfetto tracks by queue, not by stream"),
    VALUE("minimum-output-data", 0, NULL, "write nothing for a process with fewer KB of data", NULL),
    LIST("preload", 0, NULL, "libraries to put first in LD_PRELOAD", NULL),
    SWITCH("echo", 0, NULL, "print the command in place of running it"),

    LIST("pmc", 0, "COUNTERS", "counters for each kernel; repeat it for further runs", NULL),
    LIST("pmc-groups", 0, "COUNTER_GROUPS", NULL, NULL),
    VALUE("pmc-group-interval", 0, "COUNTER_GROUPS_INTERVAL", NULL, NULL),
    SWITCH("list-avail", 'L', NULL, "list the counters"),
    VALUE("extra-counters", 'E', NULL, "a file that defines more counters", NULL),
    VALUE("kernel-include-regex", 0, "KERNEL_FILTER_INCLUDE_REGEX", "count only these kernels; tracing is not affected", NULL),
    VALUE("kernel-exclude-regex", 0, "KERNEL_FILTER_EXCLUDE_REGEX", "do not count these", NULL),
    LIST("kernel-iteration-range", 0, "KERNEL_FILTER_RANGE", "count only these launches of each, such as 1 5-8", NULL),

    SWITCH("disable-signal-handlers", 0, NULL, NO_EFFECT "gputap installs none"),
    VALUE("perfetto-buffer-size", 0, NULL, NO_EFFECT "there is no buffer that could overflow", NULL),
    VALUE("perfetto-shmem-size-hint", 0, NULL, "the same", NULL),
    VALUE("perfetto-buffer-fill-policy", 0, NULL, "the same", " discard ring_buffer "),
    VALUE("perfetto-backend", 0, "PERFETTO_BACKEND", "", " inprocess "),
    SWITCH("suppress-marker-preload", 0, NULL, NULL),
    SWITCH("readlink", 0, NULL, NULL),
    SWITCH("realpath", 0, NULL, NULL),

    LACKING("replay-mode", 0, GT_V3_VALUE, NULL, "kernel replay"),
    LACKING("kernel-replay-*", 0, GT_V3_SWITCH, NULL, "kernel replay"),
    LACKING("spm*", 0, GT_V3_LIST, NULL, "streaming counters"),
    LACKING("pc-sampling-beta-enabled", 0, GT_V3_SWITCH, NULL, SAMPLING),
    LACKING("pc-sampling-*", 0, GT_V3_VALUE, "PC_SAMPLING_METHOD", SAMPLING),
    LACKING("advanced-thread-trace", 0, GT_V3_SWITCH, "ADVANCED_THREAD_TRACE", THREAD_TRACE),
    LACKING("att", 0, GT_V3_SWITCH, NULL, THREAD_TRACE),
    LACKING("att-*", 0, GT_V3_LIST, NULL, THREAD_TRACE),
    LACKING("rocdecode-trace", 0, GT_V3_SWITCH, NULL, "rocDecode tracing"),
    LACKING("rocjpeg-trace", 0, GT_V3_SWITCH, NULL, "rocJPEG tracing"),
    LACKING("rocshmem-trace", 0, GT_V3_SWITCH, NULL, "rocSHMEM tracing"),
    LACKING("hipfile-trace", 0, GT_V3_SWITCH, NULL, "hipFile tracing"),
    LACKING("ompt-*", 0, GT_V3_SWITCH, NULL, "OpenMP tracing"),
    LACKING("kfd-*", 0, GT_V3_SWITCH, NULL, "tracing of the kernel driver's events"),
    LACKING("hip-event-trace", 0, GT_V3_SWITCH, NULL, "records of events' barriers"),
    LACKING("selected-regions-ref-count", 0, GT_V3_SWITCH, "SELECTED_REGIONS_REF_COUNT", "counting of nested pauses"),
    LACKING("process-sync", 0, GT_V3_SWITCH, "PROCESS_SYNC", "a wait for other ranks' files"),
    LACKING("output-config", 0, GT_V3_SWITCH, "OUTPUT_CONFIG_FILE", "a file of AMD's internal settings"),
    LACKING("benchmark-mode", 0, GT_V3_VALUE, "BENCHMARK_MODE", "AMD's benchmark modes"),
    LACKING("rocm-root", 0, GT_V3_VALUE, NULL, "a use for AMD's own tool libraries"),
    LACKING("sdk-*", 0, GT_V3_VALUE, NULL, "a use for AMD's own tool libraries"),
    LACKING("pid", 'p', GT_V3_VALUE, NULL, "a way to attach; start the program under 'gputap record --paused'"),
    LACKING("attach*", 0, GT_V3_VALUE, NULL, "a way to attach; start the program under 'gputap record --paused'"),
    {0},
};
/* clang-format on */
_Static_assert(GT_COUNT(gt_v3_options) <= GT_V3_MOST_OPTIONS, "a job has no room for the options");

static bool is_named(const char *pattern, const char *name)
{
    for (; *pattern && *pattern != '*'; pattern++, name++)
        if (*pattern != (*name == '_' ? '-' : tolower((unsigned char)*name)))
            return false;
    return *pattern || !*name;
}

const struct gt_v3_option *gt_v3_find(const char *name, struct gt_error *error)
{
    for (const struct gt_v3_option *option = gt_v3_options; option->name; option++)
        if (is_named(option->name, name))
            return option;
    gt_fail(error, "is an unknown option");
    return NULL;
}

const char *gt_v3_get(const struct gt_v3_job *job, const char *name)
{
    struct gt_error unused;
    return job->values[gt_v3_find(name, &unused) - gt_v3_options];
}

bool gt_v3_is_on(const struct gt_v3_job *job, const char *name)
{
    const char *value = gt_v3_get(job, name);
    return value && *value == '1';
}

static bool is_choice(const char *choices, const char *value)
{
    char *word = gt_format(" %s ", value);
    bool found = !strchr(value, ' ') && strcasestr(choices, word);
    free(word);
    return found;
}

bool gt_v3_set(struct gt_v3_job *job, const struct gt_v3_option *option, const char *value,
               struct gt_error *error)
{
    bool is_on = true;
    if (option->form == GT_V3_SWITCH && !gt_parse_boolean(value, &is_on))
        return gt_fail(error, "takes true or false, not '%s'", value);
    if (option->lacking && is_on)
        return gt_fail(error, "cannot be honoured: gputap lacks %s", option->lacking);
    if (option->choices && !is_choice(option->choices, value))
        return gt_fail(error, "takes one of%s- not '%s'", option->choices, value);
    char **place = &job->values[option - gt_v3_options], *before = *place;
    if (strlen(value) + (before ? strlen(before) : 0) > MOST_VALUE_BYTES)
        return gt_fail(error, "is longer than %d bytes", MOST_VALUE_BYTES);
    if (option->form == GT_V3_SWITCH)
        value = is_on ? "1" : "0";
    *place = option->form == GT_V3_LIST && before
                 ? gt_format("%s" GT_V3_SEPARATOR "%s", before, value)
                 : gt_format("%s", value);
    for (char *letter = *place; option->choices && *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    free(before);
    return true;
}
