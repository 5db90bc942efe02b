#include "collect/collector.h"

#include "base/futex.h"
#include "collect/guest.h"
#include "collect/host.h"
#include "collect/output.h"
#include "collect/sampler.h"
#include "collect/schedule.h"
#include "collect/sources.h"
#include "support/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>

#define FLUSH_INTERVAL (200 * GT_MILLISECOND)
#define SNAPSHOT_INTERVAL GT_SECOND
#define SHORTEST_NAP (50 * GT_MICROSECOND)
/* From this length on a nap can be ended by a thread whose ring is filling up. Waking us stalls
 * that thread, so busy rings are polled instead. */
#define WAKEABLE_NAP GT_MILLISECOND
#define LONGEST_NAP (50 * GT_MILLISECOND)
#define FILL_PER_NAP 0.125
/* After a stop: the time for launches under way to show, and the longest wait for their work. */
#define STOP_GRACE (2 * GT_MILLISECOND)
#define STOP_PATIENCE (5 * GT_SECOND)
#define EXIT_PATIENCE (10 * GT_SECOND)

/* A process whose end may yet be explained, or be kept out of the trace by a full disk. */
struct departed {
    uint32_t process;
    int32_t pid;
    int exit_watch;
    bool is_explained;
    struct gt_state state;
    uint64_t trace_size; /* after its state was written */
};

struct collector {
    struct gt_session *session;
    struct gt_session_page *page;
    struct gt_plan plan;
    struct gt_archive archive;
    struct gt_store own; /* the recording's notes and losses */
    GT_ARRAY(struct gt_watched_guest *) guests;
    GT_ARRAY(struct departed) departed;
    struct gt_process process_template;
    uint32_t announced, requests_taken;
    bool must_scan;
    uint64_t flush_at, snapshot_at, stopped_at;
    uint64_t change_at; /* when capture next goes on or off by itself; 0 for never */
    bool was_ever_on;
    uint64_t losses_seen_at;
};

static void define_function(struct gt_writer *writer, uint32_t id)
{
    const struct collector *collector =
        (void *)((char *)writer - offsetof(struct collector, archive.writer));
    const struct gt_function *function = gt_function(id);
    if (!function)
        return;
    size_t size = strlen(function->name);
    char *described = collector->process_template.capture & GT_CAPTURE_ARGUMENTS
                          ? gt_allocated(gt_function_text(id, &size))
                          : NULL;
    struct gt_record definition = {
        .kind = GT_FUNCTION, .type = function->api, .id = id, .size = (uint32_t)size};
    gt_writer_define(writer, &definition, described ? described : function->name);
    free(described);
}

/* The host's strings take the last ids below those of the session, so that they precede every
 * process, and are the same for a collector that takes over. */
static void describe_host(struct collector *collector)
{
    enum { HOST_ID = GT_FIRST_DYNAMIC_ID - 2, BOOT_ID };
    _Static_assert((int)GT_FN_COUNT <= HOST_ID, "the functions' ids have run out");
    struct gt_host host = gt_this_host();
    struct gt_record name = {.kind = GT_STRING, .id = HOST_ID, .size = (uint32_t)strlen(host.name)};
    struct gt_record boot = {.kind = GT_STRING, .id = BOOT_ID, .size = (uint32_t)strlen(host.boot)};
    gt_writer_define(&collector->archive.writer, &name, host.name);
    gt_writer_define(&collector->archive.writer, &boot, host.boot);
    collector->process_template = (struct gt_process){.record.kind = GT_PROCESS,
                                                      .capture = collector->page->settings.capture,
                                                      .host = HOST_ID,
                                                      .boot = BOOT_ID,
                                                      .wall_offset = host.wall_offset,
                                                      .wall_error = host.wall_error};
}

static void define_process(struct collector *collector, const struct gt_watched_guest *guest)
{
    const struct gt_process_page *page = guest->page;
    struct gt_process process = collector->process_template;
    process.record.id = guest->store.process;
    process.record.begin = process.record.end = page->begin_ns;
    process.record.size = page->command_size % sizeof page->command;
    process.pid = page->pid;
    process.parent_pid = page->parent_pid;
    process.rank = page->rank;
    gt_writer_define(&collector->archive.writer, &process.record, page->command);
}

static void attach(void *context, const char *name)
{
    struct collector *collector = context;
    uint32_t id = (uint32_t)strtoul(name + strlen(GT_PROCESS_FILE_PREFIX), NULL, 10);
    for (size_t i = 0; i < collector->guests.count; i++)
        if (collector->guests.items[i]->store.process == id)
            return;
    int fd = openat(collector->session->folder, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    struct gt_watched_guest *guest = fd < 0 ? NULL : gt_guest_attach(&collector->archive, fd, id);
    collector->must_scan |= !guest;
    if (!guest)
        return;
    *GT_PUSH(&collector->guests) = guest;
    define_process(collector, guest);
    bool is_listed;
    int32_t rank = guest->page->rank;
    guest->store.keeps_totals_only =
        rank >= 0 && gt_find_rank(collector->plan.detail_ranks, rank, &is_listed) && !is_listed;
}

static void attach_new_guests(struct collector *collector)
{
    collector->announced = collector->page->processes_announced;
    collector->must_scan = false;
    gt_each_entry(collector->session->folder, GT_PROCESS_FILE_PREFIX, attach, collector);
}

static double drain_all(struct collector *collector)
{
    if (collector->announced != collector->page->processes_announced)
        attach_new_guests(collector);
    double fullest = 0;
    for (size_t i = 0; i < collector->guests.count; i++) {
        double fill = gt_guest_drain(collector->guests.items[i]);
        fullest = GT_MAX(fullest, fill);
    }
    collector->page->heartbeat++;
    return fullest;
}

/* The launcher knows how its program ended, and a recent kernel how any process did. */
static void explain_ends(struct collector *collector)
{
    for (size_t i = 0; i < collector->departed.count; i++) {
        struct departed *departed = &collector->departed.items[i];
        struct gt_record *state = &departed->state.record;
        bool is_program = departed->pid == collector->page->program_pid;
        int status = collector->page->program_status;
        if (!departed->is_explained &&
            (is_program ||
             (departed->exit_watch >= 0 && gt_read_exit(departed->exit_watch, &status)))) {
            departed->is_explained = true;
            state->type = WIFSIGNALED(status) ? GT_KILLED : GT_VANISHED;
            state->result = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
            gt_write_state(&collector->archive, departed->process, &departed->state);
            departed->trace_size = collector->archive.writer.file.size;
        }
        if (departed->exit_watch >= 0 &&
            (departed->is_explained || gt_now_ns() > state->end + EXIT_PATIENCE)) {
            close(departed->exit_watch);
            departed->exit_watch = -1;
        }
    }
}

static void see_off(struct collector *collector, struct gt_watched_guest *guest)
{
    struct gt_store *store = &guest->store;
    gt_guest_drain(guest);
    gt_guest_note_end(guest, collector->session->folder);

    gt_guest_flush(guest);
    gt_guest_snapshot(guest, true);
    gt_guest_remove_files(guest, collector->session->folder);
    bool is_explained = store->state.record.type != GT_VANISHED;
    *GT_PUSH(&collector->departed) =
        (struct departed){store->process, guest->pid,   guest->exit_watch,
                          is_explained,   store->state, collector->archive.writer.file.size};
    guest->exit_watch = -1;
    gt_guest_detach(guest);
}

static void flush_all(struct collector *collector, bool is_requested)
{
    uint64_t now = gt_now_ns();
    bool wants_snapshot = is_requested || now >= collector->snapshot_at;
    if (collector->must_scan)
        attach_new_guests(collector);

    size_t kept = 0;
    for (size_t i = 0; i < collector->guests.count; i++) {
        struct gt_watched_guest *guest = collector->guests.items[i];
        if (gt_guest_has_ended(guest)) {
            see_off(collector, guest);
            continue;
        }
        if (wants_snapshot)
            gt_guest_drain(guest);
        gt_guest_flush(guest);
        if (wants_snapshot)
            gt_guest_snapshot(guest, is_requested);
        collector->guests.items[kept++] = guest;
    }
    collector->guests.count = kept;
    explain_ends(collector);
    gt_store_readings(&collector->own);
    gt_store_new_losses(&collector->own, collector->page->lost, collector->page->lost_stored,
                        &collector->losses_seen_at);
    gt_store_flush(&collector->own);
    gt_writer_flush_definitions(&collector->archive.writer);
    struct gt_file_writer *file = &collector->archive.writer.file;
    if (is_requested)
        gt_file_settle(file);
    else if (file->backlog)
        gt_backlog_hurry(file->backlog);
    gt_archive_read_clock(&collector->archive);
    collector->flush_at = now + FLUSH_INTERVAL;
    if (wants_snapshot)
        collector->snapshot_at = now + SNAPSHOT_INTERVAL;
}

/* The session's holds change before the scan, so a process that the scan misses reads them. */
static void change_holds(struct collector *collector, uint32_t set, uint32_t cleared)
{
    collector->page->holds = (collector->page->holds | set) & ~cleared;
    attach_new_guests(collector);
    for (size_t i = 0; i < collector->guests.count; i++) {
        atomic_fetch_or(&collector->guests.items[i]->page->capture, set);
        atomic_fetch_and(&collector->guests.items[i]->page->capture, ~cleared);
    }
    gt_store_note(&collector->own, set ? GT_NOTE_STOPPED : GT_NOTE_STARTED, "");
    collector->stopped_at = set ? gt_now_ns() : 0;
    collector->was_ever_on |= !set;
}

static void follow_schedule(struct collector *collector, uint64_t now)
{
    uint64_t begin = collector->plan.begin_ns;
    struct gt_phase phase = gt_phase_at(&collector->plan, now - begin);
    if (collector->page->was_ordered)
        phase = (struct gt_phase){false, UINT64_MAX};
    if (phase.is_on != !(collector->page->holds & GT_HOLD_STOPPED))
        change_holds(collector, phase.is_on ? 0 : GT_HOLD_STOPPED,
                     phase.is_on ? GT_HOLD_STOPPED : 0);
    collector->change_at = phase.until < UINT64_MAX - begin ? begin + phase.until : 0;
}

static void follow_orders(struct collector *collector, uint64_t now)
{
    struct gt_session_page *page = collector->page;
    collector->requests_taken = page->requests;
    enum gt_order order = page->order ? atomic_exchange(&page->order, GT_NO_ORDER) : GT_NO_ORDER;
    bool starts = order == GT_ORDER_START;
    if (order) {
        page->was_ordered = true;
        change_holds(collector, starts ? 0 : GT_HOLD_STOPPED,
                     starts ? GT_HOLD_STOPPED | GT_HOLD_PAUSED : 0);
        collector->change_at =
            starts && collector->plan.duration_ns ? now + collector->plan.duration_ns : 0;
    } else if (collector->change_at && now >= collector->change_at) {
        follow_schedule(collector, now);
    }
}

/* The window that a stop ends includes the work that was launched in it. */
static bool awaits_stopped_work(const struct collector *collector, uint64_t now)
{
    if (!collector->stopped_at || now > collector->stopped_at + STOP_PATIENCE)
        return false;
    for (size_t i = 0; i < collector->guests.count; i++)
        if (collector->guests.items[i]->store.open_work &&
            !gt_guest_has_ended(collector->guests.items[i]))
            return true;
    return now < collector->stopped_at + STOP_GRACE;
}

/* On success nobody can join any more. */
static bool try_to_end(struct collector *collector)
{
    if (collector->guests.count || !gt_try_lock(collector->session->fd))
        return false;
    attach_new_guests(collector);
    flush_all(collector, false);
    if (!collector->guests.count) {
        /* Nobody takes over a closed recording, so nothing may be left to write. */
        gt_file_settle(&collector->archive.writer.file);
        collector->page->closed = true;
        return true;
    }
    flock(collector->session->fd, LOCK_UN);
    return false;
}

static void serve(struct collector *collector, uint32_t requests)
{
    collector->page->requests_served = requests;
    gt_futex_wake(&collector->page->requests_served);
}

static void nap(struct collector *collector, uint64_t ns)
{
    struct gt_session_page *page = collector->page;
    uint64_t now = gt_now_ns(), timer = collector->change_at;
    if (timer)
        ns = GT_MIN(ns, GT_MAX(timer, now + 1) - now);
    if (ns < WAKEABLE_NAP) {
        gt_sleep_ns(ns);
        return;
    }
    page->collector_asleep = 1;
    if (page->requests == collector->requests_taken &&
        page->processes_announced == collector->announced)
        gt_futex_wait(&page->collector_asleep, 1, ns);
    page->collector_asleep = 0;
}

static void run(struct collector *collector)
{
    struct gt_writer *writer = &collector->archive.writer;
    uint64_t nap_ns = WAKEABLE_NAP;
    for (uint64_t before = gt_now_ns(), now = before;; before = now, now = gt_now_ns()) {
        follow_orders(collector, now);
        double fullest = drain_all(collector);
        bool is_asked = collector->requests_taken != collector->page->requests_served;
        bool can_answer = is_asked && !awaits_stopped_work(collector, now);
        if (can_answer || now >= collector->flush_at || gt_writer_segment_is_due(writer, now)) {
            flush_all(collector, can_answer);
            if (try_to_end(collector))
                return;
            if (can_answer)
                serve(collector, collector->requests_taken);
            if (gt_writer_segment_is_due(writer, now))
                gt_writer_end_segment(writer);
        }
        nap_ns = GT_MIN(2 * nap_ns, is_asked ? WAKEABLE_NAP : LONGEST_NAP);
        if (fullest > 0)
            nap_ns = GT_MIN(nap_ns,
                            (uint64_t)((double)(now - before) * GT_MIN(FILL_PER_NAP / fullest, 2)));
        nap_ns = GT_MAX(nap_ns, SHORTEST_NAP);
        if (fullest < FILL_PER_NAP)
            nap(collector, nap_ns);
    }
}

static void warn(struct collector *collector, char *text)
{
    gt_store_note(&collector->own, GT_NOTE_WARNING, text);
    free(text);
}

static void explain_empty_selections(struct collector *collector)
{
    const struct gt_session_page *page = collector->page;
    const struct gt_settings *settings = &page->settings;
    if (settings->kernel_pattern[0] && !(page->matches & GT_MATCHED_KERNEL))
        warn(collector, gt_format("--kernel '%.*s' matched no kernel", GT_MAX_PATTERN,
                                  settings->kernel_pattern));
    if (settings->range_name[0] && !(page->matches & GT_MATCHED_RANGE))
        warn(collector,
             gt_format("--range '%.*s' matched no range", GT_MAX_PATTERN, settings->range_name));
    if (settings->capture & GT_CAPTURE_OPERATORS && !(page->matches & GT_MATCHED_OPERATOR))
        warn(collector, gt_format("--torch saw no work launched by a PyTorch operator"));
    if (collector->change_at && page->holds & GT_HOLD_STOPPED && !collector->was_ever_on)
        warn(collector, gt_format("the program ended before the delay had passed"));
    else if (page->holds & GT_HOLD_PAUSED && !collector->archive.operations)
        warn(collector, gt_format("capture was --paused, and nothing ran after a gputap start, "
                                  "roctxProfilerResume or cudaProfilerStart"));
}

static void close_trace(struct collector *collector)
{
    struct gt_writer *writer = &collector->archive.writer;
    gt_writer_begin_end(writer);
    if (writer->file.failure || collector->page->unwritten) {
        uint64_t kept_size = writer->file.size;
        errno = writer->file.failure ? writer->file.failure : EIO;
        char *reason = gt_format("cannot write the trace: %m");
        gt_store_loss(&collector->own, GT_LOST_NOT_WRITTEN, collector->page->unwritten,
                      collector->losses_seen_at, reason);
        gt_store_flush(&collector->own);
        free(reason);
        for (size_t i = 0; i < collector->departed.count; i++)
            if (collector->departed.items[i].trace_size >= kept_size)
                gt_write_state(&collector->archive, collector->departed.items[i].process,
                               &collector->departed.items[i].state);
    }
    if (collector->page->has_lost_backlog)
        gt_store_loss(&collector->own, GT_LOST_NOT_WRITTEN, 0, collector->plan.begin_ticks,
                      "what a dead collector had left could not be written");
    if (collector->must_scan)
        gt_store_loss(&collector->own, GT_LOST_NO_RESOURCES, 0, collector->plan.begin_ticks,
                      "the collector could not open a process's rings");
    explain_empty_selections(collector);
    if (collector->page->settings.capture & GT_CAPTURE_STACKS)
        gt_define_sources(&collector->own, collector->page);
    gt_store_flush(&collector->own);
    gt_writer_close(writer, collector->page->next_definition);
}

void gt_collect(struct gt_session *session, int trace, gt_trace_fn *when_closed)
{
    struct collector *collector = gt_zeroed(1, sizeof *collector);
    struct gt_archive *archive = &collector->archive;
    collector->session = session;
    collector->page = session->page;
    collector->plan = session->page->plan;
    collector->plan.output[PATH_MAX - 1] = '\0';
    collector->plan.detail_ranks[GT_MAX_PATTERN - 1] = '\0';
    const struct gt_plan *plan = &collector->plan;
    if (trace < 0)
        trace = gt_reopen_output(plan->output, plan->recording);
    /* With the trace gone, the rings are still drained, so that the program does not wait. */
    if (trace < 0 && errno == ENOENT)
        trace = open("/dev/null", O_WRONLY | O_CLOEXEC);
    archive->writer = (struct gt_writer){.path = plan->output,
                                         .retention = {plan->keep_ns, plan->keep_bytes},
                                         .define_function = define_function,
                                         .segment_begin_ns = gt_now_ns()};
    if (trace >= 0 && !gt_backlog_replay(session->folder, trace))
        session->page->has_lost_backlog = true;
    struct gt_error error;
    if (!gt_file_open(&archive->writer.file, trace, plan->recording, &error)) {
        /* The rings stay as they are for the next collector. */
        free(collector);
        return;
    }
    archive->writer.file.unwritten = &session->page->unwritten;
    archive->writer.file.backlog = gt_backlog_open(session->folder, &session->page->heartbeat);
    archive->next_definition = &session->page->next_definition;
    archive->counts_cycles = session->page->counts_cycles;
    gt_clock_add(&archive->host_clock, plan->begin_ticks, plan->begin_ns,
                 archive->counts_cycles ? 0 : GT_SECOND, 0);
    collector->own.archive = archive;
    collector->losses_seen_at = plan->begin_ticks;
    /* A guest that started us needs a moment to join. */
    collector->flush_at = gt_now_ns() + (plan->launcher_pid ? FLUSH_INTERVAL : GT_SECOND);
    describe_host(collector);
    collector->change_at = plan->period_count && !session->page->was_ordered ? plan->begin_ns : 0;
    attach_new_guests(collector);

    /* What recovers a dead recording must not add the present to it. */
    if (!session->page->heartbeat || (plan->launcher_pid && plan->launcher_pid == getppid()))
        gt_start_sampler(session->page);
    run(collector);
    gt_stop_sampler(&collector->own);
    close_trace(collector);
    gt_session_remove(session);
    if (when_closed)
        when_closed(plan->output);
    serve(collector, collector->page->requests + INT16_MAX);
    gt_store_free(&collector->own);
    free(collector->guests.items);
    free(collector->departed.items);
    free(collector);
}
