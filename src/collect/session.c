#include "collect/session.h"

#include "collect/host.h"
#include "collect/schedule.h"
#include "support/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static bool map_new_page(struct gt_session *session)
{
    session->folder = gt_open_session_folder(session->path);
    if (session->folder < 0 || flock(session->folder, LOCK_SH))
        return false;
    session->fd =
        openat(session->folder, GT_SESSION_FILE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (session->fd < 0 || (errno = posix_fallocate(session->fd, 0, sizeof *session->page)))
        return false;
    void *page =
        mmap(NULL, sizeof *session->page, PROT_READ | PROT_WRITE, MAP_SHARED, session->fd, 0);
    session->page = page == MAP_FAILED ? NULL : page;
    return session->page;
}

bool gt_session_create(struct gt_session *session, const char *path, struct gt_error *error)
{
    *session = (struct gt_session){.folder = -1, .fd = -1};
    snprintf(session->path, sizeof session->path, "%s", path);
    bool has_folder = !mkdir(path, S_IRWXU);
    if (has_folder && map_new_page(session))
        return true;
    int cause = errno;
    gt_fail(error, "cannot create the shared memory %s: %m", path);
    if (has_folder)
        gt_session_remove(session);
    gt_session_close(session);
    errno = cause;
    return false;
}

static void store_counting(const struct gt_session *session, const gt_buffer *file)
{
    int fd = openat(session->folder, GT_COUNTING_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (write(fd, file->items, file->count) < 0)
        unlinkat(session->folder, GT_COUNTING_FILE, 0);
    close(fd);
}

void gt_session_publish(struct gt_session *session, const struct gt_recording_options *options,
                        uint32_t first_definition)
{
    struct gt_session_page *page = session->page;
    page->counts_cycles = gt_host_counts_cycles();
    page->settings = options->settings;
    page->plan = options->plan;
    /* A guest that cannot read it whole says so. */
    page->settings.counting_bytes = (uint32_t)options->counting.file.count;
    if (options->counting.file.count)
        store_counting(session, &options->counting.file);
    gt_read_host_pair(page->counts_cycles, &page->plan.begin_ticks, &page->plan.begin_ns);
    page->holds = options->holds | (gt_phase_at(&options->plan, 0).is_on ? 0 : GT_HOLD_STOPPED);
    page->next_definition = first_definition;
    atomic_store_explicit(&page->layout, GT_RING_LAYOUT, memory_order_release);
}

bool gt_session_open(struct gt_session *session, const char *path)
{
    *session = (struct gt_session){.folder = gt_open_session_folder(path), .fd = -1};
    snprintf(session->path, sizeof session->path, "%s", path);
    int fd;
    if (session->folder >= 0 && (session->page = gt_map_session(session->folder, &fd)))
        session->fd = fd;
    return session->page;
}

void gt_session_close(struct gt_session *session)
{
    if (session->page)
        munmap(session->page, sizeof *session->page);
    if (session->fd >= 0)
        close(session->fd);
    if (session->folder >= 0)
        close(session->folder);
    session->page = NULL;
    session->fd = session->folder = -1;
}

static void remove_entry(void *folder, const char *name)
{
    unlinkat(*(int *)folder, name, 0);
}

void gt_session_remove(const struct gt_session *session)
{
    int folder = session->folder;
    gt_each_entry(folder, "", remove_entry, &folder);
    rmdir(session->path);
}

uint64_t gt_recording_id(const char *session_path)
{
    struct gt_host host = gt_this_host();
    char *text = gt_format("%s %s %s", session_path, host.name, host.boot);
    uint64_t id = XXH3_64bits(text, strlen(text));
    free(text);
    return id;
}

struct session_visitor {
    const char *root;
    void (*visit)(void *context, const char *path);
    void *context;
};

static void visit_session(void *context, const char *name)
{
    const struct session_visitor *visitor = context;
    char path[GT_SESSION_PATH_SIZE];
    if (snprintf(path, sizeof path, "%s/%s", visitor->root, name) < (int)sizeof path)
        visitor->visit(visitor->context, path);
}

void gt_each_session(void (*visit)(void *context, const char *path), void *context)
{
    char prefix[GT_SESSION_PATH_SIZE];
    gt_session_prefix(prefix);
    for (size_t i = 0; i < GT_COUNT(gt_session_roots); i++) {
        int root = open(gt_session_roots[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (root < 0)
            continue;
        gt_each_entry(root, prefix, visit_session,
                      &(struct session_visitor){gt_session_roots[i], visit, context});
        close(root);
    }
}
