/* Driver events: what an interrupt signal sleeps on. */
#include "fakekfd.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

/* As in the real driver, a process gets 4096 signal events, of which slot 0 is reserved. */
enum { SIGNAL_EVENTS = KFD_SIGNAL_EVENT_LIMIT, ALL_EVENTS = SIGNAL_EVENTS + 256 };

struct event {
    bool used, auto_reset, signaled;
    unsigned waiters;
    uint64_t age; /* grows with every set */
};

struct waiter {
    const struct kfd_event_data *list;
    uint32_t count;
    pthread_cond_t wake;
    struct waiter *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct event events[ALL_EVENTS];
static struct waiter *waiters;

static struct event *find(uint32_t id)
{
    return id < ALL_EVENTS && events[id].used ? &events[id] : NULL;
}

static void wake_waiters(uint32_t id)
{
    for (struct waiter *waiter = waiters; waiter && events[id].waiters; waiter = waiter->next)
        for (uint32_t i = 0; i < waiter->count; i++)
            if (waiter->list[i].event_id == id) {
                pthread_cond_signal(&waiter->wake);
                break;
            }
}

int event_create(struct kfd_ioctl_create_event_args *args)
{
    bool is_signal = args->event_type == KFD_IOC_EVENT_SIGNAL;
    uint32_t id = is_signal ? 1 : SIGNAL_EVENTS, end = is_signal ? SIGNAL_EVENTS : ALL_EVENTS;
    pthread_mutex_lock(&lock);
    while (id < end && (events[id].used || events[id].waiters))
        id++;
    if (id < end)
        events[id] = (struct event){.used = true, .auto_reset = args->auto_reset, .age = 1};
    pthread_mutex_unlock(&lock);
    if (id == end)
        return -ENOSPC;
    args->event_id = args->event_trigger_data = args->event_slot_index = id;
    args->event_page_offset = is_signal ? PAGE : 0; /* the runtime only tests it against 0 */
    return 0;
}

int event_destroy(uint32_t id)
{
    pthread_mutex_lock(&lock);
    struct event *event = find(id);
    if (event) {
        event->used = false;
        wake_waiters(id);
    }
    pthread_mutex_unlock(&lock);
    return event ? 0 : -EINVAL;
}

int event_set(uint32_t id)
{
    pthread_mutex_lock(&lock);
    struct event *event = find(id);
    if (event) {
        event->signaled = !event->auto_reset || !event->waiters;
        event->age++;
        wake_waiters(id);
    }
    pthread_mutex_unlock(&lock);
    return event ? 0 : -EINVAL;
}

int event_reset(uint32_t id)
{
    pthread_mutex_lock(&lock);
    struct event *event = find(id);
    if (event)
        event->signaled = false;
    pthread_mutex_unlock(&lock);
    return event ? 0 : -EINVAL;
}

/* Interface 1.14 keeps the age that the caller last saw in the entry's first eight bytes. */
static uint64_t age_seen(const struct kfd_event_data *entry)
{
    uint64_t age = 0;
    if (entry->event_id < SIGNAL_EVENTS)
        memcpy(&age, entry, sizeof age);
    return age;
}

/* Returns an age that differs from the event's own once the event has fired for this entry. */
static uint64_t begin_wait(const struct kfd_event_data *entry)
{
    struct event *event = &events[entry->event_id];
    bool fired = event->signaled || (age_seen(entry) && age_seen(entry) != event->age);
    event->signaled &= !event->auto_reset;
    event->waiters++;
    return fired ? 0 : event->age;
}

static void end_wait(struct kfd_event_data *entry, bool report_age)
{
    struct event *event = &events[entry->event_id];
    event->waiters--;
    if (report_age && age_seen(entry))
        memcpy(entry, &event->age, sizeof event->age);
}

static uint32_t wait_result(const struct waiter *waiter, const uint64_t *ages, bool for_all)
{
    uint32_t fired = 0;
    for (uint32_t i = 0; i < waiter->count; i++) {
        const struct event *event = find(waiter->list[i].event_id);
        if (!event)
            return KFD_IOC_WAIT_RESULT_FAIL;
        fired += event->age != ages[i];
    }
    bool complete = for_all ? fired == waiter->count : fired > 0;
    return complete ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
}

static struct timespec deadline_after(uint32_t milliseconds)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t ns = now.tv_nsec + milliseconds * 1000000ull;
    return (struct timespec){now.tv_sec + ns / 1000000000, ns % 1000000000};
}

int event_wait(struct kfd_ioctl_wait_events_args *args)
{
    struct kfd_event_data *list = (void *)(uintptr_t)args->events_ptr;
    struct waiter self = {list, args->num_events, PTHREAD_COND_INITIALIZER, NULL};
    struct timespec deadline = deadline_after(args->timeout);
    uint64_t ages[self.count + 1];
    for (uint32_t i = 0; i < self.count; i++)
        if (list[i].event_id >= ALL_EVENTS)
            return -EINVAL;

    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < self.count; i++)
        ages[i] = begin_wait(&list[i]);
    self.next = waiters;
    waiters = &self;
    for (bool expired = !args->timeout;;) {
        args->wait_result = wait_result(&self, ages, args->wait_for_all);
        if (expired || args->wait_result != KFD_IOC_WAIT_RESULT_TIMEOUT)
            break;
        expired = pthread_cond_clockwait(&self.wake, &lock, CLOCK_MONOTONIC, &deadline);
    }
    struct waiter **link = &waiters;
    while (*link != &self)
        link = &(*link)->next;
    *link = self.next;
    for (uint32_t i = 0; i < self.count; i++)
        end_wait(&list[i], args->wait_result == KFD_IOC_WAIT_RESULT_COMPLETE);
    pthread_mutex_unlock(&lock);
    return args->wait_result == KFD_IOC_WAIT_RESULT_FAIL ? -EIO : 0;
}

void events_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    memset(events, 0, sizeof events);
    waiters = NULL;
}
