/* Tools that run inside a HIP, HSA, CUDA or OpenCL program. Link with -lgputap.
 *
 * A tool subscribes to kinds of events, and gets them at once in a callback or later in batches.
 * Neither other tools nor a recording change what it sees. Every function may be called from any
 * thread, callbacks included. What a callback itself does with a runtime, no tool sees. */
#ifndef GPUTAP_GPUTAP_H
#define GPUTAP_GPUTAP_H

#include "events.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

enum gputap_status {
    GPUTAP_OK,
    GPUTAP_INVALID,     /* a null pointer, an unknown id or number, or a wrong size */
    GPUTAP_FINALIZED,   /* the tool has been finalized */
    GPUTAP_TOO_LATE,    /* a runtime has started without what this needs */
    GPUTAP_WRONG_PLACE, /* not in this callback, or only in one */
    GPUTAP_NO_ROOM      /* out of memory, or past 32 tools or 32 subscriptions */
};
const char *gputap_status_text(enum gputap_status status);

/* Tools. Ids are never 0 and never used again. */

typedef uint32_t gputap_tool_id;

struct gputap_tool {
    size_t size; /* sizeof (struct gputap_tool) */
    /* Both may be NULL. finalize runs once, after the last event: at exit, or in gputap_finalize.
     */
    void (*initialize)(gputap_tool_id tool, void *data);
    void (*finalize)(gputap_tool_id tool, void *data);
    void *data;
    /* The kinds that it may subscribe to after a runtime has started. With GPUTAP_CALL, later_apis
     * is as apis in gputap_subscription. */
    uint32_t later_kinds, later_apis;
};

/* A tool library defines this. It is called once if the library is preloaded, linked to the program
 * or named in GPUTAP_TOOLS, and may return NULL to stay out. */
const struct gputap_tool *gputap_configure(void);
/* The other way in. It copies the struct and calls initialize. id may be NULL. */
enum gputap_status gputap_register(const struct gputap_tool *tool, gputap_tool_id *id);
/* Stops the tool, delivers what has finished and calls finalize. From a callback that runs on the
 * delivering thread, this happens after the callback has returned. */
enum gputap_status gputap_finalize(gputap_tool_id tool);

/* Subscriptions. */

typedef uint32_t gputap_subscription_id;

enum gputap_phase { GPUTAP_ENTER, GPUTAP_EXIT };

#define GPUTAP_API_BIT(api) (UINT32_C(1) << (api))

struct gputap_subscription {
    size_t size;    /* sizeof (struct gputap_subscription) */
    uint32_t kinds; /* gputap_kind bits */
    uint32_t apis;  /* for calls: GPUTAP_API_BIT of each. 0 is HIP, the CUDA runtime and OpenCL */
    /* Each event enters and exits, and *slot, which starts as 0, is kept in between.
     * - Calls, ranges, memory and runtimes do both on the program's thread.
     * - Kernels and copies enter while they are submitted, and exit on the delivering thread when
     *   they have ended. Those that are only heard of afterwards do both there.
     * At the exit the event is complete. It and its name hold until the callback returns. */
    void (*on_event)(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                     void *data);
    /* Used if on_event is NULL. Gets complete events on the delivering thread: one of gputap's, or
     * one that flushes. No two threads deliver at once. */
    void (*on_batch)(const struct gputap_event *const *events, size_t count, void *data);
    void *data;
    /* If set, on_event may get calls whose begin and end are 0. That makes them much cheaper. */
    uint32_t untimed;
};

/* It starts stopped, with all operations selected. */
enum gputap_status gputap_subscribe(gputap_tool_id tool, const struct gputap_subscription *request,
                                    gputap_subscription_id *id);
#define GPUTAP_ALL_OPERATIONS UINT32_MAX
/* Turns an operation of one of the subscription's kinds on or off. */
enum gputap_status gputap_select(gputap_subscription_id id, enum gputap_kind kind,
                                 uint32_t operation, int on);
/* What entered before a stop still exits. */
enum gputap_status gputap_start(gputap_subscription_id id);
enum gputap_status gputap_stop(gputap_subscription_id id);
/* Returns when all that has ended is delivered, to every tool. It does not wait for the GPU. */
enum gputap_status gputap_flush(void);
/* How many operations the process has failed to see or to deliver. */
uint64_t gputap_lost(void);

/* Each tool has a stack of values on each thread. Its events there, and the work launched there,
 * carry the top one in external. popped may be NULL; an empty stack is GPUTAP_INVALID. */
enum gputap_status gputap_push_external(gputap_tool_id tool, uint64_t value);
enum gputap_status gputap_pop_external(gputap_tool_id tool, uint64_t *popped);

/* The arguments of the call whose on_event is running. */

struct gputap_argument {
    const char *name, *type;
    const void *value; /* where it lies */
    uint32_t size;
    uint32_t pointers;     /* how many levels of pointer its type has */
    uint32_t pointee_size; /* of what it points to; 0 for void and for opaque types */
    uint32_t alignment, pointee_alignment;
};
#define GPUTAP_RETURN_VALUE UINT32_MAX /* an index, for the exit phase */
/* Past the last index it answers GPUTAP_INVALID. */
enum gputap_status gputap_argument(const struct gputap_event *event, uint32_t index,
                                   struct gputap_argument *argument);
/* As gputap report prints it, or NULL. It holds until the thread asks for another. */
const char *gputap_argument_text(const struct gputap_event *event, uint32_t index);
/* Lays all arguments out as a C struct of them in order. Returns its size, and writes nothing if
 * that is more than room. */
size_t gputap_copy_arguments(const struct gputap_event *event, void *place, size_t room);
/* Goes through such a copy, at any time, until visit returns other than 0. The texts show what
 * pointers lead to as far as follows says; outputs are set once the call has succeeded. */
enum gputap_following { GPUTAP_FOLLOW_NOTHING, GPUTAP_FOLLOW_INPUTS, GPUTAP_FOLLOW_OUTPUTS_TOO };
enum gputap_status
gputap_visit_copy(uint32_t function, const void *copy, enum gputap_following follows,
                  int (*visit)(const struct gputap_argument *, const char *text, void *data),
                  void *data);

/* Names, devices and time. Strings and devices last as long as the process. */

/* Functions have the numbers from 1 up to the first that has no name. They differ by release. */
uint32_t gputap_function(enum gputap_api api, const char *name); /* GPUTAP_NO_API searches all */
enum gputap_api gputap_function_api(uint32_t function);
/* These give NULL for what is unknown. */
const char *gputap_operation_name(enum gputap_kind kind, uint32_t operation);
const char *gputap_kind_name(enum gputap_kind kind);
const char *gputap_api_name(enum gputap_api api);
/* The devices that the program's runtimes have found so far, from 0; NULL past the last. */
const struct gputap_device *gputap_device(uint32_t index);
uint64_t gputap_now(void);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
