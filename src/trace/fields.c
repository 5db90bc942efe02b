/* The names here are stored in traces: never rename one. */
#include "trace/fields.h"

#define MEMBER(type, member) (((struct type *)0)->member)
#define FIELD(text, type, member, ...)                           \
    {                                                            \
        .name = (text), .offset = offsetof(struct type, member), \
        .size = sizeof MEMBER(type, member),                     \
        .is_signed = _Generic(MEMBER(type, member), int32_t      \
                              : true, int64_t                    \
                              : true, default                    \
                              : false),                          \
        __VA_ARGS__                                              \
    }
#define NAMED(text, type, member) FIELD(text, type, member, .coding = GT_SAME)
#define PLAIN(type, member) NAMED(#member, type, member)
#define RISING(type, member) FIELD(#member, type, member, .coding = GT_DELTA)
#define REFERENCE(type, member, kind) \
    FIELD(#member, type, member, .coding = GT_SAME, .refers_to = (kind))

/* The argument says what the record's type is. */
#define RECORD(...)                                                                          \
    PLAIN(gt_record, flags), FIELD("type", gt_record, type, .coding = GT_SAME, __VA_ARGS__), \
        PLAIN(gt_record, thread), FIELD("begin", gt_record, begin, .coding = GT_GAP),        \
        FIELD("end", gt_record, end, .coding = GT_DURATION), RISING(gt_record, id),          \
        PLAIN(gt_record, result), PLAIN(gt_record, size)

#define WORK                                                                        \
    RISING(gt_work, call), RISING(gt_work, launched), RISING(gt_work, range),       \
        REFERENCE(gt_work, scope, GT_SCOPE), REFERENCE(gt_work, device, GT_DEVICE), \
        PLAIN(gt_work, stream), PLAIN(gt_work, queue), PLAIN(gt_work, graph),       \
        RISING(gt_work, node), REFERENCE(gt_work, capture_scope, GT_SCOPE),         \
        REFERENCE(gt_work, site, GT_SITE)

static const struct gt_field string[] = {RECORD(.limit = 1)};
static const struct gt_field function[] = {RECORD(.limit = GT_API_COUNT)};
static const struct gt_field call[] = {RECORD(.refers_to = GT_FUNCTION)};
static const struct gt_field note[] = {RECORD(.limit = GT_NOTE_TYPE_COUNT)};

static const struct gt_field process[] = {
    RECORD(.limit = 1),
    PLAIN(gt_process, pid),
    PLAIN(gt_process, parent_pid),
    PLAIN(gt_process, rank),
    PLAIN(gt_process, capture),
    REFERENCE(gt_process, host, GT_STRING),
    REFERENCE(gt_process, boot, GT_STRING),
    PLAIN(gt_process, wall_offset),
    PLAIN(gt_process, wall_error),
};

static const struct gt_field device[] = {
    RECORD(.limit = GT_API_COUNT),
    REFERENCE(gt_device, process, GT_PROCESS),
    PLAIN(gt_device, index),
    REFERENCE(gt_device, identity, GT_STRING),
    REFERENCE(gt_device, product, GT_STRING),
    REFERENCE(gt_device, properties, GT_STRING),
    PLAIN(gt_device, is_host),
};

static const struct gt_field label[] = {
    RECORD(.limit = GT_LABEL_TYPE_COUNT),
    REFERENCE(gt_label, process, GT_PROCESS),
    PLAIN(gt_label, subject),
};

static const struct gt_field symbol[] = {
    RECORD(.limit = 1),
    PLAIN(gt_symbol, registers),
    PLAIN(gt_symbol, accumulation_registers),
    PLAIN(gt_symbol, scalar_registers),
    PLAIN(gt_symbol, shared_bytes),
    PLAIN(gt_symbol, scratch_bytes),
    PLAIN(gt_symbol, argument_bytes),
};

static const struct gt_field scope[] = {
    RECORD(.limit = 1),
    REFERENCE(gt_scope, parent, GT_SCOPE),
    REFERENCE(gt_scope, domain, GT_STRING),
};

static const struct gt_field counter[] = {
    RECORD(.limit = GT_COUNTER_TYPE_COUNT),
    REFERENCE(gt_counter, process, GT_PROCESS),
    REFERENCE(gt_counter, device, GT_DEVICE),
    REFERENCE(gt_counter, identity, GT_STRING),
    REFERENCE(gt_counter, unit, GT_STRING),
    REFERENCE(gt_counter, description, GT_STRING),
    REFERENCE(gt_counter, expression, GT_STRING),
    REFERENCE(gt_counter, block, GT_STRING),
    PLAIN(gt_counter, event),
    PLAIN(gt_counter, position),
    PLAIN(gt_counter, passes),
};

static const struct gt_field site[] = {
    RECORD(.limit = GT_SITE_TYPE_COUNT),
    REFERENCE(gt_site, parent, GT_SITE),
    REFERENCE(gt_site, object, GT_STRING),
    REFERENCE(gt_site, file, GT_STRING),
    PLAIN(gt_site, line),
    PLAIN(gt_site, address),
};

static const struct gt_field kernel[] = {
    RECORD(.limit = GT_KERNEL_TYPE_COUNT),   WORK,
    NAMED("grid_x", gt_kernel, grid[0]),     NAMED("grid_y", gt_kernel, grid[1]),
    NAMED("grid_z", gt_kernel, grid[2]),     NAMED("block_x", gt_kernel, block[0]),
    NAMED("block_y", gt_kernel, block[1]),   NAMED("block_z", gt_kernel, block[2]),
    REFERENCE(gt_kernel, symbol, GT_SYMBOL), PLAIN(gt_kernel, shared_bytes),
    PLAIN(gt_kernel, scratch_bytes),
};

static const struct gt_field copy[] = {
    RECORD(.limit = GT_COPY_TYPE_COUNT),
    WORK,
    PLAIN(gt_copy, bytes),
    REFERENCE(gt_copy, source, GT_DEVICE),
    REFERENCE(gt_copy, target, GT_DEVICE),
    PLAIN(gt_copy, pageable),
};

static const struct gt_field range[] = {
    RECORD(.limit = GT_RANGE_TYPE_COUNT),
    RISING(gt_range, parent),
    REFERENCE(gt_range, domain, GT_STRING),
    FIELD("api", gt_range, api, .coding = GT_SAME, .limit = GT_API_COUNT),
};

static const struct gt_field memory[] = {
    RECORD(.limit = GT_MEMORY_TYPE_COUNT),
    RISING(gt_memory, call),
    PLAIN(gt_memory, address),
    PLAIN(gt_memory, bytes),
    REFERENCE(gt_memory, device, GT_DEVICE),
    PLAIN(gt_memory, queue),
};

static const struct gt_field collective[] = {
    RECORD(.refers_to = GT_FUNCTION),
    RISING(gt_collective, call),
    PLAIN(gt_collective, communicator),
    RISING(gt_collective, sequence),
    PLAIN(gt_collective, elements),
    PLAIN(gt_collective, bytes),
    PLAIN(gt_collective, rank),
    PLAIN(gt_collective, ranks),
    PLAIN(gt_collective, peer),
    REFERENCE(gt_collective, element_type, GT_STRING),
    REFERENCE(gt_collective, reduction, GT_STRING),
    PLAIN(gt_collective, stream),
};

/* 0 is a cause of its own, so gt_trace_decode limits the type. */
static const struct gt_field loss[] = {RECORD(.limit = 0), PLAIN(gt_loss, count)};
static const struct gt_field state[] = {RECORD(.limit = GT_STATE_TYPE_COUNT),
                                        PLAIN(gt_state, waited_ns)};

static const struct gt_field summary[] = {
    RECORD(.limit = GT_SUMMARY_TYPE_COUNT),
    PLAIN(gt_summary, count),
    PLAIN(gt_summary, untimed),
    PLAIN(gt_summary, total_ns),
    PLAIN(gt_summary, min_ns),
    PLAIN(gt_summary, max_ns),
    PLAIN(gt_summary, bytes),
    REFERENCE(gt_summary, function, GT_FUNCTION),
    REFERENCE(gt_summary, symbol, GT_SYMBOL),
    REFERENCE(gt_summary, device, GT_DEVICE),
    FIELD("copy_type", gt_summary, copy_type, .coding = GT_SAME, .limit = GT_COPY_TYPE_COUNT),
};

static const struct gt_field values[] = {
    RECORD(.limit = 1),
    RISING(gt_values, kernel),
    REFERENCE(gt_values, counter, GT_COUNTER),
    REFERENCE(gt_values, dimensions, GT_STRING),
    PLAIN(gt_values, pass),
};

static const struct gt_field reading[] = {
    RECORD(.limit = 1),
    PLAIN(gt_reading, value),
    REFERENCE(gt_reading, counter, GT_COUNTER),
};

#define KIND(name, type, fields)                            \
    {                                                       \
        name, sizeof(struct type), fields, GT_COUNT(fields) \
    }

const struct gt_kind_info gt_kinds[GT_KIND_COUNT] = {
    [GT_STRING] = KIND("string", gt_record, string),
    [GT_FUNCTION] = KIND("function", gt_record, function),
    [GT_PROCESS] = KIND("process", gt_process, process),
    [GT_DEVICE] = KIND("device", gt_device, device),
    [GT_LABEL] = KIND("label", gt_label, label),
    [GT_SYMBOL] = KIND("symbol", gt_symbol, symbol),
    [GT_SCOPE] = KIND("scope", gt_scope, scope),
    [GT_COUNTER] = KIND("counter", gt_counter, counter),
    [GT_SITE] = KIND("site", gt_site, site),
    [GT_CALL] = KIND("call", gt_record, call),
    [GT_KERNEL] = KIND("kernel", gt_kernel, kernel),
    [GT_COPY] = KIND("copy", gt_copy, copy),
    [GT_RANGE] = KIND("range", gt_range, range),
    [GT_MEMORY] = KIND("memory", gt_memory, memory),
    [GT_COLLECTIVE] = KIND("collective", gt_collective, collective),
    [GT_LOSS] = KIND("loss", gt_loss, loss),
    [GT_NOTE] = KIND("note", gt_record, note),
    [GT_STATE] = KIND("state", gt_state, state),
    [GT_SUMMARY] = KIND("summary", gt_summary, summary),
    [GT_VALUES] = KIND("values", gt_values, values),
    [GT_READING] = KIND("reading", gt_reading, reading),
    [GT_FINISH] = {.size = sizeof(struct gt_record)},
    [GT_CLOCK_PAIR] = {.size = sizeof(struct gt_clock_pair)},
};

_Static_assert(sizeof(struct gt_copy) <= GT_MAX_RECORD_SIZE &&
                   sizeof(struct gt_collective) <= GT_MAX_RECORD_SIZE,
               "a kernel is the largest record");
