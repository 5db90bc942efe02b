#include "guest/calls/capture.h"

#include "guest/calls/peek.h"
#include "guest/recorder.h"

enum { MAX_ELEMENTS = 16, MAX_STRING = 1024, MAX_DEPTH = 3, SMALLEST_PAGE = 4096 };

/* Without the bits that a register holds beyond a small value. */
static inline uint64_t load(const void *place, size_t size)
{
    uint64_t word = 0;
    uint32_t half;
    if (size == sizeof word) {
        memcpy(&word, place, sizeof word);
    } else if (size == sizeof half) {
        memcpy(&half, place, sizeof half);
        word = half;
    } else {
        memcpy(&word, place, size);
    }
    return word;
}

static inline void store(struct gt_captured *capture, size_t at, const void *value, size_t size)
{
    uint64_t word = size <= sizeof word ? load(value, size) : 0;
    memcpy(capture->bytes + at + (size - 1) / sizeof word * sizeof word, &word, sizeof word);
    if (size > sizeof word)
        memcpy(capture->bytes + at, value, size);
}

/* Reads page by page, since what follows the string may not be readable. Returns a pointee's size,
 * or -1. */
static int read_string(unsigned char *copy, uintptr_t address, size_t limit, bool succeeded)
{
    for (size_t size = 0; size < limit;) {
        size_t part = GT_MIN(limit - size, SMALLEST_PAGE - (address + size) % SMALLEST_PAGE);
        size_t length;
        if (!gt_peek_string(copy + size, address + size, part, succeeded, &length))
            return size ? (int)size | GT_POINTEE_CUT : -1;
        size += length;
        if (length < part)
            return (int)size;
    }
    return (int)limit | GT_POINTEE_CUT;
}

/* A list of keys and values, ended by the key 0. */
static int read_pairs(unsigned char *copy, uintptr_t address, size_t limit, size_t step,
                      bool succeeded)
{
    size_t size = 0;
    for (; size + step <= limit; size += step) {
        if (!gt_peek(copy + size, address + size, step, succeeded))
            return size ? (int)size | GT_POINTEE_CUT : -1;
        if (size / step % 2 == 0 && !load(copy + size, step))
            return (int)(size + step);
    }
    return (int)size | GT_POINTEE_CUT;
}

/* base is where the member's struct, or the call's parameters, lie in the bytes. */
static int read_pointee(struct gt_captured *capture, const struct gt_member *member, size_t base,
                        uintptr_t address)
{
    unsigned char *copy = capture->bytes + capture->size + sizeof(struct gt_pointee);
    size_t room = (size_t)(capture->bytes + sizeof capture->bytes - copy);
    size_t step = gt_value_size(member, member->pointers - 1U);
    uint64_t count = member->fixed_count ? member->fixed_count : 1;
    if (member->count)
        count = load(capture->bytes + base + member->count->offset, member->count->type->size);

    if (member->pointers == 1 && member->type->kind == GT_TYPE_CHAR) {
        size_t limit = GT_MIN(room, (size_t)MAX_STRING);
        return read_string(copy, address, member->count ? GT_MIN(count, limit) : limit,
                           capture->succeeded);
    }
    if (member->is_pairs)
        return read_pairs(copy, address, GT_MIN(room, MAX_ELEMENTS * step), step,
                          capture->succeeded);
    size_t kept = GT_MIN(count, (uint64_t)MAX_ELEMENTS);
    if (GT_UNLIKELY(kept * step > room))
        kept = room / step;
    if (!kept || !gt_peek(copy, address, kept * step, capture->succeeded))
        return -1;
    return (int)(kept * step) | (kept < count ? GT_POINTEE_CUT : 0);
}

/* Structs nest, so these call each other, through at most MAX_DEPTH pointers. */
/* NOLINTBEGIN(misc-no-recursion) */
static void follow(struct gt_captured *capture, const struct gt_member *member, size_t base,
                   unsigned depth);

/* A field may be unset, so only strings and arrays with a length are followed, and nothing in a
 * union. */
static void follow_fields(struct gt_captured *capture, const struct gt_type *type, size_t base,
                          unsigned depth)
{
    for (uint32_t i = 0; i < type->member_count; i++) {
        const struct gt_member *field = &type->members[i];
        bool is_string = field->is_const && field->type->kind == GT_TYPE_CHAR;
        if (gt_is_followed(field) && (field->count || is_string))
            follow(capture, field, base, depth);
        else if (!field->pointers && !field->length && field->type->kind == GT_TYPE_STRUCT)
            follow_fields(capture, field->type, base + field->offset, depth);
    }
}

static void follow(struct gt_captured *capture, const struct gt_member *member, size_t base,
                   unsigned depth)
{
    struct gt_pointee pointee = {.pointer = (uint16_t)(base + member->offset)};
    uintptr_t address = load(capture->bytes + pointee.pointer, sizeof address);
    size_t data = capture->size + sizeof pointee;
    if (!address || data + sizeof(uint32_t) > sizeof capture->bytes)
        return;
    int read = read_pointee(capture, member, base, address);
    if (read < 0)
        return;
    pointee.size = (uint16_t)read;
    memcpy(capture->bytes + capture->size, &pointee, sizeof pointee);
    size_t end = data + (pointee.size & ~GT_POINTEE_CUT);
    for (capture->size = end; capture->size % sizeof(uint32_t);)
        capture->bytes[capture->size++] = 0;

    if (member->pointers == 1 && member->type->kind == GT_TYPE_STRUCT && depth < MAX_DEPTH)
        for (size_t at = data; at < end; at += member->type->size)
            follow_fields(capture, member->type, at, depth + 1);
}
/* NOLINTEND(misc-no-recursion) */

static void follow_arguments(struct gt_captured *capture, const struct gt_description *description)
{
    for (uint32_t i = 0; i < description->parameter_count; i++) {
        const struct gt_member *parameter = &description->parameters[i];
        /* A call that failed has left its outputs unset. */
        bool is_set = capture->succeeded || parameter->is_const || parameter->is_status;
        if (is_set && gt_is_followed(parameter))
            follow(capture, parameter, 0, 0);
    }
    if (description->result && gt_is_followed(description->result))
        follow(capture, description->result, 0, 0);
}

void gt_capture_values(struct gt_captured *capture, const struct gt_call_plan *plan,
                       const void *arguments, enum gt_argument_source source, const void *result)
{
    const struct gt_description *description = plan->description;
    capture->size = description->fixed_bytes;
    for (uint32_t i = 0; i < description->parameter_count; i++) {
        const struct gt_place *place = &plan->places[i];
        const void *value = (const char *)arguments + place->at[source];
        if (place->is_indirect && source == GT_IN_FRAME)
            value = *(const void *const *)value;
        store(capture, description->parameters[i].offset, value, place->size);
    }

    const struct gt_member *returned = description->result;
    if (returned && !returned->is_status && returned->offset < capture->size) {
        if (result)
            store(capture, returned->offset, result, gt_value_size(returned, returned->pointers));
        else
            capture->size = returned->offset;
    }
}

void gt_capture_arguments(struct gt_captured *capture, const struct gt_call_plan *plan,
                          const void *arguments, enum gt_argument_source source, const void *result)
{
    gt_capture_values(capture, plan, arguments, source, result);
    if (plan->has_pointers && capture->size == plan->description->fixed_bytes)
        follow_arguments(capture, plan->description);
}

void gt_emit_with_arguments(const struct gt_record *record, const struct gt_call_plan *plan,
                            const void *arguments, enum gt_argument_source source,
                            const void *result)
{
    struct gt_captured capture;
    capture.succeeded = !record->result;
    gt_capture_arguments(&capture, plan, arguments, source, result);
    gt_emit_text(record, sizeof *record, capture.bytes, capture.size);
}
