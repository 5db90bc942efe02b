/* Loaded code and its kernels, as ROCr's loader describes them. */
#include "api/api.h"
#include "base/map.h"
#include "guest/amd/imports.h"
#include "guest/amd/registers.h"
#include "spans.h"

#define OPERATION(name) ROCPROFILER_CODE_OBJECT_##name
#define DESCRIPTOR_SUFFIX ".kd"

typedef rocprofiler_callback_tracing_code_object_kernel_symbol_register_data_t kernel_data;
typedef rocprofiler_callback_tracing_code_object_host_kernel_symbol_register_data_t host_data;

/* ROCr's loader extension, version 1.01, and what it tells of a code object. */
static struct {
    int (*host_address)(uint64_t on_device, const struct gt_hsa_kernel_descriptor **on_host);
    void *unused[2];
    int (*iterate)(uint64_t executable, int (*visit)(uint64_t, uint64_t, void *), void *data);
    int (*get_info)(uint64_t object, int what, void *value);
} loader;
enum {
    AGENT = 3,
    STORAGE,
    MEMORY_BASE,
    MEMORY_SIZE,
    FILE_NUMBER,
    DELTA,
    BASE,
    SIZE,
    URI_LENGTH,
    URI
};
enum { SYMBOL_ARGUMENT_ALIGNMENT = 12, ENTRY_OFFSET_WORD = 4 };
int hsa_executable_iterate_agent_symbols(uint64_t executable, uint64_t agent,
                                         int (*visit)(uint64_t, uint64_t, uint64_t, void *),
                                         void *data);

struct kernel {
    struct kernel *next;
    kernel_data data;
    rocprofiler_user_data_t user_data[];
};

struct object {
    struct object *next;
    uint64_t executable;
    sdk_contexts told;
    struct kernel *kernels, **end;
    rocprofiler_callback_tracing_code_object_load_data_t data;
    rocprofiler_user_data_t user_data[];
};

/* This one is held while clients are called. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct object *objects;
static struct gt_map host_functions; /* the kept name of a descriptor -> host_data */
static uint64_t last_object_id, last_kernel_id, last_host_id;

static pthread_mutex_t ids_lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map ids; /* by kernel object */
static atomic_uint epoch;

uint64_t sdk_kernel_id(uint64_t kernel_object)
{
    enum { RECENT = 8, DESCRIPTOR_BYTES = 64 };
    static THREAD_LOCAL struct recent {
        uint64_t kernel_object;
        uint32_t id, epoch;
    } recents[RECENT];
    struct recent *recent = &recents[kernel_object / DESCRIPTOR_BYTES % RECENT];
    if (recent->kernel_object != kernel_object || recent->epoch != epoch) {
        pthread_mutex_lock(&ids_lock);
        const struct gt_map_entry *entry = gt_map_find(&ids, kernel_object);
        *recent = (struct recent){kernel_object, entry ? entry->value : 0, epoch};
        pthread_mutex_unlock(&ids_lock);
    }
    return recent->id;
}

static void set_id(uint64_t kernel_object, uint64_t id)
{
    pthread_mutex_lock(&ids_lock);
    struct gt_map_entry *entry = gt_map_put(&ids, kernel_object);
    if (entry && !(entry->value = id))
        gt_map_remove(&ids, entry);
    epoch++;
    pthread_mutex_unlock(&ids_lock);
}

static const char *read_text(int (*get)(uint64_t, int, void *), uint64_t handle, int length_query,
                             int text_query)
{
    uint32_t length = 0;
    get(handle, length_query, &length);
    char *text = calloc(1, (size_t)length + 1);
    const char *kept = text && !get(handle, text_query, text) ? sdk_keep_text(text) : NULL;
    free(text);
    return kept ? kept : "";
}

static int (*symbol_info)(uint64_t symbol, int what, void *value);

static void read_descriptor(kernel_data *data, const char *target)
{
    const struct gt_hsa_kernel_descriptor *descriptor;
    if (loader.host_address(data->kernel_object, &descriptor))
        return;
    struct gt_symbol counts = {0};
    gt_amd_count_registers(&counts, descriptor, target);
    data->sgpr_count = counts.scalar_registers;
    data->arch_vgpr_count = counts.registers;
    data->accum_vgpr_count = counts.accumulation_registers;
    memcpy(&data->kernel_code_entry_byte_offset, &descriptor->sizes_and_entry[ENTRY_OFFSET_WORD],
           sizeof data->kernel_code_entry_byte_offset);
    data->kernel_address.value = data->kernel_object + data->kernel_code_entry_byte_offset;
}

/* An executable may have several code objects for one agent. */
static int add_kernel(uint64_t executable, uint64_t agent, uint64_t symbol, void *owner)
{
    (void)executable, (void)agent;
    struct object *object = owner;
    kernel_data data = {.size = sizeof data, .code_object_id = object->data.code_object_id};
    uint32_t type = 0;
    symbol_info(symbol, GT_HSA_SYMBOL_TYPE, &type);
    if (type != GT_HSA_SYMBOL_IS_KERNEL ||
        symbol_info(symbol, GT_HSA_SYMBOL_KERNEL_OBJECT, &data.kernel_object) ||
        data.kernel_object - object->data.load_base >= object->data.load_size)
        return GT_HSA_SUCCESS;
    data.kernel_id = ++last_kernel_id;
    data.kernel_name =
        read_text(symbol_info, symbol, GT_HSA_SYMBOL_NAME_LENGTH, GT_HSA_SYMBOL_NAME);
    symbol_info(symbol, GT_HSA_SYMBOL_ARGUMENT_BYTES, &data.kernarg_segment_size);
    symbol_info(symbol, SYMBOL_ARGUMENT_ALIGNMENT, &data.kernarg_segment_alignment);
    symbol_info(symbol, GT_HSA_SYMBOL_SHARED_BYTES, &data.group_segment_size);
    symbol_info(symbol, GT_HSA_SYMBOL_SCRATCH_BYTES, &data.private_segment_size);
    read_descriptor(&data, sdk_agent_name(object->data.agent_id));
    struct kernel *kernel =
        calloc(1, sizeof *kernel + sdk_context_count * sizeof *kernel->user_data);
    if (!kernel)
        return GT_HSA_STOP;
    kernel->data = data;
    *object->end = kernel;
    object->end = &kernel->next;
    set_id(data.kernel_object, data.kernel_id);
    return GT_HSA_SUCCESS;
}

static int add_object(uint64_t executable, uint64_t handle, void *end_of_list)
{
    struct object *object =
        calloc(1, sizeof *object + sdk_context_count * sizeof *object->user_data);
    if (!object)
        return GT_HSA_STOP;
    object->executable = executable;
    object->end = &object->kernels;
    rocprofiler_callback_tracing_code_object_load_data_t *data = &object->data;
    data->size = sizeof *data;
    data->code_object_id = ++last_object_id;
    data->uri = read_text(loader.get_info, handle, URI_LENGTH, URI);
    loader.get_info(handle, AGENT, &data->hsa_agent);
    data->agent_id = sdk_agent_id(data->hsa_agent.handle);
    loader.get_info(handle, BASE, &data->load_base);
    loader.get_info(handle, SIZE, &data->load_size);
    loader.get_info(handle, DELTA, &data->load_delta);
    loader.get_info(handle, STORAGE, &data->storage_type);
    if (data->storage_type == OPERATION(STORAGE_TYPE_FILE)) {
        loader.get_info(handle, FILE_NUMBER, &data->storage_file);
    } else {
        loader.get_info(handle, MEMORY_BASE, &data->memory_base);
        loader.get_info(handle, MEMORY_SIZE, &data->memory_size);
    }
    struct object ***end = end_of_list;
    **end = object;
    *end = &object->next;
    return SDK_HSA(hsa_executable_iterate_agent_symbols)(executable, data->hsa_agent.handle,
                                                         add_kernel, object);
}

static void tell(unsigned index, int operation, rocprofiler_callback_phase_t phase, void *payload,
                 rocprofiler_user_data_t *user_data)
{
    const struct sdk_context *context = &sdk_context[index];
    if (sdk_living(sdk_audience[KIND(CODE_OBJECT)][operation].callbacks) >> index & 1)
        context->callbacks[KIND(CODE_OBJECT)].function(
            (rocprofiler_callback_tracing_record_t){
                {index + 1}, sdk_thread_id(), {0}, KIND(CODE_OBJECT), operation, phase, payload},
            &user_data[index], context->callbacks[KIND(CODE_OBJECT)].data);
}

static void announce(struct object *object, sdk_contexts set, rocprofiler_callback_phase_t phase)
{
    object->told ^= set;
    EACH_CONTEXT (index, set) {
        tell(index, OPERATION(LOAD), phase, &object->data, object->user_data);
        for (struct kernel *kernel = object->kernels; kernel; kernel = kernel->next) {
            tell(index, OPERATION(DEVICE_KERNEL_SYMBOL_REGISTER), phase, &kernel->data,
                 kernel->user_data);
            host_data *known = gt_map_pointer(&host_functions, (uintptr_t)kernel->data.kernel_name);
            if (!known || phase != PHASE(LOAD))
                continue;
            host_data host = *known;
            host.kernel_id = kernel->data.kernel_id;
            host.code_object_id = kernel->data.code_object_id;
            tell(index, OPERATION(HOST_KERNEL_SYMBOL_REGISTER), phase, &host, kernel->user_data);
        }
    }
}

/* A context that was stopped at earlier loads hears of them now. */
static void load(uint64_t executable)
{
    struct object **end = &objects;
    while (*end)
        end = &(*end)->next;
    symbol_info = sdk_hsa_function("hsa_executable_symbol_get_info");
    if (SDK_HSA(hsa_system_get_major_extension_table)(GT_HSA_LOADER_EXTENSION, 1, sizeof loader,
                                                      &loader) ||
        loader.iterate(executable, add_object, &end))
        sdk_warn("a code object could not be read, so tools miss the names of its kernels");
    for (struct object *object = objects; object; object = object->next)
        announce(object, sdk_active & ~object->told, PHASE(LOAD));
}

static void unload(uint64_t executable)
{
    for (struct object **link = &objects, *object; (object = *link);) {
        if (object->executable != executable) {
            link = &object->next;
            continue;
        }
        *link = object->next;
        announce(object, object->told, PHASE(UNLOAD));
        for (struct kernel *kernel; (kernel = object->kernels); free(kernel)) {
            set_id(kernel->data.kernel_object, 0);
            object->kernels = kernel->next;
        }
        free(object);
    }
}

void sdk_announce_unloads(sdk_contexts set)
{
    pthread_mutex_lock(&lock);
    for (struct object *object = objects; object; object = object->next)
        announce(object, object->told & set, PHASE(UNLOAD));
    pthread_mutex_unlock(&lock);
}

/* The compiler passes null for the shapes that follow. */
static void note_host_function(const struct gputap_event *event)
{
    struct {
        const void *modules, *function;
        const char *device_function, *name;
        uint32_t thread_limit;
        const void *shapes[5];
    } call = {0};
    gputap_copy_arguments(event, &call, sizeof call);
    char *name = call.name ? malloc(strlen(call.name) + sizeof DESCRIPTOR_SUFFIX) : NULL;
    if (!name)
        return;
    memcpy(stpcpy(name, call.name), DESCRIPTOR_SUFFIX, sizeof DESCRIPTOR_SUFFIX);
    const char *key = sdk_keep_text(name);
    free(name);
    struct gt_map_entry *entry = key ? gt_map_put(&host_functions, (uintptr_t)key) : NULL;
    if (entry && (entry->pointer || (entry->pointer = malloc(sizeof(host_data)))))
        *(host_data *)entry->pointer = (host_data){.size = sizeof(host_data),
                                                   .host_function_id = ++last_host_id,
                                                   .host_function.ptr = call.function,
                                                   .modules.ptr = call.modules,
                                                   .device_function = sdk_keep_text(call.name),
                                                   .thread_limit = call.thread_limit};
}

void sdk_on_code(const struct gputap_event *event, enum gputap_phase phase, uint64_t *slot,
                 void *data)
{
    (void)slot, (void)data;
    bool loads = event->operation == GT_FN_hsa_executable_freeze;
    bool unloads = event->operation == GT_FN_hsa_executable_destroy;
    struct gputap_argument executable;
    if (phase != (loads ? GPUTAP_EXIT : GPUTAP_ENTER) || (loads && event->result) ||
        gputap_argument(event, 0, &executable))
        return;
    /* A kernel's records come before the end of its name. */
    if (unloads)
        gputap_flush();
    pthread_mutex_lock(&lock);
    if (loads || unloads)
        (loads ? load : unload)(*(const uint64_t *)executable.value);
    else
        note_host_function(event);
    pthread_mutex_unlock(&lock);
}
