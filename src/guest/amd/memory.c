/* Allocations and frees. Where HIP's calls are seen they are what counts, since HIP adds memory of
 * its own and serves pools from larger blocks; else HSA's do. Scratch is told by ROCr alone. */
#include "base/map.h"
#include "guest/amd/amd.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map live; /* address -> the gt_memory of its allocation */

static void emit(struct gt_memory *memory, uint64_t begin)
{
    memory->record.thread = gt_thread_id();
    memory->record.begin = begin;
    memory->record.end = gt_ticks();
    memory->record.id = gt_new_id();
    memory->call = gt_thread.call;
    GT_EMIT(memory);
}

/* The caller owns the result, which is NULL for memory that was not recorded. */
static struct gt_memory *take(uint64_t address)
{
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_find(&live, address);
    struct gt_memory *memory = entry ? entry->pointer : NULL;
    if (entry)
        gt_map_remove(&live, entry);
    pthread_mutex_unlock(&lock);
    return memory;
}

static bool keep(struct gt_memory *memory)
{
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_put(&live, memory->address);
    if (entry)
        entry->pointer = memory;
    pthread_mutex_unlock(&lock);
    return entry;
}

static void release(struct gt_memory *memory, uint64_t begin)
{
    if (memory) {
        memory->record.flags = GT_RELEASE;
        emit(memory, begin);
    }
    free(memory);
}

static void record(enum gt_memory_type type, struct gt_memory allocation, uint64_t begin)
{
    /* An address that comes again was freed in some way that we did not see. */
    release(take(allocation.address), begin);
    if (!allocation.address || !allocation.bytes || !gt_capturing(GT_CAPTURE_MEMORY))
        return;
    allocation.record = (struct gt_record){.kind = GT_MEMORY, .type = type};
    struct gt_memory *kept = malloc(sizeof *kept);
    if (kept)
        *kept = allocation;
    if (kept && keep(kept)) {
        emit(&allocation, begin);
    } else {
        free(kept);
        gt_lose(GT_LOST_NO_RESOURCES, 1);
    }
}

/* The entry is taken before the call, since another thread may get the address as soon as it is
 * free. */
struct freeing {
    struct gt_memory *memory;
    uint64_t begin;
};

static struct freeing begin_free(uint64_t address)
{
    return (struct freeing){take(address), gt_ticks()};
}

static int end_free(struct freeing freeing, int status)
{
    if (status == GT_HSA_SUCCESS)
        release(freeing.memory, freeing.begin);
    else if (freeing.memory && !keep(freeing.memory))
        free(freeing.memory);
    return status;
}

#define FREE_HOOK(name)                                              \
    static int on_##name(uint64_t address)                           \
    {                                                                \
        struct freeing freeing = begin_free(address);                \
        return end_free(freeing, GT_NEXT(name, on_##name)(address)); \
    }
FREE_HOOK(hipFree)
FREE_HOOK(hipFreeArray)
FREE_HOOK(hipArrayDestroy)
FREE_HOOK(hipHostFree)
FREE_HOOK(hipFreeHost)
FREE_HOOK(hipHostUnregister)
FREE_HOOK(hipMemRelease)
FREE_HOOK(hsa_memory_free)
FREE_HOOK(hsa_amd_memory_pool_free)
FREE_HOOK(hsa_amd_vmem_handle_release)

static int on_hipFreeAsync(uint64_t address, uintptr_t stream)
{
    struct freeing freeing = begin_free(address);
    return end_free(freeing, GT_NEXT(hipFreeAsync, on_hipFreeAsync)(address, stream));
}

static int hip_device_of(uintptr_t stream)
{
    int index = -1;
    if (stream > GT_PER_THREAD_STREAM)
        return GT_AMD_CALL(hipGetStreamDeviceId)(stream);
    GT_AMD_CALL(hipGetDevice)(&index);
    return index;
}

static int hip_device_in(uintptr_t placement)
{
    enum { LAST_WITH_OTHER_LAYOUT = 5 };
    return gt_called_major() == LAST_WITH_OTHER_LAYOUT
               ? hip_device_of(0)
               : ((const struct gt_hip_placement *)placement)->device;
}

static void record_hip(enum gt_memory_type type, uint64_t address, uint64_t bytes, int index,
                       uint64_t begin)
{
    uint32_t device = gt_amd_device_id(gt_amd_device_at(true, (uint32_t)index));
    record(type, (struct gt_memory){.address = address, .bytes = bytes, .device = device}, begin);
}

/* Most of HIP's allocators start with the result and the size. The call's further arguments are
 * passed as words, of which those that it does not have are ignored. */
#define ALLOCATE_HOOK(name, type, index)                                                     \
    static int on_##name(uint64_t *address, size_t bytes, uintptr_t third, uintptr_t fourth) \
    {                                                                                        \
        uint64_t begin = gt_ticks();                                                         \
        int status = GT_NEXT(name, on_##name)(address, bytes, third, fourth);                \
        if (status == GT_HIP_SUCCESS && address)                                             \
            record_hip(type, *address, bytes, index, begin);                                 \
        return status;                                                                       \
    }
ALLOCATE_HOOK(hipMalloc, GT_DEVICE_MEMORY, hip_device_of(0))
ALLOCATE_HOOK(hipExtMallocWithFlags, GT_DEVICE_MEMORY, hip_device_of(0))
ALLOCATE_HOOK(hipMemCreate, GT_DEVICE_MEMORY, hip_device_in(third))
ALLOCATE_HOOK(hipMallocManaged, GT_MANAGED_MEMORY, hip_device_of(0))
ALLOCATE_HOOK(hipMallocAsync, GT_POOLED_MEMORY, hip_device_of(third))
ALLOCATE_HOOK(hipMallocFromPoolAsync, GT_POOLED_MEMORY, hip_device_of(fourth))
ALLOCATE_HOOK(hipHostMalloc, GT_PINNED_MEMORY, -1)
ALLOCATE_HOOK(hipHostAlloc, GT_PINNED_MEMORY, -1)
ALLOCATE_HOOK(hipMallocHost, GT_PINNED_MEMORY, -1)
ALLOCATE_HOOK(hipMemAllocHost, GT_PINNED_MEMORY, -1)

#define PITCH_HOOK(name)                                                                     \
    static int on_##name(uint64_t *address, size_t *pitch, size_t width, size_t height,      \
                         unsigned element_bytes)                                             \
    {                                                                                        \
        uint64_t begin = gt_ticks();                                                         \
        int status = GT_NEXT(name, on_##name)(address, pitch, width, height, element_bytes); \
        if (status == GT_HIP_SUCCESS && address && pitch)                                    \
            record_hip(GT_DEVICE_MEMORY, *address, *pitch *height, hip_device_of(0), begin); \
        return status;                                                                       \
    }
PITCH_HOOK(hipMallocPitch)
PITCH_HOOK(hipMemAllocPitch)

static int on_hipMalloc3D(struct gt_hip_pitched *result, struct gt_hip_extent extent)
{
    uint64_t begin = gt_ticks();
    int status = GT_NEXT(hipMalloc3D, on_hipMalloc3D)(result, extent);
    if (status == GT_HIP_SUCCESS && result)
        record_hip(GT_DEVICE_MEMORY, result->address, result->pitch * extent.height * extent.depth,
                   hip_device_of(0), begin);
    return status;
}

/* An array goes by its handle, and counts without the padding that its layout adds. */
static int created_array(const uint64_t *handle, struct gt_hip_extent extent, unsigned bits,
                         uint64_t begin)
{
    uint64_t elements = extent.width * GT_MAX(extent.height, 1) * GT_MAX(extent.depth, 1);
    record_hip(GT_DEVICE_MEMORY, *handle, elements * bits / CHAR_BIT, hip_device_of(0), begin);
    return GT_HIP_SUCCESS;
}

static unsigned bits_of_channels(const unsigned *channels)
{
    return channels[0] + channels[1] + channels[2] + channels[3];
}

static unsigned bits_of_format(struct gt_hip_array_format format)
{
    static const unsigned char bits[] = {
        [1] = 8, [2] = 16, [3] = 32, [8] = 8, [9] = 16, [10] = 32, [16] = 16, [32] = 32};
    return format.kind < GT_COUNT(bits) ? bits[format.kind] * format.channels : 0;
}

static int on_hipMallocArray(uint64_t *handle, const unsigned *channels, size_t width,
                             size_t height, unsigned flags)
{
    uint64_t begin = gt_ticks();
    int status = GT_NEXT(hipMallocArray, on_hipMallocArray)(handle, channels, width, height, flags);
    struct gt_hip_extent extent = {width, height, 1};
    return status ? status : created_array(handle, extent, bits_of_channels(channels), begin);
}

static int on_hipMalloc3DArray(uint64_t *handle, const unsigned *channels,
                               struct gt_hip_extent extent, unsigned flags)
{
    uint64_t begin = gt_ticks();
    int status = GT_NEXT(hipMalloc3DArray, on_hipMalloc3DArray)(handle, channels, extent, flags);
    return status ? status : created_array(handle, extent, bits_of_channels(channels), begin);
}

static int on_hipArrayCreate(uint64_t *handle, const struct gt_hip_array *array)
{
    uint64_t begin = gt_ticks();
    int status = GT_NEXT(hipArrayCreate, on_hipArrayCreate)(handle, array);
    return status ? status
                  : created_array(handle, (struct gt_hip_extent){array->width, array->height, 1},
                                  bits_of_format(array->format), begin);
}

static int on_hipArray3DCreate(uint64_t *handle, const struct gt_hip_array_3d *array)
{
    uint64_t begin = gt_ticks();
    int status = GT_NEXT(hipArray3DCreate, on_hipArray3DCreate)(handle, array);
    return status ? status
                  : created_array(handle, array->extent, bits_of_format(array->format), begin);
}

/* A reset frees what belongs to that device alone. Pinned and managed memory belongs to all. */
static bool ends_with_device(const struct gt_memory *memory, uint32_t device)
{
    enum gt_memory_type type = memory->record.type;
    if (type == GT_PINNED_MEMORY || type == GT_MANAGED_MEMORY)
        return !gt_amd_device_at(true, 1);
    return type != GT_SCRATCH_MEMORY && memory->device == device;
}

static void release_device(uint32_t device, uint64_t begin)
{
    pthread_mutex_lock(&lock);
    size_t count = 0;
    uint64_t *addresses = calloc(live.count + 1, sizeof *addresses);
    for (struct gt_map_entry *entry = NULL; addresses && (entry = gt_map_next(&live, entry));)
        if (ends_with_device(entry->pointer, device))
            addresses[count++] = entry->key;
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < count; i++)
        release(take(addresses[i]), begin);
    if (!addresses)
        gt_lose(GT_LOST_NO_RESOURCES, 1);
    free(addresses);
}

static int on_hipDeviceReset(void)
{
    uint64_t begin = gt_ticks();
    int status = GT_NEXT(hipDeviceReset, on_hipDeviceReset)();
    if (status == GT_HIP_SUCCESS)
        release_device(gt_amd_device_id(gt_amd_device_at(true, (uint32_t)hip_device_of(0))), begin);
    return status;
}

static int on_hipHostRegister(uint64_t address, size_t bytes, unsigned flags)
{
    uint64_t begin = gt_ticks();
    int status = GT_NEXT(hipHostRegister, on_hipHostRegister)(address, bytes, flags);
    if (status == GT_HIP_SUCCESS)
        record_hip(GT_PINNED_MEMORY, address, bytes, -1, begin);
    return status;
}

#define HOOK(name) GT_HOOK(name, on_##name)

void gt_amd_hook_hip_memory(void)
{
    HOOK(hipMalloc), HOOK(hipExtMallocWithFlags), HOOK(hipMemCreate), HOOK(hipMallocManaged);
    HOOK(hipMallocPitch), HOOK(hipMemAllocPitch), HOOK(hipMalloc3D);
    HOOK(hipMallocAsync), HOOK(hipMallocFromPoolAsync);
    HOOK(hipHostMalloc), HOOK(hipHostAlloc), HOOK(hipMallocHost), HOOK(hipMemAllocHost);
    HOOK(hipHostRegister), HOOK(hipHostUnregister), HOOK(hipDeviceReset);
    HOOK(hipMallocArray), HOOK(hipMalloc3DArray), HOOK(hipArrayCreate), HOOK(hipArray3DCreate);
    HOOK(hipFreeArray), HOOK(hipArrayDestroy);
    HOOK(hipFree), HOOK(hipFreeAsync), HOOK(hipHostFree), HOOK(hipFreeHost), HOOK(hipMemRelease);
}

static int allocated_from(uint64_t pool, const uint64_t *address, size_t bytes, uint64_t begin,
                          int status)
{
    if (status != GT_HSA_SUCCESS || gt_amd_sees_hip_calls())
        return status;
    struct gt_amd_device *owner = gt_amd_pool_owner(pool);
    uint32_t device = owner && owner->is_gpu ? gt_amd_device_id(owner) : 0;
    record(device ? GT_DEVICE_MEMORY : GT_PINNED_MEMORY,
           (struct gt_memory){.address = *address, .bytes = bytes, .device = device}, begin);
    return status;
}

static int on_hsa_memory_allocate(uint64_t region, size_t bytes, uint64_t *address)
{
    uint64_t begin = gt_ticks();
    return allocated_from(
        region, address, bytes, begin,
        GT_NEXT(hsa_memory_allocate, on_hsa_memory_allocate)(region, bytes, address));
}

static int on_hsa_amd_memory_pool_allocate(uint64_t pool, size_t bytes, uint32_t flags,
                                           uint64_t *address)
{
    uint64_t begin = gt_ticks();
    return allocated_from(pool, address, bytes, begin,
                          GT_NEXT(hsa_amd_memory_pool_allocate,
                                  on_hsa_amd_memory_pool_allocate)(pool, bytes, flags, address));
}

static int on_hsa_amd_vmem_handle_create(uint64_t pool, size_t bytes, int type, uint64_t flags,
                                         uint64_t *handle)
{
    uint64_t begin = gt_ticks();
    return allocated_from(pool, handle, bytes, begin,
                          GT_NEXT(hsa_amd_vmem_handle_create,
                                  on_hsa_amd_vmem_handle_create)(pool, bytes, type, flags, handle));
}

void gt_amd_hook_hsa_memory(void)
{
    HOOK(hsa_memory_allocate), HOOK(hsa_amd_memory_pool_allocate), HOOK(hsa_amd_vmem_handle_create);
    HOOK(hsa_memory_free), HOOK(hsa_amd_memory_pool_free), HOOK(hsa_amd_vmem_handle_release);
}

/* ROCr does not tell where scratch lies. A queue has at most two areas, named after it here. */
static uint64_t scratch_address(const struct gt_hsa_queue *queue, uint32_t flags)
{
    return (uintptr_t)queue + (flags & GT_HSA_ALTERNATE_SCRATCH);
}

void gt_amd_release_scratch(const struct gt_hsa_queue *queue)
{
    release(take(scratch_address(queue, 0)), gt_ticks());
    release(take(scratch_address(queue, GT_HSA_ALTERNATE_SCRATCH)), gt_ticks());
}

typedef int scratch_listener(const struct gt_hsa_scratch_event *event);
static scratch_listener *earlier_listeners[GT_HSA_SCRATCH_RECLAIMED + 1];

/* An event's kind is its entry in the table, counted from 1. */
static int on_scratch(const struct gt_hsa_scratch_event *event)
{
    struct gt_memory scratch = {.address = scratch_address(event->queue, event->flags)};
    if (event->kind - 1 == GT_HSA_SCRATCH_ALLOCATED) {
        scratch.bytes = event->bytes;
        scratch.queue = gt_amd_queue_number(event->queue, &scratch.device);
    }
    record(GT_SCRATCH_MEMORY, scratch, gt_ticks());
    scratch_listener *earlier = earlier_listeners[event->kind - 1];
    return earlier ? earlier(event) : GT_HSA_SUCCESS;
}

void gt_amd_listen_for_scratch(struct gt_hsa_table *tools)
{
    static const int entries[] = {GT_HSA_SCRATCH_ALLOCATED, GT_HSA_SCRATCH_FREED,
                                  GT_HSA_SCRATCH_RECLAIMED};
    for (size_t i = 0; i < GT_COUNT(entries); i++) {
        gt_code *entry = &tools->entries[entries[i]];
        if (*entry != (gt_code)on_scratch)
            earlier_listeners[entries[i]] = (scratch_listener *)*entry;
        *entry = (gt_code)on_scratch;
    }
}

void gt_amd_forget_memory(void)
{
    pthread_mutex_init(&lock, NULL);
    live = (struct gt_map){0};
}
