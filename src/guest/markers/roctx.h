#ifndef GT_GUEST_MARKERS_ROCTX_H
#define GT_GUEST_MARKERS_ROCTX_H

#include "guest/markers/roctx_abi.h"

/* The tracer callback that we give to libroctx64. */
int gt_roctx64_report(uint32_t tracer_domain, uint32_t operation, void *data);

/* Stands in for roctxRegisterTracerCallback, since the library has room for only one. */
void gt_roctx64_share_callback(gt_roctx_callback callback);

#endif
