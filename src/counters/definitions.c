#include "counters/definitions.h"

#include "support/document.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_MEBIBYTES = 4, LONGEST_NAME = 200, LONGEST_BLOCK = 15, GREATEST_EVENT = 65535 };

const char *gt_family_of(const char *architecture)
{
    static const struct {
        const char *start, *family;
    } families[] = {
        {"gfx94", "gfx942"}, {"gfx10", "gfx10"}, {"gfx11", "gfx11"}, {"gfx120", "gfx12"}};
    for (size_t i = 0; i < GT_COUNT(families); i++)
        if (!strncmp(architecture, families[i].start, strlen(families[i].start)))
            return families[i].family;
    return architecture;
}

static bool is_name(const char *text, size_t longest)
{
    size_t length = 0;
    while (isalnum((uint8_t)text[length]) || text[length] == '_')
        length++;
    return length && length <= longest && !text[length] && !isdigit((uint8_t)*text);
}

bool gt_check_definition(struct gt_metric *metric, const char *event, struct gt_error *error)
{
    bool has_block = metric->block && *metric->block;
    bool has_expression = metric->expression && *metric->expression;
    char *end = NULL;
    unsigned long number = event && isdigit((uint8_t)*event)
                               ? strtoul(event, &end, tolower((uint8_t)event[1]) == 'x' ? 16 : 10)
                               : 0;
    const char *fault = NULL;
    if (!metric->name || !is_name(metric->name, LONGEST_NAME))
        fault = "needs a name of up to 200 letters, digits and underscores";
    else if (has_block == has_expression)
        fault = "needs either a block and an event, or an expression";
    else if (has_block && !is_name(metric->block, LONGEST_BLOCK))
        fault = "needs a block such as SQ";
    else if (has_block && (!end || *end || number > GREATEST_EVENT))
        fault = "needs an event from 0 to 65535";
    if (fault)
        return gt_fail(error, "%s:%zu: %.80s %s", metric->file, metric->line,
                       metric->name ? metric->name : "a counter", fault);
    metric->event = (uint32_t)number;
    if (has_block)
        metric->type = GT_MEASURED_COUNTER;
    for (char *letter = metric->block; has_block && *letter; letter++)
        *letter = (char)toupper((uint8_t)*letter);
    return true;
}

char *gt_load_definition_file(struct gt_metrics *metrics, const char **path, struct gt_error *error)
{
    *path = *GT_PUSH(&metrics->files) = gt_allocated(strdup(*path));
    return gt_load_text(*path, MOST_MEBIBYTES, error);
}

bool gt_read_definitions(struct gt_metrics *metrics, const char *path, const char *text,
                         struct gt_error *error)
{
    const char *at = text;
    while (*(at += strspn(at, " \t\r\n")) == '#' && strncmp(at, "#include", 8) != 0)
        at += strcspn(at, "\n");
    return (*at == '<' || *at == '#' ? gt_read_xml_definitions
                                     : gt_read_yaml_definitions)(metrics, path, text, error);
}

static bool read_file(struct gt_metrics *metrics, const char *path, struct gt_error *error)
{
    char *text = gt_load_definition_file(metrics, &path, error);
    bool is_good = text && gt_read_definitions(metrics, path, text, error);
    free(text);
    return is_good;
}

/* Reads the newest format that the folder has. *found stays false if it has none. */
static bool read_folder(struct gt_metrics *metrics, const char *folder, bool *found,
                        struct gt_error *error)
{
    static const char *const formats[][2] = {{"config.yaml"},
                                             {"counter_defs.yaml"},
                                             {"basic_counters.xml", "derived_counters.xml"},
                                             {"metrics.xml"}};
    bool is_good = true;
    for (size_t i = GT_HAVE_YAML ? 0 : 2; !*found && i < GT_COUNT(formats); i++)
        for (size_t part = 0; is_good && part < 2 && formats[i][part]; part++) {
            char *path = gt_format("%s/%s", folder, formats[i][part]);
            if (!access(path, F_OK)) {
                *found = true;
                is_good = read_file(metrics, path, error);
            }
            free(path);
        }
    return is_good;
}

static bool read_installed(struct gt_metrics *metrics, struct gt_error *error)
{
    static const char *const folders[] = {"share/rocprofiler-sdk", "libexec/rocprofiler/counters",
                                          "lib/rocprofiler"};
    const char *named = getenv("ROCPROFILER_METRICS_PATH"), *rocm = getenv("ROCM_PATH");
    bool found = false, is_good = true;
    struct stat status;
    if (named && *named && (stat(named, &status) || !S_ISDIR(status.st_mode)))
        return read_file(metrics, named, error);
    if (named && *named)
        return read_folder(metrics, named, &found, error) &&
               (found ||
                gt_fail(error, "ROCPROFILER_METRICS_PATH: %s has no counter definitions", named));
    for (size_t i = 0; !found && i < GT_COUNT(folders); i++) {
        char *folder = gt_format("%s/%s", rocm && *rocm ? rocm : "/opt/rocm", folders[i]);
        is_good = read_folder(metrics, folder, &found, error);
        free(folder);
    }
    return is_good;
}

/* ROCm's own files have metrics for counters that a GPU lacks, so only the user's must all work. */
static bool read_users(struct gt_metrics *metrics, const char *path, struct gt_error *error)
{
    size_t first_file = metrics->files.count;
    bool is_good = read_file(metrics, path, error);
    for (size_t i = 0; is_good && i < metrics->list.count; i++)
        if (metrics->list.items[i]->file == metrics->files.items[first_file])
            is_good = gt_resolve_metric(metrics, metrics->list.items[i], error);
    return is_good;
}

bool gt_load_metrics(struct gt_metrics *metrics, const char *architecture, const char *users_file,
                     struct gt_error *error)
{
    *metrics = (struct gt_metrics){0};
    /* A target id may go on with features, as in gfx90a:xnack-. */
    for (size_t i = 0; i + 1 < sizeof metrics->architecture && isalnum((uint8_t)architecture[i]);
         i++)
        metrics->architecture[i] = (char)tolower((uint8_t)architecture[i]);
    gt_add_built_in_metrics(metrics);
    if (!read_installed(metrics, error) || (users_file && !read_users(metrics, users_file, error)))
        return false;
    for (size_t i = 0; i < metrics->list.count; i++)
        if (metrics->list.items[i]->type == GT_MEASURED_COUNTER)
            return true;
    return gt_fail(error,
                   "no counters are defined for '%.40s'; " GT_BUILT_IN_ARCHITECTURES
                   " are built in, and ROCM_PATH names a ROCm that may have more",
                   architecture);
}
