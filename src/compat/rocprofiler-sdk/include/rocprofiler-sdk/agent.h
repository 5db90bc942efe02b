/* The CPUs and GPUs of the host, as the driver's topology describes them. */
#ifndef ROCPROFILER_SDK_AGENT_H
#define ROCPROFILER_SDK_AGENT_H

#include <rocprofiler-sdk/fwd.h>

ROCPROFILER_EXTERN_C_INIT

#if ROCPROFILER_SDK_FINDS(<hsakmt / hsakmttypes.h>)
#include <hsakmt/hsakmttypes.h>
#else
typedef uint32_t HSA_IOLINKTYPE, HSA_HEAPTYPE;
typedef union {
    uint32_t Value;
} HsaCacheType, HSA_ENGINE_VERSION, HSA_ENGINE_ID, HSA_CAPABILITY;
typedef union {
    uint32_t LinkProperty;
} HSA_LINKPROPERTY;
typedef union {
    uint32_t MemoryProperty;
} HSA_MEMORYPROPERTY;
#endif

typedef enum rocprofiler_agent_type_t {
    ROCPROFILER_AGENT_TYPE_NONE,
    ROCPROFILER_AGENT_TYPE_CPU,
    ROCPROFILER_AGENT_TYPE_GPU,
    ROCPROFILER_AGENT_TYPE_LAST,
} rocprofiler_agent_type_t;

typedef enum rocprofiler_agent_version_t {
    ROCPROFILER_AGENT_INFO_VERSION_NONE,
    ROCPROFILER_AGENT_INFO_VERSION_0,
    ROCPROFILER_AGENT_INFO_VERSION_LAST,
} rocprofiler_agent_version_t;

typedef struct rocprofiler_agent_cache_t {
    uint64_t processor_id_low, size;
    uint32_t level, cache_line_size, cache_lines_per_tag, association, latency;
    HsaCacheType type;
} rocprofiler_agent_cache_t;

typedef struct rocprofiler_agent_io_link_t {
    HSA_IOLINKTYPE type;
    uint32_t version_major, version_minor, node_from, node_to, weight;
    uint32_t min_latency, max_latency, min_bandwidth, max_bandwidth, recommended_transfer_size;
    HSA_LINKPROPERTY flags;
} rocprofiler_agent_io_link_t;

typedef struct rocprofiler_agent_mem_bank_t {
    HSA_HEAPTYPE heap_type;
    HSA_MEMORYPROPERTY flags;
    uint32_t width, mem_clk_max;
    uint64_t size_in_bytes;
} rocprofiler_agent_mem_bank_t;

/* Which runtimes see the agent, under ROCR_VISIBLE_DEVICES and HIP_VISIBLE_DEVICES. */
typedef struct rocprofiler_agent_runtime_visiblity_t {
    uint32_t hsa : 1, hip : 1, rccl : 1, rocdecode : 1, reserved : 28;
} rocprofiler_agent_runtime_visiblity_t;

typedef struct rocprofiler_uuid_t {
    uint8_t bytes[16];
} rocprofiler_uuid_t;

typedef struct rocprofiler_agent_v0_t {
    uint64_t size;
    rocprofiler_agent_id_t id;
    rocprofiler_agent_type_t type;
    uint32_t cpu_cores_count, simd_count, mem_banks_count, caches_count, io_links_count;
    uint32_t cpu_core_id_base, simd_id_base, max_waves_per_simd, lds_size_in_kb, gds_size_in_kb;
    uint32_t num_gws, wave_front_size, num_xcc, cu_count, array_count, num_shader_banks;
    uint32_t simd_arrays_per_engine, cu_per_simd_array, simd_per_cu, max_slots_scratch_cu;
    uint32_t gfx_target_version;
    uint16_t vendor_id, device_id;
    uint32_t location_id, domain, drm_render_minor;
    uint32_t num_sdma_engines, num_sdma_xgmi_engines, num_sdma_queues_per_engine, num_cp_queues;
    uint32_t max_engine_clk_ccompute, max_engine_clk_fcompute;
    HSA_ENGINE_VERSION sdma_fw_version;
    HSA_ENGINE_ID fw_version;
    HSA_CAPABILITY capability;
    uint32_t cu_per_engine, max_waves_per_cu, family_id, workgroup_max_size, grid_max_size;
    uint64_t local_mem_size, hive_id, gpu_id;
    rocprofiler_dim3_t workgroup_max_dim, grid_max_dim;
    const rocprofiler_agent_mem_bank_t *mem_banks;
    const rocprofiler_agent_cache_t *caches;
    const rocprofiler_agent_io_link_t *io_links;
    const char *name, *vendor_name, *product_name, *model_name;
    uint32_t node_id;             /* the driver's number */
    int32_t logical_node_id;      /* among the nodes that the process may use */
    int32_t logical_node_type_id; /* among those of its type */
    rocprofiler_agent_runtime_visiblity_t runtime_visibility;
    rocprofiler_uuid_t uuid;
} rocprofiler_agent_v0_t;
typedef rocprofiler_agent_v0_t rocprofiler_agent_t;

/* The agents last as long as the process. */
typedef rocprofiler_status_t (*rocprofiler_query_available_agents_cb_t)(
    rocprofiler_agent_version_t version, const void **agents, size_t count, void *data);

/* agent_size is sizeof (rocprofiler_agent_v0_t). Returns what the callback does. */
ROCPROFILER_API rocprofiler_status_t rocprofiler_query_available_agents(
    rocprofiler_agent_version_t version, rocprofiler_query_available_agents_cb_t callback,
    size_t agent_size, void *data);

ROCPROFILER_EXTERN_C_FINI

#endif
