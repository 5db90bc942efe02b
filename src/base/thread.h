/* Threads of our own inside a traced program. */
#ifndef GT_BASE_THREAD_H
#define GT_BASE_THREAD_H

#include "base/base.h"

#include <pthread.h>
#include <signal.h>

/* The thread is detached, and gets none of the program's signals. */
static inline bool gt_start_thread(void *(*body)(void *), void *data)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = !pthread_create(&thread, NULL, body, data);
    if (has_started)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

#endif
