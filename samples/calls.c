/* Synchronous tracing: prints each HIP, HSA, CUDA or OpenCL call with its arguments, as it returns.
 *
 *     LD_PRELOAD=./libcalls.so ./program */
#include <gputap/gputap.h>
#include <stdio.h>

static void on_call(const struct gputap_event *call, enum gputap_phase phase, uint64_t *slot,
                    void *data)
{
    (void)slot, (void)data;
    if (phase == GPUTAP_ENTER)
        return;
    struct gputap_argument argument;
    flockfile(stderr);
    fprintf(stderr, "%s%s(", call->parent ? "    " : "", call->name);
    for (uint32_t i = 0; gputap_argument(call, i, &argument) == GPUTAP_OK; i++) {
        const char *text = gputap_argument_text(call, i);
        fprintf(stderr, "%s%s=%s", i ? ", " : "", argument.name, text ? text : "?");
    }
    fprintf(stderr, ") = %d in %.1f us\n", call->result, (double)(call->end - call->begin) / 1e3);
    funlockfile(stderr);
}

static void initialize(gputap_tool_id tool, void *data)
{
    (void)data;
    struct gputap_subscription request = {
        .size = sizeof request,
        .kinds = GPUTAP_CALL,
        .apis = GPUTAP_API_BIT(GPUTAP_HIP) | GPUTAP_API_BIT(GPUTAP_HSA_AMD) |
                GPUTAP_API_BIT(GPUTAP_CUDA_RUNTIME) | GPUTAP_API_BIT(GPUTAP_OPENCL),
        .on_event = on_call};
    gputap_subscription_id id;
    enum gputap_status status = gputap_subscribe(tool, &request, &id);
    if (status || (status = gputap_start(id)))
        fprintf(stderr, "calls: %s\n", gputap_status_text(status));
}

const struct gputap_tool *gputap_configure(void)
{
    static const struct gputap_tool tool = {.size = sizeof tool, .initialize = initialize};
    return &tool;
}
