/* rocprofv3's command line, which comes down to ROCPROF_ variables for each job. */
#include "cli/cli.h"
#include "collect/launch.h"
#include "compat/rocprofv3/counters.h"
#include "compat/rocprofv3/keys.h"
#include "compat/rocprofv3/v3_options.h"
#include "ring/environment.h"
#include "support/ranks.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Of the command line and files that we follow. */
#define AMD_VERSION "1.0.0"
#define KOKKOS_CONNECTOR "lib/gputap/rocm/lib/rocprofiler-sdk/librocprofiler-sdk-tool-kokkosp.so"

enum { HELP_COLUMN = 36, NOT_FOUND = 127 };

static struct gt_v3_job command_line;
static gt_v3_jobs jobs, passes; /* the latter of a repeated --pmc */

static int print_help(void)
{
    puts("usage: rocprofv3 [OPTION...] -- PROGRAM [ARGUMENT...]\n\n"
         "gputap's replacement for AMD's rocprofv3. A switch may be followed by true or false.\n");
    for (const struct gt_v3_option *option = gt_v3_options; option->name; option++) {
        if (!option->help)
            continue;
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s%s", option->name, (const char *[]){"", " X", " X..."}[option->form]);
        printf("%*s%s%s\n", GT_MAX(HELP_COLUMN - width, 1), "",
               option->choices ? option->choices + 1 : "", option->help);
    }
    puts("\nexample: rocprofv3 --kernel-trace --stats -f csv -d out -- ./app");
    return EXIT_SUCCESS;
}

/* Finds the option in a word, and leaves the name alone in it. *value is what was attached. */
static const struct gt_v3_option *find_option(char *word, const char **value,
                                              struct gt_error *error)
{
    char *end = word[1] == '-' ? word + strcspn(word, "=") : word + 1 + (word[1] != '\0');
    *value = *end ? end + (*end == '=') : NULL;
    if (word[1] == '-') {
        *end = '\0';
        return gt_v3_find(word + 2, error);
    }
    for (const struct gt_v3_option *option = gt_v3_options; option->name; option++)
        if (option->letter && option->letter == word[1])
            return option;
    gt_fail(error, "is an unknown option");
    return NULL;
}

static bool is_value(const char *word)
{
    return word && (word[0] != '-' || !word[1]);
}

static void move_counters_to_pass(void)
{
    struct gt_error unused;
    size_t place = gt_v3_find("pmc", &unused) - gt_v3_options;
    if (!command_line.values[place])
        return;
    struct gt_v3_job *pass = GT_PUSH(&passes);
    *pass = (struct gt_v3_job){.folder = "pass"};
    pass->values[place] = command_line.values[place];
    command_line.values[place] = NULL;
}

/* Moves *arguments past one option and its values. */
static bool parse_option(char *word, char ***arguments, struct gt_error *error)
{
    const char *value;
    if (is_value(word))
        return gt_fail(error, "is no option; write -- before the program");
    const struct gt_v3_option *option = find_option(word, &value, error);
    if (!option)
        return false;
    if (!strcmp(option->name, "pmc"))
        move_counters_to_pass();
    if (option->form == GT_V3_LIST) {
        free(command_line.values[option - gt_v3_options]);
        command_line.values[option - gt_v3_options] = NULL;
    }
    if (value)
        return gt_v3_set(&command_line, option, value, error);
    if (!is_value(**arguments))
        return option->form == GT_V3_SWITCH || option->lacking
                   ? gt_v3_set(&command_line, option, "1", error)
                   : gt_fail(error, "needs a value");
    do
        if (!gt_v3_set(&command_line, option, *(*arguments)++, error))
            return false;
    while (option->form == GT_V3_LIST && is_value(**arguments));
    return true;
}

static bool merge_command_line(struct gt_v3_job *job, struct gt_error *error)
{
    for (size_t i = 0; gt_v3_options[i].name; i++) {
        const char *given = command_line.values[i];
        if (given && job->values[i] && strcmp(given, job->values[i]) != 0)
            return gt_fail(error, "--%s is '%s' on the command line and '%s' in %s",
                           gt_v3_options[i].name, given, job->values[i],
                           gt_v3_get(&command_line, "input"));
        if (given && !job->values[i])
            job->values[i] = gt_format("%s", given);
    }
    return true;
}

/* What was set explicitly wins. */
static void open_umbrellas(struct gt_v3_job *job)
{
#define BOTH                                                                        \
    "marker-trace", "kernel-trace", "memory-copy-trace", "memory-allocation-trace", \
        "scratch-memory-trace", "rccl-trace"
    static const char *const umbrellas[][10] = {
        {"sys-trace", "hip-trace", "hsa-trace", BOTH},
        {"runtime-trace", "hip-runtime-trace", BOTH},
        {"kokkos-trace", "marker-trace", "kernel-rename"},
        {"hip-trace", "hip-runtime-trace", "hip-compiler-trace"},
        {"hsa-trace", "hsa-core-trace", "hsa-amd-trace", "hsa-image-trace", "hsa-finalizer-trace"},
    };
    struct gt_error unused;
    for (size_t i = 0; i < GT_COUNT(umbrellas); i++)
        for (const char *const *name = umbrellas[i] + 1; *name && gt_v3_is_on(job, umbrellas[i][0]);
             name++)
            if (!gt_v3_get(job, *name))
                gt_v3_set(job, gt_v3_find(*name, &unused), "1", &unused);
}

static void set_variable(const char *name, char *value)
{
    char *whole_name = gt_format("ROCPROF_%s", name);
    gt_allocated(setenv(whole_name, value, 1) ? NULL : value);
    free(whole_name);
    free(value);
}

static char *joined(const char *start, const char *list, const char *separator)
{
    gt_buffer text = {0};
    gt_append(&text, start, strlen(start));
    for (; *list; list++)
        gt_append(&text, *list == *GT_V3_SEPARATOR ? separator : list,
                  *list == *GT_V3_SEPARATOR ? strlen(separator) : 1);
    *GT_PUSH(&text) = '\0';
    return (char *)text.items;
}

static char *variable_text(const struct gt_v3_option *option, const char *value)
{
    if (!strcmp(option->name, "pmc"))
        return joined("pmc: ", value, " ");
    if (!strcmp(option->name, "pmc-groups"))
        return joined("pmc: ", value, "\npmc: ");
    return joined("", value, strcmp(option->name, "summary-groups") ? "," : "##@@##");
}

/* The variable has nanoseconds. */
static bool set_periods(const char *list, const char *unit, struct gt_error *error)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"sec", 1e9},  {"hour", 3600e9}, {"min", 60e9},
                 {"msec", 1e6}, {"usec", 1e3},    {"nsec", 1}};
    size_t chosen = 0;
    while (unit && strcmp(unit, units[chosen].name) != 0)
        chosen++;
    char *text = gt_format("%s", "");
    for (const char *period = list; *period; period += strspn(period, GT_V3_SEPARATOR)) {
        char *end;
        double delay = strtod(period, &end), length = *end == ':' ? strtod(end + 1, &end) : -1;
        long repeats = *end == ':' && end[1] ? strtol(end + 1, &end, 10) : -1;
        if (!(delay >= 0 && length > 0 && repeats >= 0) || !strchr(GT_V3_SEPARATOR, *end)) {
            free(text);
            return gt_fail(error, "--collection-period: '%.*s' is not DELAY:LENGTH:REPEATS",
                           (int)strcspn(period, GT_V3_SEPARATOR), period);
        }
        char *longer = gt_format("%s%.0f:%.0f:%ld;", text, delay * units[chosen].ns,
                                 length * units[chosen].ns, repeats);
        free(text);
        text = longer;
        period = end;
    }
    set_variable("COLLECTION_PERIOD", text);
    return true;
}

static bool connect_kokkos(struct gt_error *error)
{
    if (gt_variable("KOKKOS_TOOLS_LIBS", NULL))
        return gt_fail(
            error, "--kokkos-trace: Kokkos loads one tool, and KOKKOS_TOOLS_LIBS names another");
    char *library = gt_installed_path(KOKKOS_CONNECTOR);
    setenv("KOKKOS_TOOLS_LIBS", library, 1);
    free(library);
    return true;
}

static bool set_variables(const struct gt_v3_job *job, size_t pass, struct gt_error *error)
{
    for (size_t i = 0; gt_v3_options[i].name; i++) {
        const struct gt_v3_option *option = &gt_v3_options[i];
        if (job->values[i] && option->variable)
            set_variable(option->variable, variable_text(option, job->values[i]));
    }
    if (gt_v3_get(job, "pmc") || gt_v3_get(job, "pmc-groups"))
        set_variable("COUNTER_COLLECTION", gt_format("1"));
    if (gt_v3_get(job, "extra-counters"))
        setenv(GT_DEFINITIONS_VARIABLE, gt_v3_get(job, "extra-counters"), 1);
    if (job->folder)
        set_variable("OUTPUT_PATH", gt_format("%s/%s_%zu", gt_variable("ROCPROF_OUTPUT_PATH", "."),
                                              job->folder, pass));
    if (gt_v3_is_on(job, "mangled-kernels"))
        set_variable("DEMANGLE_KERNELS", gt_format("0"));
    const char *least = gt_v3_get(job, "minimum-output-data"),
               *periods = gt_v3_get(job, "collection-period");
    if (least && least[strspn(least, "0123456789")])
        return gt_fail(error, "--minimum-output-data takes a number of KB, not '%s'", least);
    if (least)
        set_variable("MINIMUM_OUTPUT_BYTES", gt_format("%llu", strtoull(least, NULL, 10) << 10));
    const char *preload = gt_v3_get(job, "preload") ? gt_v3_get(job, "preload")
                                                    : gt_variable("ROCPROF_PRELOAD", NULL);
    if (preload) {
        char *first = joined("", preload, ":"),
             *all = gt_format("%s:%s", first, gt_variable("LD_PRELOAD", ""));
        setenv("LD_PRELOAD", all, 1);
        free(first);
        free(all);
    }
    if (gt_v3_is_on(job, "kokkos-trace") && !connect_kokkos(error))
        return false;
    return !periods || set_periods(periods, gt_v3_get(job, "collection-period-unit"), error);
}

/* Gives the process the user's environment with the job's variables on top. */
static bool enter_job(size_t index, struct gt_error *error)
{
    static char **original;
    if (!original) {
        size_t count = 0;
        while (environ[count])
            count++;
        original =
            memcpy(gt_zeroed(count + 1, sizeof *original), environ, count * sizeof *original);
    }
    clearenv();
    for (char **entry = original; *entry; entry++)
        putenv(*entry);
    return set_variables(&jobs.items[index], index + 1, error);
}

static bool check_job(size_t index, struct gt_error *error)
{
    struct gt_v3_job *job = &jobs.items[index];
    if (!merge_command_line(job, error))
        return false;
    open_umbrellas(job);
    const char *ranks = gt_v3_get(job, "profile-mpi-ranks");
    bool unused;
    if (ranks && !gt_find_rank(ranks, 0, &unused))
        return gt_fail(error, "--profile-mpi-ranks: '%s' is not a list of ranks such as 0-3,8",
                       ranks);
    return enter_job(index, error) && gt_check_request(&gt_rocprofv3, error);
}

static void explain(const struct gt_v3_job *job)
{
    const char *level = gt_v3_get(job, "log-level");
    bool is_talkative = level && strstr("info trace env config", level);
    for (char **entry = environ; is_talkative && *entry; entry++)
        if (!strncmp(*entry, "ROCPROF_", strlen("ROCPROF_")))
            gt_inform("%s", *entry);
    if (!gt_v3_get(job, "pmc") && !gt_v3_get(job, "pmc-groups") &&
        (gt_v3_get(job, "kernel-include-regex") || gt_v3_get(job, "kernel-exclude-regex") ||
         gt_v3_get(job, "kernel-iteration-range")))
        gt_inform(
            "as with AMD, kernel filters do not apply to tracing; 'gputap record --kernel' does");
}

/* Returns a status as from waitpid. */
static int run_job(size_t index, char **program)
{
    struct gt_error error;
    const struct gt_v3_job *job = &jobs.items[index];
    const char *ranks = gt_v3_get(job, "profile-mpi-ranks");
    bool is_traced = true;
    enter_job(index, &error);
    explain(job);
    if (gt_v3_is_on(job, "echo")) {
        for (char **word = program; *word; word++)
            printf("%s'%s'%s", word == program ? "command: [" : "", *word, word[1] ? ", " : "]\n");
        return 0;
    }
    int32_t rank = gt_rocprof_rank(gt_rank());
    if (ranks && rank >= 0)
        gt_find_rank(ranks, rank, &is_traced);
    if (is_traced)
        return gt_run_request(&gt_rocprofv3, program);
    pid_t child = index + 1 < jobs.count ? fork() : 0;
    int status = W_EXITCODE(NOT_FOUND, 0);
    if (!child) {
        execvp(*program, program);
        gt_inform("cannot run %s: %m", *program);
        _exit(NOT_FOUND);
    }
    waitpid(child, &status, 0);
    return status;
}

int gt_rocprofv3_main(char **arguments)
{
    struct gt_error error;
    while (*arguments && strcmp(*arguments, "--") != 0) {
        char *word = *arguments++;
        if (!parse_option(word, &arguments, &error))
            return gt_usage_error("rocprofv3: %s %s", word, error.text);
    }
    char **program = arguments + (*arguments != NULL);
    if (gt_v3_is_on(&command_line, "help"))
        return print_help();
    if (gt_v3_is_on(&command_line, "version"))
        return printf("%20s: " AMD_VERSION "\n%20s: " GT_VERSION "\n", "version",
                      "gputap_version") < 0;
    const char *input = gt_v3_get(&command_line, "input");
    if (input && !gt_v3_read_input(input, &jobs, &error))
        return gt_usage_error("%s", error.text);
    if (passes.count)
        move_counters_to_pass();
    for (size_t i = 0; i < passes.count; i++)
        *GT_PUSH(&jobs) = passes.items[i];
    if (!jobs.count)
        *GT_PUSH(&jobs) = (struct gt_v3_job){0};
    for (size_t i = 0; i < jobs.count; i++) {
        jobs.items[i].folder =
            jobs.count > 1 && !jobs.items[i].folder ? "pass" : jobs.items[i].folder;
        if (!check_job(i, &error))
            return jobs.count > 1 ? gt_usage_error("rocprofv3: run %zu: %s", i + 1, error.text)
                                  : gt_usage_error("rocprofv3: %s", error.text);
    }
    if (gt_v3_is_on(jobs.items, "list-avail")) {
        enter_job(0, &error);
        int status = gt_list_available(&gt_rocprofv3);
        if (status || !*program)
            return status;
    }
    if (!*program)
        return gt_usage_error(
            "rocprofv3 needs a program, as in 'rocprofv3 --kernel-trace -- ./app'");
    int status = 0;
    for (size_t i = 0; i < jobs.count && !WIFSIGNALED(status); i++) {
        int own = run_job(i, program);
        status = own ? own : status;
    }
    gt_exit_like(status);
}
