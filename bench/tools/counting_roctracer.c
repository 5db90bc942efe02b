/* A client of roctracer that only counts. COUNTING is "batches", "callback" or "nothing". */
#include <roctracer/roctracer.h>
#include <stdio.h>
#include <string.h>

static unsigned long counts[ACTIVITY_DOMAIN_NUMBER], phases;

static void on_records(const char *begin, const char *end, void *data)
{
    (void)data;
    for (; begin < end; begin += sizeof(roctracer_record_t))
        counts[((const roctracer_record_t *)begin)->domain]++;
}

static void on_call(uint32_t domain, uint32_t op, const void *call, void *data)
{
    (void)domain, (void)op, (void)call, (void)data;
    phases++;
}

static void finish(void)
{
    roctracer_flush_activity();
    printf("{\"calls\": %lu, \"kernels\": %lu}\n", counts[ACTIVITY_DOMAIN_HIP_API] + phases / 2,
           counts[ACTIVITY_DOMAIN_HIP_OPS]);
}

__attribute__((constructor)) static void start(void)
{
    const char *way = getenv("COUNTING");
    roctracer_properties_t pool = {.buffer_size = 1 << 18, .buffer_callback_fun = on_records};
    if (!strcmp(way, "nothing"))
        return;
    if (roctracer_open_pool(&pool) || roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS) ||
        (strcmp(way, "batches") != 0
             ? roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_call, NULL)
             : roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_API)))
        abort();
    atexit(finish);
}
