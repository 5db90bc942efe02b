/* The runtimes' functions that we call. These are signatures alone: we never link to them. */
#ifndef GT_GUEST_AMD_IMPORTS_H
#define GT_GUEST_AMD_IMPORTS_H

#include "guest/amd/abi.h"
#include "guest/calls/calls.h"

/* The runtime's own function, past our wrappers and hooks. */
#define GT_AMD_CALL(name) GT_NEXT(name, name)

int hsa_iterate_agents(int (*visit)(uint64_t agent, void *data), void *data);
int hsa_agent_get_info(uint64_t agent, enum gt_hsa_agent_info what, void *value);
int hsa_system_get_major_extension_table(uint16_t extension, uint16_t major, size_t bytes,
                                         void *table);
int hsa_executable_iterate_symbols(uint64_t executable,
                                   int (*visit)(uint64_t executable, uint64_t symbol, void *data),
                                   void *data);
int hsa_executable_symbol_get_info(uint64_t symbol, enum gt_hsa_symbol_info what, void *value);
int hsa_signal_destroy(struct gt_hsa_signal *signal);
void hsa_signal_subtract_screlease(struct gt_hsa_signal *signal, int64_t amount);
int hsa_queue_inactivate(struct gt_hsa_queue *queue);
int hsa_queue_destroy(struct gt_hsa_queue *queue);
int hsa_amd_agent_iterate_memory_pools(uint64_t agent, int (*visit)(uint64_t pool, void *data),
                                       void *data);
int hsa_amd_memory_pool_get_info(uint64_t pool, int what, void *value);
int hsa_amd_memory_pool_allocate(uint64_t pool, size_t bytes, uint32_t flags, void **memory);
int hsa_amd_agents_allow_access(uint32_t count, const uint64_t *agents, const uint32_t *flags,
                                const void *memory);
int hsa_amd_signal_create(int64_t value, uint32_t consumers, const uint64_t *agents, uint64_t flags,
                          struct gt_hsa_signal **signal);
int hsa_amd_signal_async_handler(struct gt_hsa_signal *signal, int condition, int64_t value,
                                 bool (*handler)(int64_t value, void *data), void *data);
int hsa_amd_queue_intercept_create(uint64_t agent, uint32_t size, uint32_t type, void *on_error,
                                   void *data, uint32_t scratch_bytes, uint32_t shared_bytes,
                                   struct gt_hsa_queue **queue);
int hsa_amd_queue_intercept_register(struct gt_hsa_queue *queue, gt_hsa_interceptor *interceptor,
                                     void *data);
int hsa_amd_queue_set_priority(struct gt_hsa_queue *queue, uint32_t priority);
int hsa_amd_queue_cu_set_mask(const struct gt_hsa_queue *queue, uint32_t bits,
                              const uint32_t *mask);
int hsa_amd_profiling_set_profiler_enabled(struct gt_hsa_queue *queue, int on);
int hsa_amd_profiling_async_copy_enable(bool on);
int hsa_amd_profiling_get_async_copy_time(struct gt_hsa_signal *signal, uint64_t times[2]);
int hsa_amd_profiling_convert_tick_to_system_domain(uint64_t agent, uint64_t ticks, uint64_t *ns);

int hipGetDevice(int *index);
int hipGetStreamDeviceId(uintptr_t stream);
int hipStreamGetCaptureInfo_v2(uintptr_t stream, int *status, unsigned long long *id,
                               uintptr_t *graph, const uintptr_t **last_nodes, size_t *count);
int hipGraphKernelNodeGetParams(uintptr_t node, struct gt_hip_kernel_node *parameters);
const char *hipKernelNameRef(const void *module_function);
const char *hipKernelNameRefByPtr(const void *host_function, uintptr_t stream);

#endif
