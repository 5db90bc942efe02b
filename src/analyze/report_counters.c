#include "analyze/report_counters.h"

#include "analyze/counts.h"
#include "base/hash.h"

#include <math.h>

enum { NAME_WIDTH = 70 };

struct total {
    uint32_t counter;
    uint64_t measured;
    double sum, least, greatest;
    double weight;          /* of the sum: the kernels' device time, or the readings' spans */
    struct gt_tensor parts; /* the sum for each place; no values if their shapes differed */
};

/* The launches of one kernel on one kind of GPU. */
struct group {
    uint32_t symbol, device;
    uint64_t calls, total_ns;
    size_t count;
    struct total totals[];
};

struct groups {
    struct gt_trace *trace;
    struct gt_map by_key;
    GT_ARRAY(struct group *) list;
};

static void add_value(struct total *total, double value)
{
    total->least = total->measured ? fmin(total->least, value) : value;
    total->greatest = total->measured++ ? fmax(total->greatest, value) : value;
}

static void add_tensor(struct total *total, const struct gt_tensor *value, uint64_t ns)
{
    double sum = gt_tensor_sum(value);
    if (!isfinite(sum))
        return;
    if (!total->measured) {
        total->parts = gt_copy_tensor(value);
    } else if (memcmp(total->parts.extents, value->extents, sizeof value->extents) != 0) {
        free(total->parts.values);
        total->parts = (struct gt_tensor){0};
    } else {
        for (size_t i = gt_tensor_size(value); i--;)
            total->parts.values[i] += value->values[i];
    }
    add_value(total, sum);
    total->sum += sum;
    total->weight += ns ? (double)ns : NAN;
}

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return gt_hash(seed, text, strlen(text));
}

static void add_kernel(void *context, uint32_t process, const struct gt_kernel *kernel,
                       const struct gt_count *counts, size_t count)
{
    (void)process;
    struct groups *groups = context;
    uint64_t key = hash_text(hash_text(0, gt_text(groups->trace, GT_SYMBOL, kernel->symbol)),
                             gt_text(groups->trace, GT_DEVICE, kernel->work.device));
    for (size_t i = 0; i < count; i++)
        key = hash_text(key, gt_text(groups->trace, GT_COUNTER, counts[i].counter));
    struct gt_map_entry *entry = gt_map_entry(&groups->by_key, key);
    struct group *group = entry->pointer;
    if (!group) {
        group = entry->pointer = gt_zeroed(1, sizeof *group + count * sizeof *group->totals);
        *group = (struct group){kernel->symbol, kernel->work.device, .count = count};
        *GT_PUSH(&groups->list) = group;
    }
    uint64_t ns = kernel->work.record.end - kernel->work.record.begin;
    group->calls++;
    group->total_ns += ns;
    for (size_t i = 0; i < count; i++) {
        group->totals[i].counter = counts[i].counter;
        add_tensor(&group->totals[i], counts[i].value, ns);
    }
}

static json_object *new_real(double value)
{
    if (!isfinite(value))
        return NULL;
    return gt_allocated(fabs(value) < 0x1p53 && value == floor(value)
                            ? json_object_new_int64((int64_t)value)
                            : json_object_new_double(value));
}

static json_object *describe(struct gt_trace *trace, const struct total *total, double mean)
{
    const struct gt_counter *counter = gt_definition(trace, GT_COUNTER, total->counter);
    json_object *row = gt_new_object();
    gt_put_text(row, "name", gt_text(trace, GT_COUNTER, total->counter));
    gt_put_text(row, "unit", gt_text(trace, GT_STRING, counter->unit));
    gt_put_number(row, "measured", total->measured);
    gt_put(row, "mean", total->measured ? new_real(mean) : NULL);
    gt_put(row, "min", total->measured ? new_real(total->least) : NULL);
    gt_put(row, "max", total->measured ? new_real(total->greatest) : NULL);
    return row;
}

static void put_parts(json_object *row, const struct total *total)
{
    size_t size = total->parts.values ? gt_tensor_size(&total->parts) : 0;
    if (size <= 1)
        return;
    json_object *dimensions = gt_put(row, "dimensions", gt_new_object());
    for (int i = 0; i < GT_DIMENSION_COUNT; i++)
        if (total->parts.extents[i] > 1)
            gt_put_number(dimensions, gt_dimension_names[i], total->parts.extents[i]);
    json_object *means = gt_put(row, "means", gt_new_list());
    for (size_t i = 0; i < size; i++)
        gt_add(means, new_real(total->parts.values[i] / (double)total->measured));
}

/* The sum of these counters, per second of the time of the kernel; NAN if one is missing. */
static double rate_of(struct gt_trace *trace, const struct group *group, const char *const *names)
{
    double rate = 0;
    for (; *names; names++) {
        size_t i = 0;
        while (i < group->count &&
               strcmp(gt_text(trace, GT_COUNTER, group->totals[i].counter), *names) != 0)
            i++;
        rate += i < group->count && group->totals[i].measured
                    ? group->totals[i].sum / group->totals[i].weight * GT_SECOND
                    : NAN;
    }
    return rate;
}

static json_object *describe_group(struct gt_trace *trace, const struct group *group)
{
    static const char *const bytes[] = {"bytes_read", "bytes_written", NULL};
    static const char *const flops[] = {"flops_fp16", "flops_fp32", "flops_fp64", NULL};
    json_object *row = gt_new_object();
    gt_put_text(row, "name", gt_kernel_name(trace, group->symbol));
    gt_put_text(row, "device", gt_text(trace, GT_DEVICE, group->device));
    gt_put_number(row, "calls", group->calls);
    gt_put_number(row, "total_ns", group->total_ns);
    gt_put(row, "bytes_per_second", new_real(rate_of(trace, group, bytes)));
    gt_put(row, "flops_per_second", new_real(rate_of(trace, group, flops)));
    json_object *values = gt_put(row, "values", gt_new_list());
    for (const struct total *total = group->totals; total < group->totals + group->count; total++)
        put_parts(gt_add(values, describe(trace, total, total->sum / (double)total->measured)),
                  total);
    return row;
}

static uint64_t count_serialized(struct gt_trace *trace, struct gt_selection span)
{
    uint64_t count = 0;
    span.kinds = GT_BIT(GT_KERNEL);
    struct gt_cursor *cursor = gt_cursor_open(trace, &span);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++)
            count += ((const struct gt_record *)gt_row(&batch, row))->type != GT_FREE_KERNEL;
    gt_cursor_close(cursor);
    return count;
}

static void put_kernels(json_object *report, struct gt_trace *trace, struct gt_selection span)
{
    struct groups groups = {.trace = trace};
    gt_visit_counts(trace, span, add_kernel, &groups);
    uint64_t serialized = count_serialized(trace, span);
    gt_put_number(report, "serialized_kernels", serialized);
    if (serialized)
        gt_add(gt_get(report, "warnings"),
               gt_json_format("%s serialised, to measure counters: times, overlap and idle "
                              "stretches are not those of a free run",
                              gt_counted(serialized, "kernel was", "kernels were").text));
    json_object *rows = gt_put(report, "counters", gt_new_list());
    for (size_t i = 0; i < groups.list.count; i++) {
        struct group *group = groups.list.items[i];
        gt_add(rows, describe_group(trace, group));
        for (size_t n = 0; n < group->count; n++)
            free(group->totals[n].parts.values);
    }
    gt_sort_by_total(rows);
    gt_map_free_pointers(&groups.by_key);
    free(groups.list.items);
}

/* A rate weighs as much as its span, and any other reading as one. */
static void put_readings(json_object *report, struct gt_trace *trace, struct gt_selection span)
{
    uint32_t count = gt_definition_count(trace, GT_COUNTER);
    struct total *totals = gt_zeroed(count + 1, sizeof *totals);
    span.kinds = GT_BIT(GT_READING);
    struct gt_cursor *cursor = gt_cursor_open(trace, &span);
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++) {
            const struct gt_reading *reading = gt_row(&batch, row);
            double weight = (double)GT_MAX(reading->record.end - reading->record.begin, 1);
            add_value(&totals[reading->counter], reading->value);
            totals[reading->counter].sum += reading->value * weight;
            totals[reading->counter].weight += weight;
        }
    gt_cursor_close(cursor);
    json_object *rows = gt_put(report, "readings", gt_new_list());
    for (uint32_t i = 1; i <= count; i++) {
        const struct gt_counter *counter = gt_definition(trace, GT_COUNTER, i);
        totals[i].counter = i;
        if (counter->record.type == GT_SAMPLED_COUNTER)
            gt_put_text(gt_add(rows, describe(trace, &totals[i], totals[i].sum / totals[i].weight)),
                        "device", gt_text(trace, GT_STRING, counter->identity));
    }
    free(totals);
}

void gt_put_counters(json_object *report, struct gt_trace *trace, struct gt_selection span)
{
    bool has_counted = false, has_sampled = false;
    for (uint32_t i = gt_definition_count(trace, GT_COUNTER); i; i--) {
        const struct gt_record *counter = gt_definition(trace, GT_COUNTER, i);
        *(counter->type == GT_SAMPLED_COUNTER ? &has_sampled : &has_counted) = true;
    }
    if (has_counted)
        put_kernels(report, trace, span);
    if (has_sampled)
        put_readings(report, trace, span);
}

static json_object *figure(const json_object *row, const char *key)
{
    double value = json_object_get_double(gt_get(row, key));
    if (!gt_get(row, key))
        return gt_json_format("%s", strcmp(key, "mean") ? "" : "not measured");
    if (value >= 0 && value < 1e15 && (value >= 1000 || value == floor(value)))
        return gt_json_format("%s", gt_count_text((uint64_t)llround(value)).text);
    return gt_json_format("%.4g", value);
}

static void print_values(const struct gt_page *page, const char *title, const json_object *values,
                         uint64_t calls)
{
    static const struct gt_column columns[] = {
        GT_WORDS_COLUMN("mean", "mean"),     GT_WORDS_COLUMN("min", "min"),
        GT_WORDS_COLUMN("max", "max"),       GT_WORDS_COLUMN("unit", "unit"),
        GT_WORDS_COLUMN("measured", "part"), GT_WORDS_COLUMN("GPU", "device"),
        GT_NAME_COLUMN("counter", "name")};
    static const char *const figures[] = {"mean", "min", "max"}, *const texts[] = {"unit", "device",
                                                                                   "name"};
    json_object *rows = gt_new_list();
    for (size_t i = 0; i < gt_length(values); i++) {
        json_object *value = gt_item(values, i), *row = gt_add(rows, gt_new_object());
        uint64_t measured = gt_get_number(value, "measured");
        for (size_t n = 0; n < GT_COUNT(figures); n++) {
            gt_put(row, figures[n], figure(value, figures[n]));
            gt_put(row, texts[n], json_object_get(gt_get(value, texts[n])));
        }
        if (measured && measured < calls)
            gt_put(row, "part",
                   gt_json_format("in %s", gt_counted(measured, "call", "calls").text));
    }
    gt_print_table(&(struct gt_page){page->out, SIZE_MAX, page->full_names}, title, rows, columns);
    json_object_put(rows);
}

static void print_kernel(const struct gt_page *page, const json_object *kernel)
{
    uint64_t calls = gt_get_number(kernel, "calls");
    char *name =
        gt_short_name(gt_get_text(kernel, "name"), page->full_names ? SIZE_MAX : NAME_WIDTH);
    char *device = gt_short_name(gt_get_text(kernel, "device"), NAME_WIDTH);
    char *title = gt_format("Counters of %s, in %s on %s", name,
                            gt_counted(calls, "call", "calls").text, device);
    print_values(page, title, gt_get(kernel, "values"), calls);
    double bytes = json_object_get_double(gt_get(kernel, "bytes_per_second"));
    double flops = json_object_get_double(gt_get(kernel, "flops_per_second"));
    if (gt_get(kernel, "bytes_per_second"))
        fprintf(page->out, "  Memory traffic: %.4g GB/s\n", bytes / 1e9);
    if (gt_get(kernel, "flops_per_second"))
        fprintf(page->out, "  Arithmetic: %.4g GFLOP/s\n", flops / 1e9);
    if (bytes > 0 && flops > 0)
        fprintf(page->out, "  Intensity: %.3g FLOP a byte\n", flops / bytes);
    free(title);
    free(device);
    free(name);
}

void gt_print_counters(const struct gt_page *page, const json_object *report)
{
    const json_object *kernels = gt_get(report, "counters");
    size_t count = gt_length(kernels), shown = GT_MIN(count, page->most_rows);
    for (size_t i = 0; i < shown; i++)
        print_kernel(page, gt_item(kernels, i));
    if (shown < count)
        fprintf(page->out, "\nand the counters of %s more\n", gt_count_text(count - shown).text);
    if (kernels && !count)
        fputs("\nCounters: not measured for any kernel.\n", page->out);
    print_values(page, "Readings", gt_get(report, "readings"), 0);
}
