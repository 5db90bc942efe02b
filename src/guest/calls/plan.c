#include "guest/calls/plan.h"

#include "api/api.h"
#include "guest/calls/capture.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = 8, LARGEST_IN_REGISTERS = 16 };

#if defined(__x86_64__)
static const bool is_aarch64 = false;
#else
static const bool is_aarch64 = true;
#endif

const struct gt_call_plan gt_plan_without_memory = {.stack_words = GT_MAX_STACK_WORDS};

/* NOLINTNEXTLINE(misc-no-recursion): a struct cannot contain itself */
size_t gt_alignment(const struct gt_member *member)
{
    const struct gt_type *type = member->type;
    if (member->pointers || !gt_is_record(type))
        return GT_MAX(gt_value_size(member, member->pointers), 1U);
    size_t largest = 1;
    for (uint32_t i = 0; i < type->member_count; i++) {
        size_t each = gt_alignment(&type->members[i]);
        largest = GT_MAX(largest, each);
    }
    return largest;
}

/* What the arguments so far have taken. */
struct taken {
    size_t integers, floats, stack_words, struct_bytes;
};

/* The System V and AAPCS64 rules, for scalars and for structs of integers. */
static struct gt_place place(const struct gt_member *member, struct taken *taken)
{
    struct gt_place place = {.size = (uint16_t)gt_value_size(member, member->pointers)};
    size_t align = gt_alignment(member), at;
    place.at[GT_IN_STRUCT] = (uint16_t)((taken->struct_bytes + align - 1) / align * align);
    taken->struct_bytes = (size_t)place.at[GT_IN_STRUCT] + place.size;

    bool is_large = place.size > LARGEST_IN_REGISTERS;
    place.is_indirect = is_large && is_aarch64;
    size_t words = place.is_indirect ? 1 : ((size_t)place.size + WORD - 1) / WORD;
    if (!member->pointers && member->type->kind == GT_TYPE_FLOAT) {
        at = (size_t)GT_FLOATS_AT + WORD * taken->floats++;
    } else if ((is_aarch64 || !is_large) && taken->integers + words <= GT_INTEGER_REGISTERS) {
        at = WORD * taken->integers;
        taken->integers += words;
    } else {
        at = (size_t)GT_STACK_ARGUMENTS_AT + WORD * taken->stack_words;
        taken->stack_words += words;
        if (is_aarch64)
            taken->integers = GT_INTEGER_REGISTERS;
    }
    place.at[GT_IN_FRAME] = (uint16_t)at;
    return place;
}

static bool is_stream(const struct gt_member *member)
{
    return !member->pointers && member->type->kind == GT_TYPE_STREAM;
}

static void look_for_stream(struct gt_call_plan *plan, const struct gt_member *parameter,
                            const struct gt_place *place)
{
    if (is_stream(parameter))
        plan->stream = place;
    if (parameter->pointers != 1 || strcmp(parameter->name, "config") != 0)
        return;
    for (uint32_t i = 0; i < parameter->type->member_count; i++) {
        if (is_stream(&parameter->type->members[i])) {
            plan->stream = place;
            plan->stream_field = &parameter->type->members[i];
        }
    }
}

static void place_arguments(struct gt_call_plan *plan)
{
    const struct gt_description *description = plan->description;
    const struct gt_member *result = description->result;
    plan->returns_status = result->is_status;
    plan->returns_struct = gt_value_size(result, result->pointers) > LARGEST_IN_REGISTERS;
    plan->has_pointers = gt_is_followed(result);
    struct taken taken = {.integers = plan->returns_struct && !is_aarch64};
    for (uint32_t i = 0; i < description->parameter_count; i++) {
        const struct gt_member *parameter = &description->parameters[i];
        plan->places[i] = place(parameter, &taken);
        plan->has_pointers |= gt_is_followed(parameter);
        if (parameter->is_status)
            plan->status = &plan->places[i];
        if (!plan->stream)
            look_for_stream(plan, parameter, &plan->places[i]);
    }
    plan->stack_words = (uint8_t)taken.stack_words;
}

static struct gt_call_plan *make_plan(uint16_t id)
{
    const struct gt_function *function = gt_function(id);
    size_t size;
    char *text = gt_function_text(id, &size);
    struct gt_description *description = text ? gt_describe(text, size) : NULL;
    free(text);
    struct gt_call_plan *plan =
        description ? malloc(sizeof *plan + description->parameter_count * sizeof *plan->places)
                    : NULL;
    if (!plan) {
        free(description);
        return NULL;
    }
    const char *name = function->name;
    *plan = (struct gt_call_plan){
        .capture = gt_api_capture(function->api),
        .id = id,
        .stack_words = GT_MAX_STACK_WORDS,
        .returns_status = function->api != GT_API_OPENCL && strncmp(name, "__", 2) != 0,
        .is_per_thread = strstr(name, "_spt") || strstr(name, "_ptsz") || strstr(name, "_ptds"),
        .description = description,
    };
    if (description->result)
        place_arguments(plan);
    return plan;
}

const struct gt_call_plan *gt_call_plan(uint16_t id)
{
    static struct gt_call_plan *_Atomic plans[GT_FN_COUNT];
    struct gt_call_plan *known = atomic_load_explicit(&plans[id], memory_order_acquire);
    if (GT_LIKELY(known))
        return known;
    int saved_errno = errno;
    struct gt_call_plan *plan = make_plan(id);
    if (plan && !atomic_compare_exchange_strong(&plans[id], &known, plan)) {
        free(plan->description);
        free(plan);
        plan = known;
    }
    errno = saved_errno;
    return plan ? plan : &gt_plan_without_memory;
}
