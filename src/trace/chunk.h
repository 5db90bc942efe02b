/* The framing of a trace file. docs/trace-format.md describes the whole format. */
#ifndef GT_TRACE_CHUNK_H
#define GT_TRACE_CHUNK_H

#include "support/error.h"
#include "support/memory.h"

#include <zstd.h>

#define GT_FILE_MAGIC "\x89gputap\n"
#define GT_CHUNK_MARK UINT64_C(0x9c4b4e484354478d)

enum {
    GT_FORMAT_VERSION = 1,
    GT_MAX_CHUNK_ROWS = 1 << 16,
    GT_MAX_CHUNK_BYTES = 16 << 20, /* stored or unpacked */
};

struct gt_file_header {
    char magic[8];
    uint32_t version, check;
    uint64_t recording; /* tells a collector whether a file is its own to continue */
};

enum gt_chunk_type {
    GT_CHUNK_SEGMENT = 1, /* layouts; rows is the number of the segment that it starts */
    GT_CHUNK_ROWS,
    GT_CHUNK_INDEX, /* the headers of the segment's chunks */
    GT_CHUNK_SEAL,  /* ends a segment; rows is the stored size of its index, or 0 */
    GT_CHUNK_CLOSE, /* a seal that ends the file; process is the next free definition id */
};

struct gt_chunk {
    uint64_t mark;
    uint32_t header_check; /* of all that follows it here */
    uint32_t type, layout, process, rows;
    uint32_t snapshot; /* not 0 for rows that were unfinished when they were written */
    uint32_t stored_size, unpacked_size;
    uint64_t begin, end;
    uint64_t payload_check;
};

_Static_assert(sizeof(struct gt_file_header) == 24 && sizeof(struct gt_chunk) == 64,
               "the format is fixed");

struct gt_placed_chunk {
    struct gt_chunk header;
    uint64_t offset;
};

struct gt_chunk_list {
    GT_ARRAY(struct gt_placed_chunk) chunks;
    uint64_t recording;
    uint64_t intact_size; /* up to the end of the last chunk */
    size_t damaged;       /* stretches that were skipped */
    bool closed;
};

/* Buffers for reading chunks. A zeroed one is ready. */
struct gt_unpacker {
    ZSTD_DCtx *zstd;
    gt_buffer stored, payload;
};

struct gt_file_header gt_file_header(uint64_t recording);
/* Sets the mark and both checks. */
void gt_chunk_sign(struct gt_chunk *chunk, const void *stored);
/* The header as an index holds it: without the mark and the checks. */
struct gt_chunk gt_chunk_summary(struct gt_chunk chunk);

/* Lists a file's chunks, by its indexes if it is closed and otherwise header by header. Fails only
 * if the file is no trace that we can read; name is for the message. */
bool gt_list_chunks(int fd, const char *name, struct gt_chunk_list *list, struct gt_error *error);
/* The same without the segments before this number, which is quick if it still lies at offset. */
bool gt_list_chunks_from(int fd, const char *name, uint32_t segment, uint64_t offset,
                         struct gt_chunk_list *list, struct gt_error *error);
/* Reads and checks a chunk, and leaves its payload in the unpacker. */
bool gt_unpack(struct gt_unpacker *unpacker, int fd, const struct gt_placed_chunk *chunk);
void gt_unpacker_free(struct gt_unpacker *unpacker);

#endif
