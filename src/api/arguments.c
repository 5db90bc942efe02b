#include "api/arguments.h"

#include "api/description.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These bound the work that a hostile definition can cause. */
enum { MAX_TEXT = 64 << 10, MAX_DEPTH = 24, FIRST_CAPACITY = 1024 };

struct gt_argument_printer {
    struct gt_description *description;
    const unsigned char *bytes; /* of the call being printed */
    size_t size;
    char *text;
    size_t length, capacity;
    bool is_full;
    struct gt_argument arguments[];
};

struct gt_argument_printer *gt_argument_printer_open(const char *text, size_t size)
{
    struct gt_description *description = gt_describe(text, size);
    struct gt_argument_printer *printer = NULL;
    if (description && description->result)
        printer = calloc(1, sizeof *printer +
                                (description->parameter_count + 1) * sizeof(struct gt_argument));
    if (!printer) {
        free(description);
        return NULL;
    }
    printer->description = description;
    return printer;
}

void gt_argument_printer_close(struct gt_argument_printer *printer)
{
    if (!printer)
        return;
    free(printer->description);
    free(printer->text);
    free(printer);
}

static void put_bytes(struct gt_argument_printer *printer, const char *text, size_t size)
{
    size_t needed = printer->length + size;
    if (needed > printer->capacity && !printer->is_full) {
        size_t capacity = GT_MAX(2 * needed, (size_t)FIRST_CAPACITY);
        char *grown = needed <= MAX_TEXT ? realloc(printer->text, capacity) : NULL;
        printer->is_full = !grown;
        if (grown) {
            printer->text = grown;
            printer->capacity = capacity;
        }
    }
    if (printer->is_full || !size)
        return;
    memcpy(printer->text + printer->length, text, size);
    printer->length = needed;
}

static void put(struct gt_argument_printer *printer, const char *text)
{
    put_bytes(printer, text, strlen(text));
}

GT_PRINTF(2) static void put_format(struct gt_argument_printer *printer, const char *format, ...)
{
    char text[32];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    put(printer, text);
}

static bool holds(const struct gt_argument_printer *printer, size_t at, size_t size)
{
    return at <= printer->size && size <= printer->size - at;
}

static void put_string(struct gt_argument_printer *printer, size_t at, size_t size)
{
    put(printer, "\"");
    for (const unsigned char *c = printer->bytes + at; size && *c; c++, size--) {
        if (*c == '"' || *c == '\\')
            put_format(printer, "\\%c", *c);
        else if (*c < ' ' || *c == 0x7f)
            put_format(printer, "\\x%02x", *c);
        else
            put_bytes(printer, (const char *)c, 1);
    }
    put(printer, "\"");
}

struct constant {
    const char *name;
    size_t name_size;
    uint64_t value;
};

/* Takes the next "NAME=1" off the list. */
static bool next_constant(const char **list, struct constant *constant)
{
    constant->name = *list + strspn(*list, " ");
    const char *equals = strchr(constant->name, '=');
    if (!equals)
        return false;
    char *end;
    constant->name_size = (size_t)(equals - constant->name);
    constant->value = strtoull(equals + 1, &end, 10);
    *list = end;
    return true;
}

static bool put_name(struct gt_argument_printer *printer, const char *list, uint64_t value,
                     uint64_t mask)
{
    for (struct constant constant; next_constant(&list, &constant);) {
        if ((constant.value & mask) == value) {
            put_bytes(printer, constant.name, constant.name_size);
            return true;
        }
    }
    return false;
}

static void put_flags(struct gt_argument_printer *printer, const char *list, uint64_t value)
{
    const char *separator = "";
    for (struct constant flag; value && next_constant(&list, &flag);) {
        if (!flag.value || (value & flag.value) != flag.value)
            continue;
        put(printer, separator);
        put_bytes(printer, flag.name, flag.name_size);
        separator = "|";
        value &= ~flag.value;
    }
    if (value || !*separator)
        put_format(printer, "%s%#" PRIx64, separator, value);
}

static void put_float(struct gt_argument_printer *printer, uint64_t bits, size_t size)
{
    float single;
    double whole;
    memcpy(&single, &bits, sizeof single);
    memcpy(&whole, &bits, sizeof whole);
    if (size == sizeof single)
        put_format(printer, "%.9g", single);
    else
        put_format(printer, "%.17g", whole);
}

static void put_number(struct gt_argument_printer *printer, const struct gt_member *member,
                       size_t at)
{
    const struct gt_type *type = member->type;
    uint64_t value = 0;
    unsigned shift = member->shift % 8U, width = member->bits ? member->bits : 8 * type->size;
    size_t size = (shift + width + 7) / 8;
    if (!width || size > sizeof value || !holds(printer, at, size)) {
        put(printer, "?");
        return;
    }
    memcpy(&value, printer->bytes + at, size);
    uint64_t mask = UINT64_MAX >> (64 - width), sign = mask / 2 + 1;
    value = value >> shift & mask;

    if (put_name(printer, member->naming->values, value, mask))
        return;
    /* Handles are structs of one number, and read best as addresses. */
    if (type->kind == GT_TYPE_ADDRESS || type->kind == GT_TYPE_STREAM ||
        strcmp(member->name, "handle") == 0)
        put_format(printer, "0x%" PRIx64, value);
    else if (member->naming->kind == GT_TYPE_FLAGS)
        put_flags(printer, member->naming->values, value);
    else if (type->kind == GT_TYPE_FLOAT)
        put_float(printer, value, size);
    else if (type->kind == GT_TYPE_UNSIGNED)
        put_format(printer, "%" PRIu64, value);
    else
        put_format(printer, "%" PRId64, (int64_t)((value ^ sign) - sign));
}

/* Where the data of the pointer at this place lies, or 0 if it was not captured. */
static size_t find_pointee(const struct gt_argument_printer *printer, size_t pointer,
                           struct gt_pointee *pointee)
{
    for (size_t at = printer->description->fixed_bytes; holds(printer, at, sizeof *pointee);) {
        memcpy(pointee, printer->bytes + at, sizeof *pointee);
        at += sizeof *pointee;
        if (pointee->pointer == pointer && at > pointer)
            return at;
        at += ((pointee->size & ~GT_POINTEE_CUT) + 3U) & ~3U;
    }
    return 0;
}

/* One value of a member: where it is, how many of its pointers are left, and how deep it lies. */
struct value {
    const struct gt_member *member;
    size_t at;
    unsigned pointers, depth;
};

/* Types nest, so these call each other, to at most MAX_DEPTH. */
/* NOLINTBEGIN(misc-no-recursion) */
static void put_value(struct gt_argument_printer *printer, struct value value);

static void put_array(struct gt_argument_printer *printer, struct value first, size_t size)
{
    size_t step = gt_value_size(first.member, first.pointers);
    if (!step || !holds(printer, first.at, size)) {
        put(printer, "?");
    } else if (first.member->is_binary) {
        for (size_t i = 0; i < size; i++)
            put_format(printer, "%02x", printer->bytes[first.at + i]);
    } else if (!first.pointers && first.member->type->kind == GT_TYPE_CHAR) {
        put_string(printer, first.at, size);
    } else {
        put(printer, "[");
        for (size_t i = 0; i < size / step && !printer->is_full; i++, first.at += step) {
            put(printer, i ? ", " : "");
            put_value(printer, first);
        }
        put(printer, "]");
    }
}

static void put_member(struct gt_argument_printer *printer, const struct gt_member *member,
                       size_t base, unsigned depth)
{
    struct value value = {member, base + member->offset, member->pointers, depth};
    if (member->length)
        put_array(printer, value, (size_t)member->length * gt_value_size(member, value.pointers));
    else
        put_value(printer, value);
}

static void put_pointer(struct gt_argument_printer *printer, struct value value)
{
    const struct gt_member *member = value.member;
    uint64_t address;
    if (!holds(printer, value.at, sizeof address)) {
        put(printer, "?");
        return;
    }
    memcpy(&address, printer->bytes + value.at, sizeof address);
    struct gt_pointee pointee;
    struct value target = {member, find_pointee(printer, value.at, &pointee), value.pointers - 1,
                           value.depth + 1};
    bool is_string = !target.pointers && member->type->kind == GT_TYPE_CHAR;
    if (!target.at || !is_string)
        put_format(printer, "0x%" PRIx64 "%s", address, target.at ? " -> " : "");
    if (!target.at)
        return;
    if (is_string || member->count || member->fixed_count || member->is_pairs)
        put_array(printer, target, pointee.size & ~GT_POINTEE_CUT);
    else
        put_value(printer, target);
    put(printer, pointee.size & GT_POINTEE_CUT ? "..." : "");
}

static void put_value(struct gt_argument_printer *printer, struct value value)
{
    const struct gt_type *type = value.member->type;
    if (value.depth > MAX_DEPTH) {
        put(printer, "?");
    } else if (value.pointers) {
        put_pointer(printer, value);
    } else if (gt_is_record(type)) {
        put(printer, "{");
        for (uint32_t i = 0; i < type->member_count && !printer->is_full; i++) {
            put(printer, i ? ", " : "");
            put(printer, type->members[i].name);
            put(printer, "=");
            put_member(printer, &type->members[i], value.at, value.depth + 1);
        }
        put(printer, "}");
    } else {
        put_number(printer, value.member, value.at);
    }
}
/* NOLINTEND(misc-no-recursion) */

size_t gt_print_arguments(struct gt_argument_printer *printer, const void *bytes, size_t size,
                          const struct gt_argument **arguments)
{
    *arguments = NULL;
    if (!printer || !size)
        return 0;
    const struct gt_description *description = printer->description;
    const struct gt_member *result = description->result;
    bool has_result = !result->is_status && gt_value_size(result, result->pointers);
    size_t count = description->parameter_count + has_result, printed = 0;
    printer->bytes = bytes;
    printer->size = GT_MIN(size, (size_t)GT_MAX_ARGUMENT_BYTES);
    printer->length = 0;
    printer->is_full = false;
    for (size_t i = 0; i < count; i++) {
        const struct gt_member *member =
            i < description->parameter_count ? &description->parameters[i] : result;
        printer->arguments[i] = (struct gt_argument){member->name, member->spelling, "?"};
        put_member(printer, member, 0, 0);
        put_bytes(printer, "", 1);
        printed += !printer->is_full;
    }

    const char *value = printer->text;
    for (size_t i = 0; i < printed; i++, value += strlen(value) + 1)
        printer->arguments[i].value = value;
    *arguments = printer->arguments;
    return count;
}
