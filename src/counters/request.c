#include "counters/request.h"

#include "base/file.h"
#include "counters/definitions.h"
#include "counters/passes.h"
#include "counters/topology.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

static bool read_number(const char **at, uint32_t *number)
{
    if (!isdigit((uint8_t) * (*at += strspn(*at, " "))))
        return false;
    unsigned long value = strtoul(*at, (char **)at, 10);
    *number = (uint32_t)GT_MIN(value, UINT32_MAX);
    return true;
}

/* rocprofv3 puts brackets around ranges. */
static bool read_iterations(const char *list, struct gt_counting_plan *plan, struct gt_error *error)
{
    for (const char *at = list; *(at += strspn(at, ", []"));) {
        uint32_t first = 0, last = 0;
        bool is_good = read_number(&at, &first);
        last = first;
        if (is_good && *(at += strspn(at, " ")) == '-' && at++)
            is_good = read_number(&at, &last);
        if (!is_good || !first || last < first || plan->range_count == GT_MAX_ITERATION_RANGES) {
            plan->range_count = 0;
            break;
        }
        plan->iterations[plan->range_count].first = first;
        plan->iterations[plan->range_count++].last = last;
    }
    return plan->range_count ||
           gt_fail(error, "'%.80s' is not a list of up to %d iterations from 1, such as 1,5-8",
                   list, GT_MAX_ITERATION_RANGES);
}

static bool read_pattern(const char *pattern, char to[GT_MAX_COUNTING_TEXT], struct gt_error *error)
{
    regex_t compiled;
    if (!pattern)
        return true;
    if (snprintf(to, GT_MAX_COUNTING_TEXT, "%s", pattern) >= GT_MAX_COUNTING_TEXT ||
        regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
        return gt_fail(error,
                       "'%.80s' is not a POSIX extended regular expression of under %d bytes",
                       pattern, GT_MAX_COUNTING_TEXT);
    regfree(&compiled);
    return true;
}

static void add_counter(gt_buffer *file, const char *architecture, const struct gt_passes *passes,
                        const struct gt_metric *metric, uint32_t pass)
{
    const char *texts[GT_PLANNED_TEXT_COUNT] = {architecture,       metric->name,
                                                metric->unit,       metric->description,
                                                metric->expression, metric->block};
    const struct gt_map_entry *asked = gt_map_find(&passes->is_asked, metric->index + 1);
    struct gt_planned_counter counter = {.type = metric->type,
                                         .position = asked ? (uint32_t)asked->value : 0,
                                         .passes = passes->count,
                                         .pass = pass,
                                         .event = metric->event,
                                         .has_level = metric->level != NULL,
                                         .level_event = metric->level ? metric->level->event : 0};
    size_t start = file->count;
    gt_append(file, NULL, sizeof counter);
    for (size_t i = 0; i < GT_COUNT(texts); i++)
        gt_append(file, texts[i], strlen(texts[i]) + 1);
    gt_append(file, "\0\0\0", -file->count % _Alignof(struct gt_planned_counter));
    counter.size = (uint32_t)(file->count - start);
    memcpy(file->items + start, &counter, sizeof counter);
}

static bool plan_for(const char *architecture, const struct gt_counter_request *request,
                     struct gt_counting *counting, struct gt_error *error)
{
    struct gt_metrics metrics;
    struct gt_passes passes = {0};
    bool is_good = gt_load_metrics(&metrics, architecture, request->definitions, error);
    for (size_t i = 0; is_good && i < request->list_count; i++)
        is_good = gt_plan_passes(&passes, &metrics, request->lists[i], error);
    for (size_t i = 0; is_good && i < passes.placements.count; i++)
        add_counter(&counting->file, architecture, &passes, passes.placements.items[i].counter,
                    passes.placements.items[i].pass);
    for (size_t i = 0; is_good && i < passes.needed.count; i++)
        if (passes.needed.items[i]->type != GT_MEASURED_COUNTER)
            add_counter(&counting->file, architecture, &passes, passes.needed.items[i], 0);
    if (is_good)
        counting->passes = GT_MAX(counting->passes, passes.count);
    gt_free_passes(&passes);
    gt_free_metrics(&metrics);
    return is_good;
}

static void warn(struct gt_counting *counting, char *text)
{
    char *warning = ((struct gt_counting_plan *)counting->file.items)->warning;
    size_t length = strlen(warning);
    snprintf(warning + length, GT_MAX_COUNTING_TEXT - length, "%s%s", length ? "; " : "", text);
    free(text);
}

/* We never change the level ourselves: that would change the GPU's clocks. */
static void check_power_level(struct gt_counting *counting, const struct gt_amd_gpu *gpu)
{
    const char *family = gt_family_of(gpu->architecture);
    char level[64];
    char *path =
        gt_format("/sys/bus/pci/devices/%s/power_dpm_force_performance_level", gpu->address);
    if ((!strcmp(family, "gfx11") || !strcmp(family, "gfx12")) &&
        gt_read_file(path, level, sizeof level) && strncmp(level, "profile_", 8) != 0)
        warn(counting, gt_format("some counters of %s stay at 0 until root writes "
                                 "profile_standard to %s",
                                 gpu->architecture, path));
    free(path);
}

bool gt_plan_counting(const struct gt_counter_request *request, struct gt_counting *counting,
                      struct gt_error *error)
{
    struct gt_counting_plan plan = {.rotation = request->rotation};
    if ((request->iterations && !read_iterations(request->iterations, &plan, error)) ||
        !read_pattern(request->included, plan.included, error) ||
        !read_pattern(request->excluded, plan.excluded, error))
        return false;
    *counting = (struct gt_counting){0};
    gt_append(&counting->file, &plan, sizeof plan);
    gt_fail(error, "there is no AMD GPU here, and gputap counts on no other");
    gt_amd_gpus gpus = gt_list_amd_gpus();
    for (size_t i = 0; i < gpus.count; i++) {
        const struct gt_amd_gpu *gpu = &gpus.items[i];
        struct gt_error cause;
        check_power_level(counting, gpu);
        if (!gpu->is_first_of_kind || plan_for(gpu->architecture, request, counting, &cause))
            continue;
        warn(counting, gt_format("nothing is counted on %s: %s", gpu->architecture, cause.text));
        if (!i)
            *error = cause;
    }
    free(gpus.items);
    if (counting->passes)
        return true;
    free(counting->file.items);
    *counting = (struct gt_counting){0};
    return false;
}
