/* Follows PyTorch through the observers that its own profiler uses. They lie in libtorch_cpu, which
 * is the same in builds for CUDA and ROCm, and a global one is called on every thread. */
#include "guest/calls/exports.h"
#include "guest/calls/library.h"
#include "guest/markers/ranges.h"
#include "guest/sites/sites.h"
#include "guest/sites/torch_abi.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

static const char *(*name_of)(const void *function);
static bool (*is_async)(const void *function);

static void operator_starts(const void *function)
{
    struct gt_site_memory *memory = gt_own_site_memory();
    if (GT_UNLIKELY(!memory || memory->depth == GT_DEEPEST_OPERATOR))
        return;
    struct gt_running_operator *running = &memory->operators[memory->depth++];
    const char *name = name_of(function);
    running->function = function;
    running->site = 0;
    running->size = (uint32_t)strlen(name);
    /* With a size whose bound it knows, the compiler would use a slow instruction. */
    stpncpy(running->name, name, GT_MIN(running->size, (uint32_t)GT_LONGEST_OPERATOR));
}

static void operator_ends(const void *function, void *context)
{
    (void)context;
    struct gt_site_memory *memory = gt_site_memory;
    for (uint32_t depth = memory ? memory->depth : 0; depth--;) {
        if (memory->operators[depth].function == function) {
            memory->depth = depth;
            return;
        }
    }
}

/* A record_function of the program becomes a range. These may end in any order and on any thread,
 * and a range can be closed by its own thread alone. */
struct annotation {
    struct annotation *next;
    const void *function; /* NULL once it has ended */
    const struct gt_open_range *range;
    uint64_t owner;
};

static struct gt_domain domain = {.api = GT_API_NVTX, .index = GT_TORCH_DOMAIN, .name = "PyTorch"};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct annotation *annotations;
static atomic_size_t ended_annotations;
static _Thread_local uint64_t own_number; /* unlike a thread id, it is never used again */

void gt_close_ended_annotations(void)
{
    if (GT_LIKELY(!atomic_load_explicit(&ended_annotations, memory_order_relaxed)))
        return;
    pthread_mutex_lock(&lock);
    for (struct annotation **link = &annotations, *annotation; (annotation = *link);) {
        if (annotation->function || annotation->owner != own_number) {
            link = &annotation->next;
            continue;
        }
        gt_range_close(&domain, annotation->range);
        *link = annotation->next;
        ended_annotations--;
        free(annotation);
    }
    pthread_mutex_unlock(&lock);
}

/* An asynchronous one, such as a collective's, lasts while its thread does other things. */
static void annotation_starts(const void *function)
{
    static uint64_t owners;
    if (is_async(function) || !gt_ranges_wanted())
        return;
    gt_close_ended_annotations();
    int saved = errno;
    struct annotation *annotation = malloc(sizeof *annotation);
    errno = saved;
    if (!annotation) {
        gt_lose(GT_LOST_NO_RESOURCES, 1);
        return;
    }
    const struct gt_open_range *range = gt_range_open(&domain, gt_message(name_of(function)));
    pthread_mutex_lock(&lock);
    if (!own_number)
        own_number = ++owners;
    *annotation = (struct annotation){annotations, function, range, own_number};
    annotations = annotation;
    pthread_mutex_unlock(&lock);
}

static void annotation_ends(const void *function, void *context)
{
    (void)context;
    pthread_mutex_lock(&lock);
    struct annotation *annotation = annotations;
    while (annotation && annotation->function != function)
        annotation = annotation->next;
    if (annotation) {
        annotation->function = NULL;
        ended_annotations++;
    }
    pthread_mutex_unlock(&lock);
    gt_close_ended_annotations();
}

static void lock_annotations(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_annotations(void)
{
    pthread_mutex_unlock(&lock);
}

GT_TORCH_START_CALLBACK(gt_torch_operator_starts, operator_starts)
GT_TORCH_START_CALLBACK(gt_torch_annotation_starts, annotation_starts)

/* The variable decides, since joining would put every process that imports torch in the trace. */
static bool is_asked_for(void)
{
    const char *value = getenv("GPUTAP_TORCH");
    return value && *value && strcmp(value, "0") != 0 && gt_capture_word();
}

void gt_observe_torch(void)
{
    static bool was_found; /* the loader's lock guards it */
    const char *path = "";
    void *library = was_found || !is_asked_for() ? NULL : gt_loaded_library("libtorch_cpu", &path);
    if (!library)
        return;
    was_found = true;
    uint64_t (*add)(struct gt_torch_callback) = gt_exported_function(library, GT_TORCH_ADD);
    name_of = gt_exported_function(library, GT_TORCH_NAME);
    is_async = gt_exported_function(library, GT_TORCH_IS_ASYNC);
    if (!add || !name_of || !is_async || !gt_exported_function(library, GT_TORCH_STEP_CALLBACKS)) {
        gt_warn("--torch cannot serve the PyTorch of %s, which lacks the observers of PyTorch 1.13 "
                "to 2.11; torch.autograd.profiler.emit_nvtx() in the program names operators too",
                path);
        return;
    }
    add((struct gt_torch_callback){
        .start = gt_torch_operator_starts,
        .end = operator_ends,
        .probability = 1,
        .scopes = {[GT_TORCH_FUNCTION] = true, [GT_TORCH_BACKWARD_FUNCTION] = true}});
    add((struct gt_torch_callback){.start = gt_torch_annotation_starts,
                                   .end = annotation_ends,
                                   .probability = 1,
                                   .scopes = {[GT_TORCH_USER_SCOPE] = true}});
    pthread_atfork(lock_annotations, unlock_annotations, unlock_annotations);
}
