/* gputap devices. It records itself starting each runtime and reads the devices from that trace, so
 * they are exactly as any other trace has them. */
#include "cli/cli.h"
#include "collect/probe.h"
#include "support/text.h"
#include "trace/reader.h"

#include <ftw.h>
#include <json-c/json.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { OPTION_JSON, OPTION_PROBE };
static const struct gt_option options[] = {
    [OPTION_JSON] = {"json", 0, NULL, "print JSON"},
    [OPTION_PROBE] = {"probe", 0, NULL, "only start each runtime, and print nothing"},
};

struct row {
    const char *runtime;
    uint32_t index;
    char *id, *name, *product, *platform;
};
typedef GT_ARRAY(struct row) row_list;

static void copy_to_stderr(FILE *file)
{
    char *line = NULL;
    size_t room = 0;
    rewind(file);
    while (getline(&line, &room, file) > 0)
        fputs(line, stderr);
    free(line);
}

/* What the recording and the runtimes print is shown only if it fails. */
static bool record_probe(char *path, struct gt_error *error)
{
    char self[PATH_MAX] = "";
    FILE *output = tmpfile();
    if (!output || readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return gt_fail(error, "cannot start the search for devices: %m");
    char *words[] = {self, "record", "-o", path, "--", self, "devices", "--probe", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDERR_FILENO);
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, self, &actions, NULL, words, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0)
        copy_to_stderr(output);
    fclose(output);
    return status == 0 || gt_fail(error, "a search for devices failed, so some may be missing");
}

static const char *runtime_name(enum gt_api api)
{
    switch (api) {
    case GT_API_OPENCL: return "OpenCL";
    case GT_API_CUDA_RUNTIME:
    case GT_API_CUDA_DRIVER: return "CUDA";
    default: return "AMD";
    }
}

static char *platform_of(const char *properties)
{
    static const char key[] = "platform ";
    if (strncmp(properties, key, strlen(key)) != 0)
        return NULL;
    properties += strlen(key);
    return gt_printable(properties, strcspn(properties, "\n"));
}

static char *printable(const struct gt_trace *trace, enum gt_kind kind, uint32_t index)
{
    const char *text = gt_text(trace, kind, index);
    return gt_printable(text, strlen(text));
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = strcmp(a->runtime, b->runtime);
    if (!order && a->platform && b->platform)
        order = strcmp(a->platform, b->platform);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static row_list read_rows(const struct gt_trace *trace)
{
    row_list rows = {0};
    for (uint32_t i = 1; i <= gt_definition_count(trace, GT_DEVICE); i++) {
        const struct gt_device *device = gt_definition(trace, GT_DEVICE, i);
        if (!device->is_host)
            *GT_PUSH(&rows) = (struct row){
                .runtime = runtime_name(device->record.type),
                .index = device->index,
                .id = printable(trace, GT_STRING, device->identity),
                .name = printable(trace, GT_DEVICE, i),
                .product = printable(trace, GT_STRING, device->product),
                .platform = platform_of(gt_text(trace, GT_STRING, device->properties))};
    }
    if (rows.count)
        qsort(rows.items, rows.count, sizeof *rows.items, compare_rows);
    return rows;
}

static void free_rows(row_list *rows)
{
    for (struct row *row = rows->items; row < rows->items + rows->count; row++) {
        free(row->id);
        free(row->name);
        free(row->product);
        free(row->platform);
    }
    free(rows->items);
}

static void add_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text ? gt_allocated(json_object_new_string(text)) : NULL);
}

static void print_json(const row_list *rows)
{
    json_object *top = gt_allocated(json_object_new_object());
    json_object *list = gt_allocated(json_object_new_array());
    json_object_object_add(top, "devices", list);
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        json_object *device = gt_allocated(json_object_new_object());
        add_text(device, "runtime", row->runtime);
        add_text(device, "platform", row->platform);
        json_object_object_add(device, "index", gt_allocated(json_object_new_int64(row->index)));
        add_text(device, "id", row->id);
        add_text(device, "name", row->name);
        add_text(device, "product", row->product);
        json_object_array_add(list, device);
    }
    puts(json_object_to_json_string_ext(top, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                 JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(top);
}

static void print_table(const row_list *rows)
{
    if (!rows->count) {
        puts("No devices were found: no AMD, CUDA or OpenCL runtime starts and reports one.\n"
             "Check the driver, the library path and variables such as CUDA_VISIBLE_DEVICES.\n"
             "Without a GPU, install PoCL to run OpenCL on the processor.");
        return;
    }
    int width = (int)strlen("Id");
    for (size_t i = 0; i < rows->count; i++)
        width = GT_MAX(width, (int)strlen(rows->items[i].id));
    printf("Runtime  Index  %-*s  Name\n", width, "Id");
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        printf("%-7s  %5u  %-*s  %s", row->runtime, row->index, width, row->id, row->name);
        if (*row->product && strcmp(row->product, row->name) != 0)
            printf(" (%s)", row->product);
        putchar('\n');
    }
}

/* The trace is read as a folder, since under a job launcher its name gains the rank. */
static int list_devices(const char *folder, bool json)
{
    struct gt_error error;
    char *path = gt_format("%s/devices.gputap", folder);
    bool recorded = record_probe(path, &error);
    free(path);
    int status = recorded ? 0 : gt_failure("%s", error.text);
    struct gt_trace *trace = gt_trace_open(&folder, 1, &error);
    if (!trace)
        return status ? status : gt_failure("%s", error.text);
    row_list rows = read_rows(trace);
    gt_trace_close(trace);
    (json ? print_json : print_table)(&rows);
    free_rows(&rows);
    return status;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int run(const char *const *values, char **operands, size_t operand_count)
{
    if (operand_count)
        return gt_usage_error("devices takes no operand, but got '%s'", operands[0]);
    if (values[OPTION_PROBE])
        return gt_start_runtimes() ? 0 : GT_EXIT_FAILURE;
    const char *temporary = getenv("TMPDIR");
    if (!temporary || !*temporary)
        temporary = "/tmp";
    char *folder = gt_format("%s/gputap-devices-XXXXXX", temporary);
    int status;
    if (mkdtemp(folder)) {
        status = list_devices(folder, values[OPTION_JSON] != NULL);
        nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    } else {
        status = gt_failure("cannot make a folder in %s: %m", temporary);
    }
    free(folder);
    return status;
}

const struct gt_command gt_devices_command = {
    .name = "devices",
    .operands = "",
    .summary = "List the AMD, CUDA and OpenCL devices that programs see here",
    .example = "gputap devices --json",
    .options = options,
    .option_count = GT_COUNT(options),
    .run = run,
};
