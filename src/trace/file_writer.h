/* Appends chunks to a trace file, in segments with an index each. */
#ifndef GT_TRACE_FILE_WRITER_H
#define GT_TRACE_FILE_WRITER_H

#include "trace/backlog.h"
#include "trace/chunk.h"
#include "trace/columns.h"

struct gt_sealed_segment {
    uint64_t offset, sealed_ns;
};

/* What it takes to give up a chunk again. */
struct gt_recent_chunk {
    uint32_t bytes;
    uint32_t segment_number; /* of a segment that would start in its place */
    uint64_t operations;
};

struct gt_file_writer {
    int fd;
    /* These two may be set after opening. */
    struct gt_backlog *backlog;
    _Atomic uint64_t *unwritten; /* counts the operations that did not fit on the disk */
    uint64_t size;
    int failure;             /* the errno of the first write that failed */
    uint32_t segment_number; /* of the open segment, or of the next */
    uint64_t segment_offset;
    GT_ARRAY(struct gt_chunk) index; /* of the open segment; empty if none is open */
    GT_ARRAY(struct gt_sealed_segment) sealed;
    GT_ARRAY(struct gt_recent_chunk) recent;
    ZSTD_CCtx *zstd;
    gt_buffer chunk;
};

/* Starts an empty file, or goes on after the intact part of one. */
bool gt_file_open(struct gt_file_writer *file, int fd, uint64_t recording, struct gt_error *error);
/* The header gives layout, process, rows, snapshot and span. */
bool gt_file_append(struct gt_file_writer *file, struct gt_chunk header,
                    const struct gt_columns *columns, uint64_t operations);
void gt_file_count_unwritten(struct gt_file_writer *file, uint64_t operations);
/* Waits until the file has all chunks, and says whether all went well so far. */
bool gt_file_settle(struct gt_file_writer *file);
void gt_file_seal(struct gt_file_writer *file);
/* From here on chunks are written at once. After a failure, the last ones are given up to make room
 * for those that close the file. */
void gt_file_begin_end(struct gt_file_writer *file);
void gt_file_mark_closed(struct gt_file_writer *file, uint32_t next_id);
void gt_file_close(struct gt_file_writer *file);
/* Puts a copy without the oldest count segments in the place of the file, which is at path. */
bool gt_file_drop_segments(struct gt_file_writer *file, const char *path, size_t count);

#endif
