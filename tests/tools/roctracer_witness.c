/* A client of roctracer that writes all that it gets to roctracer.jsonl. */
#include "show.h"

#include <assert.h>
#include <roctracer/roctracer_ext.h>
#include <roctracer/roctracer_hip.h>
#include <roctracer/roctracer_hsa.h>
#include <roctracer/roctracer_roctx.h>

enum { EXTERNAL_ID = 0 }; /* which is not the lack of one */

static FILE *file;
static roctracer_pool_t *work_pool;

static void begin_line(const char *form, uint32_t domain, const char *name)
{
    flockfile(file);
    fputc('{', file);
    show_text(file, "form", form);
    show_text(file, "name", name);
    SHOW("domain", domain);
}

static void end_line(uint64_t id)
{
    fprintf(file, "\"id\":%" PRIu64 "}\n", id);
    funlockfile(file);
}

static void on_hip(uint32_t domain, uint32_t op, const void *call, void *unused)
{
    const hip_api_data_t *data = call;
    (void)unused;
    begin_line(data->phase ? "exit" : "enter", domain, roctracer_op_string(domain, op, 0));
    if (op == HIP_API_ID_hipMalloc)
        SHOW("bytes", data->args.hipMalloc.size), SHOW("address", data->args.hipMalloc.ptr__val);
    if (op == HIP_API_ID_hipMemcpy)
        SHOW("bytes", data->args.hipMemcpy.sizeBytes), SHOW("address", data->args.hipMemcpy.dst);
    if (op == HIP_API_ID_hipLaunchKernel)
        SHOW("blocks", data->args.hipLaunchKernel.numBlocks.x),
            SHOW("stream", data->args.hipLaunchKernel.stream);
    end_line(data->correlation_id);
}

static void on_hsa(uint32_t domain, uint32_t op, const void *call, void *unused)
{
    const hsa_api_data_t *data = call;
    (void)unused;
    if (data->phase == ACTIVITY_API_PHASE_ENTER) {
        *data->phase_data = data->correlation_id;
        return;
    }
    assert(*data->phase_data == data->correlation_id);
    begin_line("exit", domain, roctracer_op_string(domain, op, 0));
    SHOW("bytes", data->args.hsa_amd_memory_pool_allocate.size);
    SHOW("result", data->hsa_status_t_retval);
    end_line(data->correlation_id);
}

static void on_marker(uint32_t domain, uint32_t op, const void *call, void *unused)
{
    const roctx_api_data_t *data = call;
    (void)unused;
    begin_line("marker", domain, data->args.message);
    SHOW("op", op);
    end_line(data->args.id);
}

static void on_records(const char *begin, const char *end, void *unused)
{
    (void)unused;
    for (const roctracer_record_t *record = (const roctracer_record_t *)begin;
         record < (const roctracer_record_t *)end; roctracer_next_record(record, &record)) {
        begin_line("record", record->domain,
                   roctracer_op_string(record->domain, record->op, record->kind));
        SHOW("begin", record->begin_ns), SHOW("end", record->end_ns), SHOW("op", record->op);
        if (record->domain == ACTIVITY_DOMAIN_EXT_API) {
            SHOW("external", record->external_id);
        } else if (record->domain == ACTIVITY_DOMAIN_HIP_OPS) {
            SHOW("device", record->device_id), SHOW("queue", record->queue_id);
            if (record->op == HIP_OP_ID_DISPATCH)
                show_text(file, "kernel", record->kernel_name);
            else
                SHOW("bytes", record->bytes);
        } else {
            SHOW("process", record->process_id), SHOW("thread", record->thread_id);
        }
        end_line(record->correlation_id);
    }
}

static void finish(void)
{
    assert(!roctracer_flush_activity() && !roctracer_close_pool_expl(work_pool));
    fflush(file);
}

__attribute__((constructor)) static void start(void)
{
    file = fopen("roctracer.jsonl", "a");
    roctracer_properties_t pool = {.buffer_size = 5 * sizeof(roctracer_record_t),
                                   .buffer_callback_fun = on_records};
    assert(!roctracer_open_pool(&pool) && !roctracer_open_pool_expl(&pool, &work_pool));
    assert(!roctracer_enable_domain_callback(ACTIVITY_DOMAIN_HIP_API, on_hip, NULL));
    assert(!roctracer_disable_op_callback(ACTIVITY_DOMAIN_HIP_API, HIP_API_ID_hipFree));
    assert(!roctracer_enable_op_callback(ACTIVITY_DOMAIN_HSA_API,
                                         HSA_API_ID_hsa_amd_memory_pool_allocate, on_hsa, NULL));
    assert(!roctracer_enable_domain_callback(ACTIVITY_DOMAIN_ROCTX, on_marker, NULL));
    assert(!roctracer_enable_domain_activity(ACTIVITY_DOMAIN_HIP_API));
    assert(!roctracer_enable_domain_activity_expl(ACTIVITY_DOMAIN_HIP_OPS, work_pool));
    assert(!roctracer_enable_op_activity_expl(ACTIVITY_DOMAIN_HSA_OPS, HSA_OP_ID_COPY, work_pool));
    assert(!roctracer_activity_push_external_correlation_id(EXTERNAL_ID));
    atexit(finish);
}
