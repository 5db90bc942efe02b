/* Each block of an AMD GPU has a few slots, and blocks are independent. So the fullest block sets
 * the number of passes. Within that number, a metric's inputs are kept together where they fit. */
#include "counters/passes.h"

#include "base/hash.h"
#include "counters/definitions.h"

#include <strings.h>

#define SEPARATORS ", \t\r\n"
enum { MOST_NEEDED = 4096 };

const struct gt_counter_set gt_counter_sets[] = {
    {"memory", "bytes_read,bytes_written,l2_hit_rate"},
    {"occupancy", "waves,achieved_occupancy"},
    {"roofline", "bytes_read,bytes_written,flops_fp16,flops_fp32,flops_fp64"},
    {NULL, NULL},
};

static uint32_t slots_of(const char *architecture, const char *block)
{
    static const struct {
        const char *name;
        uint32_t slots;
    } blocks[] = {{"SQ", 8},  {"SPI", 6},  {"TA", 2},  {"TD", 2},  {"TCP", 4}, {"TCC", 4},
                  {"TCA", 4}, {"GRBM", 2}, {"CPC", 2}, {"CPF", 2}, {"GL2C", 4}};
    if (!strcmp(block, "SQ") && !strcmp(gt_family_of(architecture), "gfx12"))
        return 16;
    for (size_t i = 0; i < GT_COUNT(blocks); i++)
        if (!strcmp(block, blocks[i].name))
            return blocks[i].slots;
    return 1;
}

static bool read_list(struct gt_metrics *metrics, const char *list, bool is_set,
                      gt_metric_list *asked, struct gt_error *error);

/* One instance, such as TCC_HIT[3], is an expression that is its own name. */
static struct gt_metric *add_instance(struct gt_metrics *metrics, const char *name,
                                      struct gt_error *error)
{
    const char *index = strchrnul(name, '[');
    char *base = gt_format("%.*s", (int)(index - name), name);
    struct gt_metric *whole = gt_find_metric(metrics, base, error);
    free(base);
    if (!whole)
        return NULL;
    char *text = gt_format("%s%s", whole->name, index);
    struct gt_metric *part = gt_metric_named(metrics, text);
    if (!part)
        part = gt_add_metric(metrics, (struct gt_metric){.type = GT_DERIVED_COUNTER,
                                                         .name = text,
                                                         .unit = whole->unit,
                                                         .expression = text});
    free(text);
    return part;
}

static bool read_name(struct gt_metrics *metrics, const char *name, bool is_in_set,
                      gt_metric_list *asked, struct gt_error *error)
{
    struct gt_metric *metric = gt_metric_named(metrics, name);
    size_t before = asked->count;
    for (const struct gt_counter_set *set = gt_counter_sets; !metric && set->name; set++)
        if (!strcasecmp(name, set->name))
            return read_list(metrics, set->list, true, asked, error) &&
                   (asked->count > before ||
                    gt_fail(error, "%s has no counter of the set %s", metrics->architecture, name));
    if (!metric && is_in_set)
        return true;
    if (!metric && strchr(name, '[') && !(metric = add_instance(metrics, name, error)))
        return false;
    return (metric || (metric = gt_find_metric(metrics, name, error))) &&
           gt_resolve_metric(metrics, *GT_PUSH(asked) = metric, error);
}

static bool read_list(struct gt_metrics *metrics, const char *list, bool is_set,
                      gt_metric_list *asked, struct gt_error *error)
{
    char *copy = gt_allocated(strdup(list)), *rest;
    bool is_good = true;
    for (char *name = strtok_r(copy, SEPARATORS, &rest); is_good && name;
         name = strtok_r(NULL, SEPARATORS, &rest))
        is_good = read_name(metrics, name, is_set, asked, error);
    free(copy);
    return is_good;
}

struct packing {
    const char *architecture;
    uint32_t count;
    struct gt_map used;    /* slots, by block and pass */
    struct gt_map pass_of; /* + 1, by a counter's index + 1 */
};

static uint32_t width_of(const struct gt_metric *counter)
{
    return counter->type != GT_MEASURED_COUNTER ? 0 : counter->level ? 2 : 1;
}

static uint64_t *slots_used(struct gt_map *used, const struct gt_metric *counter, uint32_t pass)
{
    return &gt_map_entry(used, gt_hash(pass, counter->block, strlen(counter->block)))->value;
}

static uint64_t *place_of(struct packing *packing, const struct gt_metric *counter)
{
    return &gt_map_entry(&packing->pass_of, counter->index + 1)->value;
}

/* Puts all of these that have no place yet into the pass, or none. */
static bool try_pass(struct packing *packing, struct gt_metric *const *group, size_t count,
                     uint32_t pass)
{
    bool fits = true;
    for (size_t i = 0; i < count; i++)
        if (width_of(group[i]) && !*place_of(packing, group[i]))
            fits &= (*slots_used(&packing->used, group[i], pass) += width_of(group[i])) <=
                    slots_of(packing->architecture, group[i]->block);
    for (size_t i = 0; i < count; i++) {
        if (!width_of(group[i]) || *place_of(packing, group[i]))
            continue;
        if (fits)
            *place_of(packing, group[i]) = pass + 1;
        else
            *slots_used(&packing->used, group[i], pass) -= width_of(group[i]);
    }
    return fits;
}

static bool try_passes(struct packing *packing, struct gt_metric *const *group, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t place = *place_of(packing, group[i]);
        if (place && try_pass(packing, group, count, (uint32_t)place - 1))
            return true;
    }
    for (uint32_t pass = 0; pass < packing->count; pass++)
        if (try_pass(packing, group, count, pass))
            return true;
    return false;
}

/* Pairs go first, since single counters fill any gap. */
static bool place_rest(struct packing *packing, const gt_metric_list *needed)
{
    bool fits = true;
    for (uint32_t width = 2; width; width--)
        for (size_t i = 0; i < needed->count; i++)
            fits &=
                width_of(needed->items[i]) != width || try_passes(packing, &needed->items[i], 1);
    return fits;
}

static void pack(struct packing *packing, const gt_metric_list *asked, const gt_metric_list *needed)
{
    for (size_t i = 0; i < needed->count; i++) {
        const struct gt_metric *counter = needed->items[i];
        uint32_t slots = slots_of(packing->architecture, counter->block);
        uint32_t used = (uint32_t)(*slots_used(&packing->used, counter, 0) += width_of(counter));
        packing->count = GT_MAX(packing->count, (used + slots - 1) / slots);
    }
    gt_map_free(&packing->used);
    for (size_t i = 0; i < asked->count; i++) {
        gt_metric_list group = {0};
        struct gt_map seen = {0};
        gt_gather_metrics(asked->items[i], &group, &seen);
        if (group.count > 1)
            try_passes(packing, group.items, group.count);
        gt_map_free(&seen);
        free(group.items);
    }
    if (place_rest(packing, needed))
        return;
    gt_map_free(&packing->used);
    gt_map_free(&packing->pass_of);
    place_rest(packing, needed);
}

static void add_passes(struct gt_passes *passes, const char *architecture,
                       const gt_metric_list *asked, const gt_metric_list *needed)
{
    struct packing packing = {.architecture = architecture, .count = 1};
    pack(&packing, asked, needed);
    for (size_t i = 0; i < needed->count; i++)
        if (width_of(needed->items[i]))
            *GT_PUSH(&passes->placements) = (struct gt_placement){
                needed->items[i],
                passes->count + (uint32_t)*place_of(&packing, needed->items[i]) - 1};
    for (size_t i = 0; i < asked->count; i++) {
        struct gt_map_entry *entry = gt_map_entry(&passes->is_asked, asked->items[i]->index + 1);
        if (!entry->value) {
            *GT_PUSH(&passes->asked) = asked->items[i];
            entry->value = passes->asked.count;
        }
        gt_gather_metrics(asked->items[i], &passes->needed, &passes->is_needed);
    }
    passes->count += packing.count;
    gt_map_free(&packing.used);
    gt_map_free(&packing.pass_of);
}

bool gt_plan_passes(struct gt_passes *passes, struct gt_metrics *metrics, const char *list,
                    struct gt_error *error)
{
    gt_metric_list asked = {0}, needed = {0};
    struct gt_map seen = {0};
    bool is_good = read_list(metrics, list, false, &asked, error) &&
                   (asked.count || gt_fail(error, "the list of counters is empty"));
    for (size_t i = 0; is_good && i < asked.count; i++)
        gt_gather_metrics(asked.items[i], &needed, &seen);
    if (is_good && GT_MAX(needed.count, asked.count) > MOST_NEEDED)
        is_good = gt_fail(error, "the list needs more than the limit of %d counters", MOST_NEEDED);
    if (is_good)
        add_passes(passes, metrics->architecture, &asked, &needed);
    gt_map_free(&seen);
    free(asked.items);
    free(needed.items);
    return is_good;
}

void gt_free_passes(struct gt_passes *passes)
{
    free(passes->asked.items);
    free(passes->needed.items);
    free(passes->placements.items);
    gt_map_free(&passes->is_asked);
    gt_map_free(&passes->is_needed);
    *passes = (struct gt_passes){0};
}
