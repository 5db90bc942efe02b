#include "analyze/counter_list.h"

#include <strings.h>

enum { NAME_WIDTH = 30, UNIT_WIDTH = 12 };

static json_object *new_list(const struct gt_metrics *metrics)
{
    json_object *list = gt_new_object();
    gt_put_text(list, "architecture", metrics->architecture);
    json_object *files = gt_put(list, "files", gt_new_list());
    for (size_t i = 0; i < metrics->files.count; i++)
        gt_add(files, gt_json_format("%s", metrics->files.items[i]));
    return list;
}

static json_object *describe(const struct gt_metric *metric)
{
    json_object *row = gt_new_object();
    bool is_measured = metric->type == GT_MEASURED_COUNTER;
    gt_put_text(row, "name", metric->name);
    gt_put_text(row, "unit", metric->unit);
    gt_put_text(row, "description", metric->description);
    gt_put_text(row, "block", is_measured ? metric->block : NULL);
    gt_put_known(row, "event", metric->event, is_measured);
    gt_put_text(row, "expression", is_measured ? NULL : metric->expression);
    return row;
}

static bool has_words(const char *name, const char *unit, const char *text, char *const *words)
{
    for (; *words; words++)
        if (!strcasestr(name, *words) && !strcasestr(unit, *words) && !strcasestr(text, *words))
            return false;
    return true;
}

static int by_name(const void *left, const void *right)
{
    return strcasecmp(gt_get_text(*(json_object *const *)left, "name"),
                      gt_get_text(*(json_object *const *)right, "name"));
}

static void put_sets(json_object *list, struct gt_metrics *metrics, char *const *words)
{
    json_object *sets = gt_put(list, "sets", gt_new_list());
    for (const struct gt_counter_set *set = gt_counter_sets; set->name; set++) {
        struct gt_passes passes = {0};
        struct gt_error ignored;
        if (has_words(set->name, "", set->list, words) &&
            gt_plan_passes(&passes, metrics, set->name, &ignored)) {
            json_object *row = gt_add(sets, gt_new_object());
            gt_put_text(row, "name", set->name);
            json_object *names = gt_put(row, "counters", gt_new_list());
            for (size_t i = 0; i < passes.asked.count; i++)
                gt_add(names, gt_json_format("%s", passes.asked.items[i]->name));
        }
        gt_free_passes(&passes);
    }
}

json_object *gt_list_counters(struct gt_metrics *metrics, char *const *words)
{
    json_object *list = new_list(metrics), *rows = gt_put(list, "counters", gt_new_list());
    for (size_t i = 0; i < metrics->list.count; i++) {
        struct gt_metric *metric = metrics->list.items[i];
        struct gt_error ignored;
        if (!metric->level && has_words(metric->name, metric->unit, metric->description, words) &&
            gt_resolve_metric(metrics, metric, &ignored))
            gt_add(rows, describe(metric));
    }
    json_object_array_sort(rows, by_name);
    put_sets(list, metrics, words);
    return list;
}

json_object *gt_list_passes(const struct gt_metrics *metrics, const struct gt_passes *passes)
{
    json_object *list = new_list(metrics), *rows = gt_put(list, "passes", gt_new_list());
    for (uint32_t pass = 0; pass < passes->count; pass++)
        gt_add(rows, gt_new_list());
    for (size_t i = 0; i < passes->placements.count; i++)
        gt_add(gt_item(rows, passes->placements.items[i].pass),
               describe(passes->placements.items[i].counter));
    return list;
}

/* The names of a list of names or of counters. */
static void print_names(FILE *out, char *lead, const json_object *rows)
{
    gt_buffer text = {0};
    for (size_t i = 0; i < gt_length(rows); i++) {
        json_object *row = gt_item(rows, i);
        const char *name = json_object_get_string(gt_get(row, "name") ? gt_get(row, "name") : row);
        gt_append(&text, ", ", i ? 2 : 0);
        gt_append(&text, name, strlen(name));
    }
    gt_append(&text, "", 1);
    gt_print_paragraph(out, lead, "%s", (char *)text.items);
    free(text.items);
    free(lead);
}

static void print_counter(FILE *out, const json_object *row)
{
    char *unit = gt_printable(gt_get_text(row, "unit"), strlen(gt_get_text(row, "unit")));
    char *lead = gt_format("  %-*s %-*s ", NAME_WIDTH, gt_get_text(row, "name"), UNIT_WIDTH, unit);
    char *text = gt_allocated(strdup(gt_get_text(row, "description")));
    for (char *at = text; (at = strpbrk(at, "\r\n\t"));)
        *at = ' ';
    gt_print_paragraph(out, lead, "%s", text);
    free(text);
    free(lead);
    free(unit);
}

static void print_list(FILE *out, const json_object *list)
{
    const json_object *passes = gt_get(list, "passes"), *sets = gt_get(list, "sets");
    const json_object *counters = gt_get(list, "counters");
    fprintf(out, "%s: %s\n", gt_get_text(list, "architecture"),
            passes ? gt_counted(gt_length(passes), "pass", "passes").text
                   : gt_counted(gt_length(counters), "counter", "counters").text);
    for (size_t i = 0; i < gt_length(passes); i++)
        print_names(out, gt_format("  pass %zu: ", i + 1), gt_item(passes, i));
    for (size_t i = 0; i < gt_length(counters); i++)
        print_counter(out, gt_item(counters, i));
    for (size_t i = 0; i < gt_length(sets); i++)
        print_names(out, gt_format("The set %s: ", gt_get_text(gt_item(sets, i), "name")),
                    gt_get(gt_item(sets, i), "counters"));
    if (gt_length(gt_get(list, "files")))
        print_names(out, gt_format("Definitions: the built-in ones, "), gt_get(list, "files"));
}

void gt_print_counter_lists(const struct gt_page *page, const json_object *lists)
{
    for (size_t i = 0; i < gt_length(lists); i++) {
        fputs(i ? "\n" : "", page->out);
        print_list(page->out, gt_item(lists, i));
    }
}
