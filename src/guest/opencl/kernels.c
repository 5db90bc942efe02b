/* Kernel launches. */
#include "guest/opencl/enqueue.h"

#include <stdlib.h>

enum { DIMENSIONS = 3 };

/* A kernel object on one device. Threads that fill it in at once write the same values. */
struct kernel {
    struct gt_cl_entry entry;
    cl_device_id device;
    atomic_bool named, sized, selected;
    atomic_uint symbol, local_bytes, private_bytes;
};

/* Programs make the same kernel again and again, and it keeps one definition. */
struct symbol {
    struct gt_cl_entry entry; /* by a hash of the name */
    atomic_uint id;
    bool selected;
    char name[];
};

static struct gt_cl_handles kernels, symbols;

static struct symbol *find_symbol(const char *name)
{
    uintptr_t hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 131 + (unsigned char)*at;
    const void *key = (const void *)hash;
    struct symbol *symbol = gt_cl_find(&symbols, key);
    while (symbol && strcmp(symbol->name, name) != 0)
        symbol = gt_cl_find_older(&symbol->entry);
    size_t size = strlen(name) + 1;
    if (!symbol && (symbol = calloc(1, sizeof *symbol + size))) {
        symbol->entry.handle = key;
        symbol->selected = gt_kernel_selected(name);
        memcpy(symbol->name, name, size);
        gt_cl_insert(&symbols, &symbol->entry);
    }
    return symbol;
}

static void set_name(struct kernel *kernel, const char *name)
{
    struct symbol *symbol = find_symbol(name);
    if (!symbol)
        return;
    if (symbol->selected && !symbol->id)
        symbol->id = GT_DEFINE(&(struct gt_symbol){.record.kind = GT_SYMBOL}, name);
    kernel->symbol = symbol->id;
    kernel->selected = symbol->selected;
    kernel->named = symbol->id || !symbol->selected;
}

static void ask_name(struct kernel *kernel, cl_kernel handle)
{
    size_t size = 0;
    kernel->symbol = 0;
    kernel->selected = true;
    if (gt_cl.clGetKernelInfo(handle, GT_CL_KERNEL_FUNCTION_NAME, 0, NULL, &size))
        return;
    char *name = calloc(1, size + 1);
    if (name && !gt_cl.clGetKernelInfo(handle, GT_CL_KERNEL_FUNCTION_NAME, size, name, NULL))
        set_name(kernel, name);
    free(name);
}

static uint32_t ask_bytes(cl_kernel kernel, cl_device_id device, cl_uint name)
{
    cl_ulong bytes = 0;
    gt_cl.clGetKernelWorkGroupInfo(kernel, device, name, sizeof bytes, &bytes, NULL);
    return (uint32_t)GT_MIN(bytes, UINT32_MAX);
}

/* NULL if memory has run out. */
static inline struct kernel *find_kernel(cl_kernel handle, cl_device_id device)
{
    struct kernel *kernel = gt_cl_find(&kernels, handle);
    while (kernel && kernel->device != device)
        kernel = gt_cl_find_older(&kernel->entry);
    if (GT_UNLIKELY(!kernel)) {
        if (!(kernel = calloc(1, sizeof *kernel)))
            return NULL;
        kernel->entry.handle = handle;
        kernel->device = device;
        gt_cl_insert(&kernels, &kernel->entry);
    }
    if (GT_UNLIKELY(!kernel->named))
        ask_name(kernel, handle);
    return kernel;
}

static void record_launch(struct gt_cl_enqueue *enqueue, const struct kernel *kernel,
                          cl_uint dimensions, const size_t *grid, const size_t *block)
{
    struct gt_kernel *record = gt_reserve(sizeof *record);
    if (record) {
        *record = (struct gt_kernel){.work = enqueue->work,
                                     .symbol = kernel->symbol,
                                     .shared_bytes = kernel->local_bytes,
                                     .scratch_bytes = kernel->private_bytes};
        record->work.record.kind = GT_KERNEL;
        for (cl_uint i = 0; i < DIMENSIONS; i++) {
            record->grid[i] = !grid ? 0 : i < dimensions ? grid[i] : 1;
            record->block[i] = !block ? 0 : i < dimensions ? (uint32_t)block[i] : 1;
        }
        gt_commit(sizeof *record);
    }
    gt_cl_watch(enqueue, record != NULL);
}

static inline struct kernel *begin_launch(struct gt_cl_enqueue *enqueue, cl_command_queue handle,
                                          cl_kernel kernel_handle, cl_event *event)
{
    struct gt_cl_queue *queue = gt_cl_queue(handle);
    struct kernel *kernel = queue ? find_kernel(kernel_handle, queue->own_device) : NULL;
    enqueue->event = event;
    enqueue->wanted = !kernel || kernel->selected;
    if (enqueue->wanted)
        gt_cl_prepare(enqueue, kernel ? queue : NULL);
    return kernel;
}

static inline void end_launch(struct gt_cl_enqueue *enqueue, cl_int status, struct kernel *kernel,
                              cl_uint dimensions, const size_t *grid, const size_t *block)
{
    if (!gt_cl_accepted(enqueue, status) || !kernel)
        return;
    if (GT_UNLIKELY(!kernel->sized)) {
        cl_kernel handle = (cl_kernel)kernel->entry.handle;
        kernel->local_bytes = ask_bytes(handle, kernel->device, GT_CL_KERNEL_LOCAL_MEM_SIZE);
        kernel->private_bytes = ask_bytes(handle, kernel->device, GT_CL_KERNEL_PRIVATE_MEM_SIZE);
        kernel->sized = true;
    }
    record_launch(enqueue, kernel, dimensions, grid, block);
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                            const size_t *offset, const size_t *grid, const size_t *block,
                            GT_CL_EVENTS)
{
    __auto_type next = GT_NEXT(clEnqueueNDRangeKernel, enqueue_range);
    if (!gt_capturing(GT_CAPTURE_KERNELS))
        return next(queue, handle, dimensions, offset, grid, block, wait_count, waits, event);
    struct gt_cl_enqueue enqueue;
    struct kernel *kernel = begin_launch(&enqueue, queue, handle, event);
    cl_int status =
        next(queue, handle, dimensions, offset, grid, block, wait_count, waits, enqueue.event);
    end_launch(&enqueue, status, kernel, dimensions, grid, block);
    return status;
}

static const size_t one = 1;

static cl_int enqueue_task(cl_command_queue queue, cl_kernel handle, GT_CL_EVENTS)
{
    __auto_type next = GT_NEXT(clEnqueueTask, enqueue_task);
    if (!gt_capturing(GT_CAPTURE_KERNELS))
        return next(queue, handle, wait_count, waits, event);
    struct gt_cl_enqueue enqueue;
    struct kernel *kernel = begin_launch(&enqueue, queue, handle, event);
    cl_int status = next(queue, handle, wait_count, waits, enqueue.event);
    end_launch(&enqueue, status, kernel, 1, &one, &one);
    return status;
}

static cl_int enqueue_native(cl_command_queue queue, void (*function)(void *), void *arguments,
                             size_t size, cl_uint buffer_count, const cl_mem *buffers,
                             const void **places, GT_CL_EVENTS)
{
    static struct kernel native;
    if (!native.named && gt_capturing(GT_CAPTURE_KERNELS))
        set_name(&native, "(native kernel)");
    struct gt_cl_enqueue enqueue = {.event = event};
    if (native.selected)
        gt_cl_begin(&enqueue, GT_CAPTURE_KERNELS, queue, event);
    cl_int status = GT_NEXT(clEnqueueNativeKernel,
                            enqueue_native)(queue, function, arguments, size, buffer_count, buffers,
                                            places, wait_count, waits, enqueue.event);
    if (gt_cl_accepted(&enqueue, status))
        record_launch(&enqueue, &native, 1, &one, &one);
    return status;
}

static void forget(cl_kernel handle, bool name_too)
{
    for (struct kernel *kernel = gt_cl_find(&kernels, handle); kernel;
         kernel = gt_cl_find_older(&kernel->entry)) {
        atomic_store_explicit(&kernel->sized, false, memory_order_relaxed);
        if (name_too)
            kernel->named = false;
    }
}

/* An argument without a value gives the size of local memory. */
static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    if (!value)
        forget(kernel, false);
    return GT_NEXT(clSetKernelArg, set_argument)(kernel, index, size, value);
}

/* After any release the handle may come back as another kernel. */
static cl_int release_kernel(cl_kernel kernel)
{
    forget(kernel, true);
    return GT_NEXT(clReleaseKernel, release_kernel)(kernel);
}

void gt_cl_hook_kernels(void)
{
    GT_HOOK(clEnqueueNDRangeKernel, enqueue_range);
    GT_HOOK(clEnqueueTask, enqueue_task);
    GT_HOOK(clEnqueueNativeKernel, enqueue_native);
    GT_HOOK(clSetKernelArg, set_argument);
    GT_HOOK(clReleaseKernel, release_kernel);
}
