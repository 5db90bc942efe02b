/* Plans what a recording counts on the GPUs of this host. */
#ifndef GT_COUNTERS_REQUEST_H
#define GT_COUNTERS_REQUEST_H

#include "ring/counting.h"
#include "support/error.h"
#include "support/memory.h"

/* All but the lists may be NULL. */
struct gt_counter_request {
    const char *const *lists; /* each gets passes of its own */
    size_t list_count;
    const char *definitions;
    const char *iterations; /* such as 1,5-8 */
    const char *included, *excluded;
    uint32_t rotation;
};

/* file starts with a gt_counting_plan; free its items. A zeroed one counts nothing. */
struct gt_counting {
    gt_buffer file;
    uint32_t passes;
};

/* GPUs that cannot count the lists get a warning, unless none can. */
bool gt_plan_counting(const struct gt_counter_request *request, struct gt_counting *counting,
                      struct gt_error *error);

#endif
