/* The records and callbacks that roctracer's clients receive. */
#ifndef EXT_PROF_PROTOCOL_H_
#define EXT_PROF_PROTOCOL_H_

#include <stdint.h>
#include <stdlib.h>

typedef enum {
    ACTIVITY_DOMAIN_HSA_API = 0,
    ACTIVITY_DOMAIN_HSA_OPS = 1,
    ACTIVITY_DOMAIN_HIP_OPS = 2,
    ACTIVITY_DOMAIN_HIP_API = 3,
    ACTIVITY_DOMAIN_KFD_API = 4,
    ACTIVITY_DOMAIN_EXT_API = 5,
    ACTIVITY_DOMAIN_ROCTX = 6,
    ACTIVITY_DOMAIN_HSA_EVT = 7,
    ACTIVITY_DOMAIN_NUMBER = 8,
    ACTIVITY_DOMAIN_HCC_OPS = ACTIVITY_DOMAIN_HIP_OPS,
    ACTIVITY_DOMAIN_HIP_VDI = ACTIVITY_DOMAIN_HIP_OPS
} activity_domain_t;

typedef enum { ACTIVITY_API_PHASE_ENTER, ACTIVITY_API_PHASE_EXIT } activity_api_phase_t;

typedef uint32_t activity_kind_t, activity_op_t;
typedef uint64_t activity_correlation_id_t;
typedef uint64_t roctracer_timestamp_t; /* nanoseconds of CLOCK_BOOTTIME */

typedef struct activity_record_s {
    uint32_t domain;
    activity_kind_t kind; /* HIP's work: the type of its command, as in OpenCL */
    activity_op_t op;
    __extension__ union {
        __extension__ struct {
            activity_correlation_id_t correlation_id;
            roctracer_timestamp_t begin_ns, end_ns;
        };
        struct {
            uint32_t se;
            uint64_t cycle, pc;
        } pc_sample;
    };
    __extension__ union {
        __extension__ struct { /* work */
            int device_id;
            uint64_t queue_id;
        };
        __extension__ struct { /* calls */
            uint32_t process_id, thread_id;
        };
        activity_correlation_id_t external_id;
    };
    __extension__ union {
        size_t bytes;
        const char *kernel_name, *mark_message;
    };
} activity_record_t;

/* data is a hip_api_data_t, hsa_api_data_t or roctx_api_data_t, by the domain. */
typedef void (*activity_rtapi_callback_t)(uint32_t domain, uint32_t op, const void *data,
                                          void *arg);
typedef void (*activity_sync_callback_t)(uint32_t op, activity_record_t *record, const void *data,
                                         void *arg);
typedef void (*activity_async_callback_t)(uint32_t op, void *record, void *arg);

#endif
