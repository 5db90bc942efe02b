/* What we know of OpenCL objects, by their handles. Nothing is ever removed, so a look-up needs no
 * lock; an entry is used again when the runtime reuses its handle. */
#ifndef GT_GUEST_OPENCL_HANDLES_H
#define GT_GUEST_OPENCL_HANDLES_H

#include "base/base.h"

#include <stdatomic.h>

enum { GT_CL_BUCKET_BITS = 12 };

/* The start of an entry. */
struct gt_cl_entry {
    const void *handle;
    struct gt_cl_entry *next;
};

struct gt_cl_handles {
    struct gt_cl_entry *_Atomic buckets[1 << GT_CL_BUCKET_BITS];
};

static inline struct gt_cl_entry *_Atomic *gt_cl_bucket(struct gt_cl_handles *table,
                                                        const void *handle)
{
    uint64_t hash = (uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15);
    return &table->buckets[hash >> (64 - GT_CL_BUCKET_BITS)];
}

static inline void *gt_cl_search(struct gt_cl_entry *entry, const void *handle)
{
    while (entry && entry->handle != handle)
        entry = entry->next;
    return entry;
}

/* The newest entry for the handle, or NULL. */
static inline void *gt_cl_find(struct gt_cl_handles *table, const void *handle)
{
    return gt_cl_search(atomic_load_explicit(gt_cl_bucket(table, handle), memory_order_acquire),
                        handle);
}

static inline void *gt_cl_find_older(const struct gt_cl_entry *entry)
{
    return gt_cl_search(entry->next, entry->handle);
}

static inline void gt_cl_insert(struct gt_cl_handles *table, struct gt_cl_entry *entry)
{
    struct gt_cl_entry *_Atomic *bucket = gt_cl_bucket(table, entry->handle);
    entry->next = atomic_load(bucket);
    while (!atomic_compare_exchange_weak(bucket, &entry->next, entry))
        ;
}

#endif
