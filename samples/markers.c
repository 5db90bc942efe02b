/* Markers: a program that marks its phases with ROCTx, and is its own tool to time them. */
#include <gputap/gputap.h>
#include <roctracer/roctx.h>
#include <stdio.h>
#include <time.h>

static void on_range(const struct gputap_event *range, enum gputap_phase phase, uint64_t *slot,
                     void *data)
{
    int *depth = data;
    if (phase == GPUTAP_ENTER)
        *slot = (uint64_t)(*depth)++;
    else
        printf("%*s%s: %.1f ms\n", 2 * (*depth = (int)*slot), "", range->name,
               (double)(range->end - range->begin) / 1e6);
}

static void work(const char *phase, long milliseconds)
{
    roctxRangePush(phase);
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
    roctxRangePop();
}

int main(void)
{
    static int depth;
    struct gputap_tool tool = {.size = sizeof tool};
    struct gputap_subscription request = {
        .size = sizeof request, .kinds = GPUTAP_RANGE, .on_event = on_range, .data = &depth};
    gputap_tool_id tool_id;
    gputap_subscription_id id;
    enum gputap_status status = gputap_register(&tool, &tool_id);
    if (status || (status = gputap_subscribe(tool_id, &request, &id)) ||
        (status = gputap_start(id))) {
        fprintf(stderr, "markers: %s\n", gputap_status_text(status));
        return 1;
    }
    roctxRangePush("step");
    work("load", 2);
    work("solve", 5);
    roctxRangePop();
    return 0;
}
