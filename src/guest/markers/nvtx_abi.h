/* The part of NVTX's injection interface that we use. It is the same in NVTX 2 and 3. */
#ifndef GT_GUEST_MARKERS_NVTX_ABI_H
#define GT_GUEST_MARKERS_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum gt_nvtx_module {
    GT_NVTX_CORE = 1,
    GT_NVTX_CUDA = 2,
    GT_NVTX_CUDART = 4,
    GT_NVTX_CORE2 = 5,
};

/* Positions in the modules' tables. The wide form of a function follows its narrow form. */
enum {
    GT_NVTX_CORE_MARK_EX = 1,
    GT_NVTX_CORE_MARK = 2,
    GT_NVTX_CORE_START_EX = 4,
    GT_NVTX_CORE_START = 5,
    GT_NVTX_CORE_END = 7,
    GT_NVTX_CORE_PUSH_EX = 8,
    GT_NVTX_CORE_PUSH = 9,
    GT_NVTX_CORE_POP = 11,
    GT_NVTX_CORE_NAME_THREAD = 14,
    GT_NVTX_CORE2_MARK = 1,
    GT_NVTX_CORE2_START = 2,
    GT_NVTX_CORE2_END = 3,
    GT_NVTX_CORE2_PUSH = 4,
    GT_NVTX_CORE2_POP = 5,
    GT_NVTX_CORE2_REGISTER_STRING = 10,
    GT_NVTX_CORE2_CREATE_DOMAIN = 12,
    GT_NVTX_CUDA_NAME_DEVICE = 1,
    GT_NVTX_CUDA_NAME_STREAM = 5,
    GT_NVTX_CUDART_NAME_DEVICE = 1,
    GT_NVTX_CUDART_NAME_STREAM = 3,
};

enum { GT_NVTX_CALLBACKS_EXPORT = 1 };
typedef void (*gt_nvtx_function)(void);

struct gt_nvtx_callbacks {
    size_t size;
    /* The table points at the program's function pointers. Its last position is count - 1. */
    int (*module_table)(enum gt_nvtx_module module, gt_nvtx_function ***table, unsigned *count);
};

enum { GT_NVTX_NARROW = 1, GT_NVTX_WIDE = 2, GT_NVTX_REGISTERED = 3 };

struct gt_nvtx_attributes {
    uint16_t version, size;
    uint32_t category, color_type, color, payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
};

/* The payload extension, whose markers have their message somewhere in a user's own layout. */
enum { GT_NVTX_PAYLOAD_MODULE = 2 };
enum {
    GT_NVTX_PAYLOAD_MARK = 2,
    GT_NVTX_PAYLOAD_PUSH,
    GT_NVTX_PAYLOAD_POP,
    GT_NVTX_PAYLOAD_START,
    GT_NVTX_PAYLOAD_END,
    GT_NVTX_PAYLOAD_SUBMIT = 16,
    GT_NVTX_PAYLOAD_SUBMIT_BATCH,
};

struct gt_nvtx_extension {
    uint16_t version, size, module, compatibility;
    size_t segment_count;
    struct gt_nvtx_segment {
        size_t id, slot_count;
        gt_nvtx_function *slots;
    } * segments;
};

#endif
