/* Prints an event as the inside of a JSON object. */
#include <gputap/events.h>
#include <inttypes.h>
#include <stdio.h>

static inline void show_text(FILE *file, const char *key, const char *text)
{
    fprintf(file, "\"%s\":\"", key);
    for (; text && *text; text++)
        fprintf(file, *text == '"' || *text == '\\' || *text < ' ' ? "\\u%04x" : "%c",
                (unsigned char)*text);
    fputs("\",", file);
}

static inline void show_argument(FILE *file, const char *name, const char *text)
{
    char key[128];
    snprintf(key, sizeof key, ".%s", name);
    show_text(file, key, text);
}

#define SHOW(key, value) fprintf(file, "\"" key "\":%" PRIu64 ",", (uint64_t)(value))

static inline void show(FILE *file, const struct gputap_event *event)
{
    show_text(file, "name", event->name);
    SHOW("kind", event->kind), SHOW("operation", event->operation), SHOW("api", event->api);
    SHOW("flags", event->flags), SHOW("process", event->process), SHOW("thread", event->thread);
    SHOW("begin", event->begin), SHOW("end", event->end), SHOW("launched", event->launched);
    SHOW("id", event->id), SHOW("call", event->call), SHOW("parent", event->parent);
    SHOW("external", event->external), SHOW("stream", event->stream);
    show_text(file, "device", event->device ? event->device->identity : "");
    if (event->kind == GPUTAP_KERNEL) {
        show_text(file, "symbol", event->kernel.symbol->name);
        SHOW("handle", event->kernel.symbol->handle);
        SHOW("grid", event->kernel.grid[0]), SHOW("block", event->kernel.block[0]);
    } else if (event->kind == GPUTAP_COPY) {
        SHOW("bytes", event->copy.bytes), SHOW("target", event->copy.target_address);
    } else if (event->kind == GPUTAP_MEMORY) {
        SHOW("bytes", event->memory.bytes);
    }
    fprintf(file, "\"result\":%d", event->result);
}
