/* Copies, fills, maps and migrations. A map counts as the copy that it stands for, although a
 * device that shares the host's memory moves nothing. */
#include "guest/opencl/enqueue.h"
#include "guest/opencl/memory.h"

#include <stdlib.h>

/* A region that the program has mapped. It may map the same address again. */
struct mapping {
    uint64_t bytes;
    bool writes;
    struct mapping *older;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gt_map mappings; /* by address */

static bool describes(const struct gt_cl_enqueue *enqueue, cl_int status)
{
    return enqueue->wanted && status == GT_CL_SUCCESS;
}

static uint64_t volume(const size_t *region)
{
    return (uint64_t)region[0] * region[1] * region[2];
}

static uint64_t image_bytes(cl_mem image, const size_t *region)
{
    size_t element;
    return GT_CL_ASK(clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE, &element)
               ? element * volume(region)
               : 0;
}

static uint64_t object_bytes(const cl_mem *objects, cl_uint count)
{
    uint64_t total = 0;
    size_t bytes;
    for (cl_uint i = 0; i < count; i++)
        if (GT_CL_ASK(clGetMemObjectInfo, objects[i], CL_MEM_SIZE, &bytes))
            total += bytes;
    return total;
}

/* A size that is missing or 0 means the whole allocation. */
static uint64_t shared_bytes(const void **addresses, const size_t *sizes, cl_uint count)
{
    uint64_t total = 0;
    for (cl_uint i = 0; i < count; i++)
        total += sizes && sizes[i] ? sizes[i] : gt_cl_shared_size(addresses[i]);
    return total;
}

static enum gt_copy_type shared_direction(const void *target, const void *source)
{
    if (gt_cl_shared_size(source))
        return gt_cl_shared_size(target) ? GT_DEVICE_TO_DEVICE : GT_DEVICE_TO_HOST;
    return gt_cl_shared_size(target) ? GT_HOST_TO_DEVICE : GT_HOST_TO_HOST;
}

static cl_int end_migration(struct gt_cl_enqueue *enqueue, cl_int status, cl_ulong flags,
                            uint64_t bytes)
{
    if (flags & GT_CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)
        return gt_cl_end_copy(enqueue, status, GT_COPY_OTHER, 0, false);
    bool to_host = flags & GT_CL_MIGRATE_MEM_OBJECT_HOST;
    return gt_cl_end_copy(enqueue, status, to_host ? GT_DEVICE_TO_HOST : GT_HOST_TO_DEVICE, bytes,
                          false);
}

/* Mappings are noted while capture is off too, since the unmap may come when it is on. */
static cl_int end_map(struct gt_cl_enqueue *enqueue, cl_int status, const void *address,
                      cl_ulong flags, uint64_t bytes, bool blocking)
{
    struct mapping *mapping = status == GT_CL_SUCCESS && address ? malloc(sizeof *mapping) : NULL;
    if (mapping) {
        pthread_mutex_lock(&lock);
        struct gt_map_entry *entry = gt_map_put(&mappings, (uintptr_t)address);
        if (entry) {
            *mapping = (struct mapping){bytes, flags != GT_CL_MAP_READ, entry->pointer};
            entry->pointer = mapping;
        } else {
            free(mapping);
        }
        pthread_mutex_unlock(&lock);
    }
    if (flags & GT_CL_MAP_WRITE_INVALIDATE_REGION)
        return gt_cl_end_copy(enqueue, status, GT_COPY_OTHER, 0, blocking);
    return gt_cl_end_copy(enqueue, status, GT_DEVICE_TO_HOST, bytes, blocking);
}

static cl_int end_unmap(struct gt_cl_enqueue *enqueue, cl_int status, const void *address)
{
    uint64_t bytes = 0;
    pthread_mutex_lock(&lock);
    struct gt_map_entry *entry = gt_map_find(&mappings, (uintptr_t)address);
    if (entry && status == GT_CL_SUCCESS) {
        struct mapping *mapping = entry->pointer;
        bytes = mapping->writes ? mapping->bytes : 0;
        if (!(entry->pointer = mapping->older))
            gt_map_remove(&mappings, entry);
        free(mapping);
    }
    pthread_mutex_unlock(&lock);
    return gt_cl_end_copy(enqueue, status, bytes ? GT_HOST_TO_DEVICE : GT_COPY_OTHER, bytes, false);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_uint blocking, size_t offset,
                          size_t size, void *host, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueReadBuffer, read_buffer)(
        queue, buffer, blocking, offset, size, host, wait_count, waits, enqueue.event);
    return gt_cl_end_copy(&enqueue, status, GT_DEVICE_TO_HOST, size, blocking);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_uint blocking, size_t offset,
                           size_t size, const void *host, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueWriteBuffer, write_buffer)(
        queue, buffer, blocking, offset, size, host, wait_count, waits, enqueue.event);
    return gt_cl_end_copy(&enqueue, status, GT_HOST_TO_DEVICE, size, blocking);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t from,
                          size_t to, size_t size, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueCopyBuffer, copy_buffer)(queue, source, target, from, to, size,
                                                              wait_count, waits, enqueue.event);
    return gt_cl_end_copy(&enqueue, status, GT_DEVICE_TO_DEVICE, size, false);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueFillBuffer, fill_buffer)(
        queue, buffer, pattern, pattern_size, offset, size, wait_count, waits, enqueue.event);
    return gt_cl_end_copy(&enqueue, status, GT_FILL, size, false);
}

static cl_int read_rectangle(cl_command_queue queue, cl_mem buffer, cl_uint blocking,
                             const size_t *origin, const size_t *host_origin, const size_t *region,
                             size_t row, size_t slice, size_t host_row, size_t host_slice,
                             void *host, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueReadBufferRect, read_rectangle)(
        queue, buffer, blocking, origin, host_origin, region, row, slice, host_row, host_slice,
        host, wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? volume(region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_DEVICE_TO_HOST, size, blocking);
}

static cl_int write_rectangle(cl_command_queue queue, cl_mem buffer, cl_uint blocking,
                              const size_t *origin, const size_t *host_origin, const size_t *region,
                              size_t row, size_t slice, size_t host_row, size_t host_slice,
                              const void *host, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueWriteBufferRect, write_rectangle)(
        queue, buffer, blocking, origin, host_origin, region, row, slice, host_row, host_slice,
        host, wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? volume(region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_HOST_TO_DEVICE, size, blocking);
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem source, cl_mem target,
                             const size_t *from, const size_t *to, const size_t *region,
                             size_t source_row, size_t source_slice, size_t target_row,
                             size_t target_slice, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueCopyBufferRect, copy_rectangle)(
        queue, source, target, from, to, region, source_row, source_slice, target_row, target_slice,
        wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? volume(region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_DEVICE_TO_DEVICE, size, false);
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_uint blocking,
                         const size_t *origin, const size_t *region, size_t row, size_t slice,
                         void *host, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueReadImage, read_image)(
        queue, image, blocking, origin, region, row, slice, host, wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? image_bytes(image, region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_DEVICE_TO_HOST, size, blocking);
}

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_uint blocking,
                          const size_t *origin, const size_t *region, size_t row, size_t slice,
                          const void *host, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueWriteImage, write_image)(
        queue, image, blocking, origin, region, row, slice, host, wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? image_bytes(image, region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_HOST_TO_DEVICE, size, blocking);
}

static cl_int copy_image(cl_command_queue queue, cl_mem image, cl_mem target, const size_t *from,
                         const size_t *to, const size_t *region, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueCopyImage, copy_image)(queue, image, target, from, to, region,
                                                            wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? image_bytes(image, region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_DEVICE_TO_DEVICE, size, false);
}

static cl_int copy_from_image(cl_command_queue queue, cl_mem image, cl_mem buffer,
                              const size_t *from, const size_t *region, size_t to, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueCopyImageToBuffer, copy_from_image)(
        queue, image, buffer, from, region, to, wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? image_bytes(image, region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_DEVICE_TO_DEVICE, size, false);
}

static cl_int copy_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t from,
                            const size_t *to, const size_t *region, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueCopyBufferToImage, copy_to_image)(
        queue, buffer, image, from, to, region, wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? image_bytes(image, region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_DEVICE_TO_DEVICE, size, false);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour,
                         const size_t *origin, const size_t *region, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueFillImage, fill_image)(queue, image, colour, origin, region,
                                                            wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? image_bytes(image, region) : 0;
    return gt_cl_end_copy(&enqueue, status, GT_FILL, size, false);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_uint blocking, cl_ulong flags,
                        size_t offset, size_t size, GT_CL_EVENTS, cl_int *status_out)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int own_status, *status = status_out ? status_out : &own_status;
    void *address = GT_NEXT(clEnqueueMapBuffer, map_buffer)(
        queue, buffer, blocking, flags, offset, size, wait_count, waits, enqueue.event, status);
    end_map(&enqueue, *status, address, flags, size, blocking);
    return address;
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_uint blocking, cl_ulong flags,
                       const size_t *origin, const size_t *region, size_t *row, size_t *slice,
                       GT_CL_EVENTS, cl_int *status_out)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int own_status, *status = status_out ? status_out : &own_status;
    void *address =
        GT_NEXT(clEnqueueMapImage, map_image)(queue, image, blocking, flags, origin, region, row,
                                              slice, wait_count, waits, enqueue.event, status);
    uint64_t size = *status == GT_CL_SUCCESS ? image_bytes(image, region) : 0;
    end_map(&enqueue, *status, address, flags, size, blocking);
    return address;
}

static cl_int unmap_object(cl_command_queue queue, cl_mem object, void *address, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueUnmapMemObject,
                            unmap_object)(queue, object, address, wait_count, waits, enqueue.event);
    return end_unmap(&enqueue, status, address);
}

static cl_int migrate_objects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                              cl_ulong flags, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueMigrateMemObjects, migrate_objects)(
        queue, count, objects, flags, wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? object_bytes(objects, count) : 0;
    return end_migration(&enqueue, status, flags, size);
}

static cl_int copy_shared(cl_command_queue queue, cl_uint blocking, void *target,
                          const void *source, size_t size, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueSVMMemcpy, copy_shared)(queue, blocking, target, source, size,
                                                             wait_count, waits, enqueue.event);
    enum gt_copy_type type = enqueue.wanted ? shared_direction(target, source) : GT_COPY_OTHER;
    return gt_cl_end_copy(&enqueue, status, type, size, blocking);
}

static cl_int fill_shared(cl_command_queue queue, void *address, const void *pattern,
                          size_t pattern_size, size_t size, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueSVMMemFill, fill_shared)(
        queue, address, pattern, pattern_size, size, wait_count, waits, enqueue.event);
    return gt_cl_end_copy(&enqueue, status, GT_FILL, size, false);
}

static cl_int map_shared(cl_command_queue queue, cl_uint blocking, cl_ulong flags, void *address,
                         size_t size, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueSVMMap, map_shared)(queue, blocking, flags, address, size,
                                                         wait_count, waits, enqueue.event);
    return end_map(&enqueue, status, address, flags, size, blocking);
}

static cl_int unmap_shared(cl_command_queue queue, void *address, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status =
        GT_NEXT(clEnqueueSVMUnmap, unmap_shared)(queue, address, wait_count, waits, enqueue.event);
    return end_unmap(&enqueue, status, address);
}

static cl_int migrate_shared(cl_command_queue queue, cl_uint count, const void **addresses,
                             const size_t *sizes, cl_ulong flags, GT_CL_EVENTS)
{
    struct gt_cl_enqueue enqueue;
    gt_cl_begin(&enqueue, GT_CAPTURE_COPIES, queue, event);
    cl_int status = GT_NEXT(clEnqueueSVMMigrateMem, migrate_shared)(
        queue, count, addresses, sizes, flags, wait_count, waits, enqueue.event);
    uint64_t size = describes(&enqueue, status) ? shared_bytes(addresses, sizes, count) : 0;
    return end_migration(&enqueue, status, flags, size);
}

static void reset_lock(void)
{
    pthread_mutex_init(&lock, NULL);
}

void gt_cl_hook_copies(void)
{
    pthread_atfork(NULL, NULL, reset_lock);
    GT_HOOK(clEnqueueReadBuffer, read_buffer);
    GT_HOOK(clEnqueueWriteBuffer, write_buffer);
    GT_HOOK(clEnqueueCopyBuffer, copy_buffer);
    GT_HOOK(clEnqueueFillBuffer, fill_buffer);
    GT_HOOK(clEnqueueReadBufferRect, read_rectangle);
    GT_HOOK(clEnqueueWriteBufferRect, write_rectangle);
    GT_HOOK(clEnqueueCopyBufferRect, copy_rectangle);
    GT_HOOK(clEnqueueReadImage, read_image);
    GT_HOOK(clEnqueueWriteImage, write_image);
    GT_HOOK(clEnqueueCopyImage, copy_image);
    GT_HOOK(clEnqueueCopyImageToBuffer, copy_from_image);
    GT_HOOK(clEnqueueCopyBufferToImage, copy_to_image);
    GT_HOOK(clEnqueueFillImage, fill_image);
    GT_HOOK(clEnqueueMapBuffer, map_buffer);
    GT_HOOK(clEnqueueMapImage, map_image);
    GT_HOOK(clEnqueueUnmapMemObject, unmap_object);
    GT_HOOK(clEnqueueMigrateMemObjects, migrate_objects);
    GT_HOOK(clEnqueueSVMMemcpy, copy_shared);
    GT_HOOK(clEnqueueSVMMemFill, fill_shared);
    GT_HOOK(clEnqueueSVMMap, map_shared);
    GT_HOOK(clEnqueueSVMUnmap, unmap_shared);
    GT_HOOK(clEnqueueSVMMigrateMem, migrate_shared);
}
