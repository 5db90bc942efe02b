/* A function's parameters and the types that they lead to, parsed from its definition's text, and
 * the layout of the bytes that are captured for a call. docs/apis.md specifies both. Traces hold
 * them, so they may be added to but never changed. */
#ifndef GT_API_DESCRIPTION_H
#define GT_API_DESCRIPTION_H

#include "base/base.h"

enum gt_type_kind {
    GT_TYPE_OPAQUE,
    GT_TYPE_SIGNED,
    GT_TYPE_UNSIGNED,
    GT_TYPE_CHAR,
    GT_TYPE_FLOAT,
    GT_TYPE_ADDRESS,
    GT_TYPE_STREAM,
    GT_TYPE_ENUM,
    GT_TYPE_FLAGS,
    GT_TYPE_STRUCT,
    GT_TYPE_UNION,
};

struct gt_type {
    const char *name;
    enum gt_type_kind kind;
    uint32_t size;      /* 0 for void and for types that are not described */
    const char *values; /* "NAME=1 OTHER=2" */
    struct gt_member *members;
    uint32_t member_count;
};

/* A parameter, a field or a return value. */
struct gt_member {
    const char *name, *spelling;
    const struct gt_type *type;    /* after all pointers are followed; never NULL */
    const struct gt_type *naming;  /* whose values name this one's; usually type */
    const struct gt_member *count; /* the sibling that holds the length of the array pointed to */
    uint32_t fixed_count;
    uint32_t offset; /* in its struct, or in a call's bytes */
    uint32_t length; /* of an array; else 0 */
    uint8_t pointers, shift, bits;
    bool is_const, is_status, is_binary, is_pairs, is_unfollowed;
};

struct gt_description {
    struct gt_member *result, *parameters; /* result is NULL where the signature is unknown */
    uint32_t parameter_count;
    uint32_t fixed_bytes; /* of a call: its parameters, and its result unless that is a status */
};

/* What a pointer led to. These follow a call's fixed bytes, each with its data padded to 4. */
struct gt_pointee {
    uint16_t pointer; /* where the pointer lies in the call's bytes */
    uint16_t size;    /* with GT_POINTEE_CUT if there was more */
};
enum { GT_POINTEE_CUT = 1 << 15, GT_MAX_ARGUMENT_BYTES = 4096 };

/* text may be anything. Returns NULL if it describes nothing or memory has run out. Release the
 * result with free. */
struct gt_description *gt_describe(const char *text, size_t size);

/* The size of one of the member's values once depth of its pointers are left. */
static inline uint32_t gt_value_size(const struct gt_member *member, unsigned depth)
{
    return depth ? sizeof(uint64_t) : member->type->size;
}

static inline bool gt_is_record(const struct gt_type *type)
{
    return type->kind == GT_TYPE_STRUCT || type->kind == GT_TYPE_UNION;
}

/* The parts of "const char* name :note", within one member's text. */
struct gt_member_text {
    const char *base, *base_end, *name, *name_end, *end;
};
struct gt_member_text gt_split_member(const char *text);
/* The value of a note such as " :as=", or NULL. It ends where gt_word_end says. */
const char *gt_member_note(const struct gt_member_text *member, const char *note);
const char *gt_word_end(const char *word);

#endif
