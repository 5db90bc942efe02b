/* Kernels' names, defined once each. */
#ifndef GT_GUEST_CUDA_SYMBOLS_H
#define GT_GUEST_CUDA_SYMBOLS_H

#include "base/map.h"
#include "trace/schema.h"

#include <pthread.h>

/* Launching threads and the reader of records each have a table, so that they never meet. */
struct gt_cuda_symbols {
    pthread_mutex_t lock;
    struct gt_map known;
};

/* Whether --kernel lets the kernel through. If so, id gets its definition, or 0. */
bool gt_cuda_symbol(struct gt_cuda_symbols *symbols, const char *name, struct gt_symbol *details,
                    uint32_t *id);

#endif
