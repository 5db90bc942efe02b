/* The table of queues and the one thread that serves them all. */
#include "fakekfd.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#define NOT_RUNG UINT64_MAX
enum { STEPS_PER_TURN = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned lock_wanted;
static struct queue *slots[MAX_QUEUES];
static unsigned slots_used, queues_created;
static bool thread_started;

/* The serving thread holds the lock almost always; it stands back when asked. */
static void lock_table(void)
{
    __atomic_add_fetch(&lock_wanted, 1, __ATOMIC_ACQ_REL);
    pthread_mutex_lock(&lock);
    __atomic_sub_fetch(&lock_wanted, 1, __ATOMIC_ACQ_REL);
}

/* Work becomes visible only through a ring of the doorbell. */
bool queue_has_work(struct queue *queue)
{
    if (queue->next >= queue->limit && LOAD(queue->doorbell) != NOT_RUNG) {
        __atomic_exchange_n(queue->doorbell, NOT_RUNG, __ATOMIC_SEQ_CST);
        queue->limit = LOAD(queue->write_index);
    }
    return queue->next < queue->limit;
}

static bool serve_all(uint64_t *next_end_ns)
{
    bool progress = false;
    pthread_mutex_lock(&lock);
    for (unsigned slot = 0; slot < slots_used; slot++) {
        struct queue *queue = slots[slot];
        if (!queue || queue->paused)
            continue;
        for (int i = 0; i < STEPS_PER_TURN && (queue->is_aql ? aql_step : sdma_step)(queue); i++)
            progress = true;
        if (aql_next_end_ns(queue) < *next_end_ns)
            *next_end_ns = aql_next_end_ns(queue);
    }
    pthread_mutex_unlock(&lock);
    return progress;
}

static void *serve(void *unused)
{
    prctl(PR_SET_NAME, "fakekfd");
    prctl(PR_SET_TIMERSLACK, 1);
    for (uint64_t last_progress_ns = 0;;) {
        uint64_t wake_ns = now_ns() + config()->poll_ns;
        if (serve_all(&wake_ns))
            last_progress_ns = now_ns();
        else if (now_ns() - last_progress_ns >= config()->spin_ns)
            clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME,
                            &(struct timespec){wake_ns / 1000000000, wake_ns % 1000000000}, NULL);
        while (LOAD(&lock_wanted))
            sched_yield();
    }
    return unused;
}

static void start_thread(void)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, serve, NULL))
        die("cannot start the packet processor");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_detach(thread);
    thread_started = true;
}

int queue_create(struct kfd_ioctl_create_queue_args *args)
{
    unsigned gpu = args->gpu_id - FIRST_GPU_ID, slot = 0;
    if (gpu >= config()->gpus || args->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE)
        return -EINVAL;
    names_attach();
    lock_table();
    while (slot < MAX_QUEUES && slots[slot])
        slot++;
    struct queue *queue = slot < MAX_QUEUES ? malloc(sizeof *queue) : NULL;
    if (queue) {
        *queue = (struct queue){.id = queues_created++,
                                .gpu = gpu,
                                .is_aql = args->queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
                                .ring = (void *)(uintptr_t)args->ring_base_address,
                                .ring_bytes = args->ring_size,
                                .read_index = (void *)(uintptr_t)args->read_pointer_address,
                                .write_index = (void *)(uintptr_t)args->write_pointer_address,
                                .doorbell = doorbell_page(gpu) + slot};
        *queue->doorbell = NOT_RUNG;
        slots[slot] = queue;
        if (slot == slots_used)
            slots_used++;
        args->queue_id = slot;
        args->doorbell_offset = doorbell_page_offset(gpu) + slot * sizeof(uint64_t);
        if (!thread_started) {
            log_open();
            start_thread();
        }
    }
    pthread_mutex_unlock(&lock);
    return queue ? 0 : -ENOMEM;
}

int queue_update(const struct kfd_ioctl_update_queue_args *args)
{
    lock_table();
    struct queue *queue = args->queue_id < MAX_QUEUES ? slots[args->queue_id] : NULL;
    if (queue)
        queue->paused = !args->queue_percentage || !args->ring_base_address;
    pthread_mutex_unlock(&lock);
    return queue ? 0 : -EINVAL;
}

int queue_destroy(uint32_t id)
{
    if (id >= MAX_QUEUES)
        return -EINVAL;
    lock_table();
    free(slots[id]);
    slots[id] = NULL;
    pthread_mutex_unlock(&lock);
    return 0;
}

void queues_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    while (slots_used)
        slots[--slots_used] = NULL;
    lock_wanted = queues_created = 0;
    thread_started = false;
}
