/* gputap start, stop and status, which act on a running recording. */
#include "analyze/activity.h"
#include "analyze/summary.h"
#include "cli/cli.h"
#include "collect/find.h"
#include "support/text.h"

#include <string.h>

#define PATIENCE (3 * GT_SECOND)

/* Finds the recording, and waits until its collector has obeyed and stored all it has. */
static bool reach(const char *command, char **operands, size_t count, enum gt_order order,
                  struct gt_session *session, int *failure)
{
    char *end = NULL;
    long pid = count == 1 ? strtol(operands[0], &end, 10) : 0;
    struct gt_error error;
    if (pid <= 0 || pid > INT32_MAX || *end) {
        *failure = gt_usage_error(
            "%s needs one process id: that of gputap record, or of a process under it", command);
    } else if (!gt_find_session(session, (pid_t)pid, &error)) {
        *failure = gt_failure("%s", error.text);
    } else if (gt_ask_collector(session->page, order, PATIENCE)) {
        return true;
    } else {
        session->page->order = GT_NO_ORDER;
        gt_session_close(session);
        *failure = gt_failure("the collector that records process %ld does not answer", pid);
    }
    return false;
}

static int give_order(const char *command, char **operands, size_t count, enum gt_order order)
{
    struct gt_session session;
    int failure;
    if (!reach(command, operands, count, order, &session, &failure))
        return failure;
    gt_inform("%s %.*s",
              order == GT_ORDER_START ? "capturing to" : "stopped; the capture so far is in",
              PATH_MAX, session.page->plan.output);
    gt_session_close(&session);
    return EXIT_SUCCESS;
}

static int start(const char *const *values, char **operands, size_t count)
{
    (void)values;
    return give_order("start", operands, count, GT_ORDER_START);
}

static int stop(const char *const *values, char **operands, size_t count)
{
    (void)values;
    return give_order("stop", operands, count, GT_ORDER_STOP);
}

static void print_status_json(struct gt_trace *trace, const char *path, const char *capture)
{
    json_object *status = gt_new_object();
    gt_put_text(status, "trace", path);
    gt_put_text(status, "capture", capture);
    gt_put_number(status, "lost", gt_trace_status(trace)->lost);
    gt_put(status, "processes", gt_activity_json(trace));
    gt_print_json(stdout, status);
    json_object_put(status);
}

static void print_status(struct gt_trace *trace, const char *path, const char *capture)
{
    char *name = gt_printable(path, strlen(path)), *contents = gt_describe_contents(trace);
    printf("Capture is %s.\n%s: %s\n", capture, name, contents);
    gt_print_activity(stdout, trace);
    free(contents);
    free(name);
}

static int status(const char *const *values, char **operands, size_t count)
{
    struct gt_session session;
    int failure;
    if (!reach("status", operands, count, GT_NO_ORDER, &session, &failure))
        return failure;
    uint32_t holds = session.page->holds;
    const char *capture = holds & GT_HOLD_STOPPED  ? "stopped"
                          : holds & GT_HOLD_PAUSED ? "paused"
                                                   : "on";
    char *path = gt_format("%.*s", PATH_MAX, session.page->plan.output);
    gt_session_close(&session);
    struct gt_error error;
    struct gt_trace *trace = gt_trace_open((const char *[]){path}, 1, &error);
    if (trace) {
        (values[0] ? print_status_json : print_status)(trace, path, capture);
        gt_trace_close(trace);
    }
    free(path);
    return trace ? EXIT_SUCCESS : gt_failure("%s", error.text);
}

const struct gt_command gt_start_command = {
    .name = "start",
    .operands = "PID",
    .summary =
        "Turn capture on in a running recording.\nPID is gputap record or any process under it.",
    .example = "gputap start $(pgrep -f serve.py | head -1)",
    .run = start,
};

const struct gt_command gt_stop_command = {
    .name = "stop",
    .operands = "PID",
    .summary = "Turn capture off, and wait until the trace has the work launched so far.\nThe "
               "program runs on.",
    .example = "gputap stop 4711 && gputap report trace.gputap",
    .run = stop,
};

const struct gt_command gt_status_command = {
    .name = "status",
    .operands = "PID",
    .summary = "Show what each process and thread of a running recording is doing.",
    .example = "gputap status 4711",
    .options = (const struct gt_option[]){{"json", 0, NULL, "print JSON"}},
    .option_count = 1,
    .run = status,
};
