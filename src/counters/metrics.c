#include "counters/metrics.h"

#include "base/hash.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

enum { NEAREST = 3, LONGEST_COMPARED = 64 };

static const char *const property_names[] = {
    "array_count",        "cu_per_simd_array", "lds_size_in_kb", "max_engine_clk_fcompute",
    "max_waves_per_simd", "num_xcc",           "simd_count",     "simd_arrays_per_engine",
    "simd_per_cu",        "wave_front_size",   "grid_max_size",  "workgroup_max_size"};

static uint64_t key_of(const char *name)
{
    return gt_hash(0, name, strlen(name));
}

struct gt_metric *gt_metric_named(const struct gt_metrics *metrics, const char *name)
{
    return gt_map_pointer(&metrics->by_name, key_of(name));
}

static char *copy_text(const char *text, const char *otherwise)
{
    return gt_allocated(strdup(text && *text ? text : otherwise ? otherwise : ""));
}

static void free_parts(struct gt_metric *metric)
{
    free(metric->name);
    free(metric->unit);
    free(metric->description);
    free(metric->block);
    free(metric->expression);
    free(metric->value.values);
    gt_free_program(&metric->program);
}

struct gt_metric *gt_add_metric(struct gt_metrics *metrics, struct gt_metric metric)
{
    struct gt_map_entry *entry = gt_map_entry(&metrics->by_name, key_of(metric.name));
    struct gt_metric *place = entry->pointer;
    if (!place) {
        place = entry->pointer = gt_zeroed(1, sizeof *place);
        place->index = metrics->list.count;
        *GT_PUSH(&metrics->list) = place;
    }
    metric.index = place->index;
    metric.name = copy_text(metric.name, NULL);
    metric.unit = copy_text(metric.unit, place->unit);
    metric.description = copy_text(metric.description, place->description);
    metric.block = copy_text(metric.block, NULL);
    metric.expression = copy_text(metric.expression, NULL);
    free_parts(place);
    *place = metric;
    return place;
}

/* The edits between two names, where leaving out the end of the second costs little. */
static size_t distance(const char *typed, const char *name)
{
    enum { EDIT = 8 };
    size_t row[LONGEST_COMPARED + 1], length = strnlen(typed, LONGEST_COMPARED);
    for (size_t i = 0; i <= length; i++)
        row[i] = i * EDIT;
    size_t best = SIZE_MAX, left = strnlen(name, LONGEST_COMPARED);
    for (; left--; name++) {
        size_t diagonal = row[0];
        row[0] += EDIT;
        for (size_t i = 1; i <= length; i++) {
            size_t changed =
                diagonal + (tolower((uint8_t)typed[i - 1]) == tolower((uint8_t)*name) ? 0 : EDIT);
            diagonal = row[i];
            row[i] = GT_MIN(changed, GT_MIN(row[i], row[i - 1]) + EDIT);
        }
        best = GT_MIN(best, row[length] + left);
    }
    return best;
}

static void refuse_unknown(const struct gt_metrics *metrics, const char *name,
                           struct gt_error *error)
{
    const char *names[NEAREST + 1] = {"", "", ""};
    size_t distances[NEAREST + 1] = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
    for (size_t i = 0; i < metrics->list.count; i++) {
        size_t at = NEAREST, far = distance(name, metrics->list.items[i]->name);
        for (; at && far < distances[at - 1]; at--) {
            distances[at] = distances[at - 1];
            names[at] = names[at - 1];
        }
        distances[at] = far;
        names[at] = metrics->list.items[i]->name;
    }
    gt_fail(error, "%s has no counter '%.80s'; the nearest are %.80s, %.80s and %.80s",
            metrics->architecture, name, names[0], names[1], names[2]);
}

struct gt_metric *gt_find_metric(const struct gt_metrics *metrics, const char *name,
                                 struct gt_error *error)
{
    struct gt_metric *found = gt_metric_named(metrics, name);
    for (size_t i = found ? metrics->list.count : 0; i < metrics->list.count; i++) {
        struct gt_metric *metric = metrics->list.items[i];
        if (strcasecmp(metric->name, name) != 0)
            continue;
        if (found) {
            gt_fail(error, "'%s' could be %s or %s", name, found->name, metric->name);
            return NULL;
        }
        found = metric;
    }
    if (!found)
        refuse_unknown(metrics, name, error);
    return found;
}

static bool refuse(const struct gt_metric *metric, const char *cause, struct gt_error *error)
{
    struct gt_error whole;
    if (metric->file)
        gt_fail(&whole, "%s:%zu: %.80s: %s", metric->file, metric->line, metric->name, cause);
    else
        gt_fail(&whole, "%.80s: %s", metric->name, cause);
    *error = whole;
    return false;
}

/* The counter in the next slot of the SQ block adds up the level that the one before it shows. */
static struct gt_metric *add_accumulation(struct gt_metrics *metrics, char *name,
                                          struct gt_error *error)
{
    const char *inside = name + strlen("accumulate(");
    char *level_name = gt_allocated(strndup(inside, strcspn(inside, ",")));
    const struct gt_metric *level = gt_find_metric(metrics, level_name, error);
    free(level_name);
    if (!level)
        return NULL;
    /* RDNA has the one resolution. */
    bool is_fine = strstr(name, ",HIGH_RES") && !strncmp(metrics->architecture, "gfx9", 4);
    const struct gt_metric *adder =
        gt_metric_named(metrics, is_fine ? "SQ_ACCUM_PREV_HIRES" : "SQ_ACCUM_PREV");
    if (!adder || strcmp(level->block, "SQ") != 0) {
        gt_fail(error, "%s cannot accumulate %s", metrics->architecture, level->name);
        return NULL;
    }
    return gt_add_metric(
        metrics, (struct gt_metric){
                     .name = name, .block = level->block, .event = adder->event, .level = level});
}

static bool bind_name(struct gt_metrics *metrics, struct gt_step *step, struct gt_error *error)
{
    if ((step->metric = gt_metric_named(metrics, step->name)))
        return true;
    for (size_t i = 0; i < GT_COUNT(property_names); i++)
        if (!strcmp(step->name, property_names[i]))
            return true;
    step->metric = strchr(step->name, '(') ? add_accumulation(metrics, step->name, error)
                                           : gt_find_metric(metrics, step->name, error);
    return step->metric;
}

static bool resolve(struct gt_metrics *metrics, struct gt_metric *metric, int depth,
                    struct gt_error *error)
{
    if (metric->state == GT_RESOLVING)
        return refuse(metric, "it is defined in terms of itself", error);
    if (depth + metric->height > GT_MOST_NESTING)
        return refuse(metric, "it is in a chain of more than the limit of 64 metrics", error);
    if (metric->state == GT_RESOLVED || metric->type == GT_MEASURED_COUNTER)
        return true;
    metric->state = GT_RESOLVING;
    bool is_good = gt_compile(metric->expression, &metric->program, error) ||
                   refuse(metric, error->text, error);
    for (size_t i = 0; is_good && i < metric->program.count; i++) {
        struct gt_step *step = &metric->program.items[i];
        if (step->name && !bind_name(metrics, step, error))
            is_good = refuse(metric, error->text, error);
        else if (step->metric && (is_good = resolve(metrics, step->metric, depth + 1, error)))
            metric->height = GT_MAX(metric->height, step->metric->height + 1);
    }
    metric->state = is_good ? GT_RESOLVED : GT_UNRESOLVED;
    if (!is_good)
        gt_free_program(&metric->program);
    return is_good;
}

bool gt_resolve_metric(struct gt_metrics *metrics, struct gt_metric *metric, struct gt_error *error)
{
    return resolve(metrics, metric, 0, error);
}

void gt_gather_metrics(struct gt_metric *metric, gt_metric_list *list, struct gt_map *seen)
{
    if (gt_map_entry(seen, metric->index + 1)->value++)
        return;
    *GT_PUSH(list) = metric;
    for (size_t i = 0; i < metric->program.count; i++)
        if (metric->program.items[i].metric)
            gt_gather_metrics(metric->program.items[i].metric, list, seen);
}

double gt_property(const char *properties, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = properties; (at = strstr(at, name)); at += length)
        if ((at == properties || at[-1] == '\n') && at[length] == ' ')
            return strtod(at + length, NULL);
    return NAN;
}

struct evaluation {
    const struct gt_metric *metric;
    const char *properties;
};

static struct gt_tensor look_up(void *context, const struct gt_step *step)
{
    const struct evaluation *evaluation = context;
    if (!step->metric) {
        double value = gt_property(evaluation->properties, step->name);
        return isnan(value) ? gt_copy_tensor(&(struct gt_tensor){0}) : gt_scalar(value);
    }
    struct gt_tensor value = gt_copy_tensor(gt_evaluate(step->metric, evaluation->properties));
    if (evaluation->metric->type != GT_SUMMING_COUNTER || !step->is_bare)
        return value;
    /* Each XCC's GRBM counts the same stretch of time. */
    return gt_reduce(value, strcmp(step->metric->block, "GRBM") ? GT_SUM : GT_GREATEST,
                     GT_EVERY_DIMENSION);
}

const struct gt_tensor *gt_evaluate(struct gt_metric *metric, const char *properties)
{
    if (metric->state == GT_RESOLVED && !metric->is_evaluated)
        metric->value =
            gt_run_program(&metric->program, look_up, &(struct evaluation){metric, properties});
    metric->is_evaluated = true;
    return &metric->value;
}

void gt_forget_values(struct gt_metrics *metrics)
{
    for (size_t i = 0; i < metrics->list.count; i++) {
        struct gt_metric *metric = metrics->list.items[i];
        free(metric->value.values);
        metric->value.values = NULL;
        metric->is_evaluated = false;
    }
}

void gt_free_metrics(struct gt_metrics *metrics)
{
    for (size_t i = 0; i < metrics->list.count; i++) {
        free_parts(metrics->list.items[i]);
        free(metrics->list.items[i]);
    }
    for (size_t i = 0; i < metrics->files.count; i++)
        free(metrics->files.items[i]);
    free(metrics->files.items);
    free(metrics->list.items);
    gt_map_free(&metrics->by_name);
    *metrics = (struct gt_metrics){0};
}
