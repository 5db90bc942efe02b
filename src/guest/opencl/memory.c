/* Allocations: buffers, images, pipes and shared virtual memory. */
#include "guest/opencl/memory.h"

#include "guest/opencl/devices.h"
#include "guest/opencl/layer.h"

#include <search.h>
#include <stdlib.h>

typedef void free_callback(cl_command_queue queue, cl_uint count, void **addresses, void *data);

struct allocation {
    uint64_t address, bytes;
    uint32_t device;
    enum gt_memory_type type;
    bool recorded; /* so its free is too, also while capture is off */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *shared_allocations; /* a tree */

static bool record(const struct allocation *allocation, uint8_t flags)
{
    uint64_t now = gt_ticks();
    struct gt_memory memory = {.record = {.kind = GT_MEMORY,
                                          .flags = flags,
                                          .type = allocation->type,
                                          .thread = gt_thread_id(),
                                          .begin = GT_MIN(gt_call_begin(), now),
                                          .end = now,
                                          .id = gt_new_id()},
                               .call = gt_thread.call,
                               .address = allocation->address,
                               .bytes = allocation->bytes,
                               .device = allocation->device};
    return GT_EMIT(&memory);
}

/* The definition of the device that an allocation counts towards, or 0 if it is not recorded. */
static uint32_t owner(cl_context context)
{
    if (!gt_capturing(GT_CAPTURE_MEMORY))
        return 0;
    struct gt_cl_device *device = gt_cl_context_device(context);
    if (device && device->left_to_hsa)
        return 0;
    uint32_t id = device ? gt_cl_device_id(device) : 0;
    if (!id)
        gt_lose(GT_LOST_NO_RESOURCES, 1);
    return id;
}

static void end_allocation(struct allocation *allocation)
{
    if (allocation->recorded)
        record(allocation, GT_RELEASE);
    free(allocation);
}

static void object_destroyed(cl_mem object, void *allocation)
{
    (void)object;
    end_allocation(allocation);
}

/* An object has no address, so its handle stands in. One made over another has no memory. */
static cl_mem note_object(cl_context context, cl_mem object)
{
    cl_mem parent = NULL;
    cl_ulong flags = 0;
    size_t bytes = 0;
    uint32_t device = object ? owner(context) : 0;
    if (!device ||
        (GT_CL_ASK(clGetMemObjectInfo, object, CL_MEM_ASSOCIATED_MEMOBJECT, &parent) && parent))
        return object;
    (void)GT_CL_ASK(clGetMemObjectInfo, object, CL_MEM_FLAGS, &flags);
    (void)GT_CL_ASK(clGetMemObjectInfo, object, CL_MEM_SIZE, &bytes);
    struct allocation *allocation = malloc(sizeof *allocation);
    if (!allocation ||
        gt_cl.clSetMemObjectDestructorCallback(object, object_destroyed, allocation)) {
        free(allocation);
        gt_lose(GT_LOST_NO_RESOURCES, 1);
        return object;
    }
    bool on_host = flags & (GT_CL_MEM_USE_HOST_PTR | GT_CL_MEM_ALLOC_HOST_PTR);
    *allocation = (struct allocation){.address = (uintptr_t)object,
                                      .bytes = bytes,
                                      .device = device,
                                      .type = on_host ? GT_PINNED_MEMORY : GT_DEVICE_MEMORY};
    allocation->recorded = record(allocation, 0);
    return object;
}

static cl_mem create_buffer(cl_context context, cl_ulong flags, size_t size, void *host,
                            cl_int *status)
{
    return note_object(context,
                       GT_NEXT(clCreateBuffer, create_buffer)(context, flags, size, host, status));
}

static cl_mem create_buffer_with_properties(cl_context context, const cl_ulong *properties,
                                            cl_ulong flags, size_t size, void *host, cl_int *status)
{
    return note_object(context,
                       GT_NEXT(clCreateBufferWithProperties, create_buffer_with_properties)(
                           context, properties, flags, size, host, status));
}

static cl_mem create_image(cl_context context, cl_ulong flags, const cl_image_format *format,
                           const cl_image_desc *shape, void *host, cl_int *status)
{
    return note_object(
        context, GT_NEXT(clCreateImage, create_image)(context, flags, format, shape, host, status));
}

static cl_mem create_image_with_properties(cl_context context, const cl_ulong *properties,
                                           cl_ulong flags, const cl_image_format *format,
                                           const cl_image_desc *shape, void *host, cl_int *status)
{
    return note_object(context, GT_NEXT(clCreateImageWithProperties, create_image_with_properties)(
                                    context, properties, flags, format, shape, host, status));
}

static cl_mem create_image_2d(cl_context context, cl_ulong flags, const cl_image_format *format,
                              size_t width, size_t height, size_t row_pitch, void *host,
                              cl_int *status)
{
    return note_object(context,
                       GT_NEXT(clCreateImage2D, create_image_2d)(context, flags, format, width,
                                                                 height, row_pitch, host, status));
}

static cl_mem create_image_3d(cl_context context, cl_ulong flags, const cl_image_format *format,
                              size_t width, size_t height, size_t depth, size_t row_pitch,
                              size_t slice_pitch, void *host, cl_int *status)
{
    return note_object(context, GT_NEXT(clCreateImage3D, create_image_3d)(
                                    context, flags, format, width, height, depth, row_pitch,
                                    slice_pitch, host, status));
}

static cl_mem create_pipe(cl_context context, cl_ulong flags, cl_uint packet_size, cl_uint packets,
                          const intptr_t *properties, cl_int *status)
{
    return note_object(context, GT_NEXT(clCreatePipe, create_pipe)(context, flags, packet_size,
                                                                   packets, properties, status));
}

void gt_cl_hook_memory_objects(void)
{
    GT_HOOK(clCreateBuffer, create_buffer);
    GT_HOOK(clCreateBufferWithProperties, create_buffer_with_properties);
    GT_HOOK(clCreateImage, create_image);
    GT_HOOK(clCreateImageWithProperties, create_image_with_properties);
    GT_HOOK(clCreateImage2D, create_image_2d);
    GT_HOOK(clCreateImage3D, create_image_3d);
    GT_HOOK(clCreatePipe, create_pipe);
}

/* Allocations that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct allocation *a = left, *b = right;
    return (a->address >= b->address + b->bytes) - (b->address >= a->address + a->bytes);
}

static struct allocation *find_shared(const void *address)
{
    struct allocation key = {.address = (uintptr_t)address, .bytes = 1};
    struct allocation *const *found = tfind(&key, &shared_allocations, compare);
    return found ? *found : NULL;
}

uint64_t gt_cl_shared_size(const void *address)
{
    pthread_mutex_lock(&lock);
    const struct allocation *allocation = find_shared(address);
    uint64_t bytes = allocation ? allocation->bytes : 0;
    pthread_mutex_unlock(&lock);
    return bytes;
}

static void note_shared(cl_context context, const void *address, uint64_t bytes)
{
    uint32_t device = owner(context);
    struct allocation *allocation = malloc(sizeof *allocation), *const *stored = NULL;
    if (allocation) {
        *allocation = (struct allocation){.address = (uintptr_t)address,
                                          .bytes = bytes,
                                          .device = device,
                                          .type = GT_MANAGED_MEMORY};
        pthread_mutex_lock(&lock);
        /* What lay here went with its context. */
        while ((stored = tsearch(allocation, &shared_allocations, compare)) &&
               *stored != allocation) {
            struct allocation *stale = *stored;
            tdelete(stale, &shared_allocations, compare);
            end_allocation(stale);
        }
        pthread_mutex_unlock(&lock);
    }
    if (stored) {
        allocation->recorded = device && record(allocation, 0);
        return;
    }
    free(allocation);
    if (device)
        gt_lose(GT_LOST_NO_RESOURCES, 1);
}

static void forget_shared(const void *address)
{
    pthread_mutex_lock(&lock);
    struct allocation *allocation = find_shared(address);
    if (allocation)
        tdelete(allocation, &shared_allocations, compare);
    pthread_mutex_unlock(&lock);
    if (allocation)
        end_allocation(allocation);
}

static void *allocate_shared(cl_context context, cl_ulong flags, size_t size, cl_uint alignment)
{
    void *address = GT_NEXT(clSVMAlloc, allocate_shared)(context, flags, size, alignment);
    if (address && size)
        note_shared(context, address, size);
    return address;
}

static void free_shared(cl_context context, void *address)
{
    forget_shared(address);
    GT_NEXT(clSVMFree, free_shared)(context, address);
}

/* A callback frees the memory itself, by clSVMFree. Without one it counts as freed from here on. */
static cl_int enqueue_free(cl_command_queue queue, cl_uint count, void **addresses,
                           free_callback *callback, void *data, GT_CL_EVENTS)
{
    cl_int status = GT_NEXT(clEnqueueSVMFree, enqueue_free)(queue, count, addresses, callback, data,
                                                            wait_count, waits, event);
    for (cl_uint i = 0; status == GT_CL_SUCCESS && !callback && i < count; i++)
        forget_shared(addresses[i]);
    return status;
}

static void reset_lock(void)
{
    pthread_mutex_init(&lock, NULL);
}

void gt_cl_hook_shared_memory(void)
{
    pthread_atfork(NULL, NULL, reset_lock);
    GT_HOOK(clSVMAlloc, allocate_shared);
    GT_HOOK(clSVMFree, free_shared);
    GT_HOOK(clEnqueueSVMFree, enqueue_free);
}
