#include <pthread.h>
#include <rocprofiler-sdk-roctx/roctx.h>
#include <string.h>

static void *stop(void *id)
{
    roctxRangeStop(*(roctx_range_id_t *)id);
    return NULL;
}

int main(void)
{
    char message[] = "outer";
    roctxRangePushA(message);
    memset(message, 'x', strlen(message));
    roctxRangePushA("inner");
    roctxMarkA("mark");
    roctxRangePop();
    roctxRangePop();
    roctxRangePop();
    roctx_range_id_t id = roctxRangeStartA("across threads");
    pthread_t thread;
    pthread_create(&thread, NULL, stop, &id);
    pthread_join(thread, NULL);
    roctxProfilerPause(7);
    return roctxNameHipDevice("first", 3);
}
