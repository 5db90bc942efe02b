/* hsa_lockstep CODE_OBJECT: eight queues, whose kernels each wait for a kernel on the queue that is
 * filled after theirs. A tracer that waited for a kernel, or ran one queue at a time, would hang.
 */
#include "raw.h"

enum { QUEUES = 8 };

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    HSA(hsa_init());
    HSA(hsa_iterate_agents(note_agent, NULL));
    hsa_kernel_dispatch_packet_t kernel = {.setup = 1,
                                           .workgroup_size_x = 64,
                                           .workgroup_size_y = 1,
                                           .workgroup_size_z = 1,
                                           .grid_size_y = 1,
                                           .grid_size_z = 1,
                                           .kernel_object = load_kernel(argv[1], "raw_kernel.kd")};
    for (int i = 0; i < QUEUES; i++)
        new_signal();
    for (int i = 0; i < QUEUES; i++) {
        hsa_queue_t *queue;
        HSA(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
        /* The last queue waits for a null signal, so for nothing. */
        put(queue, IN_ORDER | HSA_PACKET_TYPE_BARRIER_AND,
            &(hsa_barrier_and_packet_t){.dep_signal = {signals[i + 1]}});
        kernel.grid_size_x = 64 * (i + 1);
        kernel.completion_signal = signals[i];
        hsa_signal_store_screlease(queue->doorbell_signal,
                                   put(queue, IN_ORDER | HSA_PACKET_TYPE_KERNEL_DISPATCH, &kernel));
    }
    wait_for(signals[0]);
    return 0;
}
