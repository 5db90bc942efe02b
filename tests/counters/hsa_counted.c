/* hsa_counted CODE_OBJECT STEP...: each step is a number of waves for raw_kernel, or
 *   oWAVES  the same for other_kernel
 *   w       a kernel on one queue that waits for a later kernel of another
 *   f       far more launches than the queue holds
 *   i       as many waves as standard input says
 *   r       a launch whose waves are the number of this run, which the file "runs" counts
 *   s       other_kernel on another queue, a little later
 *   n       as the first step: load no code, which is for gfx90a, and launch a nameless kernel
 *   x       exit with 3, at once */
#include "raw.h"

#include <sys/stat.h>
#include <unistd.h>

static hsa_queue_t *new_queue(void)
{
    hsa_queue_t *queue;
    HSA(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX, UINT32_MAX,
                         &queue));
    return queue;
}

static void submit(hsa_queue_t *queue, uint16_t header, const void *packet)
{
    while (hsa_queue_load_write_index_relaxed(queue) - hsa_queue_load_read_index_scacquire(queue) >=
           queue->size)
        usleep(100);
    hsa_signal_store_screlease(queue->doorbell_signal,
                               (hsa_signal_value_t)put(queue, header, packet));
}

static void launch(hsa_queue_t *queue, uint64_t kernel, int waves, hsa_signal_t done)
{
    hsa_kernel_dispatch_packet_t packet = {.setup = 1,
                                           .workgroup_size_x = 64,
                                           .workgroup_size_y = 1,
                                           .workgroup_size_z = 1,
                                           .grid_size_x = 64 * (uint32_t)waves,
                                           .grid_size_y = 1,
                                           .grid_size_z = 1,
                                           .kernel_object = kernel,
                                           .completion_signal = done};
    submit(queue, HSA_PACKET_TYPE_KERNEL_DISPATCH, &packet);
}

static int count_run(void)
{
    struct stat status;
    int fd = open("runs", O_WRONLY | O_APPEND | O_CREAT, 0600);
    REQUIRE(write(fd, "x", 1) == 1 && !fstat(fd, &status));
    return (int)status.st_size;
}

int main(int count, char **arguments)
{
    HSA(hsa_init());
    HSA(hsa_iterate_agents(note_agent, NULL));
    static uint64_t nameless[8];
    bool loads = *arguments[2] != 'n';
    uint64_t raw = loads ? load_kernel(arguments[1], "raw_kernel.kd") : (uintptr_t)nameless;
    uint64_t other = !loads ? raw : load_kernel(arguments[1], "other_kernel.kd");
    hsa_queue_t *queue = new_queue(), *second = new_queue();
    const hsa_signal_t none = {0};
    for (char **step = arguments + 2 + !loads; step < arguments + count; step++) {
        int waves = 0;
        if (**step == 'w') {
            hsa_barrier_and_packet_t barrier = {.dep_signal = {new_signal()}};
            submit(queue, HSA_PACKET_TYPE_BARRIER_AND, &barrier);
            launch(queue, raw, 3, none);
            launch(second, other, 4, barrier.dep_signal[0]);
        } else if (**step == 'f') {
            for (int i = 1; i <= 200; i++)
                launch(queue, raw, i, none);
        } else if (**step == 'i') {
            REQUIRE(scanf("%d", &waves) == 1);
            launch(queue, raw, waves, none);
        } else if (**step == 's') {
            usleep(500000);
            launch(second, other, 1, none);
        } else if (**step == 'x') {
            return 3;
        } else {
            waves = **step == 'r' ? count_run() : atoi(*step + (**step == 'o'));
            launch(queue, **step == 'o' ? other : raw, waves, none);
        }
    }
    hsa_barrier_and_packet_t last = {.completion_signal = new_signal()};
    submit(queue, HSA_PACKET_TYPE_BARRIER_AND | IN_ORDER, &last);
    wait_for(last.completion_signal);
    HSA(hsa_queue_destroy(queue));
    HSA(hsa_shut_down());
    puts("ok");
    return 0;
}
