/* A program that is its own tool, and uses the API in the ways that it should not. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <assert.h>
#include <gputap/gputap.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 4, CALLS = 50000 };

static cl_platform_id platform;
static gputap_tool_id tool;
static atomic_long seen, finalized;

static void call(void)
{
    size_t size;
    assert(!clGetPlatformInfo(platform, CL_PLATFORM_NAME, 0, NULL, &size));
}

static void finalize(gputap_tool_id id, void *data)
{
    (void)data;
    assert(gputap_finalize(id) == GPUTAP_FINALIZED && gputap_flush() == GPUTAP_OK);
    finalized++;
}

static void count_batch(const struct gputap_event *const *events, size_t count, void *data)
{
    (void)events, (void)data;
    assert(!finalized);
    seen += (long)count;
}

static void meddle(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                   void *data)
{
    (void)slot, (void)data;
    struct gputap_argument result;
    struct {
        cl_platform_id platform;
        cl_platform_info name;
        size_t size;
        void *value, *size_out;
    } arguments;
    assert(gputap_copy_arguments(event, &arguments, sizeof arguments) == sizeof arguments);
    assert(arguments.platform == platform && arguments.name == CL_PLATFORM_NAME);
    assert(gputap_argument(event, GPUTAP_RETURN_VALUE, &result) ==
           (phase == GPUTAP_EXIT ? GPUTAP_OK : GPUTAP_WRONG_PLACE));
    call();
    assert(gputap_flush() == GPUTAP_OK);
    if (++seen == 6)
        assert(gputap_finalize(tool) == GPUTAP_OK && finalized == 1);
}

static void meddle_later(const struct gputap_event *const *events, size_t count, void *data)
{
    struct gputap_argument argument;
    count_batch(events, count, data);
    call();
    assert(gputap_argument(events[0], 0, &argument) == GPUTAP_WRONG_PLACE);
    assert(gputap_flush() == GPUTAP_WRONG_PLACE);
    assert(gputap_finalize(tool) == GPUTAP_OK && !finalized);
}

static gputap_subscription_id begin(struct gputap_subscription request)
{
    gputap_subscription_id id;
    seen = finalized = 0;
    request.size = sizeof request;
    request.kinds = GPUTAP_CALL;
    assert(!gputap_register(&(struct gputap_tool){sizeof(struct gputap_tool), .finalize = finalize},
                            &tool));
    assert(!gputap_subscribe(tool, &request, &id) && !gputap_start(id));
    return id;
}

static void *call_often(void *unused)
{
    for (int i = 0; i < CALLS; i++)
        call();
    return unused;
}

static void check_bad_arguments(gputap_subscription_id id)
{
    struct gputap_subscription request = {sizeof request, GPUTAP_MEMORY, .on_batch = count_batch};
    gputap_subscription_id other;
    struct gputap_argument argument;
    assert(gputap_subscribe(tool, &request, &other) == GPUTAP_TOO_LATE);
    assert(gputap_subscribe(tool + 1, &request, &other) == GPUTAP_INVALID);
    assert(gputap_subscribe(tool, NULL, &other) == GPUTAP_INVALID);
    assert(gputap_subscribe(tool, &request, NULL) == GPUTAP_INVALID);
    assert(gputap_register(NULL, NULL) == GPUTAP_INVALID);
    assert(gputap_register(&(struct gputap_tool){.size = 1}, NULL) == GPUTAP_INVALID);
    assert(gputap_start(0) == GPUTAP_INVALID && gputap_stop(id + 1) == GPUTAP_INVALID);
    assert(gputap_select(id, GPUTAP_COPY, 0, 1) == GPUTAP_INVALID);
    assert(gputap_select(id, GPUTAP_CALL, 1 << 20, 1) == GPUTAP_INVALID);
    assert(gputap_pop_external(tool, NULL) == GPUTAP_INVALID);
    assert(gputap_argument(NULL, 0, &argument) == GPUTAP_INVALID);
    assert(!gputap_argument_text(NULL, 0) && !gputap_copy_arguments(NULL, NULL, 0));
    assert(!gputap_function(GPUTAP_OPENCL, NULL) && !gputap_device(1000));
}

int main(void)
{
    gputap_subscription_id id = begin((struct gputap_subscription){.on_batch = count_batch});
    assert(!clGetPlatformIDs(1, &platform, NULL) && !gputap_flush());
    check_bad_arguments(id);

    seen = 0;
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, call_often, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert(!gputap_stop(id));
    call();
    assert(!gputap_flush() && seen == THREADS * CALLS && !gputap_lost());
    assert(!gputap_start(id));
    call();
    assert(!gputap_finalize(tool) && seen == THREADS * CALLS + 1 && finalized == 1);
    assert(gputap_start(id) == GPUTAP_FINALIZED &&
           gputap_push_external(tool, 1) == GPUTAP_FINALIZED);

    begin((struct gputap_subscription){.on_event = meddle});
    for (int i = 0; i < 5; i++)
        call();
    assert(seen == 6 && finalized == 1);

    begin((struct gputap_subscription){.on_batch = meddle_later});
    call();
    while (!finalized)
        gputap_flush();
    call();
    assert(!gputap_flush() && seen == 1);
    puts("ok");
}
