/* roctracer 4.1: callbacks from calls, and records of calls and work. Link with -lroctracer64. */
#ifndef ROCTRACER_H_
#define ROCTRACER_H_

#include "ext/prof_protocol.h"

#include <stddef.h>

#define ROCTRACER_VERSION_MAJOR 4
#define ROCTRACER_VERSION_MINOR 1
#define ROCTRACER_VERSION_4_1
#define ROCTRACER_EXPORT __attribute__((visibility("default")))
#define ROCTRACER_API ROCTRACER_EXPORT

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    ROCTRACER_STATUS_SUCCESS = 0,
    ROCTRACER_STATUS_ERROR = -1,
    ROCTRACER_STATUS_ERROR_INVALID_DOMAIN_ID = -2,
    ROCTRACER_STATUS_ERROR_INVALID_ARGUMENT = -3,
    ROCTRACER_STATUS_ERROR_DEFAULT_POOL_UNDEFINED = -4,
    ROCTRACER_STATUS_ERROR_DEFAULT_POOL_ALREADY_DEFINED = -5,
    ROCTRACER_STATUS_ERROR_MEMORY_ALLOCATION = -6,
    ROCTRACER_STATUS_ERROR_MISMATCHED_EXTERNAL_CORRELATION_ID = -7,
    ROCTRACER_STATUS_ERROR_NOT_IMPLEMENTED = -8,
    /* Names from older releases. */
    ROCTRACER_STATUS_BAD_DOMAIN = -2,
    ROCTRACER_STATUS_BAD_PARAMETER = -3,
    ROCTRACER_STATUS_UNINIT = 2,
    ROCTRACER_STATUS_BREAK = 3,
    ROCTRACER_STATUS_HIP_API_ERR = 6,
    ROCTRACER_STATUS_HIP_OPS_ERR = 7,
    ROCTRACER_STATUS_HCC_OPS_ERR = 7,
    ROCTRACER_STATUS_HSA_ERR = 7,
    ROCTRACER_STATUS_ROCTX_ERR = 8
} roctracer_status_t;

typedef activity_domain_t roctracer_domain_t;
typedef activity_rtapi_callback_t roctracer_rtapi_callback_t;
typedef activity_record_t roctracer_record_t;

ROCTRACER_API uint32_t roctracer_version_major(void);
ROCTRACER_API uint32_t roctracer_version_minor(void);
/* Why the thread's last failure happened. The caller may free it. */
ROCTRACER_API const char *roctracer_error_string(void);
ROCTRACER_API roctracer_status_t roctracer_get_timestamp(roctracer_timestamp_t *timestamp);
ROCTRACER_API roctracer_status_t roctracer_set_properties(roctracer_domain_t domain,
                                                          void *properties);

/* HIP's work is named by kind, and all else by op. */
ROCTRACER_API const char *roctracer_op_string(uint32_t domain, uint32_t op, uint32_t kind);
/* For HIP's and HSA's functions. kind may be NULL. */
ROCTRACER_API roctracer_status_t roctracer_op_code(uint32_t domain, const char *name, uint32_t *op,
                                                   uint32_t *kind);

/* Each operation has one callback, which runs on the calling thread. */
ROCTRACER_API roctracer_status_t roctracer_enable_op_callback(activity_domain_t domain, uint32_t op,
                                                              activity_rtapi_callback_t callback,
                                                              void *arg);
ROCTRACER_API roctracer_status_t roctracer_enable_domain_callback(
    activity_domain_t domain, activity_rtapi_callback_t callback, void *arg);
ROCTRACER_API roctracer_status_t roctracer_disable_op_callback(activity_domain_t domain,
                                                               uint32_t op);
ROCTRACER_API roctracer_status_t roctracer_disable_domain_callback(activity_domain_t domain);

/* A pool gathers records, and hands them over when it is full, flushed or closed. A function
 * without _expl, like a pool of NULL, means the default pool. */

typedef void roctracer_pool_t;
/* Allocates *ptr if that is NULL, and frees it if size is 0. */
typedef void (*roctracer_allocator_t)(char **ptr, size_t size, void *arg);
typedef void (*roctracer_buffer_callback_t)(const char *begin, const char *end, void *arg);

typedef struct {
    uint32_t mode; /* unused */
    size_t buffer_size;
    roctracer_allocator_t alloc_fun; /* may be NULL */
    void *alloc_arg;
    roctracer_buffer_callback_t buffer_callback_fun;
    void *buffer_callback_arg;
} roctracer_properties_t;

ROCTRACER_API roctracer_status_t roctracer_open_pool(const roctracer_properties_t *properties);
ROCTRACER_API roctracer_status_t roctracer_open_pool_expl(const roctracer_properties_t *properties,
                                                          roctracer_pool_t **pool);
ROCTRACER_API roctracer_status_t roctracer_close_pool(void);
ROCTRACER_API roctracer_status_t roctracer_close_pool_expl(roctracer_pool_t *pool);
ROCTRACER_API roctracer_pool_t *roctracer_default_pool(void);
/* Makes the pool the default, and returns the one before. */
ROCTRACER_API roctracer_pool_t *roctracer_default_pool_expl(roctracer_pool_t *pool);
ROCTRACER_API roctracer_status_t roctracer_flush_activity(void);
ROCTRACER_API roctracer_status_t roctracer_flush_activity_expl(roctracer_pool_t *pool);
ROCTRACER_API roctracer_status_t roctracer_next_record(const activity_record_t *record,
                                                       const activity_record_t **next);

ROCTRACER_API roctracer_status_t roctracer_enable_op_activity(activity_domain_t domain,
                                                              uint32_t op);
ROCTRACER_API roctracer_status_t roctracer_enable_op_activity_expl(activity_domain_t domain,
                                                                   uint32_t op,
                                                                   roctracer_pool_t *pool);
ROCTRACER_API roctracer_status_t roctracer_enable_domain_activity(activity_domain_t domain);
ROCTRACER_API roctracer_status_t roctracer_enable_domain_activity_expl(activity_domain_t domain,
                                                                       roctracer_pool_t *pool);
ROCTRACER_API roctracer_status_t roctracer_disable_op_activity(activity_domain_t domain,
                                                               uint32_t op);
ROCTRACER_API roctracer_status_t roctracer_disable_domain_activity(activity_domain_t domain);

#ifdef __cplusplus
}
#endif

#endif
