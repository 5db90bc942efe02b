#include "analyze/counter_list.h"
#include "cli/cli.h"
#include "cli/page.h"
#include "counters/definitions.h"
#include "counters/topology.h"

enum { ARCHITECTURE, PLAN, DEFINITIONS, JSON };

static const struct gt_option options[] = {
    [ARCHITECTURE] = {"arch", 0, "NAME", "a kind of GPU, such as gfx942 (default: those here)"},
    [PLAN] = {"plan", 0, "LIST", "show the passes that these counters need"},
    [DEFINITIONS] = {"definitions", 0, "FILE", "add the counters and metrics of this file"},
    [JSON] = GT_JSON_OPTION,
};

static int add_list(json_object *lists, const char *architecture, const char *const *values,
                    char *const *words)
{
    struct gt_metrics metrics;
    struct gt_passes passes = {0};
    struct gt_error error;
    int status = 0;
    if (!gt_load_metrics(&metrics, architecture, values[DEFINITIONS], &error))
        status = gt_failure("%s", error.text);
    else if (!values[PLAN])
        gt_add(lists, gt_list_counters(&metrics, words));
    else if (gt_plan_passes(&passes, &metrics, values[PLAN], &error))
        gt_add(lists, gt_list_passes(&metrics, &passes));
    else
        status = gt_usage_error("%s", error.text);
    gt_free_passes(&passes);
    gt_free_metrics(&metrics);
    return status;
}

static int add_lists_here(json_object *lists, const char *const *values, char *const *words)
{
    gt_amd_gpus gpus = gt_list_amd_gpus();
    int status = 0;
    for (size_t i = 0; i < gpus.count; i++)
        if (gpus.items[i].is_first_of_kind) {
            int failure = add_list(lists, gpus.items[i].architecture, values, words);
            status = status ? status : failure;
        }
    free(gpus.items);
    return gpus.count ? status
                      : gt_failure("there is no AMD GPU here, and gputap counts on no other; "
                                   "--arch takes " GT_BUILT_IN_ARCHITECTURES);
}

static int run(const char *const *values, char **operands, size_t operand_count)
{
    if (values[PLAN] && operand_count)
        return gt_usage_error("--plan takes one list, such as FETCH_SIZE,WRITE_SIZE");
    json_object *lists = gt_new_list();
    int status = values[ARCHITECTURE] ? add_list(lists, values[ARCHITECTURE], values, operands)
                                      : add_lists_here(lists, values, operands);
    if (gt_length(lists) && !gt_print_document(&(struct gt_page){.out = stdout}, lists,
                                               values[JSON] ? NULL : gt_print_counter_lists))
        status = GT_EXIT_FAILURE;
    json_object_put(lists);
    return status;
}

const struct gt_command gt_counters_command = {
    .name = "counters",
    .operands = "[WORD...]",
    .summary = "List and search what a GPU can count, or plan passes.",
    .example = "gputap counters --arch gfx942 --plan FETCH_SIZE,WRITE_SIZE",
    .options = options,
    .option_count = GT_COUNT(options),
    .run = run,
};
