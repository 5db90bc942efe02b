/* Routes the requests made on /dev/kfd. */
#include "fakekfd.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ioctl.h>

/* Argument structures grow between releases, so only the request's number counts. */
#define REQUEST(name) _IOC_NR(AMDKFD_IOC_##name)

static int version(struct kfd_ioctl_get_version_args *args)
{
    *args = (struct kfd_ioctl_get_version_args){.major_version = 1, .minor_version = 14};
    return 0;
}

static int apertures(struct kfd_ioctl_get_process_apertures_new_args *args)
{
    struct kfd_process_device_apertures *list =
        (void *)(uintptr_t)args->kfd_process_device_apertures_ptr;
    for (unsigned gpu = 0; gpu < config()->gpus && gpu < args->num_of_nodes; gpu++)
        list[gpu] = (struct kfd_process_device_apertures){.lds_base = 1ull << 48,
                                                          .lds_limit = 1ull << 48 | UINT32_MAX,
                                                          .scratch_base = 2ull << 48,
                                                          .scratch_limit = 2ull << 48 | UINT32_MAX,
                                                          .gpuvm_base = 0x10000,
                                                          .gpuvm_limit = (1ull << 47) - 1,
                                                          .gpu_id = FIRST_GPU_ID + gpu};
    args->num_of_nodes = config()->gpus;
    return 0;
}

static int unmap(struct kfd_ioctl_unmap_memory_from_gpu_args *args)
{
    args->n_success = args->n_devices;
    return 0;
}

static int available(struct kfd_ioctl_get_available_memory_args *args)
{
    if (args->gpu_id - FIRST_GPU_ID >= config()->gpus)
        return -EINVAL;
    args->available = memory_available(args->gpu_id - FIRST_GPU_ID);
    return 0;
}

static int xnack(struct kfd_ioctl_set_xnack_mode_args *args)
{
    if (args->xnack_enabled > 0)
        return -EPERM;
    args->xnack_enabled = 0;
    return 0;
}

int kfd_ioctl(unsigned long request, void *args)
{
    switch (_IOC_NR(request)) {
    case REQUEST(GET_VERSION): return version(args);
    case REQUEST(GET_CLOCK_COUNTERS): return clock_counters(args);
    case REQUEST(GET_PROCESS_APERTURES_NEW): return apertures(args);
    case REQUEST(SET_XNACK_MODE): return xnack(args);

    case REQUEST(CREATE_QUEUE): return queue_create(args);
    case REQUEST(UPDATE_QUEUE): return queue_update(args);
    case REQUEST(DESTROY_QUEUE): return queue_destroy(*(uint32_t *)args);

    case REQUEST(CREATE_EVENT): return event_create(args);
    case REQUEST(DESTROY_EVENT): return event_destroy(*(uint32_t *)args);
    case REQUEST(SET_EVENT): return event_set(*(uint32_t *)args);
    case REQUEST(RESET_EVENT): return event_reset(*(uint32_t *)args);
    case REQUEST(WAIT_EVENTS): return event_wait(args);

    case REQUEST(ALLOC_MEMORY_OF_GPU): return memory_alloc(args);
    case REQUEST(FREE_MEMORY_OF_GPU): return memory_free(*(uint64_t *)args);
    case REQUEST(MAP_MEMORY_TO_GPU): return memory_map(args);
    case REQUEST(UNMAP_MEMORY_FROM_GPU): return unmap(args);
    case REQUEST(AVAILABLE_MEMORY): return available(args);

    case REQUEST(ACQUIRE_VM):
    case REQUEST(ALLOC_QUEUE_GWS):
    case REQUEST(GET_TILE_CONFIG):
    case REQUEST(SET_CU_MASK):
    case REQUEST(SET_MEMORY_POLICY):
    case REQUEST(SET_SCRATCH_BACKING_VA):
    case REQUEST(SET_TRAP_HANDLER):
    case REQUEST(SVM): return 0;

    default: return -EINVAL;
    }
}

/* As with the real driver, a forked child inherits nothing and must open the device afresh. */
static void forget_parent(void)
{
    queues_forget();
    events_forget();
    memory_forget();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}
