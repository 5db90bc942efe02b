#include "ring/session.h"

#include "base/futex.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { LEAST_FREE_BYTES = 2 << 20 };

const char *const gt_session_roots[2] = {"/dev/shm", "/tmp"};

void gt_session_prefix(char prefix[GT_SESSION_PATH_SIZE])
{
    snprintf(prefix, GT_SESSION_PATH_SIZE, "gputap-%u-", geteuid());
}

void gt_new_session_path(char path[GT_SESSION_PATH_SIZE])
{
    struct statvfs space;
    bool has_room = !access(gt_session_roots[0], W_OK) && !statvfs(gt_session_roots[0], &space) &&
                    (!space.f_blocks || space.f_bavail * space.f_frsize >= LEAST_FREE_BYTES);
    unsigned long long unique;
    if (getrandom(&unique, sizeof unique, GRND_NONBLOCK) != sizeof unique)
        unique = gt_now_ns() << 22 ^ (uint64_t)getpid();
    char prefix[GT_SESSION_PATH_SIZE];
    gt_session_prefix(prefix);
    snprintf(path, GT_SESSION_PATH_SIZE, "%s/%.32s%016llx", gt_session_roots[!has_room], prefix,
             unique);
}

int gt_open_session_folder(const char *path)
{
    struct stat status;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder < 0 || (!fstat(folder, &status) && status.st_uid == geteuid() &&
                       !(status.st_mode & (S_IRWXG | S_IRWXO))))
        return folder;
    close(folder);
    errno = EPERM;
    return -1;
}

static struct gt_session_page *map_if_ready(int fd)
{
    uint64_t layout = 0;
    if (pread(fd, &layout, sizeof layout, 0) < 0)
        return NULL;
    if (layout != GT_RING_LAYOUT) {
        errno = layout ? EPROTO : EAGAIN;
        return NULL;
    }
    void *page =
        mmap(NULL, sizeof(struct gt_session_page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return page == MAP_FAILED ? NULL : page;
}

struct gt_session_page *gt_map_session(int folder, int *fd)
{
    *fd = openat(folder, GT_SESSION_FILE, O_RDWR | O_CLOEXEC);
    struct gt_session_page *page = *fd < 0 ? NULL : map_if_ready(*fd);
    int cause = errno == ENOENT ? EAGAIN : errno;
    if (!page && *fd >= 0)
        close(*fd);
    errno = cause;
    return page;
}

uint64_t gt_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

void gt_wake_collector(struct gt_session_page *session)
{
    if (atomic_load(&session->collector_asleep) && atomic_exchange(&session->collector_asleep, 0))
        gt_futex_wake(&session->collector_asleep);
}

uint32_t gt_send_request(struct gt_session_page *session, enum gt_order order)
{
    if (order)
        atomic_store(&session->order, order);
    uint32_t ticket = atomic_fetch_add(&session->requests, 1) + 1;
    gt_wake_collector(session);
    return ticket;
}

bool gt_await_answer(struct gt_session_page *session, uint32_t ticket, uint64_t patience_ns)
{
    uint32_t beat = session->heartbeat;
    for (uint64_t last_sign = gt_now_ns(); gt_now_ns() - last_sign < patience_ns;) {
        uint32_t served = atomic_load(&session->requests_served);
        if (gt_reached(served, ticket))
            return true;
        gt_futex_wait(&session->requests_served, served, GT_MIN(patience_ns, 10 * GT_MILLISECOND));
        if (beat != session->heartbeat) {
            beat = session->heartbeat;
            last_sign = gt_now_ns();
        }
    }
    return false;
}
