/* The one streaming reader. Several files, or folders of them, read as one trace on one timeline.
 * Memory grows with the distinct definitions and the number of chunks, not with the events. */
#ifndef GT_TRACE_READER_H
#define GT_TRACE_READER_H

#include "support/error.h"
#include "trace/schema.h"

#define GT_TRACE_SUFFIX ".gputap"
#define GT_DEFAULT_TRACE "trace" GT_TRACE_SUFFIX

struct gt_trace;
struct gt_cursor;

/* A file that is cut or damaged opens with what is intact. Returns NULL if a file is unreadable,
 * empty, no trace or of a newer format. */
struct gt_trace *gt_trace_open(const char *const *paths, size_t count, struct gt_error *error);
void gt_trace_close(struct gt_trace *trace);

/* Lets a growing file be opened again and again at a cost that does not grow. A zeroed one is the
 * file's start. */
struct gt_bookmark {
    uint32_t segment;
    uint64_t offset;
    uint64_t losses, lost; /* before it */
};
/* Opens the segments from the bookmark on. Only the status's losses and lost cover the others. */
struct gt_trace *gt_trace_open_from(const char *path, struct gt_bookmark start,
                                    struct gt_error *error);
/* The last place in a trace of one file before which all events ended before this time. */
struct gt_bookmark gt_trace_bookmark(struct gt_trace *trace, uint64_t time);

struct gt_trace_status {
    size_t files;
    size_t unclosed_files; /* still being written, cut short, or left by a dead collector */
    size_t trimmed_files;  /* whose start was dropped on purpose, by --keep-last */
    size_t damaged_chunks; /* of those read so far */
    size_t abrupt_ends;    /* processes that were killed or vanished */
    size_t losses;         /* loss records */
    uint64_t lost;         /* the operations that they count */
    uint64_t unfinished;   /* kernels and copies launched and not seen to end */
    uint64_t begin, end;   /* of all events */
    uint64_t clock_error;  /* between hosts, in ns: 0 on one host, UINT64_MAX if unknown */
    uint64_t rows[GT_KIND_COUNT];
};
const struct gt_trace_status *gt_trace_status(const struct gt_trace *trace);
/* Checks the chunks that no cursor has read, so that the status covers every byte. */
void gt_trace_verify(struct gt_trace *trace);
/* Whether every operation that was asked for is there, as far as the trace has been read. */
bool gt_trace_complete(const struct gt_trace *trace);

/* Definitions have the indexes 1 to count, and equal ones are one, across processes and files too.
 * Index 0 gives one that is all zeros with an empty text, so every reference can be followed. */
uint32_t gt_definition_count(const struct gt_trace *trace, enum gt_kind kind);
const void *gt_definition(const struct gt_trace *trace, enum gt_kind kind, uint32_t index);
/* A definition's bytes, with a NUL after them. They may be any bytes. */
const char *gt_text(const struct gt_trace *trace, enum gt_kind kind, uint32_t index);
/* The symbol demangled, once; "(unknown)" for symbol 0. A cut name ends in "[cut]". */
const char *gt_kernel_name(struct gt_trace *trace, uint32_t symbol);
/* The last that is known of a process. */
const struct gt_state *gt_process_state(const struct gt_trace *trace, uint32_t process);

struct gt_selection {
    uint64_t kinds;        /* GT_BIT of each kind of event */
    uint64_t from, to;     /* events that touch this span; a to of 0 means no end */
    const bool *processes; /* by index; NULL for all */
    bool ordered;          /* by begin. Slower, and it holds the chunks that overlap in time */
    /* In place of the finished events, those that were open when their process was last seen:
     * each thread's call, its ranges, and work in flight. They end at that time. */
    bool unfinished;
};

/* Events of one kind and one process, valid until the cursor moves. */
struct gt_batch {
    enum gt_kind kind;
    uint32_t process; /* 0 for the recording's own notes and losses */
    size_t count, stride;
    const char *rows;
    const char *const *bytes; /* of each row, with a NUL after them; NULL if no row has any */
};

static inline const void *gt_row(const struct gt_batch *batch, size_t row)
{
    return batch->rows + row * batch->stride;
}

static inline const char *gt_row_bytes(const struct gt_batch *batch, size_t row)
{
    return batch->bytes ? batch->bytes[row] : "";
}

/* Any number of cursors may be open at once, on one thread. Always begin <= end. */
struct gt_cursor *gt_cursor_open(struct gt_trace *trace, const struct gt_selection *selection);
bool gt_cursor_next(struct gt_cursor *cursor, struct gt_batch *batch);
/* The share of the selected chunks that has been read, from 0 to 1. */
double gt_cursor_progress(const struct gt_cursor *cursor);
void gt_cursor_close(struct gt_cursor *cursor);

#endif
