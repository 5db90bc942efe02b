/* Allocation for tool code, which ends with a message when memory runs out. Never for the guest. */
#ifndef GT_SUPPORT_MEMORY_H
#define GT_SUPPORT_MEMORY_H

#include "base/map.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* The status with which it ends, for a command to which 1 means something else. */
extern int gt_out_of_memory_status;

/* Returns the result of an allocating call, unless it is NULL. */
void *gt_allocated(void *pointer) __attribute__((returns_nonnull));
void *gt_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
char *gt_format(const char *format, ...) GT_PRINTF(1) __attribute__((returns_nonnull));
char *gt_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

static inline struct gt_map_entry *gt_map_entry(struct gt_map *map, uint64_t key)
{
    return gt_allocated(gt_map_put(map, key));
}

/* A growing array. A zeroed one is empty; free its items. */
#define GT_ARRAY(type)          \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }
void *gt_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
    __attribute__((returns_nonnull));
#define GT_RESERVE(array, needed)                                                      \
    ((array)->items && (needed) <= (array)->capacity                                   \
         ? (void)0                                                                     \
         : (void)((array)->items = gt_grow((array)->items, &(array)->capacity, needed, \
                                           sizeof *(array)->items)))
/* The address of a new last item, which the caller fills in. */
#define GT_PUSH(array) (GT_RESERVE(array, (array)->count + 1), &(array)->items[(array)->count++])

typedef GT_ARRAY(uint8_t) gt_buffer;
/* Adds size bytes, copied from data unless that is NULL, and returns where they are. */
static inline void *gt_append(gt_buffer *buffer, const void *data, size_t size)
{
    GT_RESERVE(buffer, buffer->count + size + 1);
    uint8_t *place = buffer->items + buffer->count;
    buffer->count += size;
    return data ? memcpy(place, data, size) : place;
}

#endif
