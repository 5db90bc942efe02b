/* ring_stress: the recorder and the collector's reader in one process and on one mapping of each
 * ring, where ThreadSanitizer sees both sides. Checks that every record arrives whole. */
#include "collect/guest.h"
#include "collect/session.h"
#include "guest/membership.h"
#include "trace/reader.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 3, WAVES = 4, RECORDS = 20000, MOST_TEXT = 300 };

static atomic_bool is_done;
static _Atomic uint64_t launched;
static char text[MOST_TEXT];

static void *produce(void *unused)
{
    for (int i = 0; i < RECORDS; i++) {
        struct gt_record call = gt_call_leave(gt_call_enter(1), 1, i % 3 ? 0 : i % MOST_TEXT);
        gt_emit_text(&call, sizeof call, text, (size_t)call.result);
        struct gt_kernel kernel = {
            .work = {.record = {.kind = GT_KERNEL, .flags = GT_UNFINISHED, .id = gt_new_id()},
                     .launched = call.begin}};
        GT_EMIT(&kernel);
        /* Whichever thread launches next finishes it. */
        uint64_t earlier = atomic_exchange(&launched, kernel.work.record.id);
        if (earlier)
            gt_finish(earlier, GT_HOST_TICKS, call.end, call.end, 0);
    }
    return unused;
}

static void *produce_waves(void *unused)
{
    for (int wave = 0; wave < WAVES; wave++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            pthread_create(&threads[i], NULL, produce, NULL);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    is_done = true;
    return unused;
}

/* The sanitizer knows memory by its address, so the reader gets the writer's own mappings. */
void *__real_mmap(void *, size_t, int, int, int, off_t); // NOLINT: the linker's names
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd,
                  off_t offset) // NOLINT
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct gt_map mappings;
    pthread_mutex_lock(&lock);
    struct gt_map_entry *known = gt_map_entry(&mappings, (uint64_t)offset << 24 | size);
    if (!known->pointer)
        known->pointer = __real_mmap(address, size, protection, flags, fd, offset);
    void *memory = known->pointer;
    pthread_mutex_unlock(&lock);
    return memory;
}

static bool check(const char *path)
{
    struct gt_error error;
    struct gt_trace *trace = gt_trace_open(&path, 1, &error);
    const uint64_t *rows = gt_trace_status(trace)->rows,
                   total = (uint64_t)THREADS * WAVES * RECORDS;
    bool is_right = rows[GT_CALL] == total && rows[GT_KERNEL] == total - 1 && !rows[GT_LOSS];
    struct gt_cursor *cursor =
        gt_cursor_open(trace, &(struct gt_selection){.kinds = GT_BIT(GT_CALL)});
    for (struct gt_batch batch; gt_cursor_next(cursor, &batch);)
        for (size_t row = 0; row < batch.count; row++) {
            const struct gt_record *call = gt_row(&batch, row);
            is_right &= call->size == (uint32_t)call->result &&
                        !memcmp(gt_row_bytes(&batch, row), text, call->size);
        }
    gt_cursor_close(cursor);
    gt_trace_close(trace);
    return is_right;
}

int main(int count, char **arguments)
{
    static struct gt_archive archive;
    static struct gt_recording_options options = {.settings = {GT_CAPTURE_ALL, GT_LEAST_RING_BYTES},
                                                  .plan.launcher_pid = 1};
    struct gt_session session;
    struct gt_error error;
    char path[GT_SESSION_PATH_SIZE];
    /* The recorder reads the variable as the program starts. */
    if (count && !getenv(GT_SESSION_VARIABLE)) {
        gt_new_session_path(path);
        setenv(GT_SESSION_VARIABLE, path, 1);
        return execv("/proc/self/exe", arguments);
    }
    int trace = memfd_create("trace", 0);
    if (!gt_session_create(&session, getenv(GT_SESSION_VARIABLE), &error) ||
        !gt_file_open(&archive.writer.file, dup(trace), 0, &error))
        return puts(error.text);
    gt_session_publish(&session, &options, GT_FIRST_DYNAMIC_ID);
    archive.counts_cycles = session.page->counts_cycles;
    gt_archive_read_clock(&archive);
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)i;
    gt_join();
    struct gt_watched_guest *guest = gt_guest_attach(&archive, open(gt_membership.file, O_RDWR), 0);

    pthread_t producer;
    pthread_create(&producer, NULL, produce_waves, NULL);
    for (bool is_last = false; !is_last; session.page->heartbeat++) {
        is_last = is_done;
        gt_guest_drain(guest);
    }
    pthread_join(producer, NULL);
    gt_guest_flush(guest);
    gt_writer_close(&archive.writer, 0);
    gt_session_remove(&session);
    snprintf(path, sizeof path, "/proc/self/fd/%d", trace);
    bool is_right = check(path);
    puts(is_right ? "ok" : "records are missing or wrong");
    return !is_right;
}
