#include "guest/cuda/symbols.h"

#include "guest/origin.h"

#include <stdlib.h>

struct known {
    uint32_t id, registers, shared_bytes, scratch_bytes;
    bool selected;
    char name[];
};

/* Variants of a kernel, such as Triton's, share one name. */
static uint64_t key_of(const char *name, const struct gt_symbol *details)
{
    enum { REGISTER_SHIFT = 55, SHARED_SHIFT = 36, SCRATCH_SHIFT = 20 };
    uint64_t key = (uintptr_t)name ^ (uint64_t)details->registers << REGISTER_SHIFT ^
                   (uint64_t)details->shared_bytes << SHARED_SHIFT ^
                   (uint64_t)details->scratch_bytes << SCRATCH_SHIFT;
    return key ? key : 1;
}

/* The address of a name may serve another after its module was unloaded. */
static bool matches(const struct known *known, const char *name, const struct gt_symbol *details)
{
    return known && known->registers == details->registers &&
           known->shared_bytes == details->shared_bytes &&
           known->scratch_bytes == details->scratch_bytes && strcmp(known->name, name) == 0;
}

static void remember(struct gt_cuda_symbols *symbols, const char *name,
                     const struct gt_symbol *details, uint32_t id, bool selected)
{
    size_t size = strlen(name) + 1;
    struct known *known = malloc(sizeof *known + size);
    if (!known)
        return;
    *known = (struct known){id, details->registers, details->shared_bytes, details->scratch_bytes,
                            selected};
    memcpy(known->name, name, size);
    pthread_mutex_lock(&symbols->lock);
    struct gt_map_entry *entry = gt_map_put(&symbols->known, key_of(name, details));
    free(entry ? entry->pointer : known);
    if (entry)
        entry->pointer = known;
    pthread_mutex_unlock(&symbols->lock);
}

bool gt_cuda_symbol(struct gt_cuda_symbols *symbols, const char *name, struct gt_symbol *details,
                    uint32_t *id)
{
    *id = 0;
    if (!name)
        return true;
    pthread_mutex_lock(&symbols->lock);
    const struct known *known = gt_map_pointer(&symbols->known, key_of(name, details));
    bool found = matches(known, name, details);
    bool selected = found && known->selected;
    if (found)
        *id = known->id;
    pthread_mutex_unlock(&symbols->lock);
    if (found)
        return selected;

    /* Without the lock, because the selection may open a library. */
    selected = gt_kernel_selected(name);
    details->record.kind = GT_SYMBOL;
    if (selected)
        *id = GT_DEFINE(details, name);
    if (*id || !selected)
        remember(symbols, name, details, *id, selected);
    return selected;
}
