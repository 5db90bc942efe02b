/* Edits the headers and unpacked payloads of the trace that FUZZ_TRACE names, signs them again, and
 * reads the result in every way. */
#include "analyze/activity.h"
#include "analyze/report.h"
#include "analyze/summary.h"
#include "fuzz.h"
#include "trace/chunk.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct gt_chunk_list list;
static gt_buffer unpacked; /* each chunk's header and payload */
static FILE *nowhere;
static int copy;

static void load(void)
{
    struct gt_error error;
    struct gt_unpacker unpacker = {0};
    const char *path = getenv("FUZZ_TRACE");
    int fd = path ? open(path, O_RDONLY) : -1;
    if (!gt_list_chunks(fd, "FUZZ_TRACE", &list, &error))
        abort();
    for (size_t i = 0; i < list.chunks.count && gt_unpack(&unpacker, fd, &list.chunks.items[i]);
         i++) {
        gt_append(&unpacked, &list.chunks.items[i].header, sizeof(struct gt_chunk));
        gt_append(&unpacked, unpacker.payload.items, unpacker.payload.count);
    }
    gt_unpacker_free(&unpacker);
    nowhere = fopen("/dev/null", "w");
    copy = memfd_create("copy", 0);
}

static void pack(const uint8_t *edited, gt_buffer *file)
{
    struct gt_file_header start = gt_file_header(0);
    gt_append(file, &start, sizeof start);
    for (size_t i = 0; i < list.chunks.count; i++) {
        static char stored[1 << 16];
        struct gt_chunk header;
        size_t size = list.chunks.items[i].header.unpacked_size;
        memcpy(&header, edited, sizeof header);
        header.stored_size =
            (uint32_t)ZSTD_compress(stored, sizeof stored, edited + sizeof header, size, -5);
        gt_chunk_sign(&header, stored);
        gt_append(file, &header, sizeof header);
        gt_append(file, stored, header.stored_size);
        edited += sizeof header + size;
    }
}

static void read_all(struct gt_trace *trace)
{
    for (int way = 0; way < 4; way++) {
        struct gt_selection selection = {
            .kinds = UINT64_MAX, .ordered = way & 1, .unfinished = way & 2, .from = (uint64_t)way};
        struct gt_cursor *cursor = gt_cursor_open(trace, &selection);
        for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
            for (size_t row = 0; row < batch.count; row++) {
                const struct gt_record *record = gt_row(&batch, row);
                if (record->begin > record->end || gt_row_bytes(&batch, row)[record->size])
                    abort();
            }
        gt_cursor_close(cursor);
    }
    gt_trace_verify(trace);
    gt_print_summary(nowhere, trace, "");
    gt_print_activity(nowhere, trace);
    json_object_put(gt_report(trace, (struct gt_analysis_options){0}));
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    if (!nowhere)
        load();
    gt_buffer edited = {0}, file = {0};
    bool edits_the_file = size && input[0] % 8 == 0;
    gt_append(&edited, unpacked.items, unpacked.count);
    if (!edits_the_file)
        apply_edits(edited.items, edited.count, input, size);
    pack(edited.items, &file);
    if (edits_the_file)
        apply_edits(file.items, file.count, input + 1, size - 1);
    if (ftruncate(copy, 0) || pwrite(copy, file.items, file.count, 0) < 0)
        abort();
    free(edited.items);
    free(file.items);

    char path[32];
    struct gt_error error;
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    struct gt_trace *trace = gt_trace_open((const char *[]){path}, 1, &error);
    if (trace) {
        read_all(trace);
        gt_trace_close(trace);
    }
    return 0;
}
