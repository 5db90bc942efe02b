// Holds our declarations against the vendor's headers. It passes by compiling.
#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ext_finalize.h>
#include <hsa/hsa_ext_image.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>
#include <hsa/hsa_ven_amd_loader.h>
#define AMD_INTERNAL_BUILD
#include <hsa/hsa_api_trace.h>
#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>

#define _Atomic
#include "guest/amd/aqlprofile_abi.h"

#define SAME(ours, theirs) static_assert((long)(ours) == (long)(theirs), #ours)
#define FIELD(ours, field, theirs, their_field)                 \
    SAME(offsetof(ours, field), offsetof(theirs, their_field)); \
    SAME(sizeof(ours::field), sizeof(theirs::their_field))
#define ENTRY(ours, table, field) SAME(sizeof(gt_hsa_table) + 8 * (ours), offsetof(table, field))

SAME(GT_HSA_SUCCESS, HSA_STATUS_SUCCESS);
SAME(GT_HSA_STOP, HSA_STATUS_INFO_BREAK);
SAME(GT_HSA_INVALID_ARGUMENT, HSA_STATUS_ERROR_INVALID_ARGUMENT);
FIELD(gt_hsa_table, major, ApiTableVersion, major_id);
FIELD(gt_hsa_table, bytes, ApiTableVersion, minor_id);
ENTRY(GT_HSA_CORE, HsaApiTable, core_);
ENTRY(GT_HSA_AMD, HsaApiTable, amd_ext_);
ENTRY(GT_HSA_FINALIZER, HsaApiTable, finalizer_ext_);
ENTRY(GT_HSA_IMAGE, HsaApiTable, image_ext_);

SAME(GT_HSA_AGENT_NAME, HSA_AGENT_INFO_NAME);
SAME(GT_HSA_AGENT_WORKGROUP_MAX_SIZE, HSA_AGENT_INFO_WORKGROUP_MAX_SIZE);
SAME(GT_HSA_AGENT_GRID_MAX_SIZE, HSA_AGENT_INFO_GRID_MAX_SIZE);
SAME(GT_HSA_AGENT_DEVICE, HSA_AGENT_INFO_DEVICE);
SAME(GT_HSA_AGENT_DRIVER_NODE, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID);
SAME(GT_HSA_AGENT_PCI_LOCATION, HSA_AMD_AGENT_INFO_BDFID);
SAME(GT_HSA_AGENT_PRODUCT, HSA_AMD_AGENT_INFO_PRODUCT_NAME);
SAME(GT_HSA_AGENT_PCI_DOMAIN, HSA_AMD_AGENT_INFO_DOMAIN);
SAME(GT_HSA_AGENT_UUID, HSA_AMD_AGENT_INFO_UUID);
SAME(GT_HSA_DEVICE_CPU, HSA_DEVICE_TYPE_CPU);
SAME(GT_HSA_DEVICE_GPU, HSA_DEVICE_TYPE_GPU);

SAME(GT_HSA_SYMBOL_TYPE, HSA_EXECUTABLE_SYMBOL_INFO_TYPE);
SAME(GT_HSA_SYMBOL_NAME_LENGTH, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH);
SAME(GT_HSA_SYMBOL_NAME, HSA_EXECUTABLE_SYMBOL_INFO_NAME);
SAME(GT_HSA_SYMBOL_ARGUMENT_BYTES, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE);
SAME(GT_HSA_SYMBOL_SHARED_BYTES, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE);
SAME(GT_HSA_SYMBOL_SCRATCH_BYTES, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE);
SAME(GT_HSA_SYMBOL_KERNEL_OBJECT, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
SAME(GT_HSA_SYMBOL_IS_KERNEL, HSA_SYMBOL_KIND_KERNEL);
SAME(GT_HSA_LOADER_EXTENSION, HSA_EXTENSION_AMD_LOADER);
SAME(0, offsetof(hsa_ven_amd_loader_1_00_pfn_t, hsa_ven_amd_loader_query_host_address));

FIELD(gt_hsa_signal, value, amd_signal_t, value);
FIELD(gt_hsa_signal, start_ticks, amd_signal_t, start_ts);
FIELD(gt_hsa_signal, end_ticks, amd_signal_t, end_ts);
SAME(GT_HSA_SIGNAL_WITHOUT_INTERRUPT, HSA_AMD_SIGNAL_AMD_GPU_ONLY);
SAME(GT_HSA_LESS_THAN, HSA_SIGNAL_CONDITION_LT);

FIELD(gt_hsa_queue, type, hsa_queue_t, type);
FIELD(gt_hsa_queue, size, hsa_queue_t, size);
SAME(GT_HSA_COOPERATIVE_QUEUE, HSA_QUEUE_TYPE_COOPERATIVE);
SAME(GT_HSA_NORMAL_PRIORITY, HSA_AMD_QUEUE_PRIORITY_NORMAL);

SAME(GT_HSA_VENDOR_PACKET, HSA_PACKET_TYPE_VENDOR_SPECIFIC);
SAME(GT_HSA_DISPATCH, HSA_PACKET_TYPE_KERNEL_DISPATCH);
SAME(GT_HSA_BARRIER_AND, HSA_PACKET_TYPE_BARRIER_AND);
SAME(GT_HSA_BARRIER_OR, HSA_PACKET_TYPE_BARRIER_OR);
SAME(GT_HSA_BARRIER_VALUE, HSA_AMD_PACKET_TYPE_BARRIER_VALUE);
SAME(GT_HSA_WAITS_FOR_EARLIER << 8, 1 << HSA_PACKET_HEADER_BARRIER);
SAME(sizeof(gt_hsa_packet), sizeof(hsa_kernel_dispatch_packet_t));
FIELD(gt_hsa_packet, vendor_format, hsa_amd_vendor_packet_header_t, AmdFormat);
FIELD(gt_hsa_packet, workgroup[0], hsa_kernel_dispatch_packet_t, workgroup_size_x);
FIELD(gt_hsa_packet, grid[2], hsa_kernel_dispatch_packet_t, grid_size_z);
FIELD(gt_hsa_packet, scratch_bytes, hsa_kernel_dispatch_packet_t, private_segment_size);
FIELD(gt_hsa_packet, shared_bytes, hsa_kernel_dispatch_packet_t, group_segment_size);
FIELD(gt_hsa_packet, kernel_object, hsa_kernel_dispatch_packet_t, kernel_object);
FIELD(gt_hsa_packet, signal, hsa_kernel_dispatch_packet_t, completion_signal);
FIELD(gt_hsa_packet, signal, hsa_barrier_and_packet_t, completion_signal);
FIELD(gt_hsa_packet, signal, hsa_amd_barrier_value_packet_t, completion_signal);

SAME(GT_HSA_HOST_TO_DEVICE, hsaHostToDevice);
SAME(GT_HSA_DEVICE_TO_HOST, hsaDeviceToHost);
SAME(GT_HSA_DEVICE_TO_DEVICE, hsaDeviceToDevice);

#if HSA_AMD_EXT_API_TABLE_MAJOR_VERSION >= 2
SAME(GT_HSA_AGENT_FAMILY, HSA_AMD_AGENT_INFO_ASIC_FAMILY_ID);
#endif

#if __has_include(<hsa/hsa_amd_tool.h>) && HSA_AMD_INTERFACE_VERSION_MINOR >= 6
SAME(GT_HSA_QUEUE_DOORBELL_ID, HSA_AMD_QUEUE_INFO_DOORBELL_ID);
SAME(GT_HSA_INTERCEPT_MARKER, AMD_AQL_FORMAT_INTERCEPT_MARKER);
ENTRY(GT_HSA_TOOLS, HsaApiTable, tools_);
ENTRY(GT_HSA_SCRATCH_ALLOCATED, ToolsApiTable, hsa_amd_tool_scratch_event_alloc_end_fn);
ENTRY(GT_HSA_SCRATCH_FREED, ToolsApiTable, hsa_amd_tool_scratch_event_free_end_fn);
ENTRY(GT_HSA_SCRATCH_RECLAIMED, ToolsApiTable, hsa_amd_tool_scratch_event_async_reclaim_end_fn);
SAME(GT_HSA_SCRATCH_ALLOCATED + 1, HSA_AMD_TOOL_EVENT_SCRATCH_ALLOC_END);
SAME(GT_HSA_SCRATCH_FREED + 1, HSA_AMD_TOOL_EVENT_SCRATCH_FREE_END);
SAME(GT_HSA_SCRATCH_RECLAIMED + 1, HSA_AMD_TOOL_EVENT_SCRATCH_ASYNC_RECLAIM_END);
SAME(GT_HSA_ALTERNATE_SCRATCH, HSA_AMD_EVENT_SCRATCH_ALLOC_FLAG_ALT);
FIELD(gt_hsa_scratch_event, queue, hsa_amd_event_scratch_alloc_end_t, queue);
FIELD(gt_hsa_scratch_event, flags, hsa_amd_event_scratch_alloc_end_t, flags);
FIELD(gt_hsa_scratch_event, bytes, hsa_amd_event_scratch_alloc_end_t, size);
FIELD(gt_hsa_scratch_event, flags, hsa_amd_event_scratch_free_end_t, flags);
#endif

SAME(GT_HIP_SUCCESS, hipSuccess);
SAME(GT_HIP_CAPTURING, hipStreamCaptureStatusActive);
SAME(sizeof(gt_hip_kernel_node), sizeof(hipKernelNodeParams));
FIELD(gt_hip_kernel_node, function, hipKernelNodeParams, func);
SAME(sizeof(gt_hip_extent), sizeof(hipExtent));
FIELD(gt_hip_extent, depth, hipExtent, depth);
FIELD(gt_hip_array, format.kind, HIP_ARRAY_DESCRIPTOR, Format);
FIELD(gt_hip_array, format.channels, HIP_ARRAY_DESCRIPTOR, NumChannels);
FIELD(gt_hip_array_3d, format.kind, HIP_ARRAY3D_DESCRIPTOR, Format);
FIELD(gt_hip_pitched, address, hipPitchedPtr, ptr);
FIELD(gt_hip_pitched, pitch, hipPitchedPtr, pitch);

SAME(GT_AQL_EXTENSION, HSA_EXTENSION_AMD_AQLPROFILE);
SAME(GT_AQL_VERSION, hsa_ven_amd_aqlprofile_VERSION_MAJOR);
SAME(GT_AQL_BLOCK_ID, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID);
SAME(GT_AQL_ENABLE_COMMAND, HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD);
SAME(GT_HSA_AGENT_SHADER_ENGINES, HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES);
SAME(GT_HSA_POOL_FLAGS, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS);
SAME(GT_HSA_KERNARG_POOL, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
SAME(GT_HSA_FINE_GRAINED_POOL, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED);
FIELD(gt_hsa_barrier, dependencies, hsa_barrier_and_packet_t, dep_signal);
FIELD(gt_hsa_barrier, signal, hsa_barrier_and_packet_t, completion_signal);
FIELD(gt_aql_event, id, hsa_ven_amd_aqlprofile_event_t, counter_id);
FIELD(gt_aql_profile, events, hsa_ven_amd_aqlprofile_profile_t, events);
FIELD(gt_aql_profile, output, hsa_ven_amd_aqlprofile_profile_t, output_buffer);
FIELD(gt_aql_profile, commands, hsa_ven_amd_aqlprofile_profile_t, command_buffer);
FIELD(gt_aql_block, instances, hsa_ven_amd_aqlprofile_id_query_t, instance_count);
SAME(offsetof(gt_aql_sample, event), offsetof(hsa_ven_amd_aqlprofile_info_data_t, pmc_data.event));
SAME(offsetof(gt_aql_sample, value), offsetof(hsa_ven_amd_aqlprofile_info_data_t, pmc_data.result));
#define AQL_ENTRY(name) \
    FIELD(gt_aql_table, name, hsa_ven_amd_aqlprofile_pfn_t, hsa_ven_amd_aqlprofile_##name)
AQL_ENTRY(error_string);
AQL_ENTRY(start);
AQL_ENTRY(stop);
AQL_ENTRY(read);
AQL_ENTRY(get_info);
AQL_ENTRY(iterate_data);
