/* Pausing, and a client's own correlation ids. */
#ifndef ROCTRACER_EXT_H_
#define ROCTRACER_EXT_H_

#include "roctracer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { ACTIVITY_EXT_OP_MARK, ACTIVITY_EXT_OP_EXTERN_ID } activity_ext_op_t;

/* The properties of ACTIVITY_DOMAIN_EXT_API: who is told when the state changes. */
typedef void (*roctracer_start_cb_t)(void);
typedef void (*roctracer_stop_cb_t)(void);
typedef struct {
    roctracer_start_cb_t start_cb;
    roctracer_stop_cb_t stop_cb;
} roctracer_ext_properties_t;

/* Tracing begins started. ROCTx callbacks never stop. */
ROCTRACER_API void roctracer_start(void);
ROCTRACER_API void roctracer_stop(void);

/* While a thread's stack has an id, an ACTIVITY_EXT_OP_EXTERN_ID record with it comes just before
 * the record of each of its calls. last_id may be NULL. */
ROCTRACER_API roctracer_status_t
roctracer_activity_push_external_correlation_id(activity_correlation_id_t id);
ROCTRACER_API roctracer_status_t
roctracer_activity_pop_external_correlation_id(activity_correlation_id_t *last_id);

#ifdef __cplusplus
}
#endif

#endif
