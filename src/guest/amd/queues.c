/* Makes each of the program's queues an intercept queue, and notes who reserves its packets. */
#include "guest/amd/packets.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for making and dropping queues */
static struct gt_amd_queue *_Atomic queues;              /* reused, and never freed */
static _Thread_local struct gt_amd_queue *last_used __attribute__((tls_model("initial-exec")));
static uint32_t queues_made;
static bool overflow_aborts;

static struct gt_amd_queue *search(const struct gt_hsa_queue *handle)
{
    struct gt_amd_queue *queue = handle ? queues : NULL;
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

uint32_t gt_amd_queue_number(const struct gt_hsa_queue *handle, uint32_t *device_id)
{
    const struct gt_amd_queue *queue = search(handle);
    *device_id = queue ? queue->device_id : 0;
    return queue ? queue->number : 0;
}

static inline void reserved(const struct gt_hsa_queue *handle, uint64_t index, uint64_t count)
{
    if (!gt_capturing(GT_CAPTURE_KERNELS))
        return;
    struct gt_amd_queue *queue = last_used;
    if (!queue || atomic_load_explicit(&queue->handle, memory_order_relaxed) != handle)
        last_used = queue = search(handle);
    if (queue && count)
        gt_amd_note_reservation(queue, index, count);
}

#define ADD_HOOK(order)                                                                \
    static uint64_t on_add_##order(const struct gt_hsa_queue *handle, uint64_t count)  \
    {                                                                                  \
        uint64_t index =                                                               \
            GT_NEXT(hsa_queue_add_write_index_##order, on_add_##order)(handle, count); \
        reserved(handle, index, count);                                                \
        return index;                                                                  \
    }
ADD_HOOK(relaxed)
ADD_HOOK(scacquire)
ADD_HOOK(screlease)
ADD_HOOK(scacq_screl)

#define SWAP_HOOK(order)                                                                           \
    static uint64_t on_swap_##order(const struct gt_hsa_queue *handle, uint64_t from, uint64_t to) \
    {                                                                                              \
        uint64_t index =                                                                           \
            GT_NEXT(hsa_queue_cas_write_index_##order, on_swap_##order)(handle, from, to);         \
        if (index == from)                                                                         \
            reserved(handle, index, to - from);                                                    \
        return index;                                                                              \
    }
SWAP_HOOK(relaxed)
SWAP_HOOK(scacquire)
SWAP_HOOK(screlease)
SWAP_HOOK(scacq_screl)

static void lose_queue(enum gt_loss_type cause, const char *reason)
{
    uint64_t now = gt_ticks();
    gt_lose_stretch(cause, 0, now, now, reason);
}

static struct gt_amd_queue *take_unused(void)
{
    struct gt_amd_queue *queue = queues;
    while (queue && queue->is_taken)
        queue = queue->next;
    if (queue || !(queue = aligned_alloc(GT_CACHE_LINE, sizeof *queue)))
        return queue;
    memset(queue, 0, sizeof *queue);
    gt_amd_add_flights(&queue->flights);
    queue->next = queues;
    queues = queue;
    return queue;
}

static size_t far_bytes(const struct gt_amd_queue *queue)
{
    return 2 * (size_t)queue->size * sizeof *queue->far_origins;
}

static bool adopt(struct gt_hsa_queue *handle, struct gt_amd_device *device)
{
    struct gt_amd_queue *queue = take_unused();
    if (!queue)
        return false;
    memset(&queue->next_index, 0, sizeof *queue - offsetof(struct gt_amd_queue, next_index));
    queue->flights.device = device;
    queue->flights.finished_index = 0;
    queue->size = handle->size;
    queue->device_id = gt_amd_device_id(device);
    queue->overflow_aborts = overflow_aborts;
    /* Mapped, so that it takes no memory until it is used. */
    queue->far_origins =
        mmap(NULL, far_bytes(queue), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (queue->far_origins == MAP_FAILED)
        return false;
    if (GT_AMD_CALL(hsa_amd_profiling_set_profiler_enabled)(handle, true) ||
        GT_AMD_CALL(hsa_amd_queue_intercept_register)(handle, gt_amd_intercept, queue)) {
        munmap(queue->far_origins, far_bytes(queue));
        return false;
    }
    queue->gate = gt_amd_new_gate(device);
    queue->is_taken = true;
    queue->number = ++queues_made;
    queue->handle = handle;
    return true;
}

/* A GPU has one cooperative queue, which ROCr lends to all who ask. Its intercept queue would
 * delete it, so that is made once and kept. */
static struct gt_hsa_queue *cooperative_queue(const struct gt_amd_device *device)
{
    for (struct gt_amd_queue *queue = queues; queue; queue = queue->next)
        if (queue->handle && queue->flights.device == device &&
            queue->handle->type == GT_HSA_COOPERATIVE_QUEUE)
            return queue->handle;
    return NULL;
}

static int on_intercept_create(uint64_t agent, uint32_t size, uint32_t type, void *on_error,
                               void *data, uint32_t scratch_bytes, uint32_t shared_bytes,
                               struct gt_hsa_queue **handle)
{
    struct gt_amd_device *device = gt_amd_device(agent);
    int status = GT_HSA_SUCCESS;
    pthread_mutex_lock(&lock);
    struct gt_hsa_queue *kept = type == GT_HSA_COOPERATIVE_QUEUE ? cooperative_queue(device) : NULL;
    if (kept && handle) {
        *handle = kept;
    } else {
        status = GT_AMD_CALL(hsa_amd_queue_intercept_create)(agent, size, type, on_error, data,
                                                             scratch_bytes, shared_bytes, handle);
        if (status == GT_HSA_SUCCESS && handle && device && device->is_gpu &&
            !adopt(*handle, device))
            lose_queue(GT_LOST_NO_RESOURCES, "a queue could not be traced");
    }
    pthread_mutex_unlock(&lock);
    return status;
}

/* Where no intercept queue can be had, the runtime's own answer stands. */
static int on_create(uint64_t agent, uint32_t size, uint32_t type, void *on_error, void *data,
                     uint32_t scratch_bytes, uint32_t shared_bytes, struct gt_hsa_queue **handle)
{
    const struct gt_amd_device *device = gt_amd_device(agent);
    bool is_gpu = device && device->is_gpu;
    if (is_gpu && on_intercept_create(agent, size, type, on_error, data, scratch_bytes,
                                      shared_bytes, handle) == GT_HSA_SUCCESS)
        return GT_HSA_SUCCESS;
    int status = GT_NEXT(hsa_queue_create, on_create)(agent, size, type, on_error, data,
                                                      scratch_bytes, shared_bytes, handle);
    if (is_gpu && status == GT_HSA_SUCCESS)
        lose_queue(GT_LOST_BY_VENDOR, "the runtime would not let a queue be traced");
    return status;
}

static void drop(struct gt_amd_queue *queue)
{
    gt_amd_drop_gate(queue->gate);
    gt_amd_drop_flights(&queue->flights);
    munmap(queue->far_origins, far_bytes(queue));
    queue->handle = NULL;
    queue->is_taken = false;
}

/* Destroying an intercept queue waits for the thread that runs signal handlers. So no lock is held
 * meanwhile, and on that thread the queue is only taken off the GPU. */
static int on_destroy(struct gt_hsa_queue *handle)
{
    struct gt_amd_queue *queue = search(handle);
    if (!queue)
        return GT_AMD_CALL(hsa_queue_destroy)(handle);
    if (handle->type == GT_HSA_COOPERATIVE_QUEUE)
        return GT_HSA_SUCCESS;
    if (queue->gate)
        gt_amd_await_values(queue->gate);
    gt_amd_release_scratch(handle);
    queue->handle = NULL;
    int status = gt_amd_in_handler() ? GT_AMD_CALL(hsa_queue_inactivate)(handle)
                                     : GT_AMD_CALL(hsa_queue_destroy)(handle);
    pthread_mutex_lock(&lock);
    if (status == GT_HSA_SUCCESS)
        drop(queue);
    else
        queue->handle = handle;
    pthread_mutex_unlock(&lock);
    return status;
}

/* The wish for a ring in device memory is passed over: an intercept queue takes no flags. */
static bool create_requested(uint64_t agent, struct gt_hsa_queue_request *request)
{
    struct gt_hsa_queue *handle;
    if (request->engine != GT_HSA_COMPUTE_ENGINE || request->traffic_class ||
        request->ring_bytes % sizeof(struct gt_hsa_packet) ||
        on_intercept_create(agent, request->ring_bytes / sizeof(struct gt_hsa_packet),
                            request->type, request->on_error, request->data, request->scratch_bytes,
                            UINT32_MAX, &handle))
        return false;
    if ((request->priority != GT_HSA_NORMAL_PRIORITY &&
         GT_AMD_CALL(hsa_amd_queue_set_priority)(handle, request->priority)) ||
        (request->unit_mask_bits && GT_AMD_CALL(hsa_amd_queue_cu_set_mask)(
                                        handle, request->unit_mask_bits, request->unit_mask))) {
        on_destroy(handle);
        return false;
    }
    request->queue = handle;
    return true;
}

static int on_create_many(uint64_t agent, struct gt_hsa_queue_request *requests, uint32_t count)
{
    __typeof__(&on_create_many) next = GT_NEXT(hsa_amd_queue_create, on_create_many);
    if (!requests || !count || requests->version != GT_HSA_QUEUE_REQUEST_VERSION) {
        int status = next(agent, requests, count);
        if (status == GT_HSA_SUCCESS)
            lose_queue(GT_LOST_NOT_UNDERSTOOD, "hsa_amd_queue_create has a newer descriptor");
        return status;
    }
    int first_error = GT_HSA_SUCCESS;
    for (uint32_t i = 0; i < count; i++) {
        if (create_requested(agent, &requests[i]))
            continue;
        int status = next(agent, &requests[i], 1);
        if (status == GT_HSA_SUCCESS)
            lose_queue(GT_LOST_NOT_UNDERSTOOD,
                       "hsa_amd_queue_create made a queue of a kind that cannot be traced");
        else if (first_error == GT_HSA_SUCCESS)
            first_error = status;
    }
    return first_error;
}

static int on_acquire_counted(uint64_t agent, uint32_t type, uint32_t priority, void *on_error,
                              void *data, uint64_t flags, struct gt_hsa_queue **handle)
{
    int status = GT_NEXT(hsa_amd_counted_queue_acquire,
                         on_acquire_counted)(agent, type, priority, on_error, data, flags, handle);
    if (status == GT_HSA_SUCCESS)
        lose_queue(GT_LOST_NOT_UNDERSTOOD, "the queues of hsa_amd_counted_queue_acquire cannot be "
                                           "traced");
    return status;
}

/* ROCr gives out the doorbell of the ring behind an intercept queue, and HIP can be set to ring
 * that one, which would forward nothing. Refused, it rings the right one. */
static int on_get_info(struct gt_hsa_queue *handle, int what, void *value)
{
    if (what == GT_HSA_QUEUE_DOORBELL_ID && search(handle))
        return GT_HSA_INVALID_ARGUMENT;
    return GT_NEXT(hsa_amd_queue_get_info, on_get_info)(handle, what, value);
}

static int on_set_profiling(struct gt_hsa_queue *handle, int on)
{
    return GT_AMD_CALL(hsa_amd_profiling_set_profiler_enabled)(handle, on || search(handle));
}

void gt_amd_hook_queues(bool overflow_aborts_here, bool serves_other_tool)
{
    overflow_aborts = overflow_aborts_here;
    GT_HOOK(hsa_queue_create, on_create);
    GT_HOOK(hsa_amd_queue_intercept_create, on_intercept_create);
    GT_HOOK(hsa_amd_queue_create, on_create_many);
    GT_HOOK(hsa_amd_counted_queue_acquire, on_acquire_counted);
    GT_HOOK(hsa_queue_destroy, on_destroy);
    GT_HOOK(hsa_amd_profiling_set_profiler_enabled, on_set_profiling);
    /* AMD's tools need the doorbell's id to place PC samples. */
    if (!serves_other_tool)
        GT_HOOK(hsa_amd_queue_get_info, on_get_info);
    GT_HOOK(hsa_queue_add_write_index_relaxed, on_add_relaxed);
    GT_HOOK(hsa_queue_add_write_index_scacquire, on_add_scacquire);
    GT_HOOK(hsa_queue_add_write_index_screlease, on_add_screlease);
    GT_HOOK(hsa_queue_add_write_index_scacq_screl, on_add_scacq_screl);
    GT_HOOK(hsa_queue_cas_write_index_relaxed, on_swap_relaxed);
    GT_HOOK(hsa_queue_cas_write_index_scacquire, on_swap_scacquire);
    GT_HOOK(hsa_queue_cas_write_index_screlease, on_swap_screlease);
    GT_HOOK(hsa_queue_cas_write_index_scacq_screl, on_swap_scacq_screl);
}

void gt_amd_drop_queues(void)
{
    pthread_mutex_lock(&lock);
    for (struct gt_amd_queue *queue = queues; queue; queue = queue->next)
        if (queue->handle)
            drop(queue);
    pthread_mutex_unlock(&lock);
}

void gt_amd_forget_queues(void)
{
    pthread_mutex_init(&lock, NULL);
    queues = NULL;
    last_used = NULL;
}
