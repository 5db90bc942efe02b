#include "analyze/origins.h"

#include <xxhash.h>

enum { MOST_NODES = 1 << 17, DEEPEST_RANGE = 1024 };

struct gt_origins gt_origins_new(struct gt_stats *stats)
{
    size_t scopes = (size_t)gt_definition_count(stats->trace, GT_SCOPE) + 1;
    return (struct gt_origins){.stats = stats,
                               .has_sites = gt_definition_count(stats->trace, GT_SITE),
                               .scopes = gt_zeroed(scopes, sizeof(struct gt_scope_use))};
}

static uint32_t copy_type_of(const struct gt_work *work)
{
    return work->record.kind == GT_KERNEL ? GT_COPY_TYPE_COUNT : work->record.type;
}

void gt_origins_site_work(struct gt_origins *origins, const struct gt_work *work)
{
    uint32_t words[] = {work->site, gt_symbol_of(work), copy_type_of(work)};
    struct gt_map_entry *entry =
        gt_map_entry(&origins->site_use_indexes, XXH3_64bits(words, sizeof words) | 1);
    if (!entry->value) {
        *GT_PUSH(&origins->site_uses) =
            (struct gt_site_use){.site = words[0], .symbol = words[1], .copy_type = words[2]};
        entry->value = origins->site_uses.count;
    }
    struct gt_site_use *use = &origins->site_uses.items[entry->value - 1];
    use->ns += work->record.end - work->record.begin;
    use->operations++;
}

static struct gt_node *node_of(struct gt_origins *origins, const struct gt_work *work)
{
    uint32_t words[] = {work->graph, work->node, gt_symbol_of(work), copy_type_of(work)};
    uint64_t key = XXH3_64bits(words, sizeof words) | 1;
    const struct gt_map_entry *entry = gt_map_find(&origins->node_indexes, key);
    if (entry)
        return &origins->nodes.items[entry->value];
    if (origins->nodes.count == MOST_NODES)
        return NULL;
    gt_map_entry(&origins->node_indexes, key)->value = origins->nodes.count;
    struct gt_node *node = GT_PUSH(&origins->nodes);
    *node = (struct gt_node){.graph = words[0],
                             .node = words[1],
                             .symbol = words[2],
                             .copy_type = words[3],
                             .site = work->site,
                             .min_ns = UINT64_MAX};
    if (work->capture_scope)
        node->captured_in = gt_scope_line(origins, work->capture_scope);
    return node;
}

static struct gt_scope_use *use_of(struct gt_origins *origins, const struct gt_work *work)
{
    if (!work->capture_scope)
        return &origins->scopes[work->scope];
    uint64_t key = (uint64_t)work->capture_scope << 32 | work->scope;
    struct gt_scope_use *use = gt_map_pointer(&origins->captured, key);
    if (!use && origins->captured.count >= MOST_NODES)
        return &origins->scopes[work->scope];
    if (!use)
        gt_map_entry(&origins->captured, key)->pointer = use = gt_zeroed(1, sizeof *use);
    return use;
}

void gt_origins_graph_work(struct gt_origins *origins, const struct gt_work *work)
{
    uint64_t ns = work->record.end - work->record.begin;
    struct gt_scope_use *use = use_of(origins, work);
    use->ns += ns;
    use->operations++;
    struct gt_node *node = node_of(origins, work);
    if (!node) {
        origins->unlisted_nodes++;
        return;
    }
    node->calls++;
    node->total_ns += ns;
    node->min_ns = GT_MIN(node->min_ns, ns);
    node->max_ns = GT_MAX(node->max_ns, ns);
}

void gt_origins_name_scope(struct gt_origins *origins, uint32_t scope)
{
    const struct gt_trace *trace = origins->stats->trace;
    const struct gt_scope *definition = gt_definition(trace, GT_SCOPE, scope);
    origins->scopes[scope].line = gt_range_line(
        origins->stats, definition->domain, &definition->record, gt_text(trace, GT_SCOPE, scope));
}

/* A name that is open twice over gets the time once: its line remembers the visit. */
static void credit(struct gt_origins *origins, uint32_t scope, const struct gt_scope_use *use,
                   uint32_t visit)
{
    for (int depth = 0; scope && depth < DEEPEST_RANGE; depth++) {
        struct gt_line *line = gt_scope_line(origins, scope);
        if (line->example != visit) {
            line->example = visit;
            line->device_ns += use->ns;
            line->operations += use->operations;
        }
        scope = ((const struct gt_scope *)gt_definition(origins->stats->trace, GT_SCOPE, scope))
                    ->parent;
    }
}

static int compare_nodes(const void *left, const void *right)
{
    const struct gt_node *a = left, *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns > b->total_ns ? -1 : 1;
    if (a->graph != b->graph)
        return a->graph < b->graph ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

void gt_origins_finish(struct gt_origins *origins)
{
    uint32_t visit = 0;
    for (uint32_t scope = gt_definition_count(origins->stats->trace, GT_SCOPE); scope; scope--)
        if (origins->scopes[scope].operations)
            credit(origins, scope, &origins->scopes[scope], ++visit);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&origins->captured, entry));) {
        credit(origins, (uint32_t)entry->key, entry->pointer, ++visit);
        credit(origins, (uint32_t)(entry->key >> 32), entry->pointer, visit);
    }
    if (origins->nodes.count)
        qsort(origins->nodes.items, origins->nodes.count, sizeof *origins->nodes.items,
              compare_nodes);
}

void gt_origins_free(struct gt_origins *origins)
{
    gt_map_free_pointers(&origins->captured);
    gt_map_free(&origins->node_indexes);
    gt_map_free(&origins->site_use_indexes);
    gt_sites_free(&origins->sites);
    free(origins->site_uses.items);
    free(origins->nodes.items);
    free(origins->scopes);
}
