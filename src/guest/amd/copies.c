/* The copies that ROCr makes with its copy engines, or with kernels on queues of its own. */
#include "guest/amd/flights.h"
#include "guest/origin.h"
#include "guest/tools/tap.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for adding flights */
static struct gt_amd_flights flights;
static bool is_listed;

static uint16_t copy_type(const struct gt_amd_device *source, const struct gt_amd_device *target)
{
    if (!source || !target)
        return GT_COPY_OTHER;
    if (source->is_gpu && target->is_gpu)
        return source == target ? GT_DEVICE_TO_DEVICE : GT_PEER_TO_PEER;
    if (source->is_gpu)
        return GT_DEVICE_TO_HOST;
    return target->is_gpu ? GT_HOST_TO_DEVICE : GT_HOST_TO_HOST;
}

/* ROCr has the source's engines do the work if it is a GPU. */
static struct gt_copy describe(struct gt_amd_device *source, struct gt_amd_device *target,
                               uint64_t bytes)
{
    struct gt_amd_device *worker = source && source->is_gpu ? source : target;
    return (struct gt_copy){
        .work.record = {.kind = GT_COPY, .flags = GT_UNFINISHED, .type = copy_type(source, target)},
        .work.device = gt_amd_device_id(worker),
        .bytes = bytes,
        .source = gt_amd_device_id(source),
        .target = gt_amd_device_id(target)};
}

static uint64_t record_launch(struct gt_copy *copy)
{
    struct gt_work *work = &copy->work;
    gt_amd_note_origin(work);
    if (work->graph) {
        struct gt_amd_node node = gt_amd_next_node(work->graph, work->node, GT_AMD_TRANSFER_KEY);
        work->node = node.number;
        gt_note_capture(work, node.scope);
    }
    work->record.id = gt_new_id();
    return GT_EMIT(copy) ? work->record.id : 0;
}

/* Records a copy that is about to be submitted, and may change the signal to submit it with. The
 * result is for end_submission. */
static struct gt_amd_loan *begin_submission(struct gt_copy copy, struct gt_hsa_signal **signal,
                                            int64_t steps)
{
    /* ROCr refuses a copy with no signal, and leaves the signal of an empty one alone. */
    if (!*signal || !copy.bytes)
        return NULL;
    uint64_t id = gt_capturing(GT_CAPTURE_COPIES) ? record_launch(&copy) : 0;
    if (!id && !gt_amd_may_be_borrowed(*signal))
        return NULL;
    struct gt_amd_loan *loan = gt_amd_borrow(signal, steps, id, NULL);
    if (!loan && id) {
        gt_withdraw(id);
        gt_lose(GT_LOST_NO_RESOURCES, 1);
    }
    return loan;
}

/* A loan that gets no flight is still settled when the program reuses its signal. */
static int end_submission(struct gt_amd_loan *loan, int status)
{
    gt_tap_addresses(NULL, NULL);
    if (loan && status != GT_HSA_SUCCESS) {
        gt_amd_cancel(loan);
    } else if (loan) {
        pthread_mutex_lock(&lock);
        struct gt_amd_flight *flight = gt_amd_next_flight(&flights);
        if (flight) {
            flight->loan = loan;
            gt_amd_take_off(&flights);
        }
        pthread_mutex_unlock(&lock);
    }
    return status;
}

static int on_copy(void *to, uint64_t target, const void *from, uint64_t source, size_t bytes,
                   uint32_t count, const void *dependencies, struct gt_hsa_signal *signal)
{
    gt_tap_addresses(from, to);
    struct gt_amd_loan *loan =
        begin_submission(describe(gt_amd_device(source), gt_amd_device(target), bytes), &signal, 1);
    return end_submission(loan, GT_NEXT(hsa_amd_memory_async_copy, on_copy)(
                                    to, target, from, source, bytes, count, dependencies, signal));
}

static int on_engine_copy(void *to, uint64_t target, const void *from, uint64_t source,
                          size_t bytes, uint32_t count, const void *dependencies,
                          struct gt_hsa_signal *signal, int engine, bool insists)
{
    gt_tap_addresses(from, to);
    struct gt_amd_loan *loan =
        begin_submission(describe(gt_amd_device(source), gt_amd_device(target), bytes), &signal, 1);
    return end_submission(loan, GT_NEXT(hsa_amd_memory_async_copy_on_engine,
                                        on_engine_copy)(to, target, from, source, bytes, count,
                                                        dependencies, signal, engine, insists));
}

static int on_rectangle(const void *to, const void *to_offset, const void *from,
                        const void *from_offset, const uint32_t extent[3], uint64_t agent,
                        int direction, uint32_t count, const void *dependencies,
                        struct gt_hsa_signal *signal)
{
    struct gt_amd_device *gpu = gt_amd_device(agent), *host = gt_amd_device_at(false, 0);
    bool from_gpu = direction == GT_HSA_DEVICE_TO_HOST || direction == GT_HSA_DEVICE_TO_DEVICE;
    bool to_gpu = direction == GT_HSA_HOST_TO_DEVICE || direction == GT_HSA_DEVICE_TO_DEVICE;
    uint64_t bytes = extent ? (uint64_t)extent[0] * extent[1] * extent[2] : 0;
    struct gt_amd_loan *loan =
        begin_submission(describe(from_gpu ? gpu : host, to_gpu ? gpu : host, bytes), &signal, 1);
    return end_submission(loan, GT_NEXT(hsa_amd_memory_async_copy_rect, on_rectangle)(
                                    to, to_offset, from, from_offset, extent, agent, direction,
                                    count, dependencies, signal));
}

/* Adds to a batch, which has the ends and direction of its parts as far as they agree. */
static void add_part(struct gt_copy *batch, uint64_t source, uint64_t target, uint64_t bytes)
{
    struct gt_copy part = describe(gt_amd_device(source), gt_amd_device(target), bytes);
    if (!batch->bytes) {
        *batch = part;
        return;
    }
    batch->bytes += bytes;
    if (batch->work.record.type != part.work.record.type)
        batch->work.record.type = GT_COPY_OTHER;
    if (batch->source != part.source)
        batch->source = 0;
    if (batch->target != part.target)
        batch->target = 0;
}

static bool add_request(struct gt_copy *batch, const struct gt_hsa_copy_request *request)
{
    bool is_broadcast = request->type == GT_HSA_BROADCAST_COPY;
    uint64_t ways = request->type == GT_HSA_SWAP_COPY ? 2 : 1;
    if (request->version != GT_HSA_COPY_REQUEST_VERSION ||
        (request->entries && (!request->target_agents || !request->bytes_list)))
        return false;
    if (!request->entries)
        add_part(batch, request->source_agent, request->target_agent, ways * request->bytes);
    for (size_t i = 0; i < request->entries; i++)
        add_part(batch, request->source_agent, request->target_agents[i],
                 is_broadcast ? request->bytes : ways * request->bytes_list[i]);
    return true;
}

static int on_batch(const struct gt_hsa_copy_request *requests, uint32_t count,
                    uint32_t dependency_count, const void *dependencies);

/* The requests share a signal, and so one pair of times: they are recorded as one copy. */
static int submit_batch(struct gt_hsa_copy_request *copies, uint32_t count, struct gt_copy batch,
                        uint32_t dependency_count, const void *dependencies)
{
    struct gt_hsa_signal *signal = copies->signal;
    struct gt_amd_loan *loan = begin_submission(batch, &signal, count);
    for (uint32_t i = 0; i < count; i++)
        copies[i].signal = signal;
    return end_submission(loan, GT_NEXT(hsa_amd_memory_async_batch_copy,
                                        on_batch)(copies, count, dependency_count, dependencies));
}

static int on_batch(const struct gt_hsa_copy_request *requests, uint32_t count,
                    uint32_t dependency_count, const void *dependencies)
{
    struct gt_copy batch = {0};
    bool is_understood = requests && count;
    for (uint32_t i = 0; is_understood && i < count; i++)
        is_understood = add_request(&batch, &requests[i]) && requests[i].signal == requests->signal;
    struct gt_hsa_copy_request *copies = is_understood ? calloc(count, sizeof *copies) : NULL;
    if (copies) {
        memcpy(copies, requests, count * sizeof *copies);
        int status = submit_batch(copies, count, batch, dependency_count, dependencies);
        free(copies);
        return status;
    }
    int status = GT_NEXT(hsa_amd_memory_async_batch_copy, on_batch)(requests, count,
                                                                    dependency_count, dependencies);
    if (status == GT_HSA_SUCCESS && gt_capturing(GT_CAPTURE_COPIES))
        gt_lose(is_understood ? GT_LOST_NO_RESOURCES : GT_LOST_NOT_UNDERSTOOD, count);
    return status;
}

/* HIP turns the times off again after each copy that it times itself. */
static int on_enable_times(bool on)
{
    (void)on;
    return GT_AMD_CALL(hsa_amd_profiling_async_copy_enable)(true);
}

void gt_amd_hook_copies(void)
{
    GT_HOOK(hsa_amd_memory_async_copy, on_copy);
    GT_HOOK(hsa_amd_memory_async_copy_on_engine, on_engine_copy);
    GT_HOOK(hsa_amd_memory_async_copy_rect, on_rectangle);
    GT_HOOK(hsa_amd_memory_async_batch_copy, on_batch);
    GT_HOOK(hsa_amd_profiling_async_copy_enable, on_enable_times);
}

void gt_amd_start_copies(void)
{
    if (!is_listed)
        gt_amd_add_flights(&flights);
    is_listed = true;
    if (GT_AMD_CALL(hsa_amd_profiling_async_copy_enable)(true))
        gt_warn("ROCr would not time copies");
}

void gt_amd_drop_copies(void)
{
    gt_amd_drop_flights(&flights);
}

void gt_amd_forget_copies(void)
{
    pthread_mutex_init(&lock, NULL);
    memset(&flights, 0, sizeof flights);
    is_listed = false;
}
