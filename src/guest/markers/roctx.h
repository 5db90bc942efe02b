#ifndef GT_GUEST_MARKERS_ROCTX_H
#define GT_GUEST_MARKERS_ROCTX_H

#include <stdint.h>

/* The tracer callback that we give to libroctx64. */
int gt_roctx64_report(uint32_t tracer_domain, uint32_t operation, void *data);

#endif
