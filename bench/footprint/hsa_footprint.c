#include "footprint.h"
#include "raw.h"

static hsa_queue_t *queue;
static uint64_t kernel;
static hsa_signal_t done;

static void call(void)
{
    now();
}

static void launch(void)
{
    hsa_kernel_dispatch_packet_t packet = {.setup = 1,
                                           .workgroup_size_x = 64,
                                           .workgroup_size_y = 1,
                                           .workgroup_size_z = 1,
                                           .grid_size_x = 64,
                                           .grid_size_y = 1,
                                           .grid_size_z = 1,
                                           .kernel_object = kernel};
    hsa_signal_store_screlease(queue->doorbell_signal,
                               put(queue, IN_ORDER | HSA_PACKET_TYPE_KERNEL_DISPATCH, &packet));
}

static void wait_for_all(void)
{
    hsa_barrier_and_packet_t packet = {.completion_signal = done};
    hsa_signal_store_relaxed(done, 1);
    hsa_signal_store_screlease(queue->doorbell_signal,
                               put(queue, IN_ORDER | HSA_PACKET_TYPE_BARRIER_AND, &packet));
    wait_for(done);
}

int main(int argc, char **argv)
{
    const char *code_object = getenv("CODE_OBJECT");
    REQUIRE(code_object);
    HSA(hsa_init());
    HSA(hsa_iterate_agents(note_agent, NULL));
    HSA(hsa_queue_create(gpu, 4096, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
    kernel = load_kernel(code_object, "raw_kernel.kd");
    done = new_signal();
    return live((struct runtime){call, launch, wait_for_all}, argc, argv);
}
