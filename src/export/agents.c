#include "export/agents.h"

#include <stdio.h>
#include <string.h>

/* clang-format off */
const char *const gt_agent_columns[] = {
    "Cpu_Cores_Count", "Simd_Count", "Cpu_Core_Id_Base", "Simd_Id_Base", "Max_Waves_Per_Simd",
    "Lds_Size_In_Kb", "Gds_Size_In_Kb", "Num_Gws", "Wave_Front_Size", "Num_Xcc", "Cu_Count",
    "Array_Count", "Num_Shader_Banks", "Simd_Arrays_Per_Engine", "Cu_Per_Simd_Array", "Simd_Per_Cu",
    "Max_Slots_Scratch_Cu", "Gfx_Target_Version", "Vendor_Id", "Device_Id", "Location_Id", "Domain",
    "Drm_Render_Minor", "Num_Sdma_Engines", "Num_Sdma_Xgmi_Engines", "Num_Sdma_Queues_Per_Engine",
    "Num_Cp_Queues", "Max_Engine_Clk_Ccompute", "Max_Engine_Clk_Fcompute", "Sdma_Fw_Version",
    "Fw_Version", "Capability", "Cu_Per_Engine", "Max_Waves_Per_Cu", "Family_Id",
    "Workgroup_Max_Size", "Grid_Max_Size", "Local_Mem_Size", "Hive_Id", "Gpu_Id",
    "Workgroup_Max_Dim_X", "Workgroup_Max_Dim_Y", "Workgroup_Max_Dim_Z",
    "Grid_Max_Dim_X", "Grid_Max_Dim_Y", "Grid_Max_Dim_Z", NULL};
/* clang-format on */

enum { AMD_VENDOR = 0x1002, NVIDIA_VENDOR = 0x10de, INTEL_VENDOR = 0x8086 };

static const char *stated(const struct gt_agent *agent, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = agent->properties; *line; line += *line == '\n') {
        if (!strncasecmp(line, name, length) && line[length] == ' ')
            return line + length;
        line = strchrnul(line, '\n');
    }
    return NULL;
}

static uint64_t ratio(const struct gt_agent *agent, const char *whole, const char *part)
{
    uint64_t divisor = gt_agent_property(agent, part);
    return divisor ? gt_agent_property(agent, whole) / divisor : 0;
}

uint64_t gt_agent_property(const struct gt_agent *agent, const char *name)
{
    const char *value = stated(agent, name);
    if (value)
        return strtoull(value, NULL, 10);
    if (!strcasecmp(name, "num_xcc"))
        return 1;
    if (!strcasecmp(name, "cu_count"))
        return agent->is_host ? gt_agent_property(agent, "cpu_cores_count")
                              : ratio(agent, "simd_count", "simd_per_cu");
    if (!strcasecmp(name, "num_shader_banks"))
        return ratio(agent, "array_count", "simd_arrays_per_engine");
    if (!strcasecmp(name, "cu_per_engine"))
        return ratio(agent, "cu_count", "num_shader_banks");
    if (!strcasecmp(name, "max_waves_per_cu"))
        return gt_agent_property(agent, "max_waves_per_simd") *
               gt_agent_property(agent, "simd_per_cu");
    if (!strncasecmp(name, "workgroup_max_dim", strlen("workgroup_max_dim")))
        return gt_agent_property(agent, "workgroup_max_size");
    /* The driver does not tell these; rocprofv3 gives every GPU the same. */
    if (!strncasecmp(name, "grid_max_dim", strlen("grid_max_dim")) &&
        stated(agent, "grid_max_size") && !agent->is_host)
        return strcasecmp(name, "grid_max_dim_x") ? UINT16_MAX : INT32_MAX;
    return 0;
}

static const char *vendor_name(const struct gt_agent *agent)
{
    uint64_t id = gt_agent_property(agent, "vendor_id");
    enum gt_api api = agent->api;
    if (agent->is_host)
        return "CPU";
    if (id == NVIDIA_VENDOR || api == GT_API_CUDA_RUNTIME || api == GT_API_CUDA_DRIVER)
        return "NVIDIA";
    if (id == AMD_VENDOR || api != GT_API_OPENCL)
        return "AMD";
    return id == INTEL_VENDOR ? "Intel" : "";
}

static void add_agents(struct gt_agents *agents, const struct gt_trace *trace, uint32_t process,
                       bool hosts)
{
    for (uint32_t index = 1; index <= gt_definition_count(trace, GT_DEVICE); index++) {
        const struct gt_device *device = gt_definition(trace, GT_DEVICE, index);
        if (device->process != process || (device->is_host != 0) != hosts)
            continue;
        gt_map_entry(&agents->positions, index)->value = agents->list.count;
        struct gt_agent *agent = GT_PUSH(&agents->list);
        *agent = (struct gt_agent){.is_host = hosts,
                                   .program_index = device->index,
                                   .api = device->record.type,
                                   .name = gt_text(trace, GT_DEVICE, index),
                                   .product = gt_text(trace, GT_STRING, device->product),
                                   .properties = gt_text(trace, GT_STRING, device->properties)};
        agent->vendor = vendor_name(agent);
    }
}

/* The driver's number where it has one. Otherwise GPUs follow the CPUs in the program's order. */
static void number_nodes(struct gt_agents *agents, uint32_t hosts)
{
    struct gt_map taken = {0};
    for (int with_id = 1; with_id >= 0; with_id--) {
        for (uint32_t i = 0; i < agents->list.count; i++) {
            struct gt_agent *agent = &agents->list.items[i];
            if ((stated(agent, "node_id") != NULL) != with_id)
                continue;
            agent->node = with_id          ? (uint32_t)gt_agent_property(agent, "node_id")
                          : agent->is_host ? i
                                           : hosts + agent->program_index;
            while (gt_map_entry(&taken, gt_agent_handle(agent))->value++)
                agent->node++;
        }
    }
    gt_map_free(&taken);
}

static void name_agent(struct gt_agent *agent, uint32_t hosts, enum gt_agent_index indexing)
{
    agent->type = agent->is_host ? "CPU" : "GPU";
    agent->model = agent->is_host ? "" : agent->name;
    agent->logical_node = stated(agent, "logical_node_id")
                              ? (uint32_t)gt_agent_property(agent, "logical_node_id")
                              : agent->node;
    agent->type_index =
        agent->is_host ? agent->position : agent->logical_node - GT_MIN(hosts, agent->logical_node);
    agent->word = indexing == GT_TYPE_RELATIVE_INDEX ? agent->type : "Agent";
    agent->index = indexing == GT_TYPE_RELATIVE_INDEX ? agent->type_index
                   : indexing == GT_ABSOLUTE_INDEX    ? agent->node
                                                      : agent->logical_node;
    snprintf(agent->label, sizeof agent->label, "%s %u", agent->word, agent->index);
    snprintf(agent->tag, sizeof agent->tag, "%s-%u", agent->word, agent->index);
}

void gt_find_agents(struct gt_agents *agents, const struct gt_trace *trace, uint32_t process,
                    enum gt_agent_index indexing)
{
    add_agents(agents, trace, process, true);
    if (!agents->list.count)
        *GT_PUSH(&agents->list) = (struct gt_agent){
            .is_host = true, .name = "CPU", .vendor = "CPU", .product = "CPU", .properties = ""};
    uint32_t hosts = (uint32_t)agents->list.count;
    add_agents(agents, trace, process, false);
    number_nodes(agents, hosts);
    for (uint32_t i = 0; i < agents->list.count; i++) {
        agents->list.items[i].position = i;
        name_agent(&agents->list.items[i], hosts, indexing);
    }
}

void gt_free_agents(struct gt_agents *agents)
{
    free(agents->list.items);
    gt_map_free(&agents->positions);
}
