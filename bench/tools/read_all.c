/* read_all TRACE [ordered]: the time that libgputap-read takes for an event. */
#include "base/base.h"

#include <gputap/read.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    uint64_t before = gt_clock_ns(CLOCK_PROCESS_CPUTIME_ID), count = 0;
    struct gputap_trace *trace = gputap_trace_open((const char *const *)argv + 1, 1, NULL, 0);
    struct gputap_query query = {.size = sizeof query, .ordered = argc > 2};
    struct gputap_cursor *cursor = gputap_cursor_open(trace, &query);
    while (gputap_cursor_next(cursor))
        count++;
    printf("{\"ns\": %.1f}\n",
           (double)(gt_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before) / (double)count);
    return !count;
}
