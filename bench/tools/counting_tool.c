/* A tool that only counts. COUNTING says how it takes calls: in "batches", by "callback", or only
 * "others" than the benchmark's. */
#include <gputap/gputap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned long calls, kernels;

static void on_batch(const struct gputap_event *const *events, size_t count, void *data)
{
    (void)events;
    *(unsigned long *)data += count;
}

static void on_event(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                     void *data)
{
    (void)event, (void)slot;
    *(unsigned long *)data += phase == GPUTAP_EXIT;
}

static void initialize(gputap_tool_id tool, void *data)
{
    (void)data;
    const char *way = getenv("COUNTING");
    struct gputap_subscription of_calls = {sizeof of_calls, GPUTAP_CALL, .on_batch = on_batch,
                                           .data = &calls, .untimed = 1};
    struct gputap_subscription of_kernels = {sizeof of_kernels, GPUTAP_KERNEL, .on_batch = on_batch,
                                             .data = &kernels};
    gputap_subscription_id id;
    of_calls.on_event = strcmp(way, "batches") != 0 ? on_event : NULL;
    if (gputap_subscribe(tool, &of_kernels, &id) || gputap_start(id) ||
        gputap_subscribe(tool, &of_calls, &id) || gputap_start(id))
        abort();
    if (!strcmp(way, "others"))
        gputap_select(id, GPUTAP_CALL, gputap_function(GPUTAP_HIP, "hipGetDevice"), 0);
}

static void finalize(gputap_tool_id tool, void *data)
{
    (void)tool, (void)data;
    printf("{\"calls\": %lu, \"kernels\": %lu}\n", calls, kernels);
}

const struct gputap_tool *gputap_configure(void)
{
    static const struct gputap_tool tool = {sizeof tool, initialize, .finalize = finalize};
    return &tool;
}
