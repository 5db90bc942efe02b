/* hsa_cases CODE_OBJECT CASE: one behaviour of a program that uses HSA alone for each case. */
#include "raw.h"

#include <dlfcn.h>
#include <signal.h>

#include "guest/amd/abi.h"

enum { DISPATCH = IN_ORDER | HSA_PACKET_TYPE_KERNEL_DISPATCH, QUEUE_SIZE = 64, KIB = 1024 };

static const char *code_object;
static hsa_queue_t *queue;
static uint64_t raw_kernel, other_kernel;

static void begin(void)
{
    cpu = gpu = (hsa_agent_t){0};
    HSA(hsa_init());
    HSA(hsa_iterate_agents(note_agent, NULL));
    HSA(hsa_queue_create(gpu, QUEUE_SIZE, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
    raw_kernel = load_kernel(code_object, "raw_kernel.kd");
    other_kernel = load_kernel(code_object, "other_kernel.kd");
}

static void end(void)
{
    while (signal_count)
        HSA(hsa_signal_destroy(signals[--signal_count]));
    HSA(hsa_queue_destroy(queue));
    HSA(hsa_shut_down());
}

static hsa_kernel_dispatch_packet_t packet_of(uint64_t kernel, hsa_signal_t done)
{
    static uint32_t blocks;
    return (hsa_kernel_dispatch_packet_t){.setup = 1,
                                          .workgroup_size_x = 64,
                                          .workgroup_size_y = 1,
                                          .workgroup_size_z = 1,
                                          .grid_size_x = 64 * ++blocks,
                                          .grid_size_y = 1,
                                          .grid_size_z = 1,
                                          .kernel_object = kernel,
                                          .completion_signal = done};
}

static void submit(uint16_t header, const void *packet)
{
    hsa_signal_store_screlease(queue->doorbell_signal, put(queue, header, packet));
}

static void launch(uint16_t header, uint64_t kernel, hsa_signal_t done)
{
    hsa_kernel_dispatch_packet_t packet = packet_of(kernel, done);
    submit(header, &packet);
}

static void launch_and_wait(void)
{
    hsa_signal_t done = new_signal();
    launch(DISPATCH, raw_kernel, done);
    wait_for(done);
}

static void restarted(void)
{
    launch_and_wait();
    HSA(hsa_init());
    HSA(hsa_shut_down());
    launch_and_wait();
    end();
    begin();
    launch_and_wait();
}

/* Kernels, a barrier and copies count one signal down, which is also raised on the way. */
static void shared_signal(void)
{
    char *host = allocate(cpu, 1024 * KIB), *device = allocate(gpu, 1024 * KIB);
    hsa_signal_t gate = new_signal(), done = new_signal();
    submit(IN_ORDER | HSA_PACKET_TYPE_BARRIER_AND,
           &(hsa_barrier_and_packet_t){.dep_signal = {gate}});
    launch(DISPATCH, raw_kernel, done);
    hsa_signal_add_relaxed(done, 6);
    launch(DISPATCH, other_kernel, done);
    submit(IN_ORDER | HSA_PACKET_TYPE_BARRIER_AND,
           &(hsa_barrier_and_packet_t){.completion_signal = done});
    launch(DISPATCH, raw_kernel, done);
    for (size_t i = 1; i <= 3; i++)
        HSA(hsa_amd_memory_async_copy(device, gpu, host, cpu, i * 256 * KIB, 0, NULL, done));
    REQUIRE(hsa_amd_memory_async_copy(NULL, gpu, host, cpu, KIB, 0, NULL, done));
    hsa_signal_store_screlease(gate, 0);
    wait_for(done);
}

/* Short kernels pass one that the stand-in is told to keep running. */
static void overtaken(void)
{
    hsa_signal_t done = new_signal();
    launch(DISPATCH, other_kernel, (hsa_signal_t){0});
    for (int round = 0; round < 50; round++) {
        hsa_signal_store_relaxed(done, 1);
        for (int i = 0; i < 9; i++)
            launch(HSA_PACKET_TYPE_KERNEL_DISPATCH, raw_kernel, (hsa_signal_t){0});
        launch(HSA_PACKET_TYPE_KERNEL_DISPATCH, raw_kernel, done);
        wait_for(done);
    }
    raise(SIGKILL);
}

/* ROCm 7's extended dispatch, spelled out in bytes, and then a packet that nobody knows. */
static void newer_packets(void)
{
    uint8_t packet[64] = {[2] = 3,  [3] = 3,  [4] = 32, [6] = 2,  [8] = 1, [12] = 5,
                          [16] = 3, [18] = 7, [20] = 2, [21] = 4, [22] = 1};
    memcpy(packet + 32, &other_kernel, sizeof other_kernel);
    submit(IN_ORDER | HSA_PACKET_TYPE_VENDOR_SPECIFIC, packet);
    packet[2] = 77;
    submit(IN_ORDER | HSA_PACKET_TYPE_VENDOR_SPECIFIC, packet);
    launch_and_wait();
}

/* One reservation and one doorbell for many packets, as HIP 7 submits a graph. */
static void batch(void)
{
    enum { PACKETS = 40 };
    hsa_signal_t done = new_signal();
    uint64_t first = hsa_queue_add_write_index_screlease(queue, PACKETS);
    hsa_kernel_dispatch_packet_t *ring = queue->base_address;
    for (int i = PACKETS - 1; i >= 0; i--) {
        hsa_kernel_dispatch_packet_t packet =
            packet_of(raw_kernel, i == PACKETS - 1 ? done : (hsa_signal_t){0});
        packet.header = DISPATCH;
        ring[(first + i) % queue->size] = packet;
    }
    hsa_signal_store_screlease(queue->doorbell_signal, first + PACKETS - 1);
    wait_for(done);
}

/* The functions of ROCm 7 that the mock of rocprofiler-register adds to the table. */
static void newer_functions(void)
{
    void *(*entry)(size_t position) = dlsym(RTLD_DEFAULT, "newer_amd_entry");
    int (*copy_batch)(const struct gt_hsa_copy_request *, uint32_t, uint32_t, void *) = entry(78);
    int (*create)(hsa_agent_t, struct gt_hsa_queue_request *, uint32_t) = entry(86);
    struct gt_hsa_queue_request request = {
        .version = 1, .flags = 1, .ring_bytes = 64 * QUEUE_SIZE, .priority = 2};
    HSA(hsa_queue_destroy(queue));
    HSA(create(gpu, &request, 1));
    queue = (hsa_queue_t *)request.queue;
    REQUIRE(queue->size == QUEUE_SIZE);
    batch();

    hsa_signal_t done = new_signal();
    struct gt_hsa_copy_request copies[2];
    for (size_t i = 0; i < 2; i++)
        copies[i] = (struct gt_hsa_copy_request){.version = 1,
                                                 .signal = (void *)done.handle,
                                                 .source = allocate(cpu, 512 * KIB),
                                                 .source_agent = cpu.handle,
                                                 .target = allocate(gpu, 512 * KIB),
                                                 .target_agent = gpu.handle,
                                                 .bytes = (i + 1) * 256 * KIB};
    hsa_signal_store_relaxed(done, 2);
    HSA(copy_batch(copies, 2, 0, NULL));
    wait_for(done);
}

static void cooperative(void)
{
    for (int i = 0; i < 2; i++) {
        HSA(hsa_queue_destroy(queue));
        HSA(hsa_queue_create(gpu, QUEUE_SIZE, HSA_QUEUE_TYPE_COOPERATIVE, NULL, NULL, 0, 0,
                             &queue));
        launch_and_wait();
    }
}

static bool replace_queue(hsa_signal_value_t value, void *replaced)
{
    HSA(hsa_queue_destroy(queue));
    HSA(hsa_queue_create(gpu, QUEUE_SIZE, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
    hsa_signal_store_screlease(*(hsa_signal_t *)replaced, value);
    return false;
}

static void in_handler(void)
{
    hsa_signal_t done = new_signal(), rung = new_signal(), replaced = new_signal();
    launch(DISPATCH, raw_kernel, done);
    wait_for(done);
    HSA(hsa_amd_signal_async_handler(rung, HSA_SIGNAL_CONDITION_EQ, 0, replace_queue, &replaced));
    hsa_signal_store_screlease(rung, 0);
    wait_for(replaced);
    launch_and_wait();
}

static void memory(void)
{
    void *host = allocate(cpu, 8 * KIB);
    allocate(gpu, 12 * KIB);
    HSA(hsa_amd_memory_pool_free(host));
}

/* Prints how many kernels it has seen end, until it is killed. */
static void endless(void)
{
    hsa_signal_t done = new_signal();
    for (int seen = 0, round = 1;; round = round % 40 + 1) {
        hsa_signal_store_relaxed(done, 1);
        for (int i = 1; i <= round; i++)
            launch(DISPATCH, raw_kernel, i == round ? done : (hsa_signal_t){0});
        wait_for(done);
        printf("%d\n", seen += round);
        fflush(stdout);
    }
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(restarted),  CASE(shared_signal),   CASE(overtaken),   CASE(newer_packets),
                 CASE(batch),      CASE(newer_functions), CASE(cooperative), CASE(memory),
                 CASE(in_handler), CASE(endless)};
    REQUIRE(argc == 3);
    code_object = argv[1];
    for (size_t i = 0; i < GT_COUNT(cases); i++)
        if (!strcmp(argv[2], cases[i].name)) {
            begin();
            cases[i].run();
            end();
            return 0;
        }
    return 64;
}
