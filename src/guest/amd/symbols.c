/* The kernels of loaded code. Loading only notes where they are: a library has thousands, of which
 * few are ever launched. */
#include "base/map.h"
#include "guest/amd/amd.h"
#include "guest/amd/registers.h"
#include "guest/counting.h"
#include "guest/origin.h"
#include "guest/tools/tap.h"

#include <pthread.h>
#include <stdlib.h>

#define DESCRIPTOR_SUFFIX ".kd"
#define UNKNOWN_NAME "(unknown kernel)"

atomic_uint gt_amd_code_epoch;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map loaded;   /* kernel object -> the runtime's symbol */
static struct gt_map launched; /* kernel object -> gt_amd_symbol */

static uint32_t symbol_number(uint64_t symbol, enum gt_hsa_symbol_info what)
{
    uint32_t value = 0;
    GT_AMD_CALL(hsa_executable_symbol_get_info)(symbol, what, &value);
    return value;
}

static uint64_t kernel_object_of(uint64_t symbol)
{
    uint64_t object = 0;
    if (symbol_number(symbol, GT_HSA_SYMBOL_TYPE) == GT_HSA_SYMBOL_IS_KERNEL)
        GT_AMD_CALL(hsa_executable_symbol_get_info)(symbol, GT_HSA_SYMBOL_KERNEL_OBJECT, &object);
    return object;
}

static int visit(uint64_t executable, uint64_t symbol, void *is_loading)
{
    (void)executable;
    uint64_t object = kernel_object_of(symbol);
    if (!object)
        return GT_HSA_SUCCESS;
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_find(&launched, object);
    if (entry) {
        free(entry->pointer);
        gt_map_remove(&launched, entry);
        gt_amd_code_epoch++;
    }
    if (is_loading && (entry = gt_map_put(&loaded, object)))
        entry->value = symbol;
    else if ((entry = gt_map_find(&loaded, object)))
        gt_map_remove(&loaded, entry);
    pthread_mutex_unlock(&lock);
    return GT_HSA_SUCCESS;
}

static int on_freeze(uint64_t executable, const char *options)
{
    int status = GT_NEXT(hsa_executable_freeze, on_freeze)(executable, options);
    if (status == GT_HSA_SUCCESS)
        GT_AMD_CALL(hsa_executable_iterate_symbols)(executable, visit, &loaded);
    return status;
}

static int on_destroy(uint64_t executable)
{
    GT_AMD_CALL(hsa_executable_iterate_symbols)(executable, visit, NULL);
    return GT_NEXT(hsa_executable_destroy, on_destroy)(executable);
}

/* The kernel object itself is in device memory; the loader has a copy. */
static const struct gt_hsa_kernel_descriptor *find_descriptor(uint64_t kernel_object)
{
    int (*host_address)(uint64_t on_device, const struct gt_hsa_kernel_descriptor **on_host) = NULL;
    const struct gt_hsa_kernel_descriptor *descriptor = NULL;
    if (GT_AMD_CALL(hsa_system_get_major_extension_table)(GT_HSA_LOADER_EXTENSION, 1,
                                                          sizeof host_address, &host_address) ||
        !host_address || host_address(kernel_object, &descriptor))
        return NULL;
    return descriptor;
}

/* The name of the kernel's code, which is that of its descriptor without the suffix. */
static char *read_name(uint64_t symbol)
{
    size_t length = symbol_number(symbol, GT_HSA_SYMBOL_NAME_LENGTH);
    size_t suffix = strlen(DESCRIPTOR_SUFFIX);
    char *name = calloc(1, length + 1);
    if (!name)
        return NULL;
    GT_AMD_CALL(hsa_executable_symbol_get_info)(symbol, GT_HSA_SYMBOL_NAME, name);
    if (length > suffix && !strcmp(name + length - suffix, DESCRIPTOR_SUFFIX))
        name[length - suffix] = '\0';
    return name;
}

/* FNV-1a. */
uint64_t gt_amd_name_key(const char *name)
{
    if (gt_starts_with(name, "__amd_rocclr_copy") || gt_starts_with(name, "__amd_rocclr_fill"))
        return GT_AMD_TRANSFER_KEY;
    uint64_t key = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        key = (key ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return GT_MAX(key, (uint64_t)GT_AMD_TRANSFER_KEY + 1);
}

static struct gt_amd_symbol define(uint64_t kernel_object, uint64_t symbol, const char *target)
{
    struct gt_symbol definition = {.record.kind = GT_SYMBOL};
    char *own_name = symbol ? read_name(symbol) : NULL;
    const char *name = own_name ? own_name : UNKNOWN_NAME;
    struct gt_amd_symbol result = {.kernel_object = kernel_object,
                                   .name_key = gt_amd_name_key(name),
                                   .is_selected = gt_kernel_selected(name),
                                   .is_counted = gt_counts_symbol(name)};
    if (symbol && result.is_selected) {
        definition.shared_bytes = symbol_number(symbol, GT_HSA_SYMBOL_SHARED_BYTES);
        definition.scratch_bytes = symbol_number(symbol, GT_HSA_SYMBOL_SCRATCH_BYTES);
        definition.argument_bytes = symbol_number(symbol, GT_HSA_SYMBOL_ARGUMENT_BYTES);
        const struct gt_hsa_kernel_descriptor *descriptor = find_descriptor(kernel_object);
        if (descriptor)
            gt_amd_count_registers(&definition, descriptor, target);
    }
    if (result.is_selected && !(result.id = GT_DEFINE(&definition, name)))
        result.kernel_object = 0; /* so that it is asked for again */
    gt_tap_handle(result.id, kernel_object);
    free(own_name);
    return result;
}

static void remember(struct gt_amd_symbol symbol)
{
    struct gt_amd_symbol *kept = symbol.kernel_object ? malloc(sizeof *kept) : NULL;
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = kept ? gt_map_put(&launched, symbol.kernel_object) : NULL;
    if (entry && !entry->pointer) {
        *kept = symbol;
        entry->pointer = kept;
    } else {
        free(kept);
    }
    pthread_mutex_unlock(&lock);
}

/* The loader calls visit under its own locks, so ours is not held while we call the loader. */
struct gt_amd_symbol gt_amd_symbol(uint64_t kernel_object, const struct gt_amd_device *device)
{
    struct gt_amd_symbol result = {0};
    pthread_mutex_lock(&lock);
    const struct gt_amd_symbol *known = gt_map_pointer(&launched, kernel_object);
    const struct gt_map_entry *entry = known ? NULL : gt_map_find(&loaded, kernel_object);
    uint64_t symbol = entry ? entry->value : 0;
    if (known)
        result = *known;
    pthread_mutex_unlock(&lock);
    if (!known)
        remember(result = define(kernel_object, symbol, device->name));
    return result;
}

void gt_amd_hook_symbols(void)
{
    GT_HOOK(hsa_executable_freeze, on_freeze);
    GT_HOOK(hsa_executable_destroy, on_destroy);
}

void gt_amd_drop_symbols(void)
{
    pthread_mutex_lock(&lock);
    for (struct gt_map_entry *entry = NULL; (entry = gt_map_next(&launched, entry));)
        free(entry->pointer);
    gt_map_free(&launched);
    gt_map_free(&loaded);
    pthread_mutex_unlock(&lock);
}

void gt_amd_forget_symbols(void)
{
    pthread_mutex_init(&lock, NULL);
    loaded = launched = (struct gt_map){0};
}
