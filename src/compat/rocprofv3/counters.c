#include "compat/rocprofv3/counters.h"

#include "analyze/counter_list.h"
#include "cli/cli.h"
#include "counters/definitions.h"
#include "counters/topology.h"
#include "support/text.h"

#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLANKS " \t\r"

char *gt_counters_of_line(char *line)
{
    line[strcspn(line, "#")] = '\0';
    line += strspn(line, BLANKS);
    if (strncasecmp(line, "pmc", strlen("pmc")) != 0)
        return NULL;
    line += strlen("pmc");
    char *names = line + strspn(line, BLANKS ":");
    for (char *end = names + strlen(names); end > names && strchr(BLANKS, end[-1]);)
        *--end = '\0';
    return names > line ? names : NULL;
}

bool gt_want_counters(struct gt_request *request, const char *lines, struct gt_error *error)
{
    if (!lines)
        return true;
    bool has_line = false;
    for (char *rest = gt_keep(request, gt_format("%s", lines)); rest;) {
        const char *names = gt_counters_of_line(strsep(&rest, "\n"));
        has_line |= names != NULL;
        if (!names || !*names)
            continue;
        if (request->counters.list_count == GT_MOST_COUNTER_GROUPS)
            return gt_fail(error, "there may be up to %d groups of counters",
                           GT_MOST_COUNTER_GROUPS);
        request->counter_lists[request->counters.list_count++] = names;
        request->recording.settings.capture |= GT_CAPTURE_KERNELS;
    }
    request->counters.lists = request->counter_lists;
    return has_line ||
           gt_fail(error, "'%.80s' is not a line of counters such as 'pmc: SQ_WAVES'", lines);
}

/* AMD's launcher hands its library the text of the file. The caller frees the path. */
static char *definitions_path(int *descriptor)
{
    const char *text = gt_variable("ROCPROF_EXTRA_COUNTERS_CONTENTS", NULL);
    const char *path = gt_variable(GT_DEFINITIONS_VARIABLE, NULL);
    *descriptor = text && !path ? memfd_create("extra counters", MFD_CLOEXEC) : -1;
    if (*descriptor >= 0 && dprintf(*descriptor, "%s", text) > 0)
        return gt_format("/proc/self/fd/%d", *descriptor);
    return path ? gt_format("%s", path) : NULL;
}

bool gt_plan_recording(const struct gt_request *request, struct gt_recording_options *options,
                       struct gt_error *error)
{
    struct gt_counter_request counters = request->counters;
    *options = request->recording;
    if (!counters.list_count)
        return true;
    int descriptor;
    char *definitions = definitions_path(&descriptor);
    counters.definitions = definitions;
    bool is_planned = gt_plan_counting(&counters, &options->counting, error);
    free(definitions);
    if (descriptor >= 0)
        close(descriptor);
    return is_planned &&
           (options->counting.passes <= counters.list_count ||
            gt_fail(
                error,
                "these counters do not fit in one pass; 'gputap counters --plan LIST' divides "
                "them, and 'gputap record --counters LIST --replay application' runs the passes"));
}

bool gt_check_request(const struct gt_dialect *dialect, struct gt_error *error)
{
    const struct gt_request *request = gt_read_request(dialect, error);
    struct gt_recording_options options = {0};
    bool is_good = request && gt_plan_recording(request, &options, error);
    free(options.counting.file.items);
    return is_good;
}

static void print_field(const char *before, const json_object *row, const char *key)
{
    char *text = gt_format("%s", gt_get_text(row, key));
    for (char *at = text; (at = strpbrk(at, "\r\n\t"));)
        *at = ' ';
    char *printable = gt_printable(text, strlen(text));
    printf("%s%s", before, printable);
    free(printable);
    free(text);
}

static void print_counter(const struct gt_dialect *dialect, const char *architecture, size_t gpu,
                          const json_object *row)
{
    bool is_derived = gt_get(row, "expression");
    if (dialect == &gt_rocprofv3) {
        print_field("Counter_Name        :\t", row, "name");
        print_field("\nDescription         :\t", row, "description");
        print_field(is_derived ? "\nExpression          :\t" : "\nBlock               :\t", row,
                    is_derived ? "expression" : "block");
        puts("\n\n");
        return;
    }
    printf("\n  %s:%zu : %s", architecture, gpu, gt_get_text(row, "name"));
    print_field(" : ", row, "description");
    print_field(is_derived ? "\n      " : "\n      block ", row, is_derived ? "name" : "block");
    if (is_derived)
        print_field(" = ", row, "expression");
    puts("");
}

int gt_list_available(const struct gt_dialect *dialect)
{
    gt_amd_gpus gpus = gt_list_amd_gpus();
    int status =
        gpus.count ? 0 : gt_failure("there is no AMD GPU here, and gputap counts on no other");
    for (size_t gpu = 0; gpu < gpus.count; gpu++) {
        const char *architecture = gpus.items[gpu].architecture;
        struct gt_metrics metrics;
        struct gt_error error;
        if (gt_load_metrics(&metrics, architecture, gt_variable(GT_DEFINITIONS_VARIABLE, NULL),
                            &error)) {
            json_object *list = gt_list_counters(&metrics, (char *[]){NULL});
            const json_object *rows = gt_get(list, "counters");
            if (dialect == &gt_rocprofv3)
                printf("GPU:%zu\nName:%s\n", gpu, architecture);
            for (size_t i = 0; i < gt_length(rows); i++)
                print_counter(dialect, architecture, gpu, gt_item(rows, i));
            json_object_put(list);
        } else {
            status = gt_failure("%s", error.text);
        }
        gt_free_metrics(&metrics);
    }
    free(gpus.items);
    return fflush(stdout) ? gt_failure("cannot write the list: %m") : status;
}
