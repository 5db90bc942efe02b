/* Asynchronous tracing: adds up the kernels and copies of a program on any GPU.
 *
 *     LD_PRELOAD=./libwork.so ./program */
#include <gputap/gputap.h>
#include <inttypes.h>
#include <stdio.h>

/* No two threads deliver at once, so these need no lock. */
static uint64_t kernels, kernel_ns, copies, copied_bytes;

static void on_batch(const struct gputap_event *const *events, size_t count, void *data)
{
    (void)data;
    for (size_t i = 0; i < count; i++) {
        if (events[i]->kind == GPUTAP_KERNEL) {
            kernels++;
            kernel_ns += events[i]->end - events[i]->begin;
        } else {
            copies++;
            copied_bytes += events[i]->copy.bytes;
        }
    }
}

static void initialize(gputap_tool_id tool, void *data)
{
    (void)data;
    struct gputap_subscription request = {
        .size = sizeof request, .kinds = GPUTAP_KERNEL | GPUTAP_COPY, .on_batch = on_batch};
    gputap_subscription_id id;
    enum gputap_status status = gputap_subscribe(tool, &request, &id);
    if (status || (status = gputap_start(id)))
        fprintf(stderr, "work: %s\n", gputap_status_text(status));
}

static void finalize(gputap_tool_id tool, void *data)
{
    (void)tool, (void)data;
    fprintf(stderr,
            "%" PRIu64 " kernels in %.3f ms, %" PRIu64 " copies of %" PRIu64 " bytes, %" PRIu64
            " lost\n",
            kernels, (double)kernel_ns / 1e6, copies, copied_bytes, gputap_lost());
}

const struct gputap_tool *gputap_configure(void)
{
    static const struct gputap_tool tool = {
        .size = sizeof tool, .initialize = initialize, .finalize = finalize};
    return &tool;
}
