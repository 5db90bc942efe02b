/* Stores a call with its arguments, after it has returned. */
#ifndef GT_GUEST_CALLS_CAPTURE_H
#define GT_GUEST_CALLS_CAPTURE_H

#include "guest/calls/plan.h"
#include "trace/schema.h"

#include <stdalign.h>

/* Whether what the member points to is captured. Untyped memory and bytes are buffers. */
static inline bool gt_is_followed(const struct gt_member *member)
{
    const struct gt_type *type = member->type;
    bool is_data = member->pointers == 1 && type->size <= 1 && type->kind != GT_TYPE_CHAR;
    return member->pointers && !member->length && !member->is_unfollowed && !is_data;
}

struct gt_captured {
    size_t size;
    bool succeeded;
    alignas(uint64_t) unsigned char bytes[GT_MAX_ARGUMENT_BYTES];
};

/* The values alone, without what they point to. */
void gt_capture_values(struct gt_captured *capture, const struct gt_call_plan *plan,
                       const void *arguments, enum gt_argument_source source, const void *result);
/* Set succeeded first. */
void gt_capture_arguments(struct gt_captured *capture, const struct gt_call_plan *plan,
                          const void *arguments, enum gt_argument_source source,
                          const void *result);

/* result is the function's return value, or NULL if that is not known. */
void gt_emit_with_arguments(const struct gt_record *record, const struct gt_call_plan *plan,
                            const void *arguments, enum gt_argument_source source,
                            const void *result);

#endif
