/* Device time by where the work came from: the ranges around its launch, its site and its graph
 * node. */
#ifndef GT_ANALYZE_ORIGINS_H
#define GT_ANALYZE_ORIGINS_H

#include "analyze/sites.h"
#include "analyze/stats.h"

/* The same node of the same graph in several processes is one. */
struct gt_node {
    uint32_t graph, node;
    uint32_t symbol, copy_type; /* symbol is 0 for a copy */
    uint32_t site;
    const struct gt_line *captured_in; /* the innermost range, or NULL */
    uint64_t calls, total_ns, min_ns, max_ns;
};

struct gt_scope_use {
    uint64_t ns, operations;
    struct gt_line *line;
};

/* The work of one name from one site. */
struct gt_site_use {
    uint32_t site, symbol, copy_type; /* as in a gt_node */
    uint64_t ns, operations;
};

struct gt_origins {
    struct gt_stats *stats;
    GT_ARRAY(struct gt_node) nodes;
    uint64_t unlisted_nodes;                /* operations of nodes for which there was no room */
    GT_ARRAY(struct gt_site_use) site_uses; /* empty unless the trace has sites */
    struct gt_sites sites;

    bool has_sites;
    struct gt_map node_indexes, site_use_indexes;
    struct gt_scope_use *scopes; /* by scope */
    struct gt_map captured;      /* a gt_scope_use by the scopes of capture and of replay */
};

struct gt_origins gt_origins_new(struct gt_stats *stats);
void gt_origins_graph_work(struct gt_origins *origins, const struct gt_work *work);
void gt_origins_site_work(struct gt_origins *origins, const struct gt_work *work);

static inline void gt_origins_work(struct gt_origins *origins, const struct gt_work *work)
{
    if (origins->has_sites)
        gt_origins_site_work(origins, work);
    if (work->graph) {
        gt_origins_graph_work(origins, work);
        return;
    }
    origins->scopes[work->scope].ns += work->record.end - work->record.begin;
    origins->scopes[work->scope].operations++;
}

/* For gt_scope_line alone. */
void gt_origins_name_scope(struct gt_origins *origins, uint32_t scope);

/* The line of the innermost range of a scope other than 0. */
static inline struct gt_line *gt_scope_line(struct gt_origins *origins, uint32_t scope)
{
    if (GT_UNLIKELY(!origins->scopes[scope].line))
        gt_origins_name_scope(origins, scope);
    return origins->scopes[scope].line;
}

/* Fills in device_ns and operations of the ranges, and puts the costliest nodes first. */
void gt_origins_finish(struct gt_origins *origins);
void gt_origins_free(struct gt_origins *origins);

#endif
