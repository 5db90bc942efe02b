/* damage TRACE: cuts a copy of the trace at every byte, and changes every byte in turn. Each time
 * the reader must give exactly the rows of the chunks that are intact, and call the trace
 * incomplete. */
#include "trace/catalog.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct gt_trace *whole;
static char copy_path[32];

/* The events in chunks that do not touch these bytes. */
static uint64_t rows_outside(size_t begin, size_t end)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < whole->chunks.count; i++) {
        const struct gt_trace_chunk *chunk = &whole->chunks.items[i];
        size_t first = chunk->placed.offset,
               size = sizeof(struct gt_chunk) + chunk->placed.header.stored_size;
        if (chunk->layout && chunk->layout->kind >= GT_FIRST_EVENT &&
            (first + size <= begin || first >= end))
            rows += chunk->placed.header.rows;
    }
    return rows;
}

static bool reads_right(size_t begin, size_t end, bool may_be_refused)
{
    struct gt_error error;
    struct gt_trace *trace = gt_trace_open((const char *[]){copy_path}, 1, &error);
    if (!trace)
        return may_be_refused;
    uint64_t rows = 0;
    struct gt_cursor *cursor =
        gt_cursor_open(trace, &(struct gt_selection){.kinds = UINT64_MAX, .ordered = true});
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        rows += batch.count;
    gt_cursor_close(cursor);
    gt_trace_verify(trace);
    bool is_right = rows == rows_outside(begin, end) && !gt_trace_complete(trace);
    gt_trace_close(trace);
    return is_right;
}

int main(int count, char **arguments)
{
    struct gt_error error;
    static uint8_t data[1 << 20];
    whole = count == 2 ? gt_trace_open((const char *[]){arguments[1]}, 1, &error) : NULL;
    if (!whole || !gt_trace_complete(whole))
        return 2;
    size_t size = (size_t)pread(whole->files.items[0].fd, data, sizeof data, 0);
    int copy = memfd_create("copy", 0);
    snprintf(copy_path, sizeof copy_path, "/proc/self/fd/%d", copy);
    for (size_t at = 0; at < size; at++) {
        if (ftruncate(copy, 0) || pwrite(copy, data, at, 0) < 0 ||
            !reads_right(at, size, at < sizeof(struct gt_file_header)))
            return printf("wrong when cut at %zu\n", at);
        uint8_t changed = data[at] ^ (uint8_t)(1 << at % 8);
        if (pwrite(copy, data, size, 0) < 0 || pwrite(copy, &changed, 1, (off_t)at) < 0 ||
            !reads_right(at, at + 1, false))
            return printf("wrong with byte %zu changed\n", at);
    }
    printf("ok, %zu bytes\n", size);
    gt_trace_close(whole);
    return 0;
}
