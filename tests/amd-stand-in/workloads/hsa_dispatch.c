/* hsa_dispatch CODE_OBJECT: HSA without HIP. Three dispatches behind one ring of the doorbell,
 * both kinds of barrier and a copy, with timestamps checked against the system clock. */
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define HSA(call) REQUIRE((call) == HSA_STATUS_SUCCESS)

static hsa_agent_t cpu, gpu;
static hsa_signal_t signals[7];
static int signal_count;

static hsa_status_t note_agent(hsa_agent_t agent, void *unused)
{
    (void)unused;
    hsa_device_type_t type;
    HSA(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    hsa_agent_t *first = type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu;
    if (!first->handle)
        *first = agent;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t first_pool(hsa_amd_memory_pool_t pool, void *result)
{
    *(hsa_amd_memory_pool_t *)result = pool;
    return HSA_STATUS_INFO_BREAK;
}

static void *allocate(hsa_agent_t owner, size_t bytes)
{
    hsa_amd_memory_pool_t pool;
    void *memory;
    hsa_amd_agent_iterate_memory_pools(owner, first_pool, &pool);
    HSA(hsa_amd_memory_pool_allocate(pool, bytes, 0, &memory));
    HSA(hsa_amd_agents_allow_access(1, &gpu, NULL, memory));
    return memory;
}

static uint64_t load_kernel(const char *path)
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
    HSA(hsa_executable_get_symbol_by_name(executable, "raw_kernel.kd", &gpu, &symbol));
    HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
    return object;
}

static hsa_signal_t new_signal(void)
{
    HSA(hsa_signal_create(1, 0, NULL, &signals[signal_count]));
    return signals[signal_count++];
}

static void wait_for(hsa_signal_t signal)
{
    while (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                     HSA_WAIT_STATE_BLOCKED))
        continue;
}

static uint64_t now(void)
{
    uint64_t time;
    HSA(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &time));
    return time;
}

static uint64_t put(hsa_queue_t *queue, hsa_packet_type_t type, const void *packet)
{
    uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
    uint16_t *slot = (uint16_t *)queue->base_address + index % queue->size * 32;
    memcpy(slot + 1, (const uint16_t *)packet + 1, 62);
    __atomic_store_n(slot, type | 1 << HSA_PACKET_HEADER_BARRIER, __ATOMIC_RELEASE);
    return index;
}

static void dispatch(hsa_queue_t *queue, uint64_t kernel)
{
    hsa_signal_t done = new_signal();
    hsa_kernel_dispatch_packet_t packet = {.setup = 1,
                                           .workgroup_size_x = 64,
                                           .workgroup_size_y = 1,
                                           .workgroup_size_z = 1,
                                           .grid_size_x = 256,
                                           .grid_size_y = 1,
                                           .grid_size_z = 1,
                                           .kernel_object = kernel};
    uint64_t before = now();
    put(queue, HSA_PACKET_TYPE_KERNEL_DISPATCH, &packet);
    put(queue, HSA_PACKET_TYPE_KERNEL_DISPATCH, &packet);
    packet.completion_signal = done;
    hsa_signal_store_screlease(queue->doorbell_signal,
                               put(queue, HSA_PACKET_TYPE_KERNEL_DISPATCH, &packet));
    wait_for(done);
    hsa_amd_profiling_dispatch_time_t time;
    HSA(hsa_amd_profiling_get_dispatch_time(gpu, done, &time));
    REQUIRE(before <= time.start && time.start <= time.end && time.end <= now());
}

static void barriers(hsa_queue_t *queue)
{
    hsa_signal_t a = new_signal(), b = new_signal(), either = new_signal(), both = new_signal();
    hsa_barrier_and_packet_t packet = {.dep_signal = {a, b}, .completion_signal = either};
    put(queue, HSA_PACKET_TYPE_BARRIER_OR, &packet);
    packet.completion_signal = both;
    hsa_signal_store_screlease(queue->doorbell_signal,
                               put(queue, HSA_PACKET_TYPE_BARRIER_AND, &packet));
    hsa_signal_store_screlease(a, 0);
    wait_for(either);
    REQUIRE(hsa_signal_load_scacquire(both) == 1);
    hsa_signal_store_screlease(b, 0);
    wait_for(both);
}

static void copy(void)
{
    const size_t bytes = 1 << 20;
    char *in = allocate(cpu, bytes), *out = allocate(cpu, bytes), *device = allocate(gpu, bytes);
    hsa_signal_t there = new_signal(), back = new_signal();
    memset(in, 9, bytes);
    HSA(hsa_amd_profiling_async_copy_enable(true));
    uint64_t before = now();
    HSA(hsa_amd_memory_async_copy(device, gpu, in, cpu, bytes, 0, NULL, there));
    HSA(hsa_amd_memory_async_copy(out, cpu, device, gpu, bytes, 1, &there, back));
    wait_for(back);
    hsa_amd_profiling_async_copy_time_t time;
    HSA(hsa_amd_profiling_get_async_copy_time(back, &time));
    REQUIRE(before <= time.start && time.start < time.end && !memcmp(in, out, bytes));
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    hsa_queue_t *queue;
    HSA(hsa_init());
    HSA(hsa_iterate_agents(note_agent, NULL));
    HSA(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
    HSA(hsa_amd_profiling_set_profiler_enabled(queue, 1));
    dispatch(queue, load_kernel(argv[1]));
    barriers(queue);
    copy();
    while (signal_count)
        HSA(hsa_signal_destroy(signals[--signal_count]));
    HSA(hsa_queue_destroy(queue));
    HSA(hsa_shut_down());
    puts("ok");
}
