/* For hip_play: threads that all open ranges and launch at once. Each names its ranges after its
 * thread id. */
#include <pthread.h>
#include <rocprofiler-sdk-roctx/roctx.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 6 };

static void (*launch)(int kernel);
static long rounds;

static void *work(void *unused)
{
    char pushed[32], started[32];
    roctx_thread_id_t thread;
    roctxGetThreadId(&thread);
    snprintf(pushed, sizeof pushed, "pushed %d", (int)thread);
    snprintf(started, sizeof started, "started %d", (int)thread);
    for (long round = 0; round < rounds; round++) {
        roctxRangePush("round");
        roctx_range_id_t id = roctxRangeStart(started);
        roctxRangePush(pushed);
        launch(0);
        roctxRangePop();
        roctxRangeStop(id);
        roctxRangePop();
    }
    return unused;
}

int play(const char *count, void (*launcher)(int kernel))
{
    pthread_t threads[THREADS];
    launch = launcher;
    launch(0); /* the first launch sets a signal stack that ASan cannot free at a thread's end */
    rounds = strtol(count, NULL, 10);
    for (int at = 0; at < THREADS; at++)
        if (pthread_create(&threads[at], NULL, work, NULL))
            abort();
    for (int at = 0; at < THREADS; at++)
        pthread_join(threads[at], NULL);
    return 0;
}
