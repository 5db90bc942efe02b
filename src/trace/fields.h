/* The one table of stored kinds and fields, from which writer and reader work. */
#ifndef GT_TRACE_FIELDS_H
#define GT_TRACE_FIELDS_H

#include "trace/schema.h"

#include <string.h>

/* What a column's values are stored relative to. The letters are part of the format. */
enum gt_coding {
    GT_SAME = 'x',     /* the first row's value, by exclusive or */
    GT_DELTA = 'd',    /* the value in the row before */
    GT_GAP = 'g',      /* the end of the row before */
    GT_DURATION = 'l', /* the begin of the same row */
};

struct gt_field {
    const char *name;
    uint16_t offset;
    uint8_t size, coding;
    uint8_t refers_to; /* a kind of definition, or GT_NO_KIND */
    bool is_signed;
    uint16_t limit; /* of an enumeration: the reader gives 0 for values from here on */
};

struct gt_kind_info {
    const char *name; /* NULL for a kind that is not stored */
    size_t size;
    const struct gt_field *fields;
    size_t field_count;
};

enum { GT_MAX_RECORD_SIZE = sizeof(struct gt_kernel), GT_MAX_FIELDS = 64 };

extern const struct gt_kind_info gt_kinds[GT_KIND_COUNT];

static inline bool gt_is_work(enum gt_kind kind)
{
    return kind == GT_KERNEL || kind == GT_COPY;
}

/* Whether the kind is something that the program did, which is either recorded or lost. */
static inline bool gt_is_operation(enum gt_kind kind)
{
    return kind >= GT_FIRST_EVENT && kind < GT_LOSS;
}

/* Only little-endian hosts are served, so a narrow field is the start of a wide one. */
static inline uint64_t gt_field_get(const void *row, const struct gt_field *field)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)row + field->offset, field->size);
    return value;
}

static inline void gt_field_set(void *row, const struct gt_field *field, uint64_t value)
{
    memcpy((char *)row + field->offset, &value, field->size);
}

#endif
