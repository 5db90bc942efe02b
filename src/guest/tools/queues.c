/* A queue from each thread to the deliverer, and the thread that delivers. Queues grow, since the
 * thread that fills one may hold a lock that a callback is waiting for. */
#include "base/futex.h"
#include "base/thread.h"
#include "guest/poller.h"
#include "guest/tools/tools.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 64 << 10,
    /* Counts of full chunks: to wake the deliverer, to wait for it, and to give up. */
    WAKE_AT = 8,
    WAIT_AT = 32,
    DROP_AT = 4096,
    IDLE_ROUNDS_BEFORE_SLEEP = 10,
};
#define DELIVERY_INTERVAL (5 * GT_MILLISECOND)
#define WAIT_STEP (100 * GT_MICROSECOND)
#define WAIT_PATIENCE (100 * GT_MILLISECOND)

_Thread_local struct gt_tool_thread *gt_own_tool_thread;
struct gt_tool_thread *_Atomic gt_tool_threads;
atomic_uint gt_deliverer_awake;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the spare chunks */
static struct gt_chunk *spare;
static size_t spare_count;
static atomic_uint chunks_filled, chunks_read, stuck_at = UINT32_MAX;
static atomic_bool has_deliverer;
static pthread_key_t thread_end_key;
static _Atomic uint64_t lost;

void gt_tap_loss(uint64_t count)
{
    lost += count;
}

uint64_t gputap_lost(void)
{
    return lost;
}

static struct gt_chunk *new_chunk(size_t least)
{
    pthread_mutex_lock(&lock);
    struct gt_chunk *chunk = least <= CHUNK_BYTES ? spare : NULL;
    if (chunk) {
        spare = chunk->next;
        spare_count--;
    }
    pthread_mutex_unlock(&lock);
    size_t capacity = (least + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES;
    if (chunk || (chunk = aligned_alloc(GT_CACHE_LINE, sizeof *chunk + capacity)))
        *chunk = (struct gt_chunk){.capacity = capacity};
    return chunk;
}

static void release_chunk(struct gt_chunk *chunk)
{
    pthread_mutex_lock(&lock);
    if (chunk->capacity == CHUNK_BYTES && spare_count < WAIT_AT) {
        chunk->next = spare;
        spare = chunk;
        spare_count++;
    } else {
        free(chunk);
    }
    pthread_mutex_unlock(&lock);
    chunks_read++;
}

static void release_thread(void *state)
{
    struct gt_tool_thread *thread = state;
    for (size_t tool = 0; tool < GT_MAX_TOOLS; tool++)
        thread->externals[tool].top = thread->externals[tool].count = 0;
    thread->depth = 0;
    thread->in_callback = 0;
    gt_own_tool_thread = NULL;
    thread->is_taken = false;
}

static void create_key(void)
{
    pthread_key_create(&thread_end_key, release_thread);
}

static struct gt_tool_thread *add_thread(void)
{
    struct gt_tool_thread *thread = calloc(1, sizeof *thread);
    struct gt_chunk *chunk = thread ? new_chunk(1) : NULL;
    if (!chunk) {
        free(thread);
        return NULL;
    }
    thread->reading = chunk;
    thread->writing = chunk;
    thread->is_taken = true;
    thread->next = gt_tool_threads;
    while (!atomic_compare_exchange_weak(&gt_tool_threads, &thread->next, thread))
        continue;
    return thread;
}

struct gt_tool_thread *gt_new_tool_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, create_key);
    struct gt_tool_thread *thread = gt_tool_threads;
    while (thread && atomic_exchange(&thread->is_taken, true))
        thread = thread->next;
    if (thread || (thread = add_thread())) {
        thread->errno_place = &errno;
        pthread_setspecific(thread_end_key, thread);
    }
    errno = saved_errno;
    return gt_own_tool_thread = thread;
}

/* Once a wait has been in vain, nobody waits until the deliverer moves. */
static void wait_for_deliverer(void)
{
    uint32_t seen = chunks_read;
    for (uint64_t deadline = gt_now_ns() + WAIT_PATIENCE;
         chunks_filled - chunks_read >= WAIT_AT && chunks_read == seen && stuck_at != seen;) {
        gt_futex_wait(&chunks_read, seen, WAIT_STEP);
        if (gt_now_ns() > deadline)
            stuck_at = seen;
    }
}

struct gt_entry *gt_extend_queue(struct gt_tool_thread *thread, size_t size)
{
    int saved_errno = errno;
    uint32_t backlog = chunks_filled - chunks_read;
    if (backlog == WAKE_AT)
        gt_futex_wake(&gt_deliverer_awake);
    if (backlog >= WAIT_AT && !thread->is_delivering)
        wait_for_deliverer();
    struct gt_chunk *chunk = backlog < DROP_AT ? new_chunk(size) : NULL;
    if (chunk) {
        chunks_filled++;
        thread->writing->next = chunk;
        thread->writing = chunk;
    } else {
        gt_tap_loss(1);
    }
    errno = saved_errno;
    return chunk ? (struct gt_entry *)chunk->data : NULL;
}

/* It stops at the chunk that was last when it began, so that a busy thread cannot hold it. */
static bool read_queue(struct gt_tool_thread *thread, void (*take)(const struct gt_entry *entry))
{
    bool has_read = false;
    const struct gt_chunk *last = thread->reading;
    while (last->next)
        last = last->next;
    for (struct gt_chunk *chunk = thread->reading;; chunk = thread->reading) {
        size_t offset = thread->offset;
        for (size_t used = atomic_load_explicit(&chunk->used, memory_order_acquire);
             offset < used;) {
            const struct gt_entry *entry = (const struct gt_entry *)(chunk->data + offset);
            take(entry);
            offset += entry->size;
            has_read = true;
        }
        thread->offset = offset;
        if (chunk == last)
            return has_read;
        thread->reading = chunk->next;
        thread->offset = 0;
        release_chunk(chunk);
    }
}

bool gt_read_queues(void (*take)(const struct gt_entry *entry))
{
    bool has_read = false;
    for (struct gt_tool_thread *thread = gt_tool_threads; thread; thread = thread->next)
        has_read |= read_queue(thread, take);
    return has_read;
}

static void *deliver_for_ever(void *unused)
{
    pthread_setname_np(pthread_self(), "gputap-tools");
    for (;;) {
        for (int idle_rounds = 0; idle_rounds < IDLE_ROUNDS_BEFORE_SLEEP;) {
            if (chunks_filled - chunks_read < WAKE_AT)
                gt_futex_wait(&gt_deliverer_awake, 1, DELIVERY_INTERVAL);
            idle_rounds = gt_deliver() ? 0 : idle_rounds + 1;
        }
        /* As in the poller: an entry may have seen us awake just now. */
        gt_deliverer_awake = 0;
        gt_sleep_ns(DELIVERY_INTERVAL);
        if (gt_deliver())
            gt_deliverer_awake = 1;
        while (!gt_deliverer_awake)
            gt_futex_wait(&gt_deliverer_awake, 0, 0);
    }
    return unused;
}

/* If there can be no thread, events are still delivered by a flush and at exit. */
void gt_rouse_deliverer(void)
{
    if (atomic_exchange(&gt_deliverer_awake, 1))
        return;
    int saved_errno = errno;
    if (atomic_exchange(&has_deliverer, true))
        gt_futex_wake(&gt_deliverer_awake);
    else
        gt_start_thread(deliver_for_ever, NULL);
    errno = saved_errno;
}

/* What is queued is the parent's to deliver. */
void gt_forget_queues(void)
{
    pthread_mutex_init(&lock, NULL);
    spare = NULL;
    spare_count = 0;
    chunks_read = chunks_filled;
    has_deliverer = false;
    gt_deliverer_awake = 0;
    for (struct gt_tool_thread *thread = gt_tool_threads; thread; thread = thread->next) {
        thread->reading = thread->writing;
        thread->writing->next = NULL;
        thread->offset = thread->writing->used;
        if (thread != gt_own_tool_thread)
            thread->in_callback = 0;
    }
}
