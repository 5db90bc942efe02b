/* The agents. Clients ask for them before any runtime has started, so they come from the driver's
 * topology, and ROCr's are matched to them later. An agent's id is its place in the list plus 1. */
#include "base/file.h"
#include "guest/amd/imports.h"
#include "sdk.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define TOPOLOGY "/sys/class/kfd/kfd/topology/nodes"
enum { MAX_AGENTS = 256, FILE_BYTES = 4096, LINE_BYTES = 128, FIRMWARE_BITS = 0x3ff };

static rocprofiler_agent_v0_t *agents[MAX_AGENTS];
static uint64_t handles[MAX_AGENTS]; /* ROCr's */
static size_t agent_count;

/* The text starts with a newline, so that every line does. */
static bool read_lines(char text[FILE_BYTES], unsigned node, const char *file, int index)
{
    char path[LINE_BYTES];
    snprintf(path, sizeof path, index < 0 ? TOPOLOGY "/%u/%s" : TOPOLOGY "/%u/%s/%d/properties",
             node, file, index);
    text[0] = '\n';
    return gt_read_file(path, text + 1, FILE_BYTES - 1);
}

/* name has a newline before it and a space after. */
static uint64_t property(const char *text, const char *name)
{
    const char *line = strstr(text, name);
    return line ? strtoull(line + strlen(name), NULL, 10) : 0;
}
#define PROPERTY(name) property(text, "\n" #name " ")
#define READ(name) .name = PROPERTY(name)

static void read_parts(rocprofiler_agent_v0_t *agent)
{
    char text[FILE_BYTES];
    rocprofiler_agent_mem_bank_t *banks = calloc(agent->mem_banks_count, sizeof *banks);
    rocprofiler_agent_cache_t *caches = calloc(agent->caches_count, sizeof *caches);
    rocprofiler_agent_io_link_t *links = calloc(agent->io_links_count, sizeof *links);
    uint32_t at;
    for (at = 0;
         banks && at < agent->mem_banks_count && read_lines(text, agent->node_id, "mem_banks", at);
         at++)
        banks[at] =
            (rocprofiler_agent_mem_bank_t){READ(heap_type), .flags = {PROPERTY(flags)}, READ(width),
                                           READ(mem_clk_max), READ(size_in_bytes)};
    agent->mem_banks_count = at;
    for (at = 0;
         caches && at < agent->caches_count && read_lines(text, agent->node_id, "caches", at); at++)
        caches[at] = (rocprofiler_agent_cache_t){
            READ(processor_id_low),    READ(size),        READ(level),   READ(cache_line_size),
            READ(cache_lines_per_tag), READ(association), READ(latency), .type = {PROPERTY(type)}};
    agent->caches_count = at;
    for (at = 0;
         links && at < agent->io_links_count && read_lines(text, agent->node_id, "io_links", at);
         at++)
        links[at] = (rocprofiler_agent_io_link_t){READ(type),
                                                  READ(version_major),
                                                  READ(version_minor),
                                                  READ(node_from),
                                                  READ(node_to),
                                                  READ(weight),
                                                  READ(min_latency),
                                                  READ(max_latency),
                                                  READ(min_bandwidth),
                                                  READ(max_bandwidth),
                                                  READ(recommended_transfer_size),
                                                  .flags = {PROPERTY(flags)}};
    agent->io_links_count = at;
    agent->mem_banks = banks;
    agent->caches = caches;
    agent->io_links = links;
}

static const char *keep_line(char *text)
{
    *strchrnul(text, '\n') = '\0';
    const char *kept = sdk_keep_text(text);
    return kept ? kept : "";
}

static void describe_cpu(rocprofiler_agent_v0_t *agent)
{
    char text[FILE_BYTES];
    gt_read_file("/proc/cpuinfo", text, sizeof text);
    static const char model[] = "\nmodel name\t: ";
    char *line = strstr(text, model);
    agent->family_id = property(text, "\ncpu family\t: ");
    agent->name = agent->product_name = line ? keep_line(line + strlen(model)) : "";
    agent->vendor_name = "CPU";
    agent->cu_count = agent->cpu_cores_count;
}

/* Only libdrm, which ROCr loads too, knows the product's name and family. */
static void ask_libdrm(rocprofiler_agent_v0_t *agent)
{
    int amdgpu_device_initialize(int file, uint32_t *major, uint32_t *minor, void **device);
    int amdgpu_device_deinitialize(void *device);
    int amdgpu_query_gpu_info(void *device, uint32_t *info);
    const char *amdgpu_get_marketing_name(void *device);
    enum { FAMILY_WORD = 3, INFO_WORDS = 256 };
#define DRM(name) \
    ((__typeof__(&(name)))dlsym(dlsym(RTLD_DEFAULT, #name) ? RTLD_DEFAULT : library, #name))

    char path[LINE_BYTES];
    snprintf(path, sizeof path, "/dev/dri/renderD%u", agent->drm_render_minor);
    void *library = dlopen("libdrm_amdgpu.so.1", RTLD_LAZY), *device;
    int file = library ? open(path, O_RDWR | O_CLOEXEC) : -1;
    uint32_t version[2], info[INFO_WORDS] = {0};
    if (file >= 0 && !DRM(amdgpu_device_initialize)(file, version, version + 1, &device)) {
        const char *name = DRM(amdgpu_get_marketing_name)(device);
        if (name && (name = sdk_keep_text(name)))
            agent->product_name = name;
        if (!DRM(amdgpu_query_gpu_info)(device, info))
            agent->family_id = info[FAMILY_WORD];
        DRM(amdgpu_device_deinitialize)(device);
    }
    if (file >= 0)
        close(file);
}

/* The driver does not tell the limits of a launch, which are the same on all GPUs. */
static void describe_gpu(rocprofiler_agent_v0_t *agent, const char *text)
{
    enum { WORKGROUP_LIMIT = 1024 };
    char name[LINE_BYTES];
    uint32_t target = agent->gfx_target_version;
    uint64_t uuid = PROPERTY(unique_id);
    snprintf(name, sizeof name, "gfx%u%u%x", target / 10000, target / 100 % 100, target % 100);
    agent->name = keep_line(name);
    agent->vendor_name = "AMD";
    agent->product_name = "unknown";
    memcpy(&agent->uuid, &uuid, sizeof uuid);
    agent->cu_count = agent->simd_count / GT_MAX(agent->simd_per_cu, 1);
    agent->num_shader_banks = agent->array_count / GT_MAX(agent->simd_arrays_per_engine, 1);
    agent->cu_per_engine = agent->cu_count / GT_MAX(agent->num_shader_banks, 1);
    agent->workgroup_max_size = WORKGROUP_LIMIT;
    agent->workgroup_max_dim =
        (rocprofiler_dim3_t){WORKGROUP_LIMIT, WORKGROUP_LIMIT, WORKGROUP_LIMIT};
    agent->grid_max_size = UINT32_MAX;
    agent->grid_max_dim = (rocprofiler_dim3_t){INT32_MAX, UINT16_MAX, UINT16_MAX};
    ask_libdrm(agent);
}

/* The GPU's place in a list of positions and UUIDs, or -1. With no list, it keeps its position. */
static int place_in(const char *variable, int position, const rocprofiler_agent_v0_t *agent)
{
    const char *item = getenv(variable);
    uint64_t uuid;
    memcpy(&uuid, &agent->uuid, sizeof uuid);
    if (!item || !*item || position < 0)
        return position;
    for (int place = 0; *(item += strspn(item, ", ")); item += strcspn(item, ", "), place++) {
        char *end;
        bool is_uuid = !strncmp(item, "GPU-", strlen("GPU-"));
        uint64_t value = strtoull(item + (is_uuid ? strlen("GPU-") : 0), &end, is_uuid ? 16 : 10);
        if (end > item && value == (is_uuid ? uuid : (uint64_t)position))
            return place;
    }
    return -1;
}

static void find_visibility(rocprofiler_agent_v0_t *agent)
{
    static const char *const masks[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES",
                                        "GPU_DEVICE_ORDINAL"};
    size_t mask = 0;
    while (mask + 1 < GT_COUNT(masks) && (!getenv(masks[mask]) || !*getenv(masks[mask])))
        mask++;
    int in_rocr = place_in("ROCR_VISIBLE_DEVICES", agent->logical_node_type_id, agent);
    bool is_gpu = agent->type == ROCPROFILER_AGENT_TYPE_GPU;
    bool in_hip = !is_gpu || place_in(masks[mask], in_rocr, agent) >= 0;
    agent->runtime_visibility =
        (rocprofiler_agent_runtime_visiblity_t){!is_gpu || in_rocr >= 0, in_hip, in_hip, in_hip, 0};
}

static void read_agent(rocprofiler_agent_v0_t *agent, unsigned node, const char *text)
{
    /* clang-format off */
    *agent = (rocprofiler_agent_v0_t){
        .size = sizeof *agent, .id = {agent_count + 1}, .node_id = node,
        .logical_node_id = agent_count, .num_xcc = GT_MAX(PROPERTY(num_xcc), 1),
        .fw_version = {PROPERTY(fw_version) & FIRMWARE_BITS},
        .sdma_fw_version = {PROPERTY(sdma_fw_version) & FIRMWARE_BITS},
        .capability = {PROPERTY(capability)},
        READ(cpu_cores_count), READ(simd_count), READ(mem_banks_count), READ(caches_count),
        READ(io_links_count), READ(cpu_core_id_base), READ(simd_id_base), READ(max_waves_per_simd),
        READ(lds_size_in_kb), READ(gds_size_in_kb), READ(num_gws), READ(wave_front_size),
        READ(array_count), READ(simd_arrays_per_engine), READ(cu_per_simd_array), READ(simd_per_cu),
        READ(max_slots_scratch_cu), READ(gfx_target_version), READ(vendor_id), READ(device_id),
        READ(location_id), READ(domain), READ(drm_render_minor), READ(hive_id),
        READ(num_sdma_engines), READ(num_sdma_xgmi_engines), READ(num_sdma_queues_per_engine),
        READ(num_cp_queues), READ(max_engine_clk_ccompute), READ(max_engine_clk_fcompute),
        READ(local_mem_size)};
    /* clang-format on */
    char line[FILE_BYTES];
    read_lines(line, node, "name", -1);
    agent->model_name = keep_line(line + 1);
    read_lines(line, node, "gpu_id", -1);
    agent->gpu_id = strtoull(line, NULL, 10);
    agent->max_waves_per_cu = agent->simd_per_cu * agent->max_waves_per_simd;
    bool is_gpu = !agent->cpu_cores_count && agent->simd_count;
    agent->type = is_gpu ? ROCPROFILER_AGENT_TYPE_GPU : ROCPROFILER_AGENT_TYPE_CPU;
    for (size_t i = 0; i < agent_count; i++)
        agent->logical_node_type_id += agents[i]->type == agent->type;
    if (is_gpu)
        describe_gpu(agent, text);
    else
        describe_cpu(agent);
    read_parts(agent);
    find_visibility(agent);
}

/* In a container, the nodes that the process may not use are there but cannot be read. */
static void read_topology(void)
{
    char text[FILE_BYTES];
    for (unsigned node = 0; node < MAX_AGENTS; node++) {
        snprintf(text, sizeof text, TOPOLOGY "/%u", node);
        if (access(text, F_OK))
            break;
        rocprofiler_agent_v0_t *agent =
            read_lines(text, node, "properties", -1) ? malloc(sizeof *agent) : NULL;
        if (agent) {
            read_agent(agent, node, text);
            agents[agent_count++] = agent;
        }
    }
}

static void find_agents(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_topology);
}

rocprofiler_status_t
rocprofiler_query_available_agents(rocprofiler_agent_version_t version,
                                   rocprofiler_query_available_agents_cb_t callback,
                                   size_t agent_size, void *data)
{
    if (!callback || version != ROCPROFILER_AGENT_INFO_VERSION_0)
        return FAIL(INVALID_ARGUMENT);
    if (agent_size > sizeof **agents)
        return FAIL(INCOMPATIBLE_ABI);
    find_agents();
    const void *list[MAX_AGENTS];
    memcpy(list, agents, sizeof list);
    return callback(version, list, agent_count, data);
}

/* ROCr numbers only the nodes that it may use, as the list does. */
static int match(uint64_t handle, void *unused)
{
    (void)unused;
    uint32_t node = UINT32_MAX;
    SDK_HSA(hsa_agent_get_info)(handle, GT_HSA_AGENT_DRIVER_NODE, &node);
    if (node < agent_count)
        handles[node] = handle;
    return GT_HSA_SUCCESS;
}

void sdk_match_agents(void)
{
    find_agents();
    memset(handles, 0, sizeof handles);
    SDK_HSA(hsa_iterate_agents)(match, NULL);
}

rocprofiler_agent_id_t sdk_agent_id(uint64_t hsa_agent)
{
    for (size_t i = 0; hsa_agent && i < agent_count; i++)
        if (handles[i] == hsa_agent)
            return (rocprofiler_agent_id_t){i + 1};
    return (rocprofiler_agent_id_t){0};
}

const char *sdk_agent_name(rocprofiler_agent_id_t id)
{
    return id.handle ? agents[id.handle - 1]->name : "";
}

static int stop_at(uint64_t pool, void *wanted)
{
    return pool == *(const uint64_t *)wanted ? GT_HSA_STOP : GT_HSA_SUCCESS;
}

rocprofiler_agent_id_t sdk_pool_owner(uint64_t pool)
{
    for (size_t i = 0; i < agent_count; i++)
        if (handles[i] &&
            SDK_HSA(hsa_amd_agent_iterate_memory_pools)(handles[i], stop_at, &pool) == GT_HSA_STOP)
            return agents[i]->id;
    return (rocprofiler_agent_id_t){0};
}
