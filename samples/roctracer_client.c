/* A client of roctracer, which builds with AMD's library too: prints HIP's calls and work.
 *
 *     LD_PRELOAD=./libroctracer_client.so ./program */
#include <inttypes.h>
#include <roctracer/roctracer.h>
#include <stdio.h>

static void on_records(const char *begin, const char *end, void *data)
{
    (void)data;
    for (const roctracer_record_t *record = (const roctracer_record_t *)begin;
         record < (const roctracer_record_t *)end; roctracer_next_record(record, &record))
        fprintf(stderr, "%" PRIu64 " %s: %" PRIu64 " ns\n", record->correlation_id,
                roctracer_op_string(record->domain, record->op, record->kind),
                record->end_ns - record->begin_ns);
}

static void finish(void)
{
    roctracer_close_pool();
}

__attribute__((constructor)) static void start(void)
{
    roctracer_properties_t pool = {.buffer_size = 1 << 16, .buffer_callback_fun = on_records};
    if (roctracer_open_pool(&pool) || roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_API) ||
        roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_OPS))
        fprintf(stderr, "roctracer_client: %s\n", roctracer_error_string());
    atexit(finish);
}
