#include "trace/backlog.h"

#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FILE_NAME "backlog"

enum {
    MOST_BYTES = 32 << 20,
    SHARES_OF_SPACE = 16, /* the program needs shared memory too */
    PIECE_BYTES = 256 << 10,
};

/* The start of the file. A ring of bytes follows, whose pages are taken only as it fills. */
struct marks {
    _Atomic uint64_t added, written; /* count all bytes so far */
    /* These change only while the ring is empty. */
    uint64_t ring_start;  /* the count at which the ring was last begun anew */
    uint64_t trace_start; /* where that byte goes in the trace */
    uint64_t capacity;
};

struct gt_backlog {
    struct marks *marks;
    int fd, trace, failure;
    bool is_closing;
    atomic_uint *progress;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_written;
    char piece[PIECE_BYTES];
};

size_t gt_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t wrote = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (wrote < 0 && errno != EINTR)
            break;
        done += (size_t)GT_MAX(wrote, 0);
    }
    return done;
}

/* Where in the file the byte with this count lies. Cuts *size at the end of the ring. */
static uint64_t place_of(const struct marks *marks, uint64_t count, size_t *size)
{
    uint64_t at = (count - marks->ring_start) % marks->capacity;
    *size = GT_MIN(*size, marks->capacity - at);
    return sizeof *marks + at;
}

/* Returns 0 or an errno. */
static int write_piece(struct marks *marks, int fd, int trace, char *piece)
{
    uint64_t count = marks->written;
    size_t size = GT_MIN(marks->added - count, (uint64_t)PIECE_BYTES);
    uint64_t place = place_of(marks, count, &size);
    errno = EIO;
    if (pread(fd, piece, size, (off_t)place) != (ssize_t)size)
        return errno;
    size_t done = gt_write_at(trace, piece, size, marks->trace_start + count - marks->ring_start);
    marks->written += done;
    return done < size ? errno : 0;
}

bool gt_backlog_replay(int folder, int trace)
{
    int fd = openat(folder, FILE_NAME, O_RDONLY | O_CLOEXEC);
    bool is_whole = fd >= 0 || errno == ENOENT;
    if (fd >= 0) {
        struct marks marks = {0};
        char piece[PIECE_BYTES];
        is_whole = pread(fd, &marks, sizeof marks, 0) >= 0 &&
                   marks.added - marks.written <= marks.capacity;
        while (is_whole && marks.written != marks.added)
            is_whole = !write_piece(&marks, fd, trace, piece);
        close(fd);
    }
    unlinkat(folder, FILE_NAME, 0);
    return is_whole;
}

uint64_t gt_backlog_size(const struct gt_backlog *backlog)
{
    return backlog->marks->added - backlog->marks->written;
}

static void *write_behind(void *context)
{
    struct gt_backlog *backlog = context;
    pthread_mutex_lock(&backlog->lock);
    while (!backlog->is_closing) {
        if (backlog->failure || !gt_backlog_size(backlog)) {
            pthread_cond_wait(&backlog->has_work, &backlog->lock);
            continue;
        }
        pthread_mutex_unlock(&backlog->lock);
        int failure = write_piece(backlog->marks, backlog->fd, backlog->trace, backlog->piece);
        ++*backlog->progress;
        pthread_mutex_lock(&backlog->lock);
        backlog->failure = failure;
        pthread_cond_signal(&backlog->has_written);
    }
    pthread_mutex_unlock(&backlog->lock);
    return NULL;
}

static struct marks *map_marks(int fd)
{
    struct statvfs space;
    struct marks marks = {.capacity = MOST_BYTES};
    if (!fstatvfs(fd, &space) && space.f_blocks)
        marks.capacity = GT_MIN(marks.capacity, space.f_blocks * space.f_frsize / SHARES_OF_SPACE);
    if (gt_write_at(fd, &marks, sizeof marks, 0) < sizeof marks)
        return NULL;
    void *memory = mmap(NULL, sizeof marks, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static void release(struct gt_backlog *backlog)
{
    if (backlog->marks)
        munmap(backlog->marks, sizeof *backlog->marks);
    close(backlog->fd);
    free(backlog);
}

struct gt_backlog *gt_backlog_open(int folder, atomic_uint *progress)
{
    int fd = openat(folder, FILE_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    struct gt_backlog *backlog = gt_zeroed(1, sizeof *backlog);
    backlog->fd = fd;
    backlog->progress = progress;
    pthread_mutex_init(&backlog->lock, NULL);
    pthread_cond_init(&backlog->has_work, NULL);
    pthread_cond_init(&backlog->has_written, NULL);
    if ((backlog->marks = map_marks(fd)) &&
        !pthread_create(&backlog->thread, NULL, write_behind, backlog))
        return backlog;
    release(backlog);
    return NULL;
}

void gt_backlog_hurry(struct gt_backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    if (gt_backlog_size(backlog))
        pthread_cond_signal(&backlog->has_work);
    pthread_mutex_unlock(&backlog->lock);
}

/* Waits until no more than this is left, and returns 0 or the errno of a write. */
static int shrink_to(struct gt_backlog *backlog, uint64_t size)
{
    pthread_mutex_lock(&backlog->lock);
    while (!backlog->failure && gt_backlog_size(backlog) > size) {
        pthread_cond_signal(&backlog->has_work);
        pthread_cond_wait(&backlog->has_written, &backlog->lock);
    }
    int failure = backlog->failure;
    pthread_mutex_unlock(&backlog->lock);
    return failure;
}

bool gt_backlog_add(struct gt_backlog *backlog, int trace, uint64_t offset, const void *data,
                    size_t size)
{
    struct marks *marks = backlog->marks;
    if (size > marks->capacity || shrink_to(backlog, marks->capacity - size))
        return false;
    if (!gt_backlog_size(backlog)) {
        marks->ring_start = marks->added;
        marks->trace_start = offset;
        backlog->trace = trace;
    }
    for (size_t done = 0, part; done < size; done += part) {
        part = size - done;
        uint64_t place = place_of(marks, marks->added + done, &part);
        if (gt_write_at(backlog->fd, (const char *)data + done, part, place) < part)
            return false;
    }
    marks->added += size;
    if (gt_backlog_size(backlog) >= PIECE_BYTES)
        gt_backlog_hurry(backlog);
    return true;
}

uint64_t gt_backlog_settle(struct gt_backlog *backlog)
{
    errno = shrink_to(backlog, 0);
    uint64_t left = gt_backlog_size(backlog);
    backlog->marks->written += left;
    return left;
}

void gt_backlog_close(struct gt_backlog *backlog)
{
    pthread_mutex_lock(&backlog->lock);
    backlog->is_closing = true;
    pthread_cond_signal(&backlog->has_work);
    pthread_mutex_unlock(&backlog->lock);
    pthread_join(backlog->thread, NULL);
    release(backlog);
}
