/* The tools that use this library: how they are found, initialized and finalized. */
#include "spans.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#define CONFIGURE "rocprofiler_configure"

enum { MAX_CLIENTS = 64 };

static struct client {
    rocprofiler_configure_func_t configure;
    rocprofiler_client_id_t id;
    rocprofiler_tool_configure_result_t steps;
    sdk_contexts contexts;
    atomic_bool is_running;
} clients[MAX_CLIENTS];
static unsigned client_count;

gputap_tool_id sdk_tool;
atomic_int sdk_initialized, sdk_finalized;
atomic_bool sdk_has_looked;

static pthread_mutex_t start_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static THREAD_LOCAL struct client *initializing;
static atomic_uint running, ending;

void sdk_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr);
    fputs("gputap: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    funlockfile(stderr);
    va_end(arguments);
}

sdk_contexts *sdk_configuring(void)
{
    return initializing ? &initializing->contexts : NULL;
}

static void add_client(rocprofiler_configure_func_t configure)
{
    for (unsigned i = 0; i < client_count; i++)
        if (clients[i].configure == configure)
            return;
    if (configure && client_count == MAX_CLIENTS)
        sdk_warn("only the first %d rocprofiler-sdk tools are run", MAX_CLIENTS);
    if (!configure || client_count == MAX_CLIENTS)
        return;
    struct client client = {configure, .id = {sizeof client.id, NULL, client_count + 1}};
    memcpy(&clients[client_count++], &client, sizeof client);
}

/* gputap's librocprofiler-sdk-tool.so is the guest under another name, and records by itself. */
static bool is_guest(const char *file)
{
    struct stat named, guest;
    return !stat(file, &named) && !stat(sdk_file_of((void *)gputap_register), &guest) &&
           named.st_dev == guest.st_dev && named.st_ino == guest.st_ino;
}

/* Says whether ROCP_TOOL_LIBRARIES names any. visit may be NULL. */
static bool each_named_client(void (*visit)(const char *file))
{
    const char *variable = secure_getenv("ROCP_TOOL_LIBRARIES");
    char *list = strdup(variable ? variable : ""), *rest = list;
    bool names_any = false;
    for (const char *file; (file = strsep(&rest, ":"));) {
        if (!*file || is_guest(file))
            continue;
        names_any = true;
        if (visit)
            visit(file);
    }
    free(list);
    return names_any;
}

static void add_named_client(const char *file)
{
    void *library = dlopen(file, RTLD_LAZY);
    void *configure = library ? dlsym(library, CONFIGURE) : NULL;
    if (!configure)
        sdk_warn("cannot use the tool %s of ROCP_TOOL_LIBRARIES: %s", file, dlerror());
    add_client((rocprofiler_configure_func_t)configure);
}

/* Opening a library runs its constructors if they are still to come, so it is opened only if its
 * own strings hold the symbol's name. */
static bool mentions_configure(const struct link_map *library)
{
    uintptr_t strings = 0, size = 0;
    for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ)
            size = entry->d_un.d_val;
    }
    /* A dynamic section that is read-only, as the vDSO's, has not been relocated. */
    if (strings < library->l_addr)
        strings += library->l_addr;
    return strings && memmem((const void *)strings, size, CONFIGURE, sizeof CONFIGURE);
}

static void add_loaded_clients(void)
{
    void *first = dlsym(RTLD_DEFAULT, CONFIGURE);
    struct link_map *library;
    if (!first || dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &library))
        return;
    add_client((rocprofiler_configure_func_t)first);
    while ((library = library->l_next)) {
        void *handle =
            mentions_configure(library) ? dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (handle)
            add_client((rocprofiler_configure_func_t)dlsym(handle, CONFIGURE));
    }
    dlerror();
}

static void finalize_client(struct client *client)
{
    if (!atomic_exchange(&client->is_running, false))
        return;
    ending++;
    sdk_finalized = -1;
    sdk_wait_for_work();
    sdk_announce_unloads(client->contexts);
    sdk_stop_contexts(client->contexts);
    sdk_settle_buffers(client->contexts, false);
    if (client->steps.finalize)
        client->steps.finalize(client->steps.tool_data);
    sdk_alive &= ~client->contexts;
    sdk_settle_buffers(client->contexts, true);
    running--;
    if (!--ending)
        sdk_finalized = !running;
}

static void finalize_by_id(rocprofiler_client_id_t id)
{
    if (id.handle - 1 < client_count)
        finalize_client(&clients[id.handle - 1]);
}

static void finalize_all(void)
{
    for (unsigned i = 0; i < client_count; i++)
        finalize_client(&clients[i]);
}

static void on_finalize(gputap_tool_id tool, void *data)
{
    (void)tool, (void)data;
    finalize_all();
}

static void join_gputap(void)
{
    if (sdk_tool)
        return;
    struct gputap_tool tool = {.size = sizeof tool,
                               .finalize = on_finalize,
                               .later_kinds = GPUTAP_CALL,
                               .later_apis = GPUTAP_API_BIT(GPUTAP_HIP) |
                                             GPUTAP_API_BIT(GPUTAP_HIP_COMPILER) |
                                             GPUTAP_API_BIT(GPUTAP_RCCL)};
    enum gputap_status status = gputap_register(&tool, &sdk_tool);
    if (status)
        sdk_warn("librocprofiler-sdk cannot trace: %s", gputap_status_text(status));
    sdk_subscribe();
}

static void run_clients(void)
{
    for (struct client *client = clients; client < clients + client_count; client++) {
        const rocprofiler_tool_configure_result_t *steps =
            client->configure(ROCPROFILER_VERSION, ROCPROFILER_VERSION_STRING,
                              (uint32_t)(client - clients), &client->id);
        if (steps) {
            client->steps = *steps;
            client->is_running = true;
            running++;
        }
    }
    for (initializing = clients; initializing < clients + client_count; initializing++)
        if (initializing->is_running && initializing->steps.initialize)
            initializing->steps.initialize(finalize_by_id, initializing->steps.tool_data);
    initializing = NULL;
    /* Coming last, it runs before the destructors of what the clients have made. */
    atexit(finalize_all);
}

static bool initialize_with(bool is_forced, rocprofiler_configure_func_t forced)
{
    pthread_mutex_lock(&start_lock);
    bool is_first = !sdk_initialized;
    if (is_first) {
        sdk_initialized = -1;
        add_client(forced);
        each_named_client(add_named_client);
        add_loaded_clients();
        bool runs = is_forced || client_count;
        if (runs) {
            sdk_index_functions();
            join_gputap();
            run_clients();
            sdk_end_configuration();
        }
        sdk_initialized = runs;
        sdk_has_looked = true;
        sdk_follow_contexts();
        sdk_announce_runtimes();
    }
    pthread_mutex_unlock(&start_lock);
    return is_first;
}

void sdk_initialize(void)
{
    if (sdk_initialized <= 0)
        initialize_with(false, NULL);
}

rocprofiler_status_t rocprofiler_force_configure(rocprofiler_configure_func_t configure)
{
    return initialize_with(true, configure) ? OK : FAIL(CONFIGURATION_LOCKED);
}

static rocprofiler_status_t tell(int *place, int state)
{
    if (place)
        *place = state;
    return place ? OK : FAIL(INVALID_ARGUMENT);
}

rocprofiler_status_t rocprofiler_is_initialized(int *state)
{
    return tell(state, sdk_initialized);
}

rocprofiler_status_t rocprofiler_is_finalized(int *state)
{
    return tell(state, sdk_finalized);
}

/* Without a client in sight, the program pays nothing for having this library. */
static __attribute__((constructor)) void await_first_call(void)
{
    pthread_mutex_lock(&start_lock);
    if (dlsym(RTLD_DEFAULT, CONFIGURE) || each_named_client(NULL))
        join_gputap();
    dlerror();
    pthread_mutex_unlock(&start_lock);
    const char *at_once = getenv("ROCPROFILER_LIBRARY_CTOR");
    if (at_once && *at_once && strchr("1tTyY", *at_once))
        sdk_initialize();
}
