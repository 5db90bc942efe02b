/* Gives each thread a ring, and room in it. A thread starts with a small ring and moves to a large
 * one when that fills up. The rings of ended threads go to later ones. */
#include "guest/membership.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    IDS_AT_A_TIME = 1024,
    CHECKS_PER_LAP = 8,
    /* The program and its libraries need shared memory too. Below this we leave them half. */
    PLENTY_OF_SPACE = 256 << 20,
};
#define WAIT_PATIENCE (2 * GT_SECOND)
#define WAIT_STEP (20 * GT_MICROSECOND)
#define RETRY_INTERVAL (100 * GT_MILLISECOND)

/* The private side of a ring, which bounds our writes whatever the shared side comes to hold. */
struct gt_ring_owner {
    struct gt_ring *ring;
    size_t capacity;
    char *cursor; /* while no thread has it */
    struct gt_ring_owner *next_free;
};

enum ring_size { SMALL, LARGE, RING_SIZES };

_Thread_local struct gt_thread gt_thread;

static struct gt_ring no_ring; /* takes the current calls of threads that have none */
static _Atomic uint64_t next_id = 1;
static pthread_key_t thread_end_key;
static bool has_thread_end_key;

static struct pool {
    pthread_mutex_t lock;
    struct gt_ring_owner *free[RING_SIZES];
    uint64_t retry_ns[RING_SIZES];
    uint64_t file_size;
    uint32_t count;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* One more than the heartbeat at which a wait gave up. Nobody waits again until it moves. */
static _Atomic uint64_t stuck_at;

static bool leaves_enough_space(int fd, size_t bytes)
{
    struct statvfs space;
    if (fstatvfs(fd, &space) || !space.f_blocks)
        return true;
    return space.f_bavail * space.f_frsize >=
           bytes + GT_MIN(space.f_blocks * space.f_frsize / 2, (uint64_t)PLENTY_OF_SPACE);
}

static struct gt_ring_owner *create_ring(enum ring_size size)
{
    struct gt_process_page *page = gt_membership.page;
    uint32_t bytes = size == SMALL ? GT_SMALL_RING_BYTES : gt_join()->ring_bytes;
    uint64_t offset = gt_next_mapping(0, GT_MAX(pool.file_size, sizeof *page));
    if (pool.count == GT_MAX_RINGS)
        return NULL;
    int fd = open(gt_membership.file, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return NULL;
    struct gt_ring_owner *owner = calloc(1, sizeof *owner);
    if (owner && (size == SMALL || leaves_enough_space(fd, bytes)))
        owner->ring = gt_map_shared(fd, offset, bytes);
    close(fd);
    if (!owner || !owner->ring) {
        free(owner);
        return NULL;
    }
    owner->capacity = bytes - sizeof *owner->ring;
    owner->cursor = owner->ring->data;
    pool.file_size = offset + bytes;
    page->ring_bytes[pool.count++] = bytes;
    atomic_store_explicit(&page->ring_count, pool.count, memory_order_release);
    return owner;
}

static enum ring_size size_of(const struct gt_ring_owner *owner)
{
    return owner->capacity < GT_SMALL_RING_BYTES ? SMALL : LARGE;
}

/* Moves the thread to another ring, or to none. Call with the pool locked. */
static void move_to(struct gt_ring_owner *next)
{
    struct gt_ring_owner *owner = gt_thread.owner;
    if (owner) {
        atomic_store_explicit(&owner->ring->call_function, 0, memory_order_relaxed);
        owner->cursor = gt_thread.cursor;
        owner->next_free = pool.free[size_of(owner)];
        pool.free[size_of(owner)] = owner;
    }
    gt_thread.owner = next;
    gt_thread.ring = next ? next->ring : &no_ring;
    gt_thread.cursor = gt_thread.limit = next ? next->cursor : NULL;
    gt_thread.ring->thread = gt_thread.tid;
    gt_thread.ring->call_begin = gt_thread.call_begin;
    gt_thread.ring->call_id = gt_thread.call;
    gt_thread.ring->call_function = gt_thread.call ? gt_thread.function : 0;
}

static void release_at_thread_end(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&pool.lock);
    move_to(NULL);
    pthread_mutex_unlock(&pool.lock);
}

static bool take_ring(enum ring_size size)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&pool.lock);
    struct gt_ring_owner *owner = pool.free[size];
    if (owner)
        pool.free[size] = owner->next_free;
    else if (gt_now_ns() >= pool.retry_ns[size] && !(owner = create_ring(size)))
        pool.retry_ns[size] = gt_now_ns() + RETRY_INTERVAL;
    if (owner) {
        move_to(owner);
        has_thread_end_key =
            has_thread_end_key || !pthread_key_create(&thread_end_key, release_at_thread_end);
        if (has_thread_end_key)
            pthread_setspecific(thread_end_key, owner);
    }
    pthread_mutex_unlock(&pool.lock);
    pthread_setcancelstate(cancel_state, NULL);
    return owner;
}

static bool equip_thread(void)
{
    gt_join();
    if (!gt_thread.tid)
        gt_thread.tid = (uint32_t)syscall(SYS_gettid);
    if (!gt_thread.ring)
        gt_thread.ring = &no_ring;
    return gt_thread.owner || (gt_membership.file[0] && take_ring(SMALL));
}

void gt_take_ids(void)
{
    int saved_errno = errno;
    equip_thread();
    errno = saved_errno;
    if (gt_thread.next_id == gt_thread.id_limit) {
        gt_thread.next_id =
            atomic_fetch_add_explicit(&next_id, IDS_AT_A_TIME, memory_order_relaxed);
        gt_thread.id_limit = gt_thread.next_id + IDS_AT_A_TIME;
    }
}

/* Moves the thread's limit past the next bytes, if the collector has read that far. */
static bool find_room(size_t bytes)
{
    struct gt_ring *ring = gt_thread.ring;
    size_t capacity = gt_thread.owner->capacity;
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    size_t used = GT_MIN(head - atomic_load_explicit(&ring->tail, memory_order_acquire), capacity);
    size_t to_end = capacity - (size_t)(gt_thread.cursor - ring->data);
    if (used > capacity / 2)
        gt_wake_collector(gt_membership.session);
    if (bytes > to_end && to_end <= capacity - used) {
        if (to_end)
            *gt_thread.cursor = GT_NO_KIND;
        atomic_store_explicit(&ring->head, head + to_end, memory_order_release);
        gt_thread.cursor = gt_thread.limit = ring->data;
        used += to_end;
        to_end = capacity;
    }
    size_t room = GT_MIN(capacity - used, to_end);
    if (room < bytes)
        return false;
    gt_thread.limit = gt_thread.cursor + GT_MIN(room, GT_MAX(bytes, capacity / CHECKS_PER_LAP));
    return true;
}

static bool wait_for_room(size_t bytes)
{
    struct gt_session_page *session = gt_membership.session;
    if (stuck_at == session->heartbeat + UINT64_C(1))
        return false;
    uint64_t begin = gt_now_ns();
    bool found = false;
    /* Not by the clock, which runs on while a scheduler has suspended us and the collector. */
    for (uint64_t slept = 0, ns; !found && slept < WAIT_PATIENCE; slept += ns) {
        ns = GT_MAX(WAIT_STEP, slept / 8);
        /* Unlike nanosleep, this is no point at which the thread can be cancelled. */
        struct timespec step = gt_timespec(ns);
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &step, NULL);
        found = find_room(bytes);
    }
    uint64_t waited = gt_now_ns() - begin;
    atomic_fetch_add_explicit(&gt_membership.page->waited_ns, waited, memory_order_relaxed);
    if (!found)
        stuck_at = session->heartbeat + UINT64_C(1);
    return found;
}

static bool obtain_room(size_t bytes, enum gt_loss_type *cause)
{
    *cause = GT_LOST_NO_RESOURCES;
    if (!equip_thread())
        return false;
    if (find_room(bytes) ||
        (size_of(gt_thread.owner) == SMALL && take_ring(LARGE) && find_room(bytes)))
        return true;
    if (bytes > gt_thread.owner->capacity)
        return false;
    *cause = GT_LOST_RING_FULL;
    return wait_for_room(bytes);
}

static void free_draft(void *draft)
{
    free(draft);
    gt_thread.draft = NULL;
}

static pthread_key_t draft_key;

static void create_draft_key(void)
{
    pthread_key_create(&draft_key, free_draft);
}

static void *begin_draft(void)
{
    enum { LARGEST_FIXED_PART = 1024 };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (GT_UNLIKELY(!gt_thread.draft)) {
        int saved_errno = errno;
        pthread_once(&once, create_draft_key);
        gt_thread.draft = malloc(LARGEST_FIXED_PART + GT_MAX_BYTES);
        pthread_setspecific(draft_key, gt_thread.draft);
        errno = saved_errno;
    }
    gt_thread.is_drafting = gt_thread.draft;
    return gt_thread.draft;
}

void *gt_make_room(size_t bytes)
{
    /* Having an id, the thread has joined. */
    if (gt_guest.is_tapped && gt_thread.tid && !gt_membership.session && begin_draft())
        return gt_thread.draft;
    int saved_errno = errno;
    enum gt_loss_type cause;
    bool obtained = obtain_room(bytes, &cause);
    void *room = obtained ? gt_thread.cursor : gt_guest.is_tapped ? begin_draft() : NULL;
    if (!room)
        gt_lose(cause, 1);
    errno = saved_errno;
    return room;
}

bool gt_emit_aside(const void *record, size_t record_size, const void *text, size_t text_size)
{
    int saved_errno = errno;
    enum gt_loss_type cause;
    bool obtained =
        obtain_room(gt_padded(record_size + GT_MIN(text_size, (size_t)GT_MAX_BYTES)), &cause);
    errno = saved_errno;
    return obtained && gt_emit_text(record, record_size, text, text_size);
}

void gt_forget_rings(void)
{
    pool = (struct pool){.lock = PTHREAD_MUTEX_INITIALIZER};
    stuck_at = 0;
    /* A call that is under way still ends in the child, and needs a ring to say so. */
    gt_thread = (struct gt_thread){.ring = &no_ring};
}
