/* The callbacks of ACTIVITY_DOMAIN_ROCTX, which have no phases. */
#ifndef ROCTRACER_ROCTX_H_
#define ROCTRACER_ROCTX_H_

#include "roctx.h"

enum roctx_api_id_t {
    ROCTX_API_ID_roctxMarkA,
    ROCTX_API_ID_roctxRangePushA,
    ROCTX_API_ID_roctxRangePop,
    ROCTX_API_ID_roctxRangeStartA,
    ROCTX_API_ID_roctxRangeStop,
    ROCTX_API_ID_NUMBER
};

typedef struct roctx_api_data_s {
    union {
        __extension__ struct {
            const char *message;
            roctx_range_id_t id;
        };
        struct {
            const char *message;
        } roctxMarkA, roctxRangePushA, roctxRangePop;
        struct {
            const char *message;
            roctx_range_id_t id;
        } roctxRangeStartA, roctxRangeStop;
    } args;
} roctx_api_data_t;

#endif
