/* roctracer_misuse HIP_LIBRARY: uses roctracer in all the ways that a client should not. */
#include <assert.h>
#include <dlfcn.h>
#include <roctracer/roctracer_ext.h>
#include <roctracer/roctracer_roctx.h>
#include <stdio.h>
#include <string.h>

#define API ACTIVITY_DOMAIN_HIP_API
#define REFUSES(call, why) assert((call) == ROCTRACER_STATUS_ERROR##why)

static int (*get_device)(int *device);
static int callbacks, records, stops, allocations, markers;

static void call(void)
{
    int device;
    assert(!get_device(&device));
}

static void meddle(uint32_t domain, uint32_t op, const void *data, void *unused)
{
    (void)data, (void)unused;
    call();
    assert(!roctracer_flush_activity());
    if (++callbacks == 4)
        assert(!roctracer_disable_op_callback(domain, op));
}

static void on_records(const char *begin, const char *end, void *pool)
{
    records += (int)((const roctracer_record_t *)end - (const roctracer_record_t *)begin);
    REFUSES(roctracer_flush_activity(), );
    REFUSES(roctracer_close_pool_expl(pool), );
}

static void allocate(char **memory, size_t size, void *unused)
{
    (void)unused;
    allocations += size ? 1 : -1;
    free(*memory);
    *memory = size ? malloc(size) : NULL;
}

static void on_stop(void)
{
    stops++;
}

static void on_marker(uint32_t domain, uint32_t op, const void *data, void *unused)
{
    static const char *const messages[] = {"mark", "push", NULL, "start", NULL};
    static roctx_range_id_t started;
    const roctx_api_data_t *marker = data;
    (void)unused;
    assert(domain == ACTIVITY_DOMAIN_ROCTX && op == (uint32_t)markers++);
    assert(messages[op] ? !strcmp(marker->args.message, messages[op]) : !marker->args.message);
    assert(op != ROCTX_API_ID_roctxRangeStop || (started && started == marker->args.id));
    started = marker->args.id;
}

static void check_bad_arguments(void)
{
    uint32_t op;
    activity_correlation_id_t id = 1;
    REFUSES(roctracer_enable_domain_activity(API), _DEFAULT_POOL_UNDEFINED);
    REFUSES(roctracer_enable_domain_callback(99, meddle, NULL), _INVALID_DOMAIN_ID);
    REFUSES(roctracer_enable_domain_callback(API, NULL, NULL), _INVALID_ARGUMENT);
    REFUSES(roctracer_enable_op_callback(API, UINT32_MAX, meddle, NULL), _INVALID_ARGUMENT);
    REFUSES(roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HSA_EVT, meddle, NULL),
            _NOT_IMPLEMENTED);
    REFUSES(roctracer_open_pool(NULL), _INVALID_ARGUMENT);
    REFUSES(roctracer_open_pool(&(roctracer_properties_t){.buffer_size = SIZE_MAX / 4}),
            _MEMORY_ALLOCATION);
    REFUSES(roctracer_get_timestamp(NULL), _INVALID_ARGUMENT);
    REFUSES(roctracer_next_record(NULL, NULL), _INVALID_ARGUMENT);
    REFUSES(roctracer_set_properties(ACTIVITY_DOMAIN_EXT_API, NULL), _INVALID_ARGUMENT);
    REFUSES(roctracer_op_code(ACTIVITY_DOMAIN_HSA_API, NULL, &op, NULL), _INVALID_ARGUMENT);
    REFUSES(roctracer_activity_pop_external_correlation_id(&id),
            _MISMATCHED_EXTERNAL_CORRELATION_ID);
    assert(!id && strstr(roctracer_error_string(), "external id"));
    assert(!roctracer_op_string(99, 0, 0) && !roctracer_op_string(ACTIVITY_DOMAIN_HSA_API, 999, 0));
    assert(!roctracer_flush_activity() && !roctracer_close_pool());
}

int main(int argc, char **argv)
{
    uint32_t op;
    check_bad_arguments();
    assert(!roctracer_enable_domain_callback(API, meddle, NULL));
    assert(argc == 2 && (get_device = dlsym(dlopen(argv[1], RTLD_NOW), "hipGetDevice")));
    assert(!roctracer_op_code(API, "hipGetDevice", &op, NULL));
    assert(!strcmp(roctracer_op_string(API, op, 0), "hipGetDevice"));
    assert(!roctracer_disable_domain_callback(API));
    call();

    roctracer_properties_t properties = {.alloc_fun = allocate, .buffer_callback_fun = on_records};
    assert(!roctracer_open_pool(&properties));
    REFUSES(roctracer_open_pool(&properties), _DEFAULT_POOL_ALREADY_DEFINED);
    assert(!roctracer_enable_op_activity(API, op));
    assert(!roctracer_enable_op_callback(API, op, meddle, NULL));
    for (int i = 0; i < 1000; i++)
        call();
    assert(!roctracer_set_properties(ACTIVITY_DOMAIN_EXT_API,
                                     &(roctracer_ext_properties_t){.stop_cb = on_stop}));
    roctracer_stop();
    roctracer_stop();
    call();
    assert(!roctracer_enable_domain_callback(ACTIVITY_DOMAIN_ROCTX, on_marker, NULL));
    roctxMark("mark");
    roctxRangePush("push");
    roctxRangePop();
    roctxRangeStop(roctxRangeStart("start"));
    roctracer_start();
    call();

    roctracer_pool_t *stale = roctracer_default_pool();
    assert(!roctracer_close_pool() && !roctracer_default_pool());
    call();
    REFUSES(roctracer_flush_activity_expl(stale), _INVALID_ARGUMENT);
    REFUSES(roctracer_close_pool_expl(stale), _INVALID_ARGUMENT);
    REFUSES(roctracer_enable_op_activity_expl(API, op, stale), _INVALID_ARGUMENT);
    printf("%d %d %d %d %d\n", callbacks, records, stops, allocations, markers);
}
