#include "trace/chunk.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { SEARCH_BYTES = 16 << 10 };

static uint32_t header_check(const struct gt_chunk *chunk)
{
    return XXH32(&chunk->type, sizeof *chunk - offsetof(struct gt_chunk, type), 0);
}

struct gt_file_header gt_file_header(uint64_t recording)
{
    struct gt_file_header header = {.version = GT_FORMAT_VERSION, .recording = recording};
    memcpy(header.magic, GT_FILE_MAGIC, sizeof header.magic);
    header.check = XXH32(&header, sizeof header, 0);
    return header;
}

void gt_chunk_sign(struct gt_chunk *chunk, const void *stored)
{
    chunk->mark = GT_CHUNK_MARK;
    chunk->payload_check = XXH3_64bits(stored, chunk->stored_size);
    chunk->header_check = header_check(chunk);
}

struct gt_chunk gt_chunk_summary(struct gt_chunk chunk)
{
    chunk.mark = chunk.payload_check = chunk.header_check = 0;
    return chunk;
}

static bool within_limits(const struct gt_chunk *chunk)
{
    return chunk->stored_size <= GT_MAX_CHUNK_BYTES && chunk->unpacked_size <= GT_MAX_CHUNK_BYTES &&
           (chunk->type != GT_CHUNK_ROWS || (chunk->rows && chunk->rows <= GT_MAX_CHUNK_ROWS));
}

static bool is_signed(const struct gt_chunk *chunk)
{
    return chunk->mark == GT_CHUNK_MARK && chunk->header_check == header_check(chunk) &&
           within_limits(chunk);
}

static bool read_at(int fd, void *data, size_t size, uint64_t offset)
{
    return pread(fd, data, size, (off_t)offset) == (ssize_t)size;
}

static bool read_header(int fd, uint64_t offset, struct gt_placed_chunk *chunk)
{
    chunk->offset = offset;
    bool intact =
        read_at(fd, &chunk->header, sizeof chunk->header, offset) && is_signed(&chunk->header);
    chunk->header = gt_chunk_summary(chunk->header);
    return intact;
}

bool gt_unpack(struct gt_unpacker *unpacker, int fd, const struct gt_placed_chunk *chunk)
{
    size_t stored_size = chunk->header.stored_size, size = chunk->header.unpacked_size;
    unpacker->stored.count = unpacker->payload.count = 0;
    struct gt_chunk *header = gt_append(&unpacker->stored, NULL, sizeof *header + stored_size);
    if (!read_at(fd, header, sizeof *header + stored_size, chunk->offset) || !is_signed(header))
        return false;
    struct gt_chunk summary = gt_chunk_summary(*header);
    if (memcmp(&summary, &chunk->header, sizeof summary) != 0 ||
        header->payload_check != XXH3_64bits(header + 1, stored_size))
        return false;
    if (!unpacker->zstd)
        unpacker->zstd = gt_allocated(ZSTD_createDCtx());
    void *payload = gt_append(&unpacker->payload, NULL, size);
    return ZSTD_decompressDCtx(unpacker->zstd, payload, size, header + 1, stored_size) == size;
}

void gt_unpacker_free(struct gt_unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->zstd);
    free(unpacker->stored.items);
    free(unpacker->payload.items);
    *unpacker = (struct gt_unpacker){0};
}

/* Moves *offset back over a chunk of this size, unless that would leave the file. */
static bool step_back(uint64_t *offset, uint64_t stored_size)
{
    uint64_t size = sizeof(struct gt_chunk) + stored_size;
    if (*offset < sizeof(struct gt_file_header) + size)
        return false;
    *offset -= size;
    return true;
}

/* Lists, last first, the chunks of the segment that ends at *offset, and moves that to its start.
 */
static bool list_segment(int fd, struct gt_unpacker *unpacker, uint64_t *offset,
                         struct gt_chunk_list *list)
{
    struct gt_placed_chunk seal, index;
    if (!step_back(offset, 0) || !read_header(fd, *offset, &seal) ||
        (seal.header.type != GT_CHUNK_SEAL && seal.header.type != GT_CHUNK_CLOSE) ||
        !step_back(offset, seal.header.rows) || !read_header(fd, *offset, &index) ||
        index.header.type != GT_CHUNK_INDEX || !gt_unpack(unpacker, fd, &index))
        return false;
    *GT_PUSH(&list->chunks) = seal;
    const struct gt_chunk *headers = (const struct gt_chunk *)unpacker->payload.items;
    for (size_t i = unpacker->payload.count / sizeof *headers; i-- > 0;) {
        if (!within_limits(&headers[i]) || !step_back(offset, headers[i].stored_size))
            return false;
        *GT_PUSH(&list->chunks) = (struct gt_placed_chunk){headers[i], *offset};
    }
    return true;
}

static bool list_by_index(int fd, uint64_t size, struct gt_chunk_list *list)
{
    struct gt_unpacker unpacker = {0};
    bool listed = true;
    for (uint64_t offset = size; listed && offset > sizeof(struct gt_file_header);)
        listed = list_segment(fd, &unpacker, &offset, list);
    gt_unpacker_free(&unpacker);
    if (!listed) {
        list->chunks.count = 0;
        return false;
    }
    struct gt_placed_chunk *chunks = list->chunks.items;
    for (size_t i = 0, count = list->chunks.count; i < count / 2; i++) {
        struct gt_placed_chunk later = chunks[i];
        chunks[i] = chunks[count - 1 - i];
        chunks[count - 1 - i] = later;
    }
    list->intact_size = size;
    return true;
}

/* The offset of the next intact header from offset on, or size. */
static uint64_t find_header(int fd, uint64_t offset, uint64_t size)
{
    const uint64_t mark = GT_CHUNK_MARK;
    char block[SEARCH_BYTES];
    struct gt_chunk header;
    ssize_t got;
    while (offset < size &&
           (got = pread(fd, block, sizeof block, (off_t)offset)) >= (ssize_t)sizeof header) {
        size_t starts = (size_t)got - sizeof header + 1;
        for (char *at = block; (at = memmem(at, (size_t)(block + got - at), &mark, sizeof mark)) &&
                               at < block + starts;
             at++)
            if (is_signed(memcpy(&header, at, sizeof header)))
                return offset + (uint64_t)(at - block);
        offset += starts;
    }
    return size;
}

static void list_by_walking(int fd, uint64_t offset, uint64_t size, struct gt_chunk_list *list)
{
    list->intact_size = offset;
    while (offset + sizeof(struct gt_chunk) <= size) {
        struct gt_placed_chunk chunk;
        if (!read_header(fd, offset, &chunk)) {
            list->damaged++;
            offset = find_header(fd, offset + 1, size);
            continue;
        }
        offset += sizeof chunk.header + chunk.header.stored_size;
        if (offset > size)
            break;
        *GT_PUSH(&list->chunks) = chunk;
        list->intact_size = offset;
    }
}

static bool check_file_header(int fd, const char *name, struct gt_chunk_list *list,
                              struct gt_error *error)
{
    struct gt_file_header header = {0};
    ssize_t got = pread(fd, &header, sizeof header, 0);
    if (got < 0)
        return gt_fail(error, "cannot read %s: %m", name);
    if (!got)
        return gt_fail(error, "%s is empty", name);
    bool has_magic = !memcmp(header.magic, GT_FILE_MAGIC, GT_MIN((size_t)got, sizeof header.magic));
    struct gt_placed_chunk first;
    if (!has_magic && !read_header(fd, sizeof header, &first))
        return gt_fail(error, "%s is not a gputap trace", name);
    if ((size_t)got < sizeof header)
        return gt_fail(error, "%s is cut short: it ends inside its header", name);
    struct gt_file_header ours = gt_file_header(header.recording);
    list->damaged = memcmp(&header, &ours, sizeof header) != 0;
    /* If the checksum is that of our version, the number is damaged and not newer. */
    if (has_magic && header.version > GT_FORMAT_VERSION && header.check != ours.check)
        return gt_fail(error,
                       "%s has the newer format %u; this gputap reads up to %u, so upgrade it",
                       name, header.version, GT_FORMAT_VERSION);
    list->recording = header.recording;
    return true;
}

static void drop_before(struct gt_chunk_list *list, uint32_t segment)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->chunks.count; i++) {
        const struct gt_chunk *header = &list->chunks.items[i].header;
        if (kept || (header->type == GT_CHUNK_SEGMENT && header->rows >= segment))
            list->chunks.items[kept++] = list->chunks.items[i];
    }
    list->chunks.count = kept;
}

bool gt_list_chunks(int fd, const char *name, struct gt_chunk_list *list, struct gt_error *error)
{
    return gt_list_chunks_from(fd, name, 0, 0, list, error);
}

bool gt_list_chunks_from(int fd, const char *name, uint32_t segment, uint64_t offset,
                         struct gt_chunk_list *list, struct gt_error *error)
{
    struct stat status;
    *list = (struct gt_chunk_list){0};
    if (fstat(fd, &status) != 0)
        return gt_fail(error, "cannot read %s: %m", name);
    if (!S_ISREG(status.st_mode))
        return gt_fail(error, "%s is not a regular file", name);
    if (!check_file_header(fd, name, list, error))
        return false;
    uint64_t size = (uint64_t)status.st_size;
    struct gt_placed_chunk first;
    if (segment && read_header(fd, offset, &first) && first.header.type == GT_CHUNK_SEGMENT &&
        first.header.rows == segment)
        list_by_walking(fd, offset, size, list);
    else if (!list_by_index(fd, size, list))
        list_by_walking(fd, sizeof(struct gt_file_header), size, list);
    if (segment)
        drop_before(list, segment);
    list->closed = list->chunks.count && list->intact_size == size &&
                   list->chunks.items[list->chunks.count - 1].header.type == GT_CHUNK_CLOSE;
    return true;
}
