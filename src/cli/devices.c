#include "cli/cli.h"
#include "cli/survey.h"
#include "collect/probe.h"

#include <stdlib.h>
#include <string.h>

enum { OPTION_JSON, OPTION_PROBE };
static const struct gt_option options[] = {
    [OPTION_JSON] = {"json", 0, NULL, "print JSON"},
    [OPTION_PROBE] = {"probe", 0, NULL, "only start each runtime, and print what it answers"},
};

static void print_json(json_object *devices)
{
    json_object *top = gt_new_object();
    gt_put(top, "devices", json_object_get(devices));
    gt_print_json(stdout, top);
    json_object_put(top);
}

static void print_table(json_object *devices)
{
    if (!gt_length(devices)) {
        puts("No devices were found: no AMD, CUDA or OpenCL runtime starts and reports one.\n"
             "'gputap doctor' says why, and what to do.");
        return;
    }
    int width = (int)strlen("Id");
    for (size_t i = 0; i < gt_length(devices); i++)
        width = GT_MAX(width, (int)strlen(gt_get_text(gt_item(devices, i), "id")));
    printf("Runtime  Index  %-*s  Name\n", width, "Id");
    for (size_t i = 0; i < gt_length(devices); i++) {
        const json_object *row = gt_item(devices, i);
        const char *name = gt_get_text(row, "name"), *product = gt_get_text(row, "product");
        printf("%-7s  %5u  %-*s  %s", gt_get_text(row, "runtime"),
               (unsigned)gt_get_number(row, "index"), width, gt_get_text(row, "id"), name);
        if (*product && strcmp(product, name) != 0)
            printf(" (%s)", product);
        putchar('\n');
    }
}

static int run(const char *const *values, char **operands, size_t operand_count)
{
    if (operand_count)
        return gt_usage_error("devices takes no operand, but got '%s'", operands[0]);
    if (values[OPTION_PROBE])
        return gt_start_runtimes() ? 0 : GT_EXIT_FAILURE;
    struct gt_error error;
    json_object *survey = gt_survey(&error);
    if (!survey)
        return gt_failure("%s", error.text);
    (values[OPTION_JSON] ? print_json : print_table)(gt_get(survey, "devices"));
    bool failed = gt_get_number(survey, "failed");
    json_object_put(survey);
    return failed ? gt_failure("a search for devices failed, so some may be missing") : 0;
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
