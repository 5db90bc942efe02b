/* Writes rows to a trace, with the definitions that they use restated in every segment. */
#ifndef GT_TRACE_WRITER_H
#define GT_TRACE_WRITER_H

#include "trace/file_writer.h"

/* How much of the past to keep; 0 for no limit. */
struct gt_retention {
    uint64_t ns, bytes;
};

struct gt_writer {
    struct gt_file_writer file;
    const char *path; /* needed with a retention */
    struct gt_retention retention;
    /* Asked for an API function that is not defined yet. It calls gt_writer_define. */
    void (*define_function)(struct gt_writer *writer, uint32_t id);

    struct gt_map definitions;
    size_t definition_bytes;
    struct gt_rows long_rows;
    struct gt_rows to_state[GT_FIRST_EVENT];
    struct gt_columns columns, definition_columns;
    uint32_t epoch; /* rises whenever definitions must be stated again */
    uint64_t segment_begin_ns;
    bool is_ending, has_bad_end;
};

/* Rows are written in chunks of about this size, which stay in the processor's cache. */
enum { GT_CHUNK_TARGET_BYTES = 384 << 10 };

static inline bool gt_rows_fill_chunk(const struct gt_rows *rows)
{
    return rows->rows.count + rows->bytes.count >= GT_CHUNK_TARGET_BYTES;
}

/* A definition whose id is taken is ignored. */
void gt_writer_define(struct gt_writer *writer, const struct gt_record *definition,
                      const void *text);
/* The kind's struct with the text after it, or NULL if the id is not one of that kind. */
const void *gt_writer_definition(const struct gt_writer *writer, enum gt_kind kind, uint32_t id);
/* Writes the rows and clears them. */
void gt_writer_write(struct gt_writer *writer, uint32_t process, enum gt_kind kind,
                     struct gt_rows *rows, uint32_t snapshot);
/* Adds a record to rows of its kind, and writes them when they fill a chunk. */
void gt_writer_add(struct gt_writer *writer, uint32_t process, struct gt_rows *rows,
                   const struct gt_record *record, const void *text, uint32_t snapshot);
void gt_writer_flush_definitions(struct gt_writer *writer);
/* The operations that the rows are, sum up or count as lost. */
uint64_t gt_count_operations(enum gt_kind kind, const struct gt_rows *rows);

bool gt_writer_segment_is_due(const struct gt_writer *writer, uint64_t now);
/* Ends the segment, and drops those past the retention. */
void gt_writer_end_segment(struct gt_writer *writer);

/* After a failed write nothing more is written until this, which gives up the last chunks to make
 * room for the closing ones. It then is the caller's turn to store file.unwritten as a loss. */
void gt_writer_begin_end(struct gt_writer *writer);
void gt_writer_close(struct gt_writer *writer, uint32_t next_id);

#endif
