/* A tool that writes what it sees to NAME-PID.jsonl. "now" takes callbacks and "later" batches.
 * WITNESS_now and WITNESS_later may hold: KINDS APIS FUNCTION, where FUNCTION is the only one. */
#include "show.h"

#include <gputap/gputap.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static FILE *file;
static pid_t owner;
static long open_events;

static void begin_line(void)
{
    pthread_mutex_lock(&lock);
    if (owner != getpid()) {
        char path[64];
        snprintf(path, sizeof path, NAME "-%d.jsonl", owner = getpid());
        file = fopen(path, "w");
    }
    fputc('{', file);
}

static void end_line(void)
{
    fputs("}\n", file);
    fflush(file);
    pthread_mutex_unlock(&lock);
}

static void on_event(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                     void *data)
{
    (void)data;
    __atomic_add_fetch(&open_events, phase == GPUTAP_ENTER ? 1 : -1, __ATOMIC_RELAXED);
    if (phase == GPUTAP_ENTER) {
        *slot += (uint64_t)gettid();
        return;
    }
    begin_line();
    SHOW("entered_on", *slot);
    struct gputap_argument argument;
    for (uint32_t i = 0; gputap_argument(event, i, &argument) == GPUTAP_OK; i++)
        show_argument(file, argument.name, gputap_argument_text(event, i));
    show(file, event);
    end_line();
}

static void on_batch(const struct gputap_event *const *events, size_t count, void *data)
{
    (void)data;
    for (size_t i = 0; i < count; i++) {
        begin_line();
        show(file, events[i]);
        end_line();
    }
}

static void initialize(gputap_tool_id tool, void *data)
{
    (void)data;
    struct gputap_subscription request = {.size = sizeof request,
                                          .kinds = GPUTAP_ALL_KINDS,
                                          .on_event = strcmp(NAME, "now") == 0 ? on_event : NULL,
                                          .on_batch = on_batch};
    char only[64] = "", *wish = getenv("WITNESS_" NAME);
    if (wish)
        sscanf(wish, "%u %u %63s", &request.kinds, &request.apis, only);
    gputap_subscription_id id;
    if (gputap_subscribe(tool, &request, &id) ||
        (*only && (gputap_select(id, GPUTAP_CALL, GPUTAP_ALL_OPERATIONS, 0) ||
                   gputap_select(id, GPUTAP_CALL, gputap_function(GPUTAP_NO_API, only), 1))) ||
        gputap_push_external(tool, strlen(NAME)) || gputap_start(id))
        abort();
}

static void finalize(gputap_tool_id tool, void *data)
{
    (void)tool, (void)data;
    begin_line();
    fprintf(file, "\"kind\":0,\"open\":%ld,\"lost\":%" PRIu64, open_events, gputap_lost());
    end_line();
}

const struct gputap_tool *gputap_configure(void)
{
    static const struct gputap_tool tool = {
        .size = sizeof tool, .initialize = initialize, .finalize = finalize};
    return &tool;
}
