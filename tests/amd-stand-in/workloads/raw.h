/* What the HSA workloads share. */
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define HSA(call) REQUIRE((call) == HSA_STATUS_SUCCESS)

enum { IN_ORDER = 1 << HSA_PACKET_HEADER_BARRIER };

static hsa_agent_t cpu, gpu;
static hsa_signal_t signals[16];
static int signal_count;

static inline hsa_status_t note_agent(hsa_agent_t agent, void *unused)
{
    (void)unused;
    hsa_device_type_t type;
    HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    hsa_agent_t *first = type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu;
    if (!first->handle)
        *first = agent;
    return HSA_STATUS_SUCCESS;
}

static inline hsa_status_t first_pool(hsa_amd_memory_pool_t pool, void *result)
{
    *(hsa_amd_memory_pool_t *)result = pool;
    return HSA_STATUS_INFO_BREAK;
}

static inline void *allocate(hsa_agent_t owner, size_t bytes)
{
    hsa_amd_memory_pool_t pool;
    void *memory;
    hsa_amd_agent_iterate_memory_pools(owner, first_pool, &pool);
    HSA(hsa_amd_memory_pool_allocate(pool, bytes, 0, &memory));
    HSA(hsa_amd_agents_allow_access(1, &gpu, NULL, memory));
    return memory;
}

static inline uint64_t load_kernel(const char *path, const char *descriptor)
{
    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    hsa_executable_symbol_t symbol;
    uint64_t object;
    HSA(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
    HSA(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL,
                                  &executable));
    HSA(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
    HSA(hsa_executable_freeze(executable, NULL));
    HSA(hsa_executable_get_symbol_by_name(executable, descriptor, &gpu, &symbol));
    HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
    return object;
}

static inline hsa_signal_t new_signal(void)
{
    HSA(hsa_signal_create(1, 0, NULL, &signals[signal_count]));
    return signals[signal_count++];
}

static inline void wait_for(hsa_signal_t signal)
{
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED))
        continue;
}

static inline uint64_t now(void)
{
    uint64_t time;
    HSA(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &time));
    return time;
}

static inline uint64_t put(hsa_queue_t *queue, uint16_t header, const void *packet)
{
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    uint16_t *slot = (uint16_t *)queue->base_address + index % queue->size * 32;
    memcpy(slot + 1, (const uint16_t *)packet + 1, 62);
    __atomic_store_n(slot, header, __ATOMIC_RELEASE);
    return index;
}
