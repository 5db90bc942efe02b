/* gputap top, which follows the end of a growing trace. It asks nothing of the collector or the
 * program. */
#include "analyze/live.h"
#include "cli/cli.h"
#include "cli/screen.h"
#include "collect/find.h"

enum { INTERVAL, COUNT, JSON };
enum { PLAIN_ROWS = 10 };

/* The collector writes every 200 ms, and CUDA's records are late by a little more. */
static const uint64_t LAG = 500 * GT_MILLISECOND;
static const uint64_t LEAST_INTERVAL = 100 * GT_MILLISECOND, MOST_INTERVAL = 3600 * GT_SECOND;
static const uint64_t PATIENCE = 3 * GT_SECOND;

struct watch {
    struct gt_session session;
    char *path;
    uint64_t interval, views;
    bool json;
    json_object *view; /* the latest */
    struct gt_bookmark bookmark;
    uint32_t heartbeat;
    uint64_t heard_at;
};

static const char *capture_of(struct watch *watch, uint64_t now)
{
    const struct gt_session_page *page = watch->session.page;
    if (!watch->heard_at || watch->heartbeat != page->heartbeat)
        watch->heard_at = now;
    watch->heartbeat = page->heartbeat;
    return now - watch->heard_at > PATIENCE ? "stalled"
           : page->holds & GT_HOLD_STOPPED  ? "stopped"
           : page->holds & GT_HOLD_PAUSED   ? "paused"
                                            : "on";
}

static json_object *look(struct watch *watch, struct gt_error *error)
{
    uint64_t now = gt_now_ns(), begin = watch->session.page->plan.begin_ns;
    uint64_t to = GT_MAX(now - GT_MIN(now, LAG), begin + 1);
    uint64_t from = to - GT_MIN(to - begin, watch->interval);
    struct gt_trace *trace = gt_trace_open_from(watch->path, watch->bookmark, error);
    if (!trace)
        return NULL;
    json_object *view = gt_live_view(trace, from, to, watch->view);
    json_object_put(watch->view);
    watch->view = view;
    gt_put_text(view, "trace", watch->path);
    gt_put_text(view, "capture", capture_of(watch, now));
    gt_put_number(view, "elapsed_ns", now - begin);
    gt_put_flag(view, "has_totals_only", *watch->session.page->plan.detail_ranks);
    watch->bookmark = gt_trace_bookmark(trace, from);
    gt_trace_close(trace);
    return view;
}

/* Gives each table as many rows as let all of them fit. */
static void draw(const json_object *view)
{
    size_t height = gt_screen_height();
    for (size_t rows = height, lines = SIZE_MAX; lines > height && rows; rows--) {
        char *text;
        size_t size;
        FILE *out = gt_allocated(open_memstream(&text, &size));
        gt_print_live_view(&(struct gt_page){.out = out, .most_rows = rows}, view);
        gt_allocated(fclose(out) ? NULL : text);
        lines = 0;
        for (size_t i = 0; i < size; i++)
            lines += text[i] == '\n';
        if (lines <= height || rows == 1)
            gt_screen_draw(text);
        free(text);
    }
}

static void print(const struct watch *watch, json_object *view)
{
    if (watch->json) {
        gt_print_json(stdout, view);
    } else {
        gt_print_live_view(&(struct gt_page){.out = stdout, .most_rows = PLAIN_ROWS}, view);
        putchar('\n');
    }
}

static int follow(struct watch *watch)
{
    bool on_screen = !watch->json && !watch->views && gt_screen_open();
    bool goes_on = true, failed = false;
    struct gt_error error;
    for (uint64_t shown = 1; goes_on && !watch->session.page->closed; shown++) {
        uint64_t next = gt_now_ns() + watch->interval;
        json_object *view = look(watch, &error);
        if ((failed = !view))
            break;
        on_screen ? draw(view) : print(watch, view);
        goes_on = shown != watch->views && !fflush(stdout);
        uint64_t rest = next - GT_MIN(next, gt_now_ns());
        if (goes_on && on_screen)
            goes_on = gt_screen_wait(rest);
        else if (goes_on)
            gt_sleep_ns(rest);
    }
    if (on_screen)
        gt_screen_close();
    if (goes_on && !failed)
        gt_inform("the recording has ended; the trace is %s", watch->path);
    return failed ? gt_failure("%s", error.text) : EXIT_SUCCESS;
}

/* 0 unless the text is a number from 1 to INT32_MAX. */
static long positive(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    return number > 0 && number <= INT32_MAX && !*end ? number : 0;
}

static int run(const char *const *values, char **operands, size_t count)
{
    struct watch watch = {.interval = GT_SECOND, .json = values[JSON]};
    if (count != 1 || !positive(operands[0]))
        return gt_usage_error(
            "top needs one process id: that of gputap record, or of a process under it");
    if (values[INTERVAL] && !gt_parse_time("interval", values[INTERVAL], &watch.interval))
        return GT_EXIT_USAGE;
    if (watch.interval < LEAST_INTERVAL || watch.interval > MOST_INTERVAL)
        return gt_usage_error("--interval takes 100ms to 1h, not %s", values[INTERVAL]);
    if (values[COUNT] && !(watch.views = (uint64_t)positive(values[COUNT])))
        return gt_usage_error("--count takes a number from 1, not '%s'", values[COUNT]);
    struct gt_error error;
    if (!gt_find_session(&watch.session, (pid_t)positive(operands[0]), &error))
        return gt_failure("%s", error.text);
    watch.path = gt_format("%.*s", PATH_MAX, watch.session.page->plan.output);
    int status = follow(&watch);
    json_object_put(watch.view);
    free(watch.path);
    gt_session_close(&watch.session);
    return status;
}

static const struct gt_option OPTIONS[] = {
    [INTERVAL] = {"interval", 'd', "TIME", "the time that each view covers (default 1s)"},
    [COUNT] = {"count", 'n', "N", "print N views one after another, and end"},
    [JSON] = {"json", 0, NULL, "print each view as JSON"},
};

const struct gt_command gt_top_command = {
    .name = "top",
    .operands = "PID",
    .summary = "Watch the devices, kernels and workers of a running recording.\nq quits.",
    .example = "gputap top 4711",
    .options = OPTIONS,
    .option_count = GT_COUNT(OPTIONS),
    .run = run,
};
