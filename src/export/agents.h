/* A process's devices as rocprofv3 numbers them: CPUs first, then GPUs. */
#ifndef GT_EXPORT_AGENTS_H
#define GT_EXPORT_AGENTS_H

#include "export/export.h"
#include "support/memory.h"

struct gt_agent {
    bool is_host;
    uint32_t position; /* in the list */
    uint32_t node, logical_node, type_index;
    uint32_t program_index;
    enum gt_api api; /* that found it */
    const char *type, *name, *vendor, *product, *model, *properties;
    /* As the options ask: "Agent" and 1, or "GPU" and 0; then "Agent 1" and "Agent-1". */
    const char *word;
    uint32_t index;
    char label[24], tag[24];
};

struct gt_agents {
    GT_ARRAY(struct gt_agent) list; /* starts with a CPU, even if the process saw none */
    struct gt_map positions;        /* by device */
};

void gt_find_agents(struct gt_agents *agents, const struct gt_trace *trace, uint32_t process,
                    enum gt_agent_index indexing);
void gt_free_agents(struct gt_agents *agents);

/* Device 0 is the host. */
static inline const struct gt_agent *gt_agent(const struct gt_agents *agents, uint32_t device)
{
    const struct gt_map_entry *entry = device ? gt_map_find(&agents->positions, device) : NULL;
    return &agents->list.items[entry ? entry->value : 0];
}

/* What JSON knows an agent by. 0 is no agent. */
static inline uint64_t gt_agent_handle(const struct gt_agent *agent)
{
    return (uint64_t)agent->node + 1;
}

/* The numeric columns of agent_info.csv, up to NULL. JSON has them in lower case. */
extern const char *const gt_agent_columns[];
/* By the name of a column or of a KFD property, in any case; 0 if the runtime did not tell. */
uint64_t gt_agent_property(const struct gt_agent *agent, const char *name);

#endif
