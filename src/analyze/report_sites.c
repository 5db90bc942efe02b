/* Device time by PyTorch operator, and by the line that launched the work. */
#include "analyze/report.h"
#include "base/hash.h"

enum { SHOWN_KERNELS = 8 };

/* Uses that share a row. */
struct sum {
    const struct gt_site_use *costliest;
    const char *name;
    struct sum *parent;
    uint64_t calls, total_ns, inclusive_ns;
    const struct gt_site_use *last_counted;
};

struct sums {
    struct gt_map by_key;
    GT_ARRAY(struct sum *) list;
};

static struct sum *sum_of(struct sums *sums, uint64_t seed, const char *name)
{
    struct gt_map_entry *entry = gt_map_entry(&sums->by_key, gt_hash(seed, name, strlen(name)));
    if (!entry->pointer) {
        entry->pointer = *GT_PUSH(&sums->list) = gt_zeroed(1, sizeof(struct sum));
        ((struct sum *)entry->pointer)->name = name;
    }
    return entry->pointer;
}

static void add_use(struct sum *sum, const struct gt_site_use *use)
{
    sum->calls += use->operations;
    sum->total_ns += use->ns;
    if (!sum->costliest || use->ns > sum->costliest->ns)
        sum->costliest = use;
}

static int by_time(const void *left, const void *right)
{
    const struct sum *a = *(struct sum *const *)left, *b = *(struct sum *const *)right;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    if (a->inclusive_ns != b->inclusive_ns)
        return a->inclusive_ns > b->inclusive_ns ? -1 : 1;
    return strcmp(a->name, b->name);
}

static void sort(struct sums *sums)
{
    if (sums->list.count)
        qsort(sums->list.items, sums->list.count, sizeof(struct sum *), by_time);
}

static void free_sums(struct sums *sums)
{
    gt_map_free_pointers(&sums->by_key);
    free(sums->list.items);
}

static json_object *add_row(json_object *list, const char *name, const struct sum *sum)
{
    json_object *row = gt_add(list, gt_new_object());
    gt_put_text(row, "name", name);
    gt_put_number(row, "calls", sum->calls);
    gt_put_number(row, "total_ns", sum->total_ns);
    return row;
}

static const char *work_name(struct gt_analysis *analysis, const struct gt_site_use *use)
{
    return use->copy_type == GT_COPY_TYPE_COUNT ? gt_kernel_name(analysis->trace, use->symbol)
                                                : gt_copy_name(use->copy_type);
}

static const struct gt_site_view *view_of(struct gt_analysis *analysis,
                                          const struct gt_site_use *use)
{
    return gt_view_site(&analysis->origins.sites, analysis->trace, use->site, use->symbol);
}

/* An operator that runs within itself gets the time once. */
static void credit_operators(struct sums *operators, const struct gt_site_view *view,
                             const struct gt_site_use *use)
{
    for (size_t i = 0; i < view->operators.count; i++) {
        struct sum *sum = sum_of(operators, 0, view->operators.items[i]);
        sum->inclusive_ns += sum->last_counted == use ? 0 : use->ns;
        sum->last_counted = use;
    }
}

static void put_operators(json_object *list, struct gt_analysis *analysis)
{
    struct sums operators = {0}, kernels = {0};
    struct gt_map rows = {0};
    bool has_any = false;
    for (size_t i = 0; i < analysis->origins.site_uses.count; i++) {
        const struct gt_site_use *use = &analysis->origins.site_uses.items[i];
        const struct gt_site_view *view = view_of(analysis, use);
        has_any |= view->operators.count != 0;
        struct sum *own = sum_of(
            &operators, 0, view->operators.count ? view->operators.items[0] : "(no operator)");
        struct sum *kernel = sum_of(&kernels, (uintptr_t)own, work_name(analysis, use));
        kernel->parent = own;
        add_use(own, use);
        add_use(kernel, use);
        credit_operators(&operators, view, use);
    }
    sort(&operators);
    sort(&kernels);
    for (size_t i = 0; has_any && i < operators.list.count; i++) {
        const struct sum *sum = operators.list.items[i];
        json_object *row = add_row(list, sum->name, sum);
        gt_put_number(row, "inclusive_ns", GT_MAX(sum->inclusive_ns, sum->total_ns));
        gt_put(row, "top_kernel", NULL);
        gt_put(row, "kernels", gt_new_list());
        gt_map_entry(&rows, (uintptr_t)sum)->pointer = row;
    }
    for (size_t i = 0; has_any && i < kernels.list.count; i++) {
        const struct sum *kernel = kernels.list.items[i];
        json_object *row = gt_map_pointer(&rows, (uintptr_t)kernel->parent);
        if (!gt_get(row, "top_kernel"))
            gt_put_text(row, "top_kernel", kernel->name);
        if (gt_length(gt_get(row, "kernels")) < SHOWN_KERNELS)
            add_row(gt_get(row, "kernels"), kernel->name, kernel);
    }
    gt_map_free(&rows);
    free_sums(&operators);
    free_sums(&kernels);
}

static void put_launch_sites(json_object *list, struct gt_analysis *analysis)
{
    struct sums sites = {0};
    for (size_t i = 0; i < analysis->origins.site_uses.count; i++) {
        const struct gt_site_use *use = &analysis->origins.site_uses.items[i];
        const struct gt_code_place *place = view_of(analysis, use)->launcher;
        const char *name = work_name(analysis, use);
        if (!place)
            continue;
        uint64_t seed = gt_hash(gt_hash(0, name, strlen(name)), place->file, strlen(place->file));
        add_use(sum_of(&sites, seed, place->text), use);
    }
    sort(&sites);
    for (size_t i = 0; i < sites.list.count; i++) {
        const struct sum *sum = sites.list.items[i];
        const struct gt_site_view *view = view_of(analysis, sum->costliest);
        const struct gt_code_place *place = view->launcher;
        json_object *row = add_row(list, work_name(analysis, sum->costliest), sum);
        gt_put_text(row, "place", place->text);
        gt_put_text(row, "function", place->function);
        gt_put_text(row, "file", *place->file ? place->file : NULL);
        gt_put_known(row, "line", place->line, place->line);
        gt_put_text(row, "object", *place->object ? place->object : NULL);
        json_object *stack = gt_put(row, "stack", gt_new_list());
        for (size_t frame = 0; frame < view->stack.count; frame++)
            gt_add(stack, gt_json_format("%s", view->stack.items[frame]->text));
    }
    free_sums(&sites);
}

void gt_put_sites(json_object *report, struct gt_analysis *analysis)
{
    put_operators(gt_put(report, "operators", gt_new_list()), analysis);
    put_launch_sites(gt_put(report, "launch_sites", gt_new_list()), analysis);
}
