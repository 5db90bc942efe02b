/* The inside of an open trace, shared by the reader's files. */
#ifndef GT_TRACE_CATALOG_H
#define GT_TRACE_CATALOG_H

#include "trace/chunk.h"
#include "trace/columns.h"
#include "trace/reader.h"

struct gt_trace_file {
    int fd;
    struct gt_map indexes; /* a definition's id in the file -> its kind << 32 | its index */
    uint64_t shift;        /* from the file's host to the trace's timeline */
    uint32_t any_process;
};

struct gt_trace_chunk {
    struct gt_placed_chunk placed;
    const struct gt_layout *layout; /* NULL unless it holds rows that we know */
    uint32_t file, process;
    enum { GT_UNREAD, GT_INTACT, GT_DAMAGED } condition;
};

/* Where a process's chunks lie, so that a cursor on one of many ranks need not look at all. */
struct gt_chunk_span {
    size_t first, end;
};

struct gt_trace {
    struct gt_trace_status status;
    struct gt_bookmark start;
    GT_ARRAY(struct gt_trace_file) files;
    GT_ARRAY(struct gt_trace_chunk) chunks;
    struct gt_map layouts; /* by hash; those of other releases */
    GT_ARRAY(struct gt_record *) definitions[GT_FIRST_EVENT];
    struct gt_map definitions_by_content;
    struct gt_state *states;     /* by process */
    struct gt_chunk_span *spans; /* by process */
    char **kernel_names;         /* by symbol */
    struct gt_unpacker unpacker;
    struct gt_columns columns;
};

/* Checks a chunk and unpacks it. Damage is counted once. */
bool gt_trace_unpack(struct gt_trace *trace, struct gt_trace_chunk *chunk);
bool gt_trace_decode(struct gt_trace *trace, struct gt_trace_chunk *chunk, struct gt_rows *rows,
                     gt_reference_fn *refer);
/* A gt_reference_fn whose context is a gt_trace_file. */
uint32_t gt_index_of(void *file, enum gt_kind kind, uint32_t id);

void gt_definitions_init(struct gt_trace *trace);
/* Loads the definitions of the last file, whose chunks start at first_chunk. */
void gt_definitions_load(struct gt_trace *trace, size_t first_chunk);
void gt_definitions_free(struct gt_trace *trace);
/* Sets each file's shift, and the error between hosts. */
void gt_align_hosts(struct gt_trace *trace);

/* Whether a chunk of unfinished rows is the last that was written for its process. */
static inline bool gt_is_last_snapshot(const struct gt_trace *trace,
                                       const struct gt_trace_chunk *chunk)
{
    return chunk->placed.header.snapshot &&
           chunk->placed.header.snapshot == trace->states[chunk->process].record.id;
}

#endif
