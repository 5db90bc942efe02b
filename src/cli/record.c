/* gputap record, and gputap collect, by which a guest starts a recording where it finds none. The
 * options are the same: collect takes them from variables, which record sets. */
#include "analyze/summary.h"
#include "cli/cli.h"
#include "collect/replay.h"
#include "collect/sampler.h"
#include "ring/environment.h"
#include "support/memory.h"
#include "support/ranks.h"

#include <ctype.h>

#include <regex.h>

#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum option {
    OUTPUT,
    TRACE,
    TORCH,
    STACKS,
    KERNEL,
    RANGE,
    DELAY,
    DURATION,
    PAUSED,
    KEEP_LAST,
    DETAIL_RANKS,
    RING_SIZE,
    COUNTERS,
    REPLAY,
    ITERATIONS,
    DEFINITIONS,
    SAMPLE,
    SAMPLE_INTERVAL,
    OPTION_COUNT
};

#define KINDS "kernels, copies, api, driver, compiler, args, memory, markers, collectives, all"
#define DEFAULT_KINDS "kernels,copies,api,markers"

static const struct gt_option options[OPTION_COUNT] = {
    [OUTPUT] = {"output", 'o', "FILE",
                "the trace, or a folder for it (default: " GT_DEFAULT_TRACE ")"},
    [TRACE] = {"trace", 't', "LIST", "what to record (default: " DEFAULT_KINDS "), out of\n" KINDS},
    [TORCH] = {"torch", 0, NULL, "note the PyTorch operators that launch each kernel and copy"},
    [STACKS] = {"stacks", 0, NULL, "note the host function and line that launch each of them"},
    [KERNEL] = {"kernel", 'k', "REGEX", "record only the kernels whose demangled name has a match"},
    [RANGE] = {"range", 'r', "NAME",
               "record only while a ROCTx or NVTX range of this name is open"},
    [DELAY] = {"delay", 0, "TIME", "start recording this long after the program starts"},
    [DURATION] = {"duration", 0, "TIME", "stop recording after this long; the program runs on"},
    [PAUSED] = {"paused", 0, NULL,
                "wait for gputap start, roctxProfilerResume or cudaProfilerStart"},
    [KEEP_LAST] = {"keep-last", 0, "LIMIT",
                   "keep only the last stretch of this time or size: 30s, 100MB"},
    [DETAIL_RANKS] = {"detail-ranks", 0, "LIST",
                      "keep events for these ranks, such as 0,4-7, and totals for the rest"},
    [RING_SIZE] = {"ring-size", 0, "SIZE", "the buffer of each busy thread (default: 1MB)"},
    [COUNTERS] = {"counters", 0, "LIST", "measure these for each kernel; see gputap counters"},
    [REPLAY] = {"replay", 0, "KIND",
                "'application' runs the program once for each pass of counters"},
    [ITERATIONS] = {"iterations", 0, "LIST",
                    "count only these launches of each kernel, such as 1,5-8"},
    [DEFINITIONS] = {"definitions", 0, "FILE", "add the counters and metrics of this file"},
    [SAMPLE] = {"sample", 0, "LIST",
                "read each GPU over time, also with no program, for\n" GT_SAMPLE_NAMES},
    [SAMPLE_INTERVAL] = {"sample-interval", 0, "TIME", "between readings (default: 50ms)"},
};

static bool parse_kinds(const char *list, uint32_t *capture)
{
    static const struct {
        const char *name;
        uint32_t bits;
    } kinds[] = {{"kernels", GT_CAPTURE_KERNELS},
                 {"copies", GT_CAPTURE_COPIES},
                 {"api", GT_CAPTURE_API},
                 {"driver", GT_CAPTURE_DRIVER},
                 {"compiler", GT_CAPTURE_COMPILER},
                 {"args", GT_CAPTURE_ARGUMENTS},
                 {"memory", GT_CAPTURE_MEMORY},
                 {"markers", GT_CAPTURE_MARKERS},
                 {"collectives", GT_CAPTURE_COLLECTIVES},
                 {"all", GT_CAPTURE_ALL}};
    static const char separators[] = ", \t\r\n";
    for (const char *word = list; *(word += strspn(word, separators));) {
        size_t length = strcspn(word, separators), i = 0;
        while (i < GT_COUNT(kinds) &&
               (strncasecmp(word, kinds[i].name, length) || kinds[i].name[length]))
            i++;
        if (i == GT_COUNT(kinds))
            return !gt_usage_error("--trace: '%.*s' is none of " KINDS, (int)length, word);
        *capture |= kinds[i].bits;
        word += length;
    }
    if (*capture & GT_CAPTURE_ARGUMENTS && !(*capture & (GT_CAPTURE_DRIVER | GT_CAPTURE_COMPILER)))
        *capture |= GT_CAPTURE_API;

    return *capture || !gt_usage_error("--trace needs one or more of " KINDS);
}

static bool copy_text(const char *option, const char *text, char to[GT_MAX_PATTERN])
{
    if (!*text || strlen(text) >= GT_MAX_PATTERN)
        return !gt_usage_error("%s takes 1 to %d bytes", option, GT_MAX_PATTERN - 1);
    memcpy(to, text, strlen(text) + 1);
    return true;
}

static bool parse_pattern(const char *pattern, struct gt_settings *settings)
{
    regex_t compiled;
    if (!copy_text("--kernel", pattern, settings->kernel_pattern))
        return false;
    int code = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    if (code) {
        char reason[128];
        regerror(code, &compiled, reason, sizeof reason);
        return !gt_usage_error("--kernel: '%s' is not a POSIX extended regular expression, such as "
                               "'gemm|attn_.*': %s",
                               pattern, reason);
    }
    regfree(&compiled);
    settings->capture |= GT_CAPTURE_KERNELS;
    return true;
}

static bool is_above_zero(const char *option, uint64_t value)
{
    return value || !gt_usage_error("%s must be more than 0", option);
}

/* A small m is minutes, and a capital one megabytes. */
static bool parse_retention(const char *text, struct gt_plan *plan)
{
    bool parsed = strpbrk(text, "bBkKMgGtT") ? gt_parse_size("keep-last", text, &plan->keep_bytes)
                                             : gt_parse_time("keep-last", text, &plan->keep_ns);
    return parsed && is_above_zero("--keep-last", plan->keep_bytes | plan->keep_ns);
}

static bool parse_ranks(const char *list, struct gt_plan *plan)
{
    bool ignored;
    if (!gt_find_rank(list, 0, &ignored))
        return !gt_usage_error("--detail-ranks: '%s' is not a list of ranks such as 0,4-7", list);
    return copy_text("--detail-ranks", list, plan->detail_ranks);
}

static bool parse_ring_size(const char *text, uint32_t *ring_bytes)
{
    uint64_t bytes;
    if (!gt_parse_size("ring-size", text, &bytes))
        return false;
    if (bytes < GT_LEAST_RING_BYTES || bytes > GT_MAX_RING_BYTES)
        return !gt_usage_error("--ring-size must be from %dKB to %dGB", GT_LEAST_RING_BYTES >> 10,
                               GT_MAX_RING_BYTES >> 30);
    *ring_bytes = (uint32_t)gt_next_mapping(0, bytes);
    return true;
}

static bool parse_samples(const char *const *values, struct gt_plan *plan)
{
    struct gt_error error;
    if (!values[SAMPLE])
        return !values[SAMPLE_INTERVAL] || !gt_usage_error("--sample-interval needs --sample");
    if (!gt_parse_samples(values[SAMPLE], &plan->samples, &error))
        return !gt_usage_error("--sample: %s", error.text);
    return gt_parse_time("sample-interval",
                         values[SAMPLE_INTERVAL] ? values[SAMPLE_INTERVAL] : "50ms",
                         &plan->sample_interval_ns) &&
           (plan->sample_interval_ns >= GT_MILLISECOND ||
            !gt_usage_error("--sample-interval must be 1ms or more"));
}

static bool parse(const char *const *values, struct gt_recording_options *parsed)
{
    struct gt_settings *settings = &parsed->settings;
    struct gt_plan *plan = &parsed->plan;
    uint64_t delay_ns = 0;
    *parsed = (struct gt_recording_options){.settings.ring_bytes = GT_DEFAULT_RING_BYTES};
    if ((values[OUTPUT] && !*values[OUTPUT] && gt_usage_error("--output needs a name")) ||
        !parse_kinds(values[TRACE] ? values[TRACE] : DEFAULT_KINDS, &settings->capture) ||
        (values[KERNEL] && !parse_pattern(values[KERNEL], settings)) ||
        (values[RANGE] && !copy_text("--range", values[RANGE], settings->range_name)) ||
        (values[DELAY] && !gt_parse_time("delay", values[DELAY], &delay_ns)) ||
        (values[DURATION] && !(gt_parse_time("duration", values[DURATION], &plan->duration_ns) &&
                               is_above_zero("--duration", plan->duration_ns))) ||
        (values[KEEP_LAST] && !parse_retention(values[KEEP_LAST], plan)) ||
        (values[DETAIL_RANKS] && !parse_ranks(values[DETAIL_RANKS], plan)) ||
        !parse_samples(values, plan) ||
        (values[RING_SIZE] && !parse_ring_size(values[RING_SIZE], &settings->ring_bytes)))
        return false;
    settings->capture |= (values[TORCH] ? GT_CAPTURE_OPERATORS | GT_CAPTURE_KERNELS : 0) |
                         (values[STACKS] ? GT_CAPTURE_STACKS | GT_CAPTURE_KERNELS : 0);
    /* With --paused, the duration counts from gputap start alone. */
    uint64_t length_ns = plan->duration_ns && !values[PAUSED] ? plan->duration_ns : UINT64_MAX;
    if (delay_ns || length_ns != UINT64_MAX)
        plan->periods[plan->period_count++] = (struct gt_period){delay_ns, length_ns, 1};
    parsed->holds =
        (values[RANGE] ? GT_HOLD_OUTSIDE_RANGE : 0) | (values[PAUSED] ? GT_HOLD_PAUSED : 0);
    return true;
}

static bool parse_counters(const char *const *values, struct gt_recording_options *parsed)
{
    for (enum option option = REPLAY; !values[COUNTERS] && option <= DEFINITIONS; option++)
        if (values[option])
            return !gt_usage_error("--%s needs --counters", options[option].name);
    if (!values[COUNTERS])
        return true;
    if (values[REPLAY] && strcasecmp(values[REPLAY], "application") != 0)
        return !gt_usage_error("--replay: 'application' is the only kind that gputap has");
    if (values[DETAIL_RANKS] || (values[REPLAY] && values[KEEP_LAST]))
        return !gt_usage_error("--counters needs each kernel's record, which --%s drops",
                               options[values[DETAIL_RANKS] ? DETAIL_RANKS : KEEP_LAST].name);
    struct gt_counter_request request = {&values[COUNTERS], 1, values[DEFINITIONS],
                                         .iterations = values[ITERATIONS]};
    struct gt_error error;
    if (!gt_plan_counting(&request, &parsed->counting, &error))
        return !gt_usage_error("--counters: %s", error.text);
    parsed->settings.capture |= GT_CAPTURE_KERNELS;
    return parsed->counting.passes == 1 || values[REPLAY] ||
           !gt_usage_error("these counters need %u passes: add '--replay application' to run the "
                           "program that often, or see 'gputap counters --plan LIST'",
                           parsed->counting.passes);
}

/* --keep-last is GPUTAP_KEEP_LAST. */
static char *variable_of(enum option option)
{
    char *name = gt_format("GPUTAP_%s", options[option].name);
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper(*letter));
    return name;
}

/* For processes on other hosts, and those that start after the recording has ended. */
static void export_options(const char *const *values, const char *output)
{
    char *folder = output[0] == '/' ? NULL : getcwd(NULL, 0);
    char *whole_path = gt_format("%s%s%s", folder ? folder : "", folder ? "/" : "", output);
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        char *name = variable_of(option);
        const char *value = option == OUTPUT ? whole_path : values[option];
        if (value)
            setenv(name, options[option].value ? value : "1", 1);
        else
            unsetenv(name);
        free(name);
    }
    unsetenv(GT_ADAPTER_VARIABLE);
    free(whole_path);
    free(folder);
}

static void summarize(const struct gt_run *run)
{
    const char *path = run->output.path;
    struct stat status;
    struct gt_error error;
    if (run->output.aside[0])
        gt_inform("the earlier file of that name is now %s", run->output.aside);
    if (run->output.others_aside)
        gt_inform("an earlier job's other files in that folder now end in .old (%u)",
                  run->output.others_aside);
    /* The disk may be what it waits for, so the trace is not read. */
    if (run->is_stuck)
        gt_inform("the collector does not answer; it or the next gputap command will finish %s",
                  path);
    if (run->is_stuck || (!stat(path, &status) && !S_ISREG(status.st_mode)))
        return;
    struct gt_trace *trace = gt_trace_open(&path, 1, &error);
    if (!trace) {
        gt_inform("%s", error.text);
        return;
    }
    gt_print_summary(stderr, trace, path);
    gt_trace_close(trace);
    if (run->is_outlived)
        gt_inform("other processes of the program still run, and the trace grows until they end");
}

/* Once the program has run, nothing that goes wrong here may change how we end. */
static void exit_like_program(int ignored, void *run)
{
    (void)ignored;
    gt_exit_like(((struct gt_run *)run)->status);
}

static int record(const char *const *values, char **operands, size_t operand_count)
{
    static struct gt_recording_options parsed;
    static struct gt_run run;
    if (!parse(values, &parsed) || !parse_counters(values, &parsed))
        return GT_EXIT_USAGE;
    /* With no program to wait for, one stands in that does nothing. */
    const struct gt_period *period = parsed.plan.periods;
    char seconds[32], *idle[] = {"sleep", seconds, NULL};
    snprintf(seconds, sizeof seconds, "%.3f",
             values[DURATION] && !values[PAUSED]
                 ? ((double)period->delay_ns + (double)period->length_ns) / GT_SECOND
                 : INT32_MAX);
    if (!operand_count && values[SAMPLE])
        operands = idle;
    else if (!operand_count)
        return gt_usage_error("record needs a program to run, as in 'gputap record -- ./app'");
    const char *output = values[OUTPUT] ? values[OUTPUT] : GT_DEFAULT_TRACE;
    export_options(values, output);
    struct gt_error error;
    if (!gt_record_passes(operands, output, &parsed, &run, &error)) {
        gt_inform("%s", error.text);
        return run.failure_status;
    }
    on_exit(exit_like_program, &run);
    if (error.text[0])
        gt_inform("%s", error.text);
    summarize(&run);
    gt_exit_like(run.status);
}

static int collect(const char *const *unused, char **operands, size_t operand_count)
{
    (void)unused;
    (void)operands;
    (void)operand_count;
    static struct gt_recording_options parsed;
    static struct gt_output output;
    const char *values[OPTION_COUNT];
    for (enum option option = 0; option < OPTION_COUNT; option++) {
        char *name = variable_of(option);
        const char *value = getenv(name);
        bool is_off = !value || !*value || (!options[option].value && !strcmp(value, "0"));
        values[option] = is_off ? NULL : value;
        free(name);
    }
    if (!parse(values, &parsed))
        return GT_EXIT_USAGE;
    /* A host that cannot count still records times. */
    parse_counters(values, &parsed);
    struct gt_error error;
    if (!gt_collect_for_guest(values[OUTPUT] ? values[OUTPUT] : GT_DEFAULT_TRACE, &parsed, NULL,
                              &output, &error))
        return gt_failure("%s", error.text);
    if (output.path[0])
        gt_inform("recording to %s", output.path);
    return EXIT_SUCCESS;
}

const struct gt_command gt_record_command = {
    .name = "record",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "Run a program and its children, and write a trace.",
    .example = "gputap record --kernel gemm -o run.gputap -- python serve.py",
    .options = options,
    .option_count = OPTION_COUNT,
    .runs_program = true,
    .run = record,
};

const struct gt_command gt_collect_command = {
    .name = "collect",
    .summary = "Collect for a program that was started without record.",
    .is_hidden = true,
    .run = collect,
};
