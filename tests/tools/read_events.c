/* read_events KINDS ORDERED FROM TO TRACE...: prints what libgputap-read gives, a line an event. */
#include "show.h"

#include <assert.h>
#include <gputap/read.h>
#include <stdlib.h>

static void check_bad_use(struct gputap_trace *trace)
{
    const char *no_path = NULL;
    assert(!gputap_trace_open(NULL, 1, NULL, 0) && !gputap_trace_open(&no_path, 1, NULL, 9));
    assert(!gputap_cursor_open(NULL, NULL) && !gputap_cursor_next(NULL));
    assert(!gputap_cursor_open(trace, &(struct gputap_query){.size = 1}));
    assert(!gputap_trace_facts(NULL) && !gputap_trace_device(trace, UINT32_MAX));
    struct gputap_cursor *unmoved = gputap_cursor_open(trace, NULL);
    assert(!gputap_cursor_host(unmoved) && !gputap_cursor_argument(unmoved, 0, NULL));
    gputap_cursor_close(unmoved);
    gputap_cursor_close(NULL);
    gputap_trace_close(NULL);
}

int main(int argc, char **argv)
{
    char error[256];
    struct gputap_trace *trace =
        gputap_trace_open((const char *const *)argv + 5, (size_t)argc - 5, error, sizeof error);
    if (!trace) {
        fputs(error, stderr);
        return 1;
    }
    check_bad_use(trace);
    struct gputap_query query = {sizeof query, (uint32_t)atoi(argv[1]), (uint32_t)atoi(argv[2]),
                                 strtoull(argv[3], NULL, 10), strtoull(argv[4], NULL, 10)};
    struct gputap_cursor *cursor = gputap_cursor_open(trace, &query);
    FILE *file = stdout;
    for (const struct gputap_event *event; (event = gputap_cursor_next(cursor));) {
        const char *name, *value;
        putchar('{');
        show_text(file, "host", gputap_cursor_host(cursor));
        for (uint32_t i = 0; (value = gputap_cursor_argument(cursor, i, &name)); i++)
            show_argument(file, name, value);
        show(file, event);
        puts("}");
    }
    assert(!gputap_cursor_next(cursor) && gputap_cursor_rank(cursor) == -1);
    const struct gputap_trace_facts *facts = gputap_trace_facts(trace);
    putchar('{');
    SHOW("begin", facts->begin), SHOW("end", facts->end), SHOW("lost", facts->lost);
    SHOW("summarized", facts->summarized);
    printf("\"complete\":%u}\n", facts->complete);
    gputap_cursor_close(cursor);
    gputap_trace_close(trace);
}
