#include "cli/survey.h"

#include "collect/probe.h"
#include "support/folder.h"
#include "support/text.h"
#include "trace/reader.h"

#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static json_object *printable(const char *text, size_t size)
{
    char *shown = gt_printable(text, size);
    json_object *value = gt_json_format("%s", shown);
    free(shown);
    return value;
}

/* Takes the facts from what the probe printed, and shows the rest if it failed. */
static void read_output(FILE *output, json_object *facts, bool failed)
{
    char *line = NULL;
    size_t room = 0;
    rewind(output);
    while (getline(&line, &room, output) > 0) {
        char *value = line + strlen(GT_PROBE_MARK);
        if (!strncmp(line, GT_PROBE_MARK, strlen(GT_PROBE_MARK)) && strchr(value, ' ')) {
            const char *key = strsep(&value, " ");
            json_object_object_add(facts, key, printable(value, strcspn(value, "\n")));
        } else if (failed && *line != '\n') {
            fputs(line, stderr);
        }
    }
    free(line);
}

static bool record_probe(json_object *survey, char *folder, struct gt_error *error)
{
    char self[PATH_MAX] = "";
    FILE *output = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? tmpfile() : NULL;
    if (!output)
        return gt_fail(error, "cannot start the search for devices: %m");
    char *words[] = {self, "record", "-o", folder, "--", self, "devices", "--probe", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDERR_FILENO);
    pid_t child;
    int status = -1;
    if (posix_spawn(&child, self, &actions, NULL, words, environ) == 0)
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    gt_put_flag(survey, "failed", status != 0);
    read_output(output, gt_put(survey, "facts", gt_new_object()), status != 0);
    fclose(output);
    return true;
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

static json_object *platform_of(const char *properties)
{
    static const char key[] = "platform ";
    if (strncmp(properties, key, strlen(key)) != 0)
        return NULL;
    properties += strlen(key);
    return printable(properties, strcspn(properties, "\n"));
}

static json_object *text_of(const struct gt_trace *trace, enum gt_kind kind, uint32_t index)
{
    const char *text = gt_text(trace, kind, index);
    return printable(text, strlen(text));
}

static int compare_devices(const void *left, const void *right)
{
    const json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;
    int order = strcmp(gt_get_text(a, "runtime"), gt_get_text(b, "runtime"));
    if (!order)
        order = strcmp(gt_get_text(a, "platform"), gt_get_text(b, "platform"));
    uint64_t first = gt_get_number(a, "index"), second = gt_get_number(b, "index");
    return order ? order : (first > second) - (first < second);
}

static void read_devices(json_object *list, const struct gt_trace *trace)
{
    for (uint32_t i = 1; i <= gt_definition_count(trace, GT_DEVICE); i++) {
        const struct gt_device *device = gt_definition(trace, GT_DEVICE, i);
        if (device->is_host)
            continue;
        json_object *row = gt_add(list, gt_new_object());
        gt_put_text(row, "runtime", runtime_name(device->record.type));
        gt_put(row, "platform", platform_of(gt_text(trace, GT_STRING, device->properties)));
        gt_put_number(row, "index", device->index);
        gt_put(row, "id", text_of(trace, GT_STRING, device->identity));
        gt_put(row, "name", text_of(trace, GT_DEVICE, i));
        gt_put(row, "product", text_of(trace, GT_STRING, device->product));
    }
    json_object_array_sort(list, compare_devices);
}

static void read_troubles(json_object *list, struct gt_trace *trace)
{
    struct gt_selection selection = {.kinds = GT_BIT(GT_LOSS) | GT_BIT(GT_NOTE)};
    struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            const struct gt_record *record = gt_row(&batch, i);
            if (record->size && (batch.kind == GT_LOSS || record->type == GT_NOTE_WARNING))
                gt_add(list, printable(gt_row_bytes(&batch, i), record->size));
        }
    }
    gt_cursor_close(cursor);
}

/* The trace is read as a folder, since under a job launcher its name gains the rank. */
static bool survey_in(json_object *survey, char *folder, struct gt_error *error)
{
    struct gt_trace *trace = record_probe(survey, folder, error)
                                 ? gt_trace_open((const char *[]){folder}, 1, error)
                                 : NULL;
    if (!trace)
        return false;
    read_devices(gt_put(survey, "devices", gt_new_list()), trace);
    read_troubles(gt_put(survey, "troubles", gt_new_list()), trace);
    gt_trace_close(trace);
    return true;
}

json_object *gt_survey(struct gt_error *error)
{
    const char *temporary = getenv("TMPDIR");
    if (!temporary || !*temporary)
        temporary = "/tmp";
    char *folder = gt_format("%s/gputap-devices-XXXXXX", temporary);
    json_object *survey = NULL;
    if (mkdtemp(folder)) {
        survey = gt_new_object();
        if (!survey_in(survey, folder, error)) {
            json_object_put(survey);
            survey = NULL;
        }
        gt_remove_tree(folder);
    } else {
        gt_fail(error, "cannot make a folder in %s: %m", temporary);
    }
    free(folder);
    return survey;
}
