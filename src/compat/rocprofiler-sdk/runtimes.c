/* The runtimes as they start, and their dispatch tables. */
#include "guest/markers/roctx_abi.h"
#include "spans.h"

#include <dlfcn.h>
#include <limits.h>

#define INITIALIZATION(name) ROCPROFILER_RUNTIME_INITIALIZATION_##name

enum { MAX_WATCHERS = 64 };

enum { HSA, HIP, HIP_COMPILER, MARKER_CORE, MARKER_CONTROL, MARKER_NAME, RCCL, RUNTIMES };
/* In the order of the bits of rocprofiler_intercept_table_t. */
static struct runtime {
    int operation;
    bool is_pending;
    void *table;
    uint64_t starts;
} runtimes[RUNTIMES] = {[HSA] = {.operation = INITIALIZATION(HSA)},
                        [HIP] = {.operation = INITIALIZATION(HIP)},
                        [MARKER_CORE] = {.operation = INITIALIZATION(MARKER)},
                        [RCCL] = {.operation = INITIALIZATION(RCCL)}};

static struct watcher {
    rocprofiler_intercept_library_cb_t callback;
    int tables;
    void *data;
} watchers[MAX_WATCHERS];
static unsigned watcher_count;

atomic_bool sdk_is_loaded;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static void *hsa_library;

void *sdk_hsa_function(const char *name)
{
    return hsa_library ? dlsym(hsa_library, name) : NULL;
}

const char *sdk_file_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fname : NULL;
}

/* Asking a runtime would start it, so the version is that in the name of its file. */
static uint64_t version_of(const void *table)
{
    char path[PATH_MAX], *rest;
    const char *file = sdk_file_of(table);
    const char *suffix = file && realpath(file, path) ? strstr(basename(path), ".so.") : NULL;
    if (!suffix)
        return 0;
    uint64_t major = strtoul(suffix + strlen(".so."), &rest, 10);
    return ROCPROFILER_SDK_COMPUTE_VERSION(major, *rest ? strtoul(rest + 1, NULL, 10) : 0, 0);
}

static void announce(struct runtime *runtime)
{
    uint64_t version = version_of(runtime->table), instance = runtime->starts - 1;
    struct sdk_span *span = runtime->operation ? sdk_open(KIND(RUNTIME_INITIALIZATION),
                                                          runtime->operation, sdk_thread_id())
                                               : NULL;
    if (span) {
        span->payload.runtime = (rocprofiler_callback_tracing_runtime_initialization_data_t){
            sizeof span->payload.runtime, version, instance};
        sdk_notify(span, span->audience.callbacks, PHASE(NONE));
        uint64_t now = gputap_now();
        SDK_STORE(span->audience.buffers, BUFFERED(RUNTIME_INITIALIZATION), runtime_initialization,
                  span->operation, sdk_correlation(span, index), span->thread, now, version,
                  instance)
        sdk_close(span);
    }
    int bit = 1 << (runtime - runtimes);
    for (const struct watcher *watcher = watchers; watcher < watchers + watcher_count; watcher++)
        if (runtime->table && (!watcher->tables || watcher->tables & bit))
            watcher->callback(bit, version, instance, (void *[]){runtime->table}, 1, watcher->data);
}

void sdk_announce_runtimes(void)
{
    pthread_mutex_lock(&lock);
    for (struct runtime *runtime = runtimes; runtime < runtimes + RUNTIMES; runtime++) {
        if (runtime->is_pending && sdk_initialized > 0) {
            runtime->is_pending = false;
            announce(runtime);
        }
    }
    pthread_mutex_unlock(&lock);
}

/* Only ROCr starts again. The others' tables may come by two ways. */
static bool note_start(unsigned index, void *table)
{
    struct runtime *runtime = &runtimes[index];
    pthread_mutex_lock(&lock);
    bool is_new = index == HSA || !runtime->starts || (table && !runtime->table);
    if (is_new) {
        runtime->table = table;
        runtime->starts = index == HSA ? runtime->starts + 1 : 1;
        runtime->is_pending = true;
    }
    pthread_mutex_unlock(&lock);
    return is_new;
}

static void adopt_markers(void *const *tables)
{
    if (!tables || !note_start(MARKER_CORE, tables[GT_ROCTX_CORE_TABLE]))
        return;
    note_start(MARKER_CONTROL, tables[GT_ROCTX_CONTROL_TABLE]);
    note_start(MARKER_NAME, tables[GT_ROCTX_NAME_TABLE]);
    sdk_wrap_markers(tables);
}

static void adopt_hsa(void *table)
{
    const char *file = sdk_file_of(table);
    hsa_library = dlopen(file ? file : "libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
    sdk_match_agents();
    note_start(HSA, table);
}

/* HIP and ROCTx may be reported as they are loaded, before the clients' constructors have run. So
 * it is their first call that starts the clients. */
void sdk_on_runtime(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                    void *data)
{
    (void)slot, (void)data;
    if (phase == GPUTAP_ENTER) {
        if (event->operation == GPUTAP_HSA_CORE && sdk_is_loaded)
            sdk_initialize();
        return;
    }
    switch (event->operation) {
    case GPUTAP_HSA_CORE: adopt_hsa(event->runtime.table); break;
    case GPUTAP_HIP: note_start(HIP, event->runtime.table); break;
    case GPUTAP_HIP_COMPILER: note_start(HIP_COMPILER, event->runtime.table); break;
    case GPUTAP_RCCL: note_start(RCCL, NULL); break;
    case GPUTAP_ROCTX: adopt_markers(event->runtime.table); break;
    default: return;
    }
    sdk_announce_runtimes();
}

/* rocprofiler-register calls this or gputap's, whichever it finds first, and each calls the other.
 */
GT_EXPORT int rocprofiler_set_api_table(const char *name, uint64_t version, uint64_t instance,
                                        void **tables, uint64_t count)
{
    static THREAD_LOCAL bool is_passing_on;
    if (!name || !tables || !count || is_passing_on)
        return is_passing_on ? OK : FAIL(INVALID_ARGUMENT);
    /* This runs our constructors, if the caller's have come first. */
    dlopen(sdk_file_of(&sdk_is_loaded), RTLD_LAZY | RTLD_NOLOAD);
    sdk_initialize();
    void *guest = dlopen(sdk_file_of((void *)gputap_register), RTLD_LAZY | RTLD_NOLOAD);
    __typeof__(&rocprofiler_set_api_table) guests = dlsym(guest, "rocprofiler_set_api_table");
    is_passing_on = true;
    if (guests)
        guests(name, version, instance, tables, count);
    is_passing_on = false;
    if (!strcmp(name, "roctx") && count >= GT_ROCTX_TABLES)
        adopt_markers(tables);
    else if (!strcmp(name, "rccl"))
        note_start(RCCL, tables[0]);
    sdk_announce_runtimes();
    return OK;
}

rocprofiler_status_t
rocprofiler_at_intercept_table_registration(rocprofiler_intercept_library_cb_t callback, int tables,
                                            void *data)
{
    if (sdk_initialized > 0)
        return FAIL(CONFIGURATION_LOCKED);
    if (!callback)
        return FAIL(INVALID_ARGUMENT);
    pthread_mutex_lock(&lock);
    bool has_room = watcher_count < MAX_WATCHERS;
    if (has_room)
        watchers[watcher_count++] = (struct watcher){callback, tables, data};
    pthread_mutex_unlock(&lock);
    return has_room ? OK : FAIL(OUT_OF_RESOURCES);
}
