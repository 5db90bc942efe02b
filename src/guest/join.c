/* Joining a recording at the first use of a GPU API, and leaving it at exit or fork. */
#include "base/file.h"
#include "guest/membership.h"
#include "guest/tools/tap.h"
#include "ring/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define JOIN_PATIENCE (5 * GT_SECOND)
#define LEAVE_PATIENCE (5 * GT_SECOND)
#define INHERITED_HOLDS (GT_HOLD_PAUSED | GT_HOLD_OUTSIDE_RANGE)

static struct gt_process_page private_page = {.capture = GT_CAPTURE_ALL | GT_NOT_JOINED};
struct gt_guest gt_guest = {.process = &private_page};
struct gt_membership gt_membership;

static pthread_mutex_t join_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_settings settings;
static atomic_bool has_joined;
static char session_path[GT_SESSION_PATH_SIZE];
static atomic_uint holds_at_fork, session_holds_at_fork;
static bool inherits_holds;
/* With tools, the back ends go by this page, which asks for what anyone wants. */
static struct gt_process_page tapped_page;
static atomic_uint prepared_for_tools, captured_for_tools = GT_HOLD_STOPPED;

void *gt_map_shared(int fd, uint64_t offset, size_t size)
{
    /* Past this limit the kernel would end the program with SIGXFSZ. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && offset + size > limit.rlim_cur) {
        errno = EFBIG;
        return NULL;
    }
    while ((errno = posix_fallocate(fd, (off_t)offset, (off_t)size)) == EINTR)
        continue;
    if (errno)
        return NULL;
    int populate = size <= GT_DEFAULT_RING_BYTES ? MAP_POPULATE : 0;
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | populate, fd, (off_t)offset);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_DONTFORK);
    return memory;
}

static void describe_process(struct gt_process_page *page, uint32_t id)
{
    page->id = id;
    page->pid = (uint32_t)gt_membership.pid;
    page->parent_pid = (uint32_t)getppid();
    page->rank = gt_rank();
    page->pid_namespace = gt_pid_namespace();
    page->begin_ns = gt_now_ns();
    page->exit_status = -1;
    page->command_size =
        (uint32_t)gt_read_file("/proc/self/cmdline", page->command, sizeof page->command);
}

/* The collector sees the file only once it is locked and filled in. */
static struct gt_process_page *create_page(int folder, struct gt_session_page *session,
                                           uint32_t capture)
{
    char draft[32], name[32];
    uint32_t id = atomic_fetch_add(&session->next_definition, 1);
    snprintf(draft, sizeof draft, "new-%u", id);
    snprintf(name, sizeof name, GT_PROCESS_FILE_PREFIX "%u", id);
    int fd = openat(folder, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return NULL;
    struct gt_process_page *page = flock(fd, LOCK_SH) ? NULL : gt_map_shared(fd, 0, sizeof *page);
    close(fd);
    if (page) {
        describe_process(page, id);
        page->capture = capture;
    }
    if (!page || renameat(folder, draft, folder, name)) {
        unlinkat(folder, draft, 0);
        return NULL;
    }
    snprintf(gt_membership.file, sizeof gt_membership.file, "%s/%s", session_path, name);
    char link[32];
    snprintf(link, sizeof link, GT_IMAGE_LINK, gt_membership.pid);
    page->has_image_link = !symlinkat(name, folder, link);
    atomic_fetch_add(&session->processes_announced, 1);
    return page;
}

static uint32_t first_capture(const struct gt_session_page *session)
{
    uint32_t holds = atomic_load(&session->holds);
    /* A start since the fork counts for more than the parent's pause. */
    uint32_t inherited = INHERITED_HOLDS & ~(session_holds_at_fork & ~holds);
    if (inherits_holds)
        holds = (holds & ~inherited) | (holds_at_fork & inherited);
    return settings.capture | holds;
}

static void enter(int folder, struct gt_session_page *session)
{
    settings = session->settings;
    gt_guest.counts_cycles = session->counts_cycles;
    gt_membership.session = session;
    gt_membership.capture = settings.capture;
    uint32_t capture = first_capture(session);
    struct gt_process_page *page = create_page(folder, session, capture);
    gt_membership.lost = page ? page->lost : session->lost;
    if (!page)
        page = &private_page;
    /* A start or stop may have passed by while the file was not there yet. */
    do
        page->capture = capture = first_capture(session);
    while (capture != first_capture(session));
    gt_membership.page = page;
    if (!gt_guest.is_tapped)
        atomic_store_explicit(&gt_guest.process, page, memory_order_release);
    gt_wake_collector(session);
}

/* Fails with EAGAIN while the recording is being opened or closed. */
static bool try_to_enter(void)
{
    int fd, folder = gt_open_session_folder(session_path);
    if (folder < 0)
        return false;
    struct gt_session_page *session = gt_map_session(folder, &fd);
    int cause = session ? EAGAIN : errno;
    if (session) {
        if (flock(fd, LOCK_SH | LOCK_NB))
            cause = errno;
        else if (!session->closed)
            enter(folder, session);
        flock(fd, LOCK_UN);
        close(fd);
        if (!gt_membership.session)
            munmap(session, sizeof *session);
    }
    close(folder);
    errno = cause;
    return gt_membership.session;
}

static void find_recording(void)
{
    for (uint64_t deadline = gt_now_ns() + JOIN_PATIENCE; !try_to_enter();) {
        int cause = errno;
        bool may_come = cause == EAGAIN || (cause == ENOENT && gt_run_collector_program(NULL));
        if (!may_come || gt_now_ns() > deadline) {
            errno = cause;
            dprintf(STDERR_FILENO,
                    cause == EPROTO
                        ? "gputap: process %d is not recorded: %s belongs to another build\n"
                        : "gputap: process %d is not recorded: cannot join %s: %m\n",
                    gt_membership.pid, session_path);
            return;
        }
        if (cause == EAGAIN)
            gt_sleep_ns(GT_MILLISECOND);
    }
}

static void label_selection(const char *option, const char *value)
{
    char text[GT_MAX_PATTERN + 16];
    if (*value && snprintf(text, sizeof text, "%s %.*s", option, GT_MAX_PATTERN, value) > 0)
        gt_label(GT_LABEL_SELECTION, 0, text);
}

static void label_process(void)
{
    label_selection("--kernel", settings.kernel_pattern);
    label_selection("--range", settings.range_name);
    for (const char *const *name = gt_kept_variables; *name; name++) {
        const char *value = getenv(*name);
        char text[1024];
        if (value && snprintf(text, sizeof text, "%s=%s", *name, value) > 0)
            gt_label(GT_LABEL_ENVIRONMENT, 0, text);
    }
}

static void leave(int status, void *unused)
{
    (void)unused;
    if (!has_joined || !gt_membership.session || getpid() != gt_membership.pid)
        return;
    gt_flush_sources();
    struct gt_process_page *page = gt_membership.page;
    page->exit_status = status & UINT8_MAX;
    page->exited = true;
    if (gt_membership.session->plan.launcher_pid)
        return;
    /* With no launcher to wait for the trace, the process does. */
    page->capture = 0;
    page->leaving = true;
    gt_ask_collector(gt_membership.session, GT_NO_ORDER, LEAVE_PATIENCE);
    if (getenv(GT_ADAPTER_VARIABLE)) {
        /* What the adapter prints comes after the program's own output. */
        fflush(stdout);
        gt_run_collector_program(gt_membership.session->plan.output);
    }
}

uint32_t gt_recorded_word(void)
{
    return (gt_membership.page ? gt_membership.page : &private_page)->capture;
}

static void before_fork(void)
{
    if (!has_joined)
        return;
    session_holds_at_fork = gt_membership.session ? atomic_load(&gt_membership.session->holds) : 0;
    holds_at_fork = gt_recorded_word();
}

static void after_fork_in_child(void)
{
    inherits_holds |= has_joined && gt_membership.session;
    pthread_mutex_init(&join_lock, NULL);
    has_joined = false;
    gt_membership = (struct gt_membership){0};
    private_page.capture = session_path[0] ? GT_CAPTURE_ALL | GT_NOT_JOINED : 0;
    tapped_page.capture |= GT_NOT_JOINED;
    gt_guest.process = gt_guest.is_tapped ? &tapped_page : &private_page;
    gt_forget_rings();
    gt_forget_sources();
}

static bool records_without_launcher(void)
{
    const char *preloads = getenv("LD_PRELOAD");
    gt_note_adapter();
    return getenv(GT_ADAPTER_VARIABLE) || getenv("GPUTAP_OUTPUT") ||
           (preloads && strstr(preloads, GT_GUEST_NAME) && !getenv(GT_TOOLS_VARIABLE));
}

static void announce_new_image(void)
{
    char link[2 * GT_SESSION_PATH_SIZE];
    snprintf(link, sizeof link, "%s/" GT_IMAGE_LINK, session_path, getpid());
    unlink(link);
}

static void prepare(void)
{
    const char *inherited = secure_getenv(GT_SESSION_VARIABLE);
    if (inherited) {
        snprintf(session_path, sizeof session_path, "%s", inherited);
        announce_new_image();
    } else if (records_without_launcher()) {
        gt_new_session_path(session_path);
        gt_add_to_environment(gt_guest_path(), session_path);
    }
    gt_give_way_to_ncu();
    if (session_path[0])
        gt_forward_environment();
    else
        private_page.capture = 0;
    pthread_atfork(before_fork, NULL, after_fork_in_child);
    /* Registered by a preloaded library, this runs after every other handler and destructor. */
    on_exit(leave, NULL);
}

static void prepare_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, prepare);
    errno = saved_errno;
}

/* Another library's constructor may use a GPU before this has run. */
__attribute__((constructor(101))) static void prepare_with_tools(void)
{
    int saved_errno = errno;
    prepare_once();
    gt_find_tools();
    errno = saved_errno;
}

/* Call with join_lock held. */
static void add_tools_wishes(bool is_joined)
{
    if (!prepared_for_tools)
        return;
    uint32_t recorded = is_joined ? gt_membership.capture : 0;
    uint32_t tools = captured_for_tools & ~(recorded ? GT_HOLD_STOPPED : 0U);
    settings.capture = recorded | prepared_for_tools;
    tapped_page.capture =
        GT_TAPPED | (is_joined ? recorded | tools : GT_CAPTURE_ALL | GT_NOT_JOINED);
    gt_guest.is_tapped = true;
    gt_guest.process = &tapped_page;
}

void gt_prepare_for_tools(uint32_t capture)
{
    prepare_once();
    pthread_mutex_lock(&join_lock);
    if (!prepared_for_tools) {
        gt_tell_runtimes(gt_guest_path());
        if (!gt_membership.session)
            gt_guest.counts_cycles = gt_host_counts_cycles();
    }
    prepared_for_tools |= capture | GT_TAPPED;
    add_tools_wishes(has_joined);
    pthread_mutex_unlock(&join_lock);
}

void gt_capture_for_tools(uint32_t capture, bool is_on)
{
    pthread_mutex_lock(&join_lock);
    captured_for_tools = capture | (is_on ? 0 : GT_HOLD_STOPPED);
    add_tools_wishes(has_joined);
    pthread_mutex_unlock(&join_lock);
}

const struct gt_settings *gt_join(void)
{
    if (atomic_load_explicit(&has_joined, memory_order_acquire))
        return &settings;
    prepare_with_tools();
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&join_lock);
    bool is_first = !has_joined;
    if (is_first) {
        gt_membership.pid = getpid();
        if (session_path[0])
            find_recording();
        if (!gt_membership.session)
            private_page.capture = settings.capture = 0;
        add_tools_wishes(true);
        atomic_store_explicit(&has_joined, true, memory_order_release);
    }
    pthread_mutex_unlock(&join_lock);
    if (is_first)
        label_process();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return &settings;
}

void gt_hold(uint32_t holds, bool on)
{
    gt_join();
    atomic_uint *capture = &(gt_membership.page ? gt_membership.page : &private_page)->capture;
    if (on)
        atomic_fetch_or(capture, holds);
    else
        atomic_fetch_and(capture, ~holds);
}

void gt_matched(enum gt_match selection)
{
    gt_join();
    struct gt_session_page *session = gt_membership.session;
    if (session && !(session->matches & selection))
        atomic_fetch_or(&session->matches, selection);
}
