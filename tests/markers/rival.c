/* Another tool in the same program: roctracer's callback on libroctx64, and with REGISTER a
 * rocprofiler-register whose tool wraps the tables of librocprofiler-sdk-roctx. It prints the
 * pushes that it sees. */
#include "guest/markers/roctx_abi.h"

#include <stdio.h>

#if defined(REGISTER)
static int (*next_push)(const char *message);

static int on_push(const char *message)
{
    printf("rival saw %s\n", message);
    return next_push(message);
}

int rocprofiler_register_library_api_table(const char *library, uint32_t (*import)(void),
                                           uint32_t version, void **tables, uint64_t table_count,
                                           uint64_t *handle)
{
    printf("%s %u %u %d\n", library, import(), version, (int)table_count);
    struct gt_roctx_core *core = tables[GT_ROCTX_CORE_TABLE];
    next_push = core->push;
    core->push = on_push;
    *handle = 1;
    return 0;
}
#else
#include <roctracer/roctx.h>

void roctxRegisterTracerCallback(gt_roctx_callback callback);

static int on_report(uint32_t domain, uint32_t operation, void *data)
{
    if (domain == GT_ROCTX_TRACER_DOMAIN && operation == GT_ROCTX_PUSH)
        printf("rival saw %s\n", ((struct gt_roctx_arguments *)data)->message);
    return 0;
}

static void range(const char *message)
{
    roctxRangePush(message);
    roctxRangePop();
}

int main(void)
{
    range("before");
    roctxRegisterTracerCallback(on_report);
    range("during");
    roctxRegisterTracerCallback(NULL);
    range("after");
    return 0;
}
#endif
