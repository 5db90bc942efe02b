/* hsa_dispatch CODE_OBJECT: HSA without HIP. Three dispatches behind one ring of the doorbell,
 * both kinds of barrier and a copy, with timestamps checked against the system clock. */
#include "raw.h"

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
    put(queue, IN_ORDER | HSA_PACKET_TYPE_KERNEL_DISPATCH, &packet);
    put(queue, IN_ORDER | HSA_PACKET_TYPE_KERNEL_DISPATCH, &packet);
    packet.completion_signal = done;
    hsa_signal_store_screlease(queue->doorbell_signal,
                               put(queue, IN_ORDER | HSA_PACKET_TYPE_KERNEL_DISPATCH, &packet));
    wait_for(done);
    hsa_amd_profiling_dispatch_time_t time;
    HSA(hsa_amd_profiling_get_dispatch_time(gpu, done, &time));
    REQUIRE(before <= time.start && time.start <= time.end && time.end <= now());
}

static void barriers(hsa_queue_t *queue)
{
    hsa_signal_t a = new_signal(), b = new_signal(), either = new_signal(), both = new_signal();
    hsa_barrier_and_packet_t packet = {.dep_signal = {a, b}, .completion_signal = either};
    put(queue, IN_ORDER | HSA_PACKET_TYPE_BARRIER_OR, &packet);
    packet.completion_signal = both;
    hsa_signal_store_screlease(queue->doorbell_signal,
                               put(queue, IN_ORDER | HSA_PACKET_TYPE_BARRIER_AND, &packet));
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
    dispatch(queue, load_kernel(argv[1], "raw_kernel.kd"));
    barriers(queue);
    copy();
    while (signal_count)
        HSA(hsa_signal_destroy(signals[--signal_count]));
    HSA(hsa_queue_destroy(queue));
    HSA(hsa_shut_down());
    puts("ok");
}
