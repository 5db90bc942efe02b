#include "trace/file_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* From this size on a plane is worth a block, and so a Huffman table, of its own. */
    OWN_BLOCK_ROWS = 1024,
    BLOCK_OVERHEAD = 16,
    /* Short matches in the noisy planes of times cost more than they save. */
    MIN_MATCH = 7,
    HASH_BITS = 12,
    CLOSING_BYTES = 4096, /* the room made for a loss and the processes' states */
};

void gt_file_count_unwritten(struct gt_file_writer *file, uint64_t operations)
{
    if (file->unwritten)
        *file->unwritten += operations;
}

/* Gives up the chunks that touch the last bytes. The next chunk starts a segment in their place. */
static void retreat(struct gt_file_writer *file, uint64_t bytes)
{
    for (uint64_t size = file->size; size - file->size < bytes && file->recent.count &&
                                     file->size > sizeof(struct gt_file_header);) {
        const struct gt_recent_chunk *chunk = &file->recent.items[--file->recent.count];
        gt_file_count_unwritten(file, chunk->operations);
        file->size -= chunk->bytes;
        file->segment_number = chunk->segment_number;
        file->index.count = 0;
    }
}

/* Keeps those that a retreat may reach. */
static void forget_old_chunks(struct gt_file_writer *file)
{
    uint64_t reach = CLOSING_BYTES + (file->backlog ? gt_backlog_size(file->backlog) : 0);
    size_t first = file->recent.count;
    for (uint64_t bytes = 0; first && bytes < reach;)
        bytes += file->recent.items[--first].bytes;
    /* A chunk that was written in part makes no room. */
    for (uint64_t bytes = 0; first && bytes < CLOSING_BYTES;)
        bytes += file->recent.items[--first].bytes;
    file->recent.count -= first;
    memmove(file->recent.items, file->recent.items + first,
            file->recent.count * sizeof *file->recent.items);
}

bool gt_file_settle(struct gt_file_writer *file)
{
    uint64_t missing = file->backlog ? gt_backlog_settle(file->backlog) : 0;
    if (missing) {
        file->failure = errno;
        retreat(file, missing);
    }
    return !file->failure;
}

void gt_file_begin_end(struct gt_file_writer *file)
{
    if (!gt_file_settle(file))
        retreat(file, CLOSING_BYTES);
    if (file->backlog)
        gt_backlog_close(file->backlog);
    file->backlog = NULL;
}

static bool put(struct gt_file_writer *file, const void *data, size_t size)
{
    bool is_queued = file->backlog && !file->failure &&
                     gt_backlog_add(file->backlog, file->fd, file->size, data, size);
    if (!is_queued && file->backlog && !gt_file_settle(file))
        return false;
    if (!is_queued && gt_write_at(file->fd, data, size, file->size) < size) {
        file->failure = file->failure ? file->failure : errno;
        return false;
    }
    file->size += size;
    return true;
}

static void compress(struct gt_file_writer *file, ZSTD_outBuffer *out, const uint8_t *data,
                     size_t size, ZSTD_EndDirective end)
{
    ZSTD_inBuffer in = {data, size, 0};
    /* The output has room for the worst case, so only memory can run out. */
    if (ZSTD_compressStream2(file->zstd, out, &in, end) != 0)
        gt_allocated(NULL);
}

static bool put_chunk(struct gt_file_writer *file, struct gt_chunk *header,
                      const struct gt_columns *columns)
{
    const gt_buffer *payload = &columns->payload;
    size_t room = ZSTD_compressBound(payload->count) + columns->plane_count * BLOCK_OVERHEAD;
    GT_RESERVE(&file->chunk, sizeof *header + room);
    ZSTD_outBuffer out = {file->chunk.items + sizeof *header, room, 0};
    if (payload->count) {
        size_t done = 0;
        ZSTD_CCtx_setPledgedSrcSize(file->zstd, payload->count);
        for (size_t plane = 1; header->rows >= OWN_BLOCK_ROWS && plane <= columns->plane_count;
             plane++) {
            size_t end = columns->head_size + plane * header->rows;
            compress(file, &out, payload->items + done, end - done, ZSTD_e_flush);
            done = end;
        }
        compress(file, &out, payload->items + done, payload->count - done, ZSTD_e_end);
    }
    header->unpacked_size = (uint32_t)payload->count;
    header->stored_size = (uint32_t)out.pos;
    gt_chunk_sign(header, out.dst);
    memcpy(file->chunk.items, header, sizeof *header);
    struct gt_recent_chunk recent = {(uint32_t)(sizeof *header + out.pos),
                                     file->segment_number + (header->type != GT_CHUNK_SEGMENT), 0};
    /* Running out of memory once the chunk is written would have it counted as lost too. */
    GT_RESERVE(&file->recent, file->recent.count + 1);
    GT_RESERVE(&file->index, file->index.count + 1);
    if (!put(file, file->chunk.items, recent.bytes))
        return false;
    *GT_PUSH(&file->recent) = recent;
    return true;
}

static bool put_indexed(struct gt_file_writer *file, struct gt_chunk header,
                        const struct gt_columns *columns)
{
    if (!put_chunk(file, &header, columns))
        return false;
    *GT_PUSH(&file->index) = gt_chunk_summary(header);
    return true;
}

static bool open_segment(struct gt_file_writer *file)
{
    struct gt_columns layouts = {0};
    for (enum gt_kind kind = GT_STRING; kind < GT_FIRST_RING_ONLY; kind++)
        gt_describe_layout(kind, &layouts.payload);
    file->segment_offset = file->size;
    bool opened = put_indexed(
        file, (struct gt_chunk){.type = GT_CHUNK_SEGMENT, .rows = file->segment_number}, &layouts);
    gt_columns_free(&layouts);
    return opened;
}

bool gt_file_append(struct gt_file_writer *file, struct gt_chunk header,
                    const struct gt_columns *columns, uint64_t operations)
{
    header.type = GT_CHUNK_ROWS;
    if (!(file->index.count || open_segment(file)) || !put_indexed(file, header, columns))
        return false;
    file->recent.items[file->recent.count - 1].operations = operations;
    return true;
}

/* A file that has run out of room goes without its last index; readers then walk it. */
static void end_segment(struct gt_file_writer *file, struct gt_chunk seal)
{
    struct gt_columns index = {.payload = {.items = (uint8_t *)file->index.items,
                                           .count = file->index.count * sizeof seal}};
    struct gt_chunk header = {.type = GT_CHUNK_INDEX};
    if (!file->failure && put_chunk(file, &header, &index))
        seal.rows = header.stored_size;
    if (!put_chunk(file, &seal, &(struct gt_columns){0}))
        return;
    *GT_PUSH(&file->sealed) = (struct gt_sealed_segment){file->segment_offset, gt_now_ns()};
    file->index.count = 0;
    file->segment_number++;
    forget_old_chunks(file);
}

void gt_file_seal(struct gt_file_writer *file)
{
    if (file->index.count)
        end_segment(file, (struct gt_chunk){.type = GT_CHUNK_SEAL});
}

static bool resume(struct gt_file_writer *file, struct gt_error *error)
{
    struct gt_chunk_list list;
    if (!gt_list_chunks(file->fd, "the trace", &list, error))
        return false;
    for (size_t i = 0; i < list.chunks.count; i++) {
        const struct gt_placed_chunk *chunk = &list.chunks.items[i];
        if (chunk->header.type == GT_CHUNK_SEGMENT) {
            file->segment_number = chunk->header.rows + 1;
            *GT_PUSH(&file->sealed) = (struct gt_sealed_segment){chunk->offset, gt_now_ns()};
        }
    }
    free(list.chunks.items);
    file->size = list.intact_size;
    return ftruncate(file->fd, (off_t)file->size) == 0 ||
           gt_fail(error, "cannot write the trace: %m");
}

bool gt_file_open(struct gt_file_writer *file, int fd, uint64_t recording, struct gt_error *error)
{
    *file = (struct gt_file_writer){.fd = fd, .zstd = gt_allocated(ZSTD_createCCtx())};
    ZSTD_CCtx_setParameter(file->zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(file->zstd, ZSTD_c_minMatch, MIN_MATCH);
    ZSTD_CCtx_setParameter(file->zstd, ZSTD_c_hashLog, HASH_BITS);
    if (lseek(fd, 0, SEEK_END) > 0)
        return resume(file, error);
    struct gt_file_header header = gt_file_header(recording);
    return put(file, &header, sizeof header) || gt_fail(error, "cannot write the trace: %m");
}

void gt_file_mark_closed(struct gt_file_writer *file, uint32_t next_id)
{
    if (file->index.count || open_segment(file))
        end_segment(file, (struct gt_chunk){.type = GT_CHUNK_CLOSE, .process = next_id});
}

void gt_file_close(struct gt_file_writer *file)
{
    bool has_stale_tail = file->failure;
    /* Network file systems report a failed write as late as at close. */
    if (((has_stale_tail && ftruncate(file->fd, (off_t)file->size) != 0) | close(file->fd)) &&
        !file->failure)
        file->failure = errno;
    ZSTD_freeCCtx(file->zstd);
    free(file->index.items);
    free(file->sealed.items);
    free(file->recent.items);
    free(file->chunk.items);
}

static bool copy_range(int from, int to, uint64_t begin, uint64_t end)
{
    for (off_t at = (off_t)begin; (uint64_t)at < end;)
        if (sendfile(to, from, &at, end - (uint64_t)at) <= 0)
            return false;
    return true;
}

bool gt_file_drop_segments(struct gt_file_writer *file, const char *path, size_t count)
{
    if (!gt_file_settle(file))
        return false;
    uint64_t header_size = sizeof(struct gt_file_header), kept = file->sealed.items[count].offset;
    char *copy_path = gt_format("%s.XXXXXX", path);
    int copy = mkostemp(copy_path, O_CLOEXEC);
    struct stat ours, named;
    bool replaced = copy >= 0 && fstat(file->fd, &ours) == 0 && lstat(path, &named) == 0 &&
                    ours.st_ino == named.st_ino && fchmod(copy, ours.st_mode & ACCESSPERMS) == 0 &&
                    copy_range(file->fd, copy, 0, header_size) &&
                    copy_range(file->fd, copy, kept, file->size);
    if (replaced) {
        flock(copy, LOCK_EX | LOCK_NB);
        replaced = rename(copy_path, path) == 0;
    }
    if (copy >= 0 && !replaced) {
        unlink(copy_path);
        close(copy);
    }
    free(copy_path);
    if (!replaced)
        return false;

    close(file->fd);
    file->fd = copy;
    uint64_t dropped = kept - header_size;
    file->size -= dropped;
    file->segment_offset -= dropped;
    file->sealed.count -= count;
    for (size_t i = 0; i < file->sealed.count; i++) {
        file->sealed.items[i] = file->sealed.items[i + count];
        file->sealed.items[i].offset -= dropped;
    }
    return true;
}
