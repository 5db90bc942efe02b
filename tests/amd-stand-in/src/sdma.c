/* Copy-engine queues. Commands are runs of 32-bit words; copies and fills really happen. */
#include "fakekfd.h"

#include <string.h>

enum {
    OP_NOP = 0,
    OP_COPY = 1,
    OP_FENCE = 5,
    OP_TRAP = 6,
    OP_POLL = 8,
    OP_ATOMIC = 10,
    OP_FILL = 11,
    OP_TIMESTAMP = 13
};
enum { COPY_RECTANGLE = 4, BLOCKED = 0 };

static uint32_t bits(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1u << count) - 1);
}

static uint64_t wide(const uint32_t *words)
{
    return words[0] | (uint64_t)words[1] << 32;
}

static void *pointer(const uint32_t *words)
{
    return host_pointer(wide(words));
}

static void log_copy(const struct queue *queue, uint64_t start_ns, const uint32_t *source,
                     const uint32_t *target, uint64_t bytes)
{
    log_record(queue, "copy", start_ns, now_ns(), "\"src\":%lu,\"dst\":%lu,\"bytes\":%lu",
               (uintptr_t)pointer(source), (uintptr_t)pointer(target), bytes);
}

static unsigned copy_linear(const struct queue *queue, const uint32_t *command)
{
    uint64_t start_ns = now_ns(), bytes = bits(command[1], 0, 30) + 1;
    memmove(pointer(command + 5), pointer(command + 3), bytes);
    log_copy(queue, start_ns, command + 3, command + 5, bytes);
    return 7;
}

/* One side of a rectangle is five words: address, x and y, z and pitch, slice pitch. */
static char *row(const uint32_t *side, uint64_t y, uint64_t z, unsigned element_log2)
{
    uint64_t pitch = bits(side[3], 13, 19) + 1, slice = bits(side[4], 0, 28) + 1;
    uint64_t elements = bits(side[2], 0, 14) + (bits(side[2], 16, 14) + y) * pitch +
                        (bits(side[3], 0, 11) + z) * slice;
    return (char *)pointer(side) + (elements << element_log2);
}

static unsigned copy_rectangle(const struct queue *queue, const uint32_t *command)
{
    unsigned element_log2 = bits(command[0], 29, 3);
    uint64_t start_ns = now_ns(), width = (bits(command[11], 0, 14) + 1) << element_log2;
    uint64_t height = bits(command[11], 16, 14) + 1, depth = bits(command[12], 0, 11) + 1;
    for (uint64_t z = 0; z < depth; z++)
        for (uint64_t y = 0; y < height; y++)
            memmove(row(command + 6, y, z, element_log2), row(command + 1, y, z, element_log2),
                    width);
    log_copy(queue, start_ns, command + 1, command + 6, width * height * depth);
    return 13;
}

static unsigned fill(const struct queue *queue, const uint32_t *command)
{
    uint64_t start_ns = now_ns(), words = bits(command[4], 0, 22) / 4 + 1;
    uint32_t *target = pointer(command + 1);
    for (uint64_t i = 0; i < words; i++)
        target[i] = command[3];
    log_record(queue, "fill", start_ns, now_ns(), "\"dst\":%lu,\"bytes\":%lu", (uintptr_t)target,
               words * 4);
    return 5;
}

/* The runtime polls memory for equality; its register polls are cache flushes. */
static unsigned poll_memory(const uint32_t *command)
{
    bool is_memory = bits(command[0], 31, 1);
    if (is_memory && (LOAD((uint32_t *)pointer(command + 1)) & command[4]) != command[3])
        return BLOCKED;
    return 6;
}

/* Returns the length of the command in words. */
static unsigned execute(const struct queue *queue, const uint32_t *command)
{
    switch (bits(command[0], 0, 8)) {
    case OP_NOP: return 1 + bits(command[0], 16, 14);
    case OP_COPY:
        return bits(command[0], 8, 8) == COPY_RECTANGLE ? copy_rectangle(queue, command)
                                                        : copy_linear(queue, command);
    case OP_FENCE: STORE((uint32_t *)pointer(command + 1), command[3]); return 4;
    case OP_TRAP: event_set(bits(command[1], 0, 28)); return 2;
    case OP_POLL: return poll_memory(command);
    case OP_ATOMIC:
        __atomic_add_fetch((uint64_t *)pointer(command + 1), wide(command + 3), __ATOMIC_ACQ_REL);
        return 8;
    case OP_FILL: return fill(queue, command);
    case OP_TIMESTAMP:
        STORE((uint64_t *)pointer(command + 1), gpu_ticks(queue->gpu, now_ns()));
        return 3;
    default: die("unknown SDMA command %#x", command[0]);
    }
}

bool sdma_step(struct queue *queue)
{
    if (!queue_has_work(queue))
        return false;
    const uint32_t *ring = queue->ring;
    unsigned words = execute(queue, ring + queue->next % queue->ring_bytes / 4);
    queue->next += words * 4;
    STORE(queue->read_index, queue->next);
    return words != BLOCKED;
}
