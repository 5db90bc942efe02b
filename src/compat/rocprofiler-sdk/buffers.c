/* Buffers and callback threads. A buffer is a queue of batches, each as large as the client asked
 * for. Small buffers get many, so that the program neither waits for the callback thread nor has to
 * wake it for each. */
#include "base/futex.h"
#include "base/thread.h"
#include "spans.h"

#include <errno.h>
#include <sched.h>

enum { MAX_BUFFERS = 256, MAX_THREADS = 256, MAX_WATCHERS = 64 };
enum { PAGE = 4096, QUEUE_BYTES = 1 << 20, MIN_BATCHES = 2, SMALLEST_RECORD = 32, SPINS = 64 };
#define NAP_NS GT_MILLISECOND
/* A callback that takes longer may be waiting for the program's thread, which then goes on. */
#define PATIENCE_NS (200 * GT_MILLISECOND)

struct batch {
    struct batch *next;
    size_t used;
    uint64_t bytes[];
};

struct sdk_buffer {
    _Alignas(GT_CACHE_LINE) atomic_bool is_locked; /* guards all down to dropped */
    struct batch *filling, *first_due, *last_due, *spare;
    size_t batches, batch_limit;
    uint32_t sealed;
    uint64_t dropped;
    atomic_uint delivered;
    atomic_bool is_closed;
    bool is_lossless;
    size_t size, watermark;
    rocprofiler_context_id_t context;
    rocprofiler_buffer_tracing_cb_t callback;
    void *data;
    rocprofiler_record_header_t *headers, **header_pointers;
    struct thread *thread;
};

enum { AWAKE, NAPPING, ASLEEP };
static struct thread {
    atomic_uint state;
    atomic_bool is_running, is_flushing;
} threads[MAX_THREADS];
static unsigned thread_count = 1;
static THREAD_LOCAL struct thread *this_thread;

static struct sdk_buffer buffers[MAX_BUFFERS];
static atomic_uint buffer_count;

static struct watcher {
    rocprofiler_internal_thread_library_cb_t before, after;
    void *data;
} watchers[MAX_WATCHERS];
static atomic_uint watcher_count;

static inline void lock(struct sdk_buffer *buffer)
{
    for (unsigned tries = 0;
         atomic_exchange_explicit(&buffer->is_locked, true, memory_order_acquire);)
        while (atomic_load_explicit(&buffer->is_locked, memory_order_relaxed))
            if (++tries > SPINS)
                sched_yield();
}

static inline void unlock(struct sdk_buffer *buffer)
{
    atomic_store_explicit(&buffer->is_locked, false, memory_order_release);
}

/* Every record starts as a retirement does. */
static void hand_over(struct sdk_buffer *buffer, struct batch *batch, uint64_t dropped)
{
    size_t count = 0;
    for (size_t at = 0; at < batch->used; count++) {
        rocprofiler_buffer_tracing_correlation_id_retirement_record_t *record =
            (void *)((char *)batch->bytes + at);
        buffer->headers[count] =
            (rocprofiler_record_header_t){.category = ROCPROFILER_BUFFER_CATEGORY_TRACING,
                                          .kind = record->kind,
                                          .payload = record};
        buffer->header_pointers[count] = &buffer->headers[count];
        at += record->size;
    }
    buffer->callback(buffer->context, (rocprofiler_buffer_id_t){(uint64_t)(buffer - buffers) + 1},
                     buffer->header_pointers, count, buffer->data, dropped);
}

static bool deliver_one(struct sdk_buffer *buffer)
{
    lock(buffer);
    struct batch *batch = buffer->thread == this_thread ? buffer->first_due : NULL;
    uint64_t dropped = buffer->dropped;
    if (batch)
        buffer->first_due = batch->next;
    unlock(buffer);
    if (!batch)
        return false;
    if (!buffer->is_closed)
        hand_over(buffer, batch, dropped);
    lock(buffer);
    batch->next = buffer->spare;
    buffer->spare = batch;
    unlock(buffer);
    buffer->delivered++;
    gt_futex_wake(&buffer->delivered);
    return true;
}

/* It says how it will sleep before it looks for batches, so that none is missed. */
static void *deliver(void *thread)
{
    this_thread = thread;
    sdk_thread.delivers = true;
    pthread_setname_np(pthread_self(), "gputap-sdk");
    for (unsigned rest = NAPPING;;) {
        this_thread->state = rest;
        bool found = false;
        for (unsigned i = 0; i < buffer_count; i++)
            found |= deliver_one(&buffers[i]);
        if (!found)
            gt_futex_wait(&this_thread->state, rest, rest == NAPPING ? NAP_NS : 0);
        rest = found ? NAPPING : ASLEEP;
    }
    return NULL;
}

static bool start_thread(struct thread *thread)
{
    if (thread->is_running || atomic_exchange(&thread->is_running, true))
        return true;
    unsigned count = GT_MIN(watcher_count, MAX_WATCHERS);
    for (const struct watcher *watcher = watchers; watcher < watchers + count; watcher++)
        if (watcher->before)
            watcher->before(ROCPROFILER_LIBRARY, watcher->data);
    bool is_started = gt_start_thread(deliver, thread);
    for (const struct watcher *watcher = watchers; watcher < watchers + count; watcher++)
        if (watcher->after)
            watcher->after(ROCPROFILER_LIBRARY, watcher->data);
    thread->is_running = is_started;
    return is_started;
}

static void wake(struct thread *thread, bool is_urgent)
{
    int saved_errno = errno;
    start_thread(thread);
    if ((is_urgent || thread->state == ASLEEP) && atomic_exchange(&thread->state, AWAKE) != AWAKE)
        gt_futex_wake(&thread->state);
    errno = saved_errno;
}

/* Makes the batch that is being filled due, and gives up the lock. */
static uint32_t seal_and_unlock(struct sdk_buffer *buffer)
{
    struct batch *batch = buffer->filling;
    if (batch && batch->used) {
        batch->next = NULL;
        *(buffer->first_due ? &buffer->last_due->next : &buffer->first_due) = batch;
        buffer->last_due = batch;
        buffer->filling = NULL;
        buffer->sealed++;
    }
    uint32_t sealed = buffer->sealed;
    unlock(buffer);
    wake(buffer->thread, sealed - buffer->delivered >= buffer->batch_limit / 2);
    return sealed;
}

static bool take_batch(struct sdk_buffer *buffer, bool exceeds_limit)
{
    struct batch *batch = buffer->spare;
    if (batch)
        buffer->spare = batch->next;
    else if ((buffer->batches < buffer->batch_limit || exceeds_limit) &&
             (batch = malloc(sizeof *batch + buffer->size)))
        buffer->batches++;
    if (batch)
        batch->used = 0;
    return (buffer->filling = batch);
}

/* Gives up the lock unless it succeeds. */
static NOINLINE bool make_room(struct sdk_buffer *buffer, size_t size)
{
    int saved_errno = errno;
    bool has_room = false;
    for (uint64_t deadline = 0; !buffer->is_closed; lock(buffer)) {
        bool is_overdue = deadline && gt_now_ns() >= deadline;
        if ((has_room = buffer->filling ? buffer->filling->used + size <= buffer->size
                                        : take_batch(buffer, is_overdue)))
            break;
        if (buffer->filling) {
            seal_and_unlock(buffer);
            continue;
        }
        if (!buffer->is_lossless || is_overdue) {
            buffer->dropped++;
            break;
        }
        uint32_t delivered = buffer->delivered;
        unlock(buffer);
        deadline = deadline ? deadline : gt_now_ns() + PATIENCE_NS;
        wake(buffer->thread, true);
        gt_futex_wait(&buffer->delivered, delivered, PATIENCE_NS);
    }
    if (!has_room)
        unlock(buffer);
    errno = saved_errno;
    return has_room;
}

void *sdk_reserve(struct sdk_buffer *buffer, size_t size)
{
    lock(buffer);
    if (GT_UNLIKELY(!buffer->filling || buffer->filling->used + size > buffer->size) &&
        !make_room(buffer, size))
        return NULL;
    return (char *)buffer->filling->bytes + buffer->filling->used;
}

void sdk_commit(struct sdk_buffer *buffer, size_t size)
{
    if (GT_UNLIKELY((buffer->filling->used += size) >= buffer->watermark))
        seal_and_unlock(buffer);
    else
        unlock(buffer);
}

/* A callback thread cannot wait for itself, nor for one that waits in turn. */
static bool await(struct sdk_buffer *buffer, uint32_t sealed)
{
    struct thread *thread = buffer->thread;
    if (this_thread)
        this_thread->is_flushing = true;
    uint32_t delivered;
    while ((int32_t)(sealed - (delivered = buffer->delivered)) > 0) {
        wake(thread, true);
        if (!thread->is_running || (this_thread && thread->is_flushing))
            break;
        gt_futex_wait(&buffer->delivered, delivered, PATIENCE_NS);
    }
    if (this_thread)
        this_thread->is_flushing = false;
    return (int32_t)(sealed - delivered) <= 0;
}

void sdk_settle_buffers(sdk_contexts owners, bool closes)
{
    for (struct sdk_buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++) {
        if (!(owners >> (buffer->context.handle - 1) & 1))
            continue;
        if (closes)
            buffer->is_closed = true;
        lock(buffer);
        uint32_t sealed = buffer->sealed;
        unlock(buffer);
        await(buffer, sealed);
    }
}

/* The records are the parent's, and its threads are gone. */
static void forget_parent(void)
{
    for (struct sdk_buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++) {
        buffer->filling = buffer->first_due = buffer->spare = NULL;
        buffer->batches = buffer->dropped = buffer->sealed = 0;
        buffer->delivered = 0;
        unlock(buffer);
    }
    memset(threads, 0, sizeof threads);
}

static __attribute__((constructor(101))) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_parent);
}

struct sdk_buffer *sdk_find_buffer(rocprofiler_buffer_id_t id)
{
    bool exists = id.handle - 1 < buffer_count && !buffers[id.handle - 1].is_closed;
    return exists ? &buffers[id.handle - 1] : NULL;
}

rocprofiler_status_t rocprofiler_create_buffer(rocprofiler_context_id_t context, size_t size,
                                               size_t watermark, rocprofiler_buffer_policy_t policy,
                                               rocprofiler_buffer_tracing_cb_t callback, void *data,
                                               rocprofiler_buffer_id_t *id)
{
    if (!sdk_configuring())
        return FAIL(CONFIGURATION_LOCKED);
    if (!id || !callback || (unsigned)policy >= ROCPROFILER_BUFFER_POLICY_LAST)
        return FAIL(INVALID_ARGUMENT);
    if (!sdk_find_context(context))
        return FAIL(CONTEXT_NOT_FOUND);
    if (sdk_find_buffer(*id))
        return FAIL(SERVICE_ALREADY_CONFIGURED);
    if (buffer_count == MAX_BUFFERS || size > SIZE_MAX / 2 || !start_thread(threads))
        return FAIL(OUT_OF_RESOURCES);
    size = GT_MAX((size + PAGE - 1) / PAGE, 1) * PAGE;
    size_t records = size / SMALLEST_RECORD;
    rocprofiler_record_header_t *headers = malloc(records * (sizeof *headers + sizeof headers));
    if (!headers)
        return FAIL(OUT_OF_RESOURCES);
    buffers[buffer_count] =
        (struct sdk_buffer){.batch_limit = GT_MAX(QUEUE_BYTES / size, MIN_BATCHES),
                            .is_lossless = policy == ROCPROFILER_BUFFER_POLICY_LOSSLESS,
                            .size = size,
                            .watermark = watermark,
                            .context = context,
                            .callback = callback,
                            .data = data,
                            .headers = headers,
                            .header_pointers = (rocprofiler_record_header_t **)(headers + records),
                            .thread = threads};
    id->handle = ++buffer_count;
    return OK;
}

rocprofiler_status_t rocprofiler_flush_buffer(rocprofiler_buffer_id_t id)
{
    struct sdk_buffer *buffer = sdk_find_buffer(id);
    if (sdk_finalized > 0 || !buffer)
        return sdk_finalized > 0 ? FAIL(FINALIZED) : FAIL(BUFFER_NOT_FOUND);
    if (!this_thread)
        gputap_flush();
    lock(buffer);
    return await(buffer, seal_and_unlock(buffer)) ? OK : FAIL(BUFFER_BUSY);
}

/* Its records are dropped. The struct stays, since contexts still point to it. */
rocprofiler_status_t rocprofiler_destroy_buffer(rocprofiler_buffer_id_t id)
{
    struct sdk_buffer *buffer = sdk_find_buffer(id);
    if (!buffer)
        return FAIL(BUFFER_NOT_FOUND);
    if (buffer->thread == this_thread)
        return FAIL(BUFFER_BUSY);
    buffer->is_closed = true;
    lock(buffer);
    if (!await(buffer, seal_and_unlock(buffer)))
        return OK;
    lock(buffer);
    for (struct batch *batch; (batch = buffer->spare); free(batch))
        buffer->spare = batch->next;
    free(buffer->headers);
    buffer->headers = NULL;
    unlock(buffer);
    return OK;
}

rocprofiler_status_t rocprofiler_create_callback_thread(rocprofiler_callback_thread_t *thread)
{
    if (sdk_initialized > 0)
        return FAIL(CONFIGURATION_LOCKED);
    if (!thread)
        return FAIL(INVALID_ARGUMENT);
    if (thread_count == MAX_THREADS || !start_thread(&threads[thread_count]))
        return FAIL(OUT_OF_RESOURCES);
    thread->handle = thread_count++;
    return OK;
}

rocprofiler_status_t rocprofiler_assign_callback_thread(rocprofiler_buffer_id_t id,
                                                        rocprofiler_callback_thread_t thread)
{
    struct sdk_buffer *buffer = sdk_find_buffer(id);
    if (sdk_initialized > 0)
        return FAIL(CONFIGURATION_LOCKED);
    if (thread.handle >= thread_count)
        return FAIL(THREAD_NOT_FOUND);
    if (!buffer)
        return FAIL(BUFFER_NOT_FOUND);
    lock(buffer);
    buffer->thread = &threads[thread.handle];
    unlock(buffer);
    return OK;
}

rocprofiler_status_t
rocprofiler_at_internal_thread_create(rocprofiler_internal_thread_library_cb_t before,
                                      rocprofiler_internal_thread_library_cb_t after, int libraries,
                                      void *data)
{
    if (libraries && !(libraries & ROCPROFILER_LIBRARY))
        return OK;
    unsigned index = watcher_count++;
    if (index >= MAX_WATCHERS)
        return FAIL(OUT_OF_RESOURCES);
    watchers[index] = (struct watcher){before, after, data};
    return OK;
}
