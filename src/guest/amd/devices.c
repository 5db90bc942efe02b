/* ROCr's agents, with the index that the program uses and an identity that all processes share. */
#include "base/file.h"
#include "guest/amd/amd.h"
#include "guest/tools/tap.h"

#include <stdio.h>
#include <stdlib.h>

#define TOPOLOGY "/sys/class/kfd/kfd/topology/nodes"
enum { MAX_DEVICES = 256, PROPERTY_BYTES = 4096, LINE_BYTES = 128 };

/* Set while ROCr or HIP starts, and only read afterwards. */
static struct gt_amd_device devices[MAX_DEVICES];
static size_t device_count;
static enum gt_api gpu_api;

static uint32_t agent_number(uint64_t agent, enum gt_hsa_agent_info what)
{
    uint32_t value = 0;
    GT_AMD_CALL(hsa_agent_get_info)(agent, what, &value);
    return value;
}

static void agent_text(uint64_t agent, enum gt_hsa_agent_info what, char text[GT_HSA_NAME_BYTES])
{
    memset(text, 0, GT_HSA_NAME_BYTES);
    GT_AMD_CALL(hsa_agent_get_info)(agent, what, text);
    text[GT_HSA_NAME_BYTES - 1] = '\0';
}

/* Leaves the text empty where there is no such file. */
static void read_node_file(uint32_t node, const char *name, char *text, size_t size)
{
    char path[LINE_BYTES];
    snprintf(path, sizeof path, TOPOLOGY "/%u/%s", node, name);
    gt_read_file(path, text, size);
}

static uint32_t define_properties(uint64_t agent, uint32_t node)
{
    char text[PROPERTY_BYTES + 2 * LINE_BYTES], gpu_id[LINE_BYTES];
    read_node_file(node, "gpu_id", gpu_id, sizeof gpu_id);
    read_node_file(node, "properties", text, PROPERTY_BYTES);
    size_t length = strlen(text);
    snprintf(text + length, sizeof text - length,
             "node_id %u\ngpu_id %lu\nworkgroup_max_size %u\ngrid_max_size %u\nfamily_id %u\n",
             node, strtoul(gpu_id, NULL, 10), agent_number(agent, GT_HSA_AGENT_WORKGROUP_MAX_SIZE),
             agent_number(agent, GT_HSA_AGENT_GRID_MAX_SIZE),
             agent_number(agent, GT_HSA_AGENT_FAMILY));
    return gt_define_string(text);
}

/* The partitions of one GPU differ in the function of their PCI address. */
static uint32_t define_identity(const struct gt_amd_device *device, uint32_t node)
{
    char text[LINE_BYTES];
    uint32_t location = agent_number(device->agent, GT_HSA_AGENT_PCI_LOCATION);
    if (device->is_gpu)
        snprintf(text, sizeof text, "%04x:%02x:%02x.%x",
                 agent_number(device->agent, GT_HSA_AGENT_PCI_DOMAIN), location >> 8,
                 location >> 3 & 0x1f, location & 7);
    else
        snprintf(text, sizeof text, "cpu%u", node);
    return gt_define_string(text);
}

/* The runtime numbers only the nodes that it may use, as in a container; the driver numbers all. */
static uint32_t find_node(const struct gt_amd_device *device)
{
    uint32_t first = agent_number(device->agent, GT_HSA_AGENT_DRIVER_NODE);
    char text[PROPERTY_BYTES], address[LINE_BYTES];
    snprintf(address, sizeof address, "\nlocation_id %u\ndomain %u\n",
             agent_number(device->agent, GT_HSA_AGENT_PCI_LOCATION),
             agent_number(device->agent, GT_HSA_AGENT_PCI_DOMAIN));
    for (uint32_t node = first; device->is_gpu && node < MAX_DEVICES; node++) {
        read_node_file(node, "properties", text, sizeof text);
        if (strstr(text, address))
            return node;
    }
    return first;
}

uint32_t gt_amd_device_id(struct gt_amd_device *device)
{
    if (!device)
        return 0;
    if (device->id)
        return device->id;
    char product[GT_HSA_NAME_BYTES];
    agent_text(device->agent, GT_HSA_AGENT_PRODUCT, product);
    uint32_t node = find_node(device);
    struct gt_device definition = {
        .record = {.kind = GT_DEVICE, .type = device->is_gpu ? gpu_api : GT_API_HSA_CORE},
        .index = device->index,
        .identity = define_identity(device, node),
        .product = gt_define_string(product),
        .properties = define_properties(device->agent, node),
        .is_host = !device->is_gpu};
    device->id = GT_DEFINE(&definition, device->name);
    gt_tap_handle(device->id, device->agent);
    return device->id;
}

static int add_agent(uint64_t agent, void *unused)
{
    (void)unused;
    uint32_t type = agent_number(agent, GT_HSA_AGENT_DEVICE);
    if (type > GT_HSA_DEVICE_GPU || device_count == MAX_DEVICES)
        return GT_HSA_SUCCESS;
    struct gt_amd_device *device = &devices[device_count++];
    *device = (struct gt_amd_device){.agent = agent, .is_gpu = type == GT_HSA_DEVICE_GPU};
    agent_text(agent, GT_HSA_AGENT_NAME, device->name);
    if (device->is_gpu)
        device->clock = gt_new_clock();
    return GT_HSA_SUCCESS;
}

/* An item of HIP's mask is a GPU's position among ROCr's, or the start of its UUID. */
static struct gt_amd_device *masked_gpu(const char *item, size_t length)
{
    unsigned position = 0;
    for (struct gt_amd_device *device = devices; device < devices + device_count; device++) {
        if (!device->is_gpu)
            continue;
        char number[LINE_BYTES], uuid[GT_HSA_NAME_BYTES];
        agent_text(device->agent, GT_HSA_AGENT_UUID, uuid);
        size_t digits = (size_t)snprintf(number, sizeof number, "%u", position++);
        if ((digits == length && !strncmp(item, number, length)) ||
            (!strncmp(item, "GPU-", strlen("GPU-")) && !strncmp(item, uuid, length)))
            return device;
    }
    return NULL;
}

static const char *hip_mask(void)
{
    const char *mask = getenv("HIP_VISIBLE_DEVICES");
    if (!mask || !*mask)
        mask = getenv("CUDA_VISIBLE_DEVICES");
    return mask && *mask ? mask : NULL;
}

/* As in HIP, the mask ends at its first bad item. Gives the number of GPUs in it. */
static uint32_t apply_mask(const char *mask)
{
    uint32_t count = 0;
    for (struct gt_amd_device *device; (device = masked_gpu(mask, strcspn(mask, ","))); mask++) {
        if (!device->is_visible)
            device->index = count++;
        device->is_visible = true;
        if (!*(mask += strcspn(mask, ",")))
            break;
    }
    return count;
}

/* GPUs that HIP hides come last, and are defined only if they are used all the same. */
static void number_devices(enum gt_api api)
{
    gpu_api = api;
    const char *mask = api == GT_API_HIP ? hip_mask() : NULL;
    uint32_t cpus = 0, gpus = mask ? apply_mask(mask) : 0;
    for (struct gt_amd_device *device = devices; device < devices + device_count; device++) {
        if (!device->is_visible)
            device->index = device->is_gpu ? gpus++ : cpus++;
        if (mask && device->is_gpu)
            device->id = 0;
        if (device->is_visible || !mask || !device->is_gpu)
            gt_amd_device_id(device);
    }
}

void gt_amd_find_devices(bool has_hip)
{
    device_count = 0;
    GT_AMD_CALL(hsa_iterate_agents)(add_agent, NULL);
    number_devices(has_hip ? GT_API_HIP : GT_API_HSA_CORE);
}

void gt_amd_number_as_hip_does(void)
{
    if (gpu_api != GT_API_HIP)
        number_devices(GT_API_HIP);
}

struct gt_amd_device *gt_amd_device(uint64_t agent)
{
    for (size_t i = 0; i < device_count; i++)
        if (devices[i].agent == agent)
            return &devices[i];
    return NULL;
}

struct gt_amd_device *gt_amd_device_at(bool is_gpu, uint32_t index)
{
    for (size_t i = 0; i < device_count; i++)
        if (devices[i].is_gpu == is_gpu && devices[i].index == index)
            return &devices[i];
    return NULL;
}

static int stop_at(uint64_t pool, void *wanted)
{
    return pool == *(const uint64_t *)wanted ? GT_HSA_STOP : GT_HSA_SUCCESS;
}

/* A region's handle is its pool's. */
struct gt_amd_device *gt_amd_pool_owner(uint64_t pool)
{
    for (size_t i = 0; i < device_count; i++)
        if (GT_AMD_CALL(hsa_amd_agent_iterate_memory_pools)(devices[i].agent, stop_at, &pool) ==
            GT_HSA_STOP)
            return &devices[i];
    return NULL;
}
