/* Reading stored traces: finds the longest kernel.
 *
 *     ./longest TRACE... */
#include <gputap/read.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    char text[1024];
    struct gputap_trace *trace =
        gputap_trace_open((const char *const *)argv + 1, (size_t)argc - 1, text, sizeof text);
    if (!trace) {
        fprintf(stderr, "longest: %s\n", text);
        return 1;
    }
    struct gputap_query query = {.size = sizeof query, .kinds = GPUTAP_KERNEL};
    struct gputap_cursor *cursor = gputap_cursor_open(trace, &query);
    uint64_t count = 0, longest_ns = 0;
    for (const struct gputap_event *kernel; (kernel = gputap_cursor_next(cursor)); count++) {
        if (kernel->end - kernel->begin >= longest_ns) {
            longest_ns = kernel->end - kernel->begin;
            snprintf(text, sizeof text, "%s", kernel->name);
        }
    }
    printf("The longest of %" PRIu64 " kernels took %" PRIu64 " ns: %s\n", count, longest_ns, text);
    if (!gputap_trace_facts(trace)->complete)
        puts("The trace is incomplete.");
    gputap_cursor_close(cursor);
    gputap_trace_close(trace);
    return 0;
}
