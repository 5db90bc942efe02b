/* The little of ROCr's binary interface that we use. tests/amd/abi_check.c holds it against the
 * vendor's headers. Handles are structs of one 64-bit word there, and are passed the same way. */
#ifndef GT_GUEST_AMD_ABI_H
#define GT_GUEST_AMD_ABI_H

#include "base/base.h"

#include <stdatomic.h>

enum { GT_HSA_SUCCESS = 0, GT_HSA_STOP = 1, GT_HSA_INVALID_ARGUMENT = 0x1001 };

struct gt_hsa_table {
    uint32_t major, bytes, step, reserved;
    void (*entries[])(void);
};

/* The entries of the root table. */
enum { GT_HSA_CORE, GT_HSA_AMD, GT_HSA_FINALIZER, GT_HSA_IMAGE, GT_HSA_TOOLS };

enum gt_hsa_agent_info {
    GT_HSA_AGENT_NAME = 0,
    GT_HSA_AGENT_WORKGROUP_MAX_SIZE = 8,
    GT_HSA_AGENT_GRID_MAX_SIZE = 10,
    GT_HSA_AGENT_DEVICE = 17,
    GT_HSA_AGENT_DRIVER_NODE = 0xa004,
    GT_HSA_AGENT_PCI_LOCATION = 0xa006,
    GT_HSA_AGENT_PRODUCT = 0xa009,
    GT_HSA_AGENT_PCI_DOMAIN = 0xa00f,
    GT_HSA_AGENT_UUID = 0xa011,
    GT_HSA_AGENT_FAMILY = 0xa107,
};
enum { GT_HSA_DEVICE_CPU, GT_HSA_DEVICE_GPU };
enum { GT_HSA_NAME_BYTES = 64 };

enum gt_hsa_symbol_info {
    GT_HSA_SYMBOL_TYPE = 0,
    GT_HSA_SYMBOL_NAME_LENGTH = 1,
    GT_HSA_SYMBOL_NAME = 2,
    GT_HSA_SYMBOL_ARGUMENT_BYTES = 11,
    GT_HSA_SYMBOL_SHARED_BYTES = 13,
    GT_HSA_SYMBOL_SCRATCH_BYTES = 14,
    GT_HSA_SYMBOL_KERNEL_OBJECT = 22,
};
enum { GT_HSA_SYMBOL_IS_KERNEL = 1, GT_HSA_LOADER_EXTENSION = 0x201 };

/* What a kernel object points to. */
struct gt_hsa_kernel_descriptor {
    uint32_t sizes_and_entry[11];
    uint32_t resources3, resources1, resources2;
    uint16_t properties;
};

/* What a signal's handle points to. */
struct gt_hsa_signal {
    int64_t kind;
    _Atomic int64_t value;
    uint64_t mailbox, event;
    uint64_t start_ticks, end_ticks;
};
enum { GT_HSA_SIGNAL_WITHOUT_INTERRUPT = 1, GT_HSA_LESS_THAN = 2 };

struct gt_hsa_queue {
    uint32_t type, features;
    void *ring;
    struct gt_hsa_signal *doorbell;
    uint32_t size;
};
enum { GT_HSA_COOPERATIVE_QUEUE = 2, GT_HSA_QUEUE_DOORBELL_ID = 1 };

enum gt_hsa_packet_type {
    GT_HSA_VENDOR_PACKET,
    GT_HSA_DISPATCH = 2,
    GT_HSA_BARRIER_AND,
    GT_HSA_BARRIER_OR = 5,
};
enum gt_hsa_vendor_format {
    GT_HSA_PM4 = 1,
    GT_HSA_BARRIER_VALUE,
    GT_HSA_EXTENDED_DISPATCH,
    GT_HSA_INTERCEPT_MARKER = 0xfe,
};
enum { GT_HSA_WAITS_FOR_EARLIER = 1 };

/* A dispatch of either kind. Barriers share its first two bytes and its signal. */
struct gt_hsa_packet {
    uint8_t type, flags, vendor_format, setup;
    uint16_t workgroup[3], reserved;
    union {
        uint32_t grid[3];
        struct {
            uint32_t count_x;
            uint16_t count_y, count_z;
            uint8_t size[3], hint;
        } clusters;
    };
    uint32_t scratch_bytes, shared_bytes;
    uint64_t kernel_object, arguments, dependency;
    struct gt_hsa_signal *signal;
};

typedef void gt_hsa_writer(const struct gt_hsa_packet *packets, uint64_t count);
typedef void gt_hsa_interceptor(const struct gt_hsa_packet *packets, uint64_t count, uint64_t index,
                                void *data, gt_hsa_writer *write);

/* For hsa_amd_queue_create. */
struct gt_hsa_queue_request {
    uint16_t version, flags;
    uint8_t engine, reserved_header[3];
    uint32_t ring_bytes, priority;
    void *on_error, *data;
    struct gt_hsa_queue *queue;
    const uint32_t *unit_mask;
    uint32_t type, scratch_bytes, unit_mask_bits, reserved_compute[3];
    uint32_t traffic_class, reserved[5];
};
enum { GT_HSA_QUEUE_REQUEST_VERSION = 1, GT_HSA_COMPUTE_ENGINE = 0, GT_HSA_NORMAL_PRIORITY = 1 };

/* For hsa_amd_memory_async_batch_copy. With entries, target_agent points to a list, and so does
 * bytes unless it is a broadcast. */
struct gt_hsa_copy_request {
    uint16_t version, type, entries, traffic_class;
    struct gt_hsa_signal *signal;
    const void *source;
    uint64_t source_agent;
    union {
        uint64_t target_agent;
        const uint64_t *target_agents;
    };
    void *target;
    union {
        uint64_t bytes;
        const uint64_t *bytes_list;
    };
    uint64_t swapped_bytes, conditions[8];
};
enum { GT_HSA_COPY_REQUEST_VERSION = 1, GT_HSA_BROADCAST_COPY = 1, GT_HSA_SWAP_COPY = 2 };

enum { GT_HSA_HOST_TO_HOST, GT_HSA_HOST_TO_DEVICE, GT_HSA_DEVICE_TO_HOST, GT_HSA_DEVICE_TO_DEVICE };

/* The entries of the tools table, and what they are given. */
enum { GT_HSA_SCRATCH_ALLOCATED = 1, GT_HSA_SCRATCH_FREED = 3, GT_HSA_SCRATCH_RECLAIMED = 5 };
struct gt_hsa_scratch_event {
    uint32_t kind;
    const struct gt_hsa_queue *queue;
    uint32_t flags;
    uint64_t packet_index, bytes; /* of an allocation only */
};
enum { GT_HSA_ALTERNATE_SCRATCH = 2 };

/* HIP's handles are pointers, and its success is 0 too. */
enum { GT_HIP_SUCCESS, GT_HIP_LEGACY_STREAM = 1, GT_HIP_CAPTURING = 1 };
struct gt_hip_kernel_node {
    uint32_t block[3];
    void *extra;
    const void *function;
    uint32_t grid[3];
    void *arguments;
    uint32_t shared_bytes;
};

struct gt_hip_extent {
    size_t width, height, depth;
};
struct gt_hip_array_format {
    uint32_t kind, channels;
};
struct gt_hip_array {
    size_t width, height;
    struct gt_hip_array_format format;
};
struct gt_hip_array_3d {
    struct gt_hip_extent extent;
    struct gt_hip_array_format format;
};
struct gt_hip_pitched {
    uint64_t address;
    size_t pitch;
};
/* The start of hipMemAllocationProp, from HIP 6 on. */
struct gt_hip_placement {
    int type, handle_type, location_type, device;
};

#endif
