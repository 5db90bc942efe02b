/* Calls and ranges, as roctracer's callbacks get them. */
#include "adapter.h"

#include <pthread.h>
#include <roctracer/roctracer_roctx.h>
#include <string.h>

enum { HIP_ARGUMENTS_AT = 16, HSA_RESULT_AT = 16, HSA_ARGUMENTS_AT = 24, DATA_BYTES = 4096 };
enum { MAX_ARGUMENTS = 32 };

/* A hip_api_data_t or hsa_api_data_t. These end with a pointer to phase_data, after a union whose
 * size differs by release, so every word holds that pointer until arguments overwrite it. */
union call_data {
    struct {
        uint64_t correlation_id;
        uint32_t phase;
    };
    uint64_t *words[DATA_BYTES / sizeof(uint64_t *)];
    char bytes[DATA_BYTES];
};

struct thread {
    uint64_t phase_data;
    union call_data hip, hsa;
};

/* How a plain struct of a function's arguments becomes roctracer's, which has room after some
 * pointers for what they point to. */
struct layout {
    bool allocates; /* its first argument gets an address, which clients read from that room */
    uint32_t count;
    struct move {
        uint16_t from, to, size;
    } moves[MAX_ARGUMENTS];
};

static _Thread_local struct thread *own __attribute__((tls_model("initial-exec")));
static pthread_key_t thread_end_key;
static const struct layout *_Atomic layouts[GT_MAX_FUNCTIONS];

static void free_thread(void *thread)
{
    own = NULL;
    free(thread);
}

static void create_key(void)
{
    pthread_key_create(&thread_end_key, free_thread);
}

static struct thread *new_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    own = malloc(sizeof *own);
    for (size_t i = 0; own && i < GT_COUNT(own->hip.words); i++)
        own->hip.words[i] = own->hsa.words[i] = &own->phase_data;
    pthread_setspecific(thread_end_key, own);
    return own;
}

static size_t aligned(size_t offset, size_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

static bool keeps_pointee(const struct gputap_event *event, const struct gputap_argument *argument)
{
    if (gt_domain_of(event->api) == ACTIVITY_DOMAIN_HIP_API)
        return argument->pointee_size;
    return !strcmp(event->name, "hsa_amd_memory_async_copy_rect") &&
           !strcmp(argument->name, "range");
}

static const struct layout *new_layout(const struct gputap_event *event)
{
    struct layout *layout = calloc(1, sizeof *layout);
    struct gputap_argument argument;
    size_t from = 0, to = 0;
    for (uint32_t i = 0; layout && i < MAX_ARGUMENTS && !gputap_argument(event, i, &argument);
         i++) {
        from = aligned(from, argument.alignment);
        to = aligned(to, argument.alignment);
        if (from != to)
            layout->moves[layout->count++] =
                (struct move){(uint16_t)from, (uint16_t)to, (uint16_t)argument.size};
        from += argument.size;
        to += argument.size;
        if (keeps_pointee(event, &argument))
            to = aligned(to, argument.pointee_alignment) + argument.pointee_size;
        layout->allocates |= !i && argument.pointers == 2 && strstr(event->name, "Malloc");
    }
    const struct layout *earlier = NULL;
    if (atomic_compare_exchange_strong(&layouts[event->operation], &earlier, layout))
        return layout;
    free(layout);
    return earlier;
}

static void copy_arguments(const struct gputap_event *event, const struct layout *layout,
                           char *place)
{
    gputap_copy_arguments(event, place, DATA_BYTES - HSA_ARGUMENTS_AT);
    for (const struct move *move = layout->moves + layout->count; move-- != layout->moves;) {
        if (move->size == sizeof(uint64_t))
            memmove(place + move->to, place + move->from, sizeof(uint64_t));
        else
            memmove(place + move->to, place + move->from, move->size);
    }
}

static void copy_hsa_result(const struct gputap_event *event, union call_data *data)
{
    struct gputap_argument result;
    if (!gputap_argument(event, GPUTAP_RETURN_VALUE, &result))
        memcpy(data->bytes + HSA_RESULT_AT, result.value, GT_MIN(result.size, sizeof(uint64_t)));
}

void gt_on_call(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                void *unused)
{
    (void)unused;
    activity_domain_t domain = gt_domain_of(event->api);
    uint32_t op = gt_op_of_function[event->operation] - 1U;
    const struct gt_listener *listener = gt_wishes[domain][op].listener;
    const struct layout *layout = layouts[event->operation];
    struct thread *thread = GT_LIKELY(own) ? own : new_thread();
    if (GT_UNLIKELY(!listener || !thread || (!layout && !(layout = new_layout(event)))))
        return;
    bool is_hip = domain == ACTIVITY_DOMAIN_HIP_API;
    union call_data *data = is_hip ? &thread->hip : &thread->hsa;
    char *arguments = data->bytes + (is_hip ? HIP_ARGUMENTS_AT : HSA_ARGUMENTS_AT);
    if (phase == GPUTAP_ENTER || data->correlation_id != event->id)
        copy_arguments(event, layout, arguments);
    if (phase == GPUTAP_EXIT && !is_hip)
        copy_hsa_result(event, data);
    if (GT_UNLIKELY(layout->allocates)) {
        void **words = (void **)arguments;
        words[1] = phase == GPUTAP_EXIT && !event->result && words[0] ? *(void **)words[0] : NULL;
    }
    data->correlation_id = event->id;
    data->phase = phase == GPUTAP_ENTER ? ACTIVITY_API_PHASE_ENTER : ACTIVITY_API_PHASE_EXIT;
    thread->phase_data = *slot;
    listener->callback(domain, op, data, listener->argument);
    *slot = thread->phase_data;
}

void gt_on_range(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                 void *unused)
{
    static const enum roctx_api_id_t ops[][2] = {
        [GPUTAP_PUSH_POP] = {ROCTX_API_ID_roctxRangePushA, ROCTX_API_ID_roctxRangePop},
        [GPUTAP_START_STOP] = {ROCTX_API_ID_roctxRangeStartA, ROCTX_API_ID_roctxRangeStop},
        [GPUTAP_MARK] = {ROCTX_API_ID_roctxMarkA, ROCTX_API_ID_NUMBER}};
    (void)slot, (void)unused;
    uint32_t op = ops[event->operation][phase];
    const struct gt_listener *listener = gt_wishes[ACTIVITY_DOMAIN_ROCTX][op].listener;
    roctx_api_data_t data = {.args.message = phase == GPUTAP_ENTER ? event->name : NULL,
                             .args.id = event->operation == GPUTAP_START_STOP ? event->id : 0};
    if (listener && event->api == GPUTAP_ROCTX)
        listener->callback(ACTIVITY_DOMAIN_ROCTX, op, &data, listener->argument);
}
