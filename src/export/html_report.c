#include "export/html_report.h"

#include "analyze/activity.h"
#include "analyze/report.h"

enum { MOST_ROWS = 512, MOST_INNER_ROWS = 20, LONGEST_TEXT = 600, SHORT_NAME_WIDTH = 72 };

static json_object *new_string(char *taken)
{
    json_object *value = gt_allocated(json_object_new_string(taken));
    free(taken);
    return value;
}

static json_object *trimmed_text(const char *text)
{
    size_t size = strnlen(text, LONGEST_TEXT);
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    char *printable = gt_printable(text, size);
    json_object *value = new_string(gt_format("%s%s", printable, text[size] ? "…" : ""));
    free(printable);
    return value;
}

static bool is_shown(const char *key)
{
    static const char *const unshown[] = {"means",      "runtimes",  "threads",
                                          "unfinished", "stretches", "idle_causes"};
    for (size_t i = 0; i < GT_COUNT(unshown); i++)
        if (!strcmp(key, unshown[i]))
            return false;
    return true;
}

/* A copy of a part of the report, with a bound on every list and text. */
static json_object *trimmed(json_object *value, size_t most_rows)
{
    if (json_object_is_type(value, json_type_string))
        return trimmed_text(json_object_get_string(value));
    if (json_object_is_type(value, json_type_array)) {
        json_object *list = gt_new_list();
        for (size_t i = 0; i < GT_MIN(gt_length(value), most_rows); i++) {
            json_object *item = gt_take_item(value, i);
            gt_add(list, trimmed(item, MOST_INNER_ROWS));
            json_object_put(item);
        }
        return list;
    }
    if (!json_object_is_type(value, json_type_object))
        return json_object_get(value);
    json_object *row = gt_new_object();
    for (struct lh_entry *entry = json_object_get_object(value)->head; entry; entry = entry->next)
        if (is_shown(lh_entry_k(entry)))
            gt_put(row, lh_entry_k(entry), trimmed(lh_entry_v(entry), MOST_INNER_ROWS));
    size_t details = gt_length(gt_get(value, "shapes")) + gt_length(gt_get(value, "values"));
    if (details > MOST_INNER_ROWS)
        gt_put_number(row, "all_details", details);
    if (strlen(gt_get_text(value, "name")) > SHORT_NAME_WIDTH)
        gt_put(row, "short_name",
               new_string(gt_short_name(gt_get_text(value, "name"), SHORT_NAME_WIDTH)));
    return row;
}

/* "wholes" says how many rows each table had, and their time. */
static json_object *trimmed_report(const json_object *report)
{
    json_object *copy = gt_new_object(), *wholes = gt_put(copy, "wholes", gt_new_object());
    for (struct lh_entry *entry = json_object_get_object(report)->head; entry;
         entry = entry->next) {
        json_object *value = lh_entry_v(entry);
        if (json_object_is_type(value, json_type_array)) {
            json_object *whole = gt_put(wholes, lh_entry_k(entry), gt_new_object());
            gt_put_number(whole, "rows", gt_length(value));
            gt_put_number(whole, "total_ns", gt_sum(value, "total_ns"));
        }
        gt_put(copy, lh_entry_k(entry), trimmed(value, MOST_ROWS));
    }
    return copy;
}

/* The report's own words for the processes that hung, failed or left work open. */
static void put_troubles(json_object *page, const json_object *processes)
{
    enum { MOST_BYTES = 256 << 10 };
    char *text;
    size_t size, left_out = 0;
    FILE *stream = gt_allocated(open_memstream(&text, &size));
    for (size_t i = 0; i < gt_length(processes); i++) {
        if (gt_ended_quietly(gt_item(processes, i)))
            continue;
        if (ftell(stream) < MOST_BYTES)
            gt_print_process(stream, gt_item(processes, i));
        else
            left_out++;
    }
    if (left_out)
        fprintf(stream, "  and %zu more, which gputap report lists\n", left_out);
    gt_allocated(fclose(stream) ? NULL : text);
    gt_put(page, "troubles", new_string(text));
}

static void put_device_sums(json_object *page, const json_object *devices)
{
    static const char *const keys[] = {"span_ns",         "busy_ns",
                                       "compute_ns",      "exposed_collective_ns",
                                       "exposed_copy_ns", "hidden_collective_ns",
                                       "hidden_copy_ns"};
    json_object *sums = gt_put(page, "device_sums", gt_new_object());
    for (size_t i = 0; i < GT_COUNT(keys); i++)
        gt_put_number(sums, keys[i], gt_sum(devices, keys[i]));
}

char *gt_html_report(struct gt_trace *trace, const struct gt_export_options *options)
{
    json_object *report =
        gt_report(trace, (struct gt_analysis_options){.from = options->from,
                                                      .to = options->to,
                                                      .step = options->step,
                                                      .exchange = options->exchange});
    json_object *page = trimmed_report(report);
    gt_put_text(page, "version", GT_VERSION);
    put_troubles(page, gt_get(report, "processes"));
    put_device_sums(page, gt_get(report, "devices"));
    json_object_put(report);

    char *text;
    size_t size;
    FILE *stream = gt_allocated(open_memstream(&text, &size));
    gt_print_json(stream, page);
    gt_allocated(ferror(stream) || fclose(stream) ? NULL : text);
    json_object_put(page);
    return text;
}
