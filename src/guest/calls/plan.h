/* Where a function's arguments lie, worked out from its row at its first call. */
#ifndef GT_GUEST_CALLS_PLAN_H
#define GT_GUEST_CALLS_PLAN_H

#include "api/description.h"
#include "guest/calls/stubs.h"

/* Arguments arrive in a wrapper's frame, or in a struct of the parameters. */
enum gt_argument_source { GT_IN_FRAME, GT_IN_STRUCT, GT_SOURCE_COUNT };

/* The generator refuses functions that need more. */
enum { GT_MAX_STACK_WORDS = 24, GT_STRUCT_RESULT_BYTES = 20 };

struct gt_place {
    uint16_t at[GT_SOURCE_COUNT];
    uint16_t size;
    bool is_indirect; /* the frame holds its address */
};

struct gt_call_plan {
    uint32_t capture; /* the bit that selects the function */
    uint16_t id;      /* of the row */
    uint8_t stack_words;
    bool returns_status, returns_struct;
    bool is_per_thread;            /* a null stream means the thread's own */
    bool has_pointers;             /* that argument capture follows */
    const struct gt_place *status; /* OpenCL's errcode_ret */
    /* The stream, or with stream_field the launch configuration that holds it. */
    const struct gt_place *stream;
    const struct gt_member *stream_field;
    struct gt_description *description;
    struct gt_place places[];
};

/* Passes any call on, and has it counted as lost. */
extern const struct gt_call_plan gt_plan_without_memory;

const struct gt_call_plan *gt_call_plan(uint16_t id);
size_t gt_alignment(const struct gt_member *member);

#endif
