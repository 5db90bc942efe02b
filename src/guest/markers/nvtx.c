/* NVTX is a header library. Each module of a program has its own copy, which opens the library in
 * NVTX_INJECTION64_PATH at its first use and lets it fill in a table of functions. */
#include "base/hash.h"
#include "base/map.h"
#include "guest/markers/nvtx_abi.h"
#include "guest/markers/ranges.h"
#include "guest/origin.h"
#include "ring/environment.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <wchar.h>

#define INJECTION_VARIABLE "NVTX_INJECTION64_PATH"

/* Both a registered string and a domain. Equal texts give the same one, so that a program that
 * registers in a loop does not grow, and its modules agree on a domain. */
struct name {
    struct gt_domain domain; /* its name is set once it has been created as a domain */
    size_t size;
    char text[];
};

static struct gt_domain default_domain = {.api = GT_API_NVTX, .index = GT_NVTX_DOMAIN};
static pthread_mutex_t names_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map names;
static uint32_t next_domain = GT_FIRST_NAMED_DOMAIN;

static size_t encode_utf8(char *out, uint32_t code)
{
    if (code < 0x80) {
        *out = (char)code;
        return 1;
    }
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        code = 0xfffd;
    size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t at = size - 1; at; at--, code >>= 6)
        out[at] = (char)(0x80 | (code & 0x3f));
    *out = (char)(0xf00 >> size | code);
    return size;
}

/* UTF-8, whatever the program's locale. The caller frees it. NULL reads as an empty message. */
static char *narrow(const wchar_t *wide)
{
    if (!wide)
        return NULL;
    size_t length = wcsnlen(wide, GT_MAX_BYTES + 1), size = 0;
    int saved = errno;
    char *text = malloc(4 * length + 1);
    errno = saved;
    if (!text) {
        gt_lose_markers(GT_LOST_NO_RESOURCES, "the text of an NVTX marker or name");
        return NULL;
    }
    for (size_t at = 0; at < length; at++)
        size += encode_utf8(text + size, (uint32_t)wide[at]);
    text[size] = '\0';
    return text;
}

/* *converted is for the caller to free. */
static inline struct gt_message message_of(const struct gt_nvtx_attributes *event, char **converted)
{
    *converted = NULL;
    if (!event || event->size < sizeof *event || !event->message)
        return gt_message(NULL);
    const struct name *name = event->message;
    switch (event->message_type) {
    case GT_NVTX_NARROW: return gt_message(event->message);
    case GT_NVTX_WIDE: return gt_message(*converted = narrow(event->message));
    case GT_NVTX_REGISTERED: return (struct gt_message){name->text, name->size};
    default: return gt_message(NULL);
    }
}

static struct gt_nvtx_attributes event_of(int32_t type, const void *message)
{
    return (struct gt_nvtx_attributes){
        .size = sizeof(struct gt_nvtx_attributes), .message_type = type, .message = message};
}

static struct gt_domain *domain_of(struct name *handle)
{
    return handle ? &handle->domain : &default_domain;
}

static struct name *intern(const char *text, bool as_domain)
{
    struct gt_message message = gt_message(text);
    int saved = errno;
    pthread_mutex_lock(&names_lock);
    struct gt_map_entry *entry = gt_map_put(&names, gt_hash(0, message.text, message.size));
    struct name *name = entry ? entry->pointer : NULL;
    if (entry && !name) {
        entry->pointer = name = calloc(1, sizeof *name + message.size + 1);
        if (name) {
            name->size = message.size;
            memcpy(name->text, message.text, message.size);
        }
    }
    if (name && as_domain && !name->domain.name) {
        name->domain.api = GT_API_NVTX;
        name->domain.index = next_domain++;
        name->domain.name = name->text;
    }
    pthread_mutex_unlock(&names_lock);
    errno = saved;
    if (!name)
        gt_lose_markers(GT_LOST_NO_RESOURCES, "the text of an NVTX domain or registered string");
    return name;
}

static struct name *intern_wide(const wchar_t *wide, bool as_domain)
{
    char *text = narrow(wide);
    struct name *name = intern(text, as_domain);
    free(text);
    return name;
}

static struct name *create_domain(const char *text)
{
    return intern(text, true);
}

static struct name *create_domain_wide(const wchar_t *text)
{
    return intern_wide(text, true);
}

static struct name *register_string(const struct name *domain, const char *text)
{
    (void)domain;
    return intern(text, false);
}

static struct name *register_string_wide(const struct name *domain, const wchar_t *text)
{
    (void)domain;
    return intern_wide(text, false);
}

static void mark_in(struct name *domain, const struct gt_nvtx_attributes *event)
{
    char *converted;
    gt_mark(domain_of(domain), message_of(event, &converted));
    free(converted);
}

static uint64_t start_in(struct name *domain, const struct gt_nvtx_attributes *event)
{
    static _Atomic uint64_t last_id;
    uint64_t id = atomic_fetch_add_explicit(&last_id, 1, memory_order_relaxed) + 1;
    char *converted;
    gt_range_start(domain_of(domain), message_of(event, &converted), GT_ID_OF_NVTX, id);
    free(converted);
    return id;
}

static int push_in(struct name *domain, const struct gt_nvtx_attributes *event)
{
    char *converted;
    int level = gt_range_push(domain_of(domain), message_of(event, &converted));
    if (GT_UNLIKELY(converted))
        free(converted);
    return level;
}

static void end_in(const struct name *domain, uint64_t id)
{
    (void)domain;
    gt_range_stop(GT_ID_OF_NVTX, id);
}

static int pop_in(struct name *domain)
{
    return gt_range_pop(domain_of(domain));
}

static void mark_event(const struct gt_nvtx_attributes *event)
{
    mark_in(NULL, event);
}

static void mark(const char *text)
{
    gt_mark(&default_domain, gt_message(text));
}

static void mark_wide(const wchar_t *text)
{
    struct gt_nvtx_attributes event = event_of(GT_NVTX_WIDE, text);
    mark_in(NULL, &event);
}

static uint64_t start_event(const struct gt_nvtx_attributes *event)
{
    return start_in(NULL, event);
}

static uint64_t start(const char *text)
{
    struct gt_nvtx_attributes event = event_of(GT_NVTX_NARROW, text);
    return start_in(NULL, &event);
}

static uint64_t start_wide(const wchar_t *text)
{
    struct gt_nvtx_attributes event = event_of(GT_NVTX_WIDE, text);
    return start_in(NULL, &event);
}

static void end(uint64_t id)
{
    end_in(NULL, id);
}

static int push_event(const struct gt_nvtx_attributes *event)
{
    return push_in(NULL, event);
}

static int push(const char *text)
{
    return gt_range_push(&default_domain, gt_message(text));
}

static int push_wide(const wchar_t *text)
{
    struct gt_nvtx_attributes event = event_of(GT_NVTX_WIDE, text);
    return push_in(NULL, &event);
}

static int pop(void)
{
    return gt_range_pop(&default_domain);
}

static void name_thread(uint32_t thread, const char *text)
{
    if (text)
        gt_label(GT_LABEL_THREAD, thread, text);
}

static void name_device(int device, const char *text)
{
    if (text && device >= 0)
        gt_label(GT_LABEL_DEVICE, (uint64_t)device, text);
}

static void name_stream(uintptr_t stream, const char *text)
{
    if (text && gt_cuda_stream_number)
        gt_label(GT_LABEL_STREAM, gt_cuda_stream_number(stream), text);
}

static void name_thread_wide(uint32_t thread, const wchar_t *wide)
{
    char *text = narrow(wide);
    name_thread(thread, text);
    free(text);
}

static void name_device_wide(int device, const wchar_t *wide)
{
    char *text = narrow(wide);
    name_device(device, text);
    free(text);
}

static void name_stream_wide(uintptr_t stream, const wchar_t *wide)
{
    char *text = narrow(wide);
    name_stream(stream, text);
    free(text);
}

#define HANDLER(module, position, function)                                           \
    {                                                                                 \
        GT_NVTX_##module, GT_NVTX_##module##_##position, (gt_nvtx_function)(function) \
    }

/* NVTX turns the functions that are not here into no-ops. */
static const struct {
    enum gt_nvtx_module module;
    unsigned position;
    gt_nvtx_function function;
} handlers[] = {
    HANDLER(CORE, MARK_EX, mark_event),
    HANDLER(CORE, MARK, mark),
    HANDLER(CORE, MARK + 1, mark_wide),
    HANDLER(CORE, START_EX, start_event),
    HANDLER(CORE, START, start),
    HANDLER(CORE, START + 1, start_wide),
    HANDLER(CORE, END, end),
    HANDLER(CORE, PUSH_EX, push_event),
    HANDLER(CORE, PUSH, push),
    HANDLER(CORE, PUSH + 1, push_wide),
    HANDLER(CORE, POP, pop),
    HANDLER(CORE, NAME_THREAD, name_thread),
    HANDLER(CORE, NAME_THREAD + 1, name_thread_wide),
    HANDLER(CORE2, MARK, mark_in),
    HANDLER(CORE2, START, start_in),
    HANDLER(CORE2, END, end_in),
    HANDLER(CORE2, PUSH, push_in),
    HANDLER(CORE2, POP, pop_in),
    HANDLER(CORE2, REGISTER_STRING, register_string),
    HANDLER(CORE2, REGISTER_STRING + 1, register_string_wide),
    HANDLER(CORE2, CREATE_DOMAIN, create_domain),
    HANDLER(CORE2, CREATE_DOMAIN + 1, create_domain_wide),
    HANDLER(CUDA, NAME_DEVICE, name_device),
    HANDLER(CUDA, NAME_DEVICE + 1, name_device_wide),
    HANDLER(CUDA, NAME_STREAM, name_stream),
    HANDLER(CUDA, NAME_STREAM + 1, name_stream_wide),
    HANDLER(CUDART, NAME_DEVICE, name_device),
    HANDLER(CUDART, NAME_DEVICE + 1, name_device_wide),
    HANDLER(CUDART, NAME_STREAM, name_stream),
    HANDLER(CUDART, NAME_STREAM + 1, name_stream_wide),
};

static void lock_names(void)
{
    pthread_mutex_lock(&names_lock);
}

static void unlock_names(void)
{
    pthread_mutex_unlock(&names_lock);
}

static void guard_forks(void)
{
    pthread_atfork(lock_names, unlock_names, unlock_names);
}

/* NVTX serves one tool, and a program may name another or none. A tool that has been loaded shows
 * that there were calls. */
static __attribute__((destructor)) void admit_other_injection(void)
{
    const char *path = getenv(INJECTION_VARIABLE);
    if (!gt_capture_word() || (path && strstr(path, GT_GUEST_NAME)))
        return;
    if (path && *path && dlopen(path, RTLD_LAZY | RTLD_NOLOAD))
        gt_lose_markers(GT_LOST_NOT_UNDERSTOOD,
                        "NVTX markers, which went to the tool in " INJECTION_VARIABLE);
    else if (!(gt_capture_word() & GT_NOT_JOINED) && gt_ranges_wanted())
        gt_warn("NVTX markers may be missing: " INJECTION_VARIABLE " does not name gputap");
}

/* Returning 0 declines, after which the module's NVTX calls cost what they do untraced. */
GT_EXPORT int InitializeInjectionNvtx2(const void *(*export_table)(uint32_t id))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct gt_nvtx_callbacks *callbacks = export_table(GT_NVTX_CALLBACKS_EXPORT);
    if (!gt_ranges_wanted())
        return 0;
    if (!callbacks || callbacks->size < sizeof *callbacks) {
        gt_lose_markers(GT_LOST_NOT_UNDERSTOOD, "the markers of an unknown version of NVTX");
        return 0;
    }
    pthread_once(&once, guard_forks);
    for (size_t at = 0; at < GT_COUNT(handlers); at++) {
        gt_nvtx_function **table;
        unsigned count;
        if (callbacks->module_table(handlers[at].module, &table, &count) &&
            handlers[at].position < count && table[handlers[at].position])
            *table[handlers[at].position] = handlers[at].function;
    }
    return 1;
}

static const struct gt_nvtx_attributes payload = {
    .size = sizeof payload, .message_type = GT_NVTX_NARROW, .message = "(NVTX payload)"};

static void mark_payload(struct name *domain)
{
    mark_in(domain, &payload);
}

static int push_payload(struct name *domain)
{
    return push_in(domain, &payload);
}

static uint64_t start_payload(struct name *domain)
{
    return start_in(domain, &payload);
}

static void lose_deferred_events(void)
{
    static atomic_flag admitted = ATOMIC_FLAG_INIT;
    if (gt_capturing(GT_CAPTURE_MARKERS) && !atomic_flag_test_and_set(&admitted))
        gt_lose_markers(GT_LOST_NOT_UNDERSTOOD, "NVTX events that were submitted after the fact");
}

/* The other extensions make no markers. The handlers leave their last arguments unread. */
GT_EXPORT int InitializeInjectionNvtxExtension(const struct gt_nvtx_extension *extension)
{
    static const gt_nvtx_function slots[] = {
        [GT_NVTX_PAYLOAD_MARK] = (gt_nvtx_function)mark_payload,
        [GT_NVTX_PAYLOAD_PUSH] = (gt_nvtx_function)push_payload,
        [GT_NVTX_PAYLOAD_POP] = (gt_nvtx_function)pop_in,
        [GT_NVTX_PAYLOAD_START] = (gt_nvtx_function)start_payload,
        [GT_NVTX_PAYLOAD_END] = (gt_nvtx_function)end_in,
        [GT_NVTX_PAYLOAD_SUBMIT] = lose_deferred_events,
        [GT_NVTX_PAYLOAD_SUBMIT_BATCH] = lose_deferred_events};
    if (extension->module != GT_NVTX_PAYLOAD_MODULE || !extension->segment_count ||
        !gt_ranges_wanted())
        return 0;
    for (size_t at = 0; at < GT_MIN(GT_COUNT(slots), extension->segments->slot_count); at++)
        if (slots[at])
            extension->segments->slots[at] = slots[at];
    return 1;
}
