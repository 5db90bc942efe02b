#include "guest/poller.h"

#include "base/futex.h"
#include "base/thread.h"
#include "guest/membership.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#define POLL_INTERVAL (2 * GT_MILLISECOND)
/* A program that launches and waits in turn should not pay for waking us each time. */
enum { IDLE_POLLS_BEFORE_SLEEP = 25 };

atomic_uint gt_poller_awake;

static struct gt_source *_Atomic sources;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_thread;
static pid_t owner_pid;

static bool poll_all(void)
{
    bool in_flight = false;
    for (struct gt_source *source = sources; source; source = source->next)
        in_flight |= source->poll && source->poll();
    return in_flight;
}

static void *run(void *unused)
{
    pthread_setname_np(pthread_self(), "gputap");
    for (;;) {
        for (int idle_polls = 0; idle_polls < IDLE_POLLS_BEFORE_SLEEP;) {
            gt_sleep_ns(POLL_INTERVAL);
            idle_polls = poll_all() ? 0 : idle_polls + 1;
        }
        /* A launch may have seen us awake just now, so look once more after its stores have had
         * time to arrive. That spares each launch a fence. */
        gt_poller_awake = 0;
        gt_sleep_ns(POLL_INTERVAL);
        if (poll_all())
            gt_poller_awake = 1;
        while (!gt_poller_awake)
            gt_futex_wait(&gt_poller_awake, 0, 0);
    }
    return unused;
}

void gt_collect_sources(void)
{
    for (struct gt_source *source = sources; source; source = source->next) {
        if (source->collect)
            source->collect();
        else if (source->poll)
            source->poll();
    }
}

/* Without the thread, work is still collected when the program waits for it, and at exit. */
void gt_poller_rouse(void)
{
    if (atomic_exchange(&gt_poller_awake, 1))
        return;
    int saved_errno = errno;
    if (atomic_exchange(&has_thread, true))
        gt_futex_wake(&gt_poller_awake);
    else
        gt_start_thread(run, NULL);
    errno = saved_errno;
}

/* A destructor, since some runtimes tear down between the exit handlers and the very end. */
__attribute__((destructor)) void gt_flush_sources(void)
{
    for (struct gt_source *source = sources; source && getpid() == owner_pid; source = source->next)
        if (source->flush)
            source->flush();
}

void gt_poller_add(struct gt_source *source)
{
    gt_join();
    pthread_mutex_lock(&lock);
    struct gt_source *known = sources;
    while (known && known != source)
        known = known->next;
    if (!known) {
        owner_pid = getpid();
        source->next = sources;
        sources = source;
        /* Handlers run last first, so this precedes those that the runtime has registered. */
        atexit(gt_flush_sources);
    }
    pthread_mutex_unlock(&lock);
}

void gt_forget_sources(void)
{
    struct gt_source *source = atomic_exchange(&sources, NULL);
    pthread_mutex_init(&lock, NULL);
    has_thread = false;
    gt_poller_awake = 0;
    for (struct gt_source *next; source; source = next) {
        next = source->next;
        if (source->forked)
            source->forked();
    }
}
