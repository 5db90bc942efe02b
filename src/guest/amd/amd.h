/* What the files of the AMD back end share. docs/amd.md describes the route. */
#ifndef GT_GUEST_AMD_AMD_H
#define GT_GUEST_AMD_AMD_H

#include "guest/amd/imports.h"

enum { GT_CAPTURE_WORK = GT_CAPTURE_KERNELS | GT_CAPTURE_COPIES };

/* Each part has a function that sets its hooks, before the tables are patched. A drop function is
 * for the runtime's end. A forget function is for the child of a fork, which must not touch the
 * parent's queues and signals. */

/* devices.c */
struct gt_amd_device {
    uint64_t agent;
    atomic_uint id;
    uint32_t index;
    bool is_gpu, is_visible;
    char name[GT_HSA_NAME_BYTES];
    uint16_t clock;
    uint64_t next_pair_ticks;
};
void gt_amd_find_devices(bool has_hip);
/* For a HIP that is loaded after ROCr has started. */
void gt_amd_number_as_hip_does(void);
/* These give NULL for what is no CPU or GPU. */
struct gt_amd_device *gt_amd_device(uint64_t agent);
struct gt_amd_device *gt_amd_device_at(bool is_gpu, uint32_t index);
struct gt_amd_device *gt_amd_pool_owner(uint64_t pool_or_region);
/* The definition, or 0 for NULL. */
uint32_t gt_amd_device_id(struct gt_amd_device *device);

/* symbols.c */
struct gt_amd_symbol {
    uint64_t kernel_object;
    uint64_t name_key;
    uint32_t id;
    bool is_selected, is_counted;
};
/* It changes when code is unloaded, after which a kernel object may be another kernel's. */
extern atomic_uint gt_amd_code_epoch __attribute__((visibility("hidden")));
void gt_amd_hook_symbols(void);
struct gt_amd_symbol gt_amd_symbol(uint64_t kernel_object, const struct gt_amd_device *device);
/* A hash of a kernel's name; for those by which HIP copies and fills, GT_AMD_TRANSFER_KEY. */
uint64_t gt_amd_name_key(const char *name);
enum { GT_AMD_TRANSFER_KEY = 1 };
void gt_amd_drop_symbols(void);
void gt_amd_forget_symbols(void);

/* queues.c */
void gt_amd_hook_queues(bool overflow_aborts, bool serves_other_tool);
/* 0 for a queue that is not the program's. */
uint32_t gt_amd_queue_number(const struct gt_hsa_queue *handle, uint32_t *device_id);
void gt_amd_drop_queues(void);
void gt_amd_forget_queues(void);

/* signals.c */
void gt_amd_hook_signals(void);
/* Whether this thread is running one of the program's signal handlers for ROCr. */
bool gt_amd_in_handler(void);

/* copies.c */
void gt_amd_hook_copies(void);
void gt_amd_start_copies(void);
void gt_amd_drop_copies(void);
void gt_amd_forget_copies(void);

/* hip.c */
void gt_amd_adopt_hip_table(enum gt_api api, size_t *table, unsigned major);
/* Looks for a HIP that has not handed over its table. Says whether HIP is loaded. */
bool gt_amd_find_hip(void);
bool gt_amd_sees_hip_calls(void);
/* Call it once HIP, if it is loaded, must have been used. */
void gt_amd_explain_missing_calls(void);
void gt_amd_label_runtime(enum gt_api api, const char *path);

/* streams.c */
void gt_amd_hook_streams(void);
/* gt_note_origin, with the stream and graph of the HIP call in progress. In a graph, node is the
 * number of the replay for gt_amd_next_node. */
void gt_amd_note_origin(struct gt_work *work);
void gt_amd_forget_streams(void);

/* graphs.c */
struct gt_amd_replay {
    uint32_t graph, number;
};
extern _Thread_local struct gt_amd_replay gt_amd_replay
    __attribute__((visibility("hidden"), tls_model("initial-exec")));
struct gt_amd_node {
    uint32_t number;
    uint64_t scope; /* for gt_note_capture */
};
void gt_amd_hook_graphs(bool wants_scopes);
/* Call it for each piece of a replay's work, in order. */
struct gt_amd_node gt_amd_next_node(uint32_t graph, uint32_t replay, uint64_t name_key);
void gt_amd_forget_graphs(void);

/* memory.c */
void gt_amd_hook_hip_memory(void);
void gt_amd_hook_hsa_memory(void);
void gt_amd_listen_for_scratch(struct gt_hsa_table *tools);
void gt_amd_release_scratch(const struct gt_hsa_queue *queue);
void gt_amd_forget_memory(void);

#endif
