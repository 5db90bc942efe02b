/* CUPTI's own functions, found at run time. */
#ifndef GT_GUEST_CUDA_CUPTI_H
#define GT_GUEST_CUDA_CUPTI_H

#include "guest/cuda/abi.h"

struct gt_cupti {
    int (*version)(uint32_t *version);
    int (*explain)(int status, const char **text);
    int (*subscribe)(void **subscriber, gt_cupti_callback *callback, void *user);
    int (*enable_callback)(uint32_t on, void *subscriber, uint32_t domain, uint32_t id);
    int (*enable_domain)(uint32_t on, void *subscriber, uint32_t domain);
    int (*callback_name)(uint32_t domain, uint32_t id, const char **name);
    int (*set_clock)(gt_cupti_clock *clock);
    int (*set_buffers)(gt_cupti_request *request, gt_cupti_complete *complete);
    int (*enable)(uint32_t kind);
    int (*disable)(uint32_t kind);
    int (*flush)(uint32_t flags);
    int (*next_record)(uint8_t *buffer, size_t used, struct gt_cupti_record **record);
    int (*dropped)(void *context, uint32_t stream, size_t *count);
    int (*device_id)(void *context, uint32_t *device);
    int (*stream_id)(void *context, void *stream, uint8_t per_thread, uint32_t *id);
    int (*node_id)(void *node, uint64_t *id);
};
extern struct gt_cupti gt_cupti __attribute__((visibility("hidden")));

/* Fills in gt_cupti from the program's own copy, or else from one that suits a driver of this major
 * version. Returns the library's path, or NULL. */
const char *gt_cupti_open(unsigned driver_major);

const char *gt_cupti_explain(int status);

#endif
