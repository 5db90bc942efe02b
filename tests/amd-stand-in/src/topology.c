/* The text of the driver's sysfs files. The CPUs are the first nodes, and the GPUs follow. */
#include "fakekfd.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { CAP_DOORBELL_V2 = 2 << 12, CAP_SRAM_ECC = 1 << 26, CAP_SVM = 1 << 27 };
enum { LINK_PCIE = 2, LINK_XGMI = 11, HEAP_SYSTEM = 0, HEAP_VISIBLE_VRAM = 1, CACHE_LEVELS = 2 };

static const char *below_root(const char *path)
{
    static const char *const roots[] = {"/sys/devices/virtual/kfd/kfd/topology",
                                        "/sys/class/kfd/kfd/topology"};
    for (size_t i = 0; i < COUNT(roots); i++)
        if (!strncmp(path, roots[i], strlen(roots[i])))
            return path + strlen(roots[i]) + strspn(path + strlen(roots[i]), "/");
    return NULL;
}

static unsigned nodes(void)
{
    return config()->cpus + config()->gpus;
}

static bool is_gpu(unsigned node)
{
    return node >= config()->cpus;
}

static int cpu_node(char *text, size_t size)
{
    return snprintf(text, size,
                    "cpu_cores_count %ld\nsimd_count 0\nmem_banks_count 1\ncaches_count 0\n"
                    "io_links_count %u\ncpu_core_id_base 0\nmax_engine_clk_ccompute 3000\n",
                    sysconf(_SC_NPROCESSORS_ONLN), nodes() - 1);
}

static int gpu_node(unsigned gpu, char *text, size_t size)
{
    const struct arch *arch = config()->arch;
    unsigned gpus = config()->gpus;
    return snprintf(text, size,
                    "cpu_cores_count 0\nsimd_count %u\nmem_banks_count 1\ncaches_count %u\n"
                    "io_links_count %u\ncpu_core_id_base 0\nsimd_id_base %u\n"
                    "max_waves_per_simd 8\nlds_size_in_kb 64\ngds_size_in_kb 0\nnum_gws 64\n"
                    "wave_front_size 64\narray_count %u\nsimd_arrays_per_engine 1\n"
                    "cu_per_simd_array %u\nsimd_per_cu 4\nmax_slots_scratch_cu 32\n"
                    "gfx_target_version %u\nvendor_id 4098\ndevice_id %u\nlocation_id %u\n"
                    "domain 0\ndrm_render_minor %u\nhive_id %u\nnum_sdma_engines 2\n"
                    "num_sdma_xgmi_engines %u\nnum_sdma_queues_per_engine 8\nnum_cp_queues 24\n"
                    "max_engine_clk_fcompute 1700\nlocal_mem_size 0\nfw_version 150\n"
                    "capability %u\nsdma_fw_version 19\nunique_id %u\nnum_xcc %u\n",
                    arch->compute_units * 4, CACHE_LEVELS, nodes() - 1, 0x80000000u + gpu * 0x1000,
                    arch->shader_engines,
                    (arch->compute_units + arch->shader_engines - 1) / arch->shader_engines,
                    arch->target_version, arch->device_id, (0x10 + gpu) << 8,
                    FIRST_RENDER_MINOR + gpu, gpus > 1, gpus > 1 ? 3 : 0,
                    CAP_DOORBELL_V2 | CAP_SRAM_ECC | CAP_SVM, 0xfa4e0000u + gpu, arch->xccs);
}

static int memory_bank(unsigned node, char *text, size_t size)
{
    unsigned long long bytes = is_gpu(node) ? VRAM_BYTES : 1ull * sysconf(_SC_PHYS_PAGES) * PAGE;
    return snprintf(
        text, size, "heap_type %d\nsize_in_bytes %llu\nflags 0\nwidth %d\nmem_clk_max 1600\n",
        is_gpu(node) ? HEAP_VISIBLE_VRAM : HEAP_SYSTEM, bytes, is_gpu(node) ? 4096 : 64);
}

static int cache(unsigned gpu, unsigned index, char *text, size_t size)
{
    return snprintf(text, size,
                    "processor_id_low %u\nlevel %u\nsize %u\ncache_line_size 64\ntype 9\n"
                    "sibling_map 1\n",
                    0x80000000u + gpu * 0x1000, index + 1, index ? 8192 : 16);
}

/* Every node links to every other: PCIe to the CPU, XGMI between GPUs. */
static int io_link(unsigned node, unsigned index, char *text, size_t size)
{
    unsigned peer = index < node ? index : index + 1;
    bool xgmi = is_gpu(node) && is_gpu(peer);
    return snprintf(text, size,
                    "type %d\nnode_from %u\nnode_to %u\nweight %d\nmin_bandwidth 312\n"
                    "max_bandwidth 32000\nflags 1\n",
                    xgmi ? LINK_XGMI : LINK_PCIE, node, peer, xgmi ? 15 : 20);
}

static bool is_item(const char *path, const char *list, unsigned count, unsigned *index)
{
    size_t length = strlen(list);
    int end = 0;
    return !strncmp(path, list, length) &&
           sscanf(path + length, "/%u/properties%n", index, &end) == 1 && end &&
           !path[length + end] && *index < count;
}

static int node_file(unsigned node, const char *path, char *text, size_t size)
{
    unsigned index, gpu = node - config()->cpus;
    if (!strcmp(path, "gpu_id"))
        return snprintf(text, size, "%u\n", is_gpu(node) ? FIRST_GPU_ID + gpu : 0);
    if (!strcmp(path, "name"))
        return snprintf(text, size, "%s\n", is_gpu(node) ? config()->arch->name : "");
    if (!strcmp(path, "properties"))
        return is_gpu(node) ? gpu_node(gpu, text, size) : cpu_node(text, size);
    if (is_item(path, "mem_banks", 1, &index))
        return memory_bank(node, text, size);
    if (is_item(path, "caches", is_gpu(node) ? CACHE_LEVELS : 0, &index))
        return cache(gpu, index, text, size);
    if (is_item(path, "io_links", nodes() - 1, &index))
        return io_link(node, index, text, size);
    return -1;
}

int topology_read(const char *path, char *text, size_t size)
{
    if (!strcmp(path, "/sys/module/amdgpu/initstate"))
        return snprintf(text, size, "live\n");
    if (!strcmp(path, "/proc/modules")) /* older rocminfo asks lsmod */
        return snprintf(text, size, "amdgpu 4096 0 - Live 0x0\n");
    if (!(path = below_root(path)))
        return -1;
    if (!strcmp(path, "generation_id"))
        return snprintf(text, size, "1\n");
    if (!strcmp(path, "system_properties"))
        return snprintf(text, size, "platform_oem 0\nplatform_id 0\nplatform_rev 0\n");
    unsigned node;
    int end = 0;
    if (sscanf(path, "nodes/%u/%n", &node, &end) == 1 && end && node < nodes())
        return node_file(node, path + end, text, size);
    return -1;
}

static const char *separator(const char *folder)
{
    return folder[strlen(folder) - 1] == '/' ? "" : "/";
}

int topology_entries(const char *path)
{
    if (!strcmp(path, "/sys/module/amdgpu/holders"))
        return 0;
    const char *below = below_root(path);
    if (!below)
        return -1;
    if (!*below)
        return 0;
    /* A folder holds either numbered folders or a file of properties. */
    char inner[PAGE], text[PAGE];
    int count = 0;
    for (;; count++) {
        snprintf(inner, sizeof inner, "%s%s%d/properties", path, separator(path), count);
        if (topology_read(inner, text, sizeof text) < 0)
            break;
    }
    snprintf(inner, sizeof inner, "%s%sproperties", path, separator(path));
    return count || topology_read(inner, text, sizeof text) >= 0 ? count : -1;
}
