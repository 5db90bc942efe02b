/* Edits two rings that hold every kind of record, and has the collector read them. What it writes
 * must be an undamaged trace. */
#include "collect/guest.h"
#include "fuzz.h"
#include "trace/reader.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RINGS = 2, FILE_BYTES = (1 + RINGS) * GT_MAP_UNIT, TEXT_BYTES = 5 };

static void fill(struct gt_ring *ring, int number, uint64_t now)
{
    for (int kind = GT_STRING; kind < GT_KIND_COUNT; kind++) {
        if (kind == GT_FUNCTION || kind == GT_PROCESS || kind == GT_STATE || kind == GT_SUMMARY)
            continue;
        struct gt_record *record = (struct gt_record *)(ring->data + ring->head);
        *record = (struct gt_record){.kind = (uint8_t)kind,
                                     .begin = now,
                                     .end = now + 9,
                                     .size = TEXT_BYTES,
                                     .id = kind == GT_FINISH ? GT_KERNEL : (uint64_t)kind,
                                     .flags = number && gt_is_operation(kind) ? GT_UNFINISHED : 0};
        if (kind == GT_CLOCK_PAIR || kind == GT_FINISH)
            record->type = GT_FIRST_DEVICE_CLOCK;
        if (kind == GT_CLOCK_PAIR)
            ((struct gt_clock_pair *)record)->ticks_per_second = GT_SECOND;
        ring->head += gt_padded(gt_kinds[kind].size + TEXT_BYTES);
    }
}

static void check(int file)
{
    char path[32];
    struct gt_error error;
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    struct gt_trace *trace = gt_trace_open((const char *[]){path}, 1, &error);
    struct gt_cursor *cursor = gt_cursor_open(trace, &(struct gt_selection){.kinds = UINT64_MAX});
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        continue;
    gt_cursor_close(cursor);
    gt_trace_verify(trace);
    if (gt_trace_status(trace)->damaged_chunks || gt_trace_status(trace)->unclosed_files)
        abort();
    gt_trace_close(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    int shared = memfd_create("process", 0), file = memfd_create("trace", 0);
    struct gt_archive *archive = gt_zeroed(1, sizeof *archive);
    struct gt_error error;
    if (ftruncate(shared, FILE_BYTES) || !gt_file_open(&archive->writer.file, dup(file), 0, &error))
        abort();
    gt_clock_add(&archive->host_clock, 1, 1, GT_SECOND, 0);
    uint8_t *memory = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    struct gt_process_page *page = (struct gt_process_page *)memory;
    size_t part = size / RINGS;
    for (int i = 0; i < RINGS; i++) {
        struct gt_ring *ring = (struct gt_ring *)(memory + (size_t)(1 + i) * GT_MAP_UNIT);
        page->ring_bytes[page->ring_count++] = GT_SMALL_RING_BYTES;
        fill(ring, i, gt_now_ns());
        apply_edits((uint8_t *)ring, sizeof *ring + ring->head, input + i * part, part);
    }
    if (size > 3 && input[0] % 8 == 0)
        apply_edits((uint8_t *)&page->ring_count, (1 + RINGS) * sizeof(uint32_t), input + 1, 3);

    struct gt_watched_guest *guest = gt_guest_attach(archive, shared, 1);
    guest->store.keeps_totals_only = size % 4 == 0;
    gt_guest_drain(guest);
    gt_guest_drain(guest);
    gt_guest_flush(guest);
    gt_guest_snapshot(guest, true);
    gt_guest_detach(guest);
    gt_writer_close(&archive->writer, 0);
    check(file);
    munmap(memory, FILE_BYTES);
    close(file);
    free(archive);
    return 0;
}
