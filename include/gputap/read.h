/* Reads stored traces. Link with -lgputap-read.
 *
 * Events are those of events.h, and a call's operation is its number within the trace. Memory grows
 * with the number of distinct names, not with the events; if it runs out, the process ends with a
 * message. Use a trace and its cursors from one thread at a time. Any pointer may be NULL. */
#ifndef GPUTAP_READ_H
#define GPUTAP_READ_H

#include "events.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

struct gputap_trace;
struct gputap_cursor;

/* Several files, or folders of them, open as one trace. A file that is cut, damaged or still
 * growing opens with what is intact. On failure it returns NULL, and error says why. */
struct gputap_trace *gputap_trace_open(const char *const *paths, size_t count, char *error,
                                       size_t error_size);
/* Close its cursors first. */
void gputap_trace_close(struct gputap_trace *trace);

struct gputap_trace_facts {
    uint64_t begin, end; /* of all events */
    uint64_t lost;       /* operations that the recording missed */
    uint64_t unfinished; /* kernels and copies that were launched and not seen to end */
    uint32_t complete;   /* whether all that was asked for is there, as far as has been read */
    uint32_t summarized; /* whether it keeps some events only as totals, which no cursor gives */
};
/* These hold until the trace is closed. Devices count from 0, and end with NULL. */
const struct gputap_trace_facts *gputap_trace_facts(struct gputap_trace *trace);
const struct gputap_device *gputap_trace_device(const struct gputap_trace *trace, uint32_t index);

struct gputap_query {
    size_t size;       /* sizeof (struct gputap_query) */
    uint32_t kinds;    /* gputap_kind bits; 0 is all */
    uint32_t ordered;  /* by begin, which is slower */
    uint64_t from, to; /* the events that touch this span; a to of 0 is no end */
};

/* Without a query it takes everything. Returns NULL for a query of a wrong size. */
struct gputap_cursor *gputap_cursor_open(struct gputap_trace *trace,
                                         const struct gputap_query *query);
/* NULL after the last. The event and its name hold until the cursor moves. */
const struct gputap_event *gputap_cursor_next(struct gputap_cursor *cursor);
void gputap_cursor_close(struct gputap_cursor *cursor);

/* More about the cursor's event. */
const char *gputap_cursor_host(const struct gputap_cursor *cursor);
int32_t gputap_cursor_rank(const struct gputap_cursor *cursor); /* -1 for none */
/* A call's argument as text, if it was recorded with --trace args; NULL past the last. The texts
 * hold until the cursor moves. */
const char *gputap_cursor_argument(struct gputap_cursor *cursor, uint32_t index, const char **name);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
