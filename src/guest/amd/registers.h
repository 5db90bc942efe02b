/* What a kernel descriptor says of registers. */
#ifndef GT_GUEST_AMD_REGISTERS_H
#define GT_GUEST_AMD_REGISTERS_H

#include "guest/amd/abi.h"
#include "trace/schema.h"

#include <string.h>

static inline bool gt_starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

static inline uint32_t gt_bit_field(uint32_t word, unsigned first, unsigned width)
{
    return word >> first & ((1U << width) - 1);
}

/* The counts are those allocated, in the granules of the AMDGPU kernel descriptor. */
static inline void gt_amd_count_registers(struct gt_symbol *symbol,
                                          const struct gt_hsa_kernel_descriptor *code,
                                          const char *target)
{
    uint32_t vector_granules = gt_bit_field(code->resources1, 0, 6) + 1;
    bool has_32_lanes = gt_bit_field(code->properties, 10, 1);
    bool is_gfx10_or_later = gt_starts_with(target, "gfx1");
    symbol->scalar_registers =
        is_gfx10_or_later ? 128 : (gt_bit_field(code->resources1, 6, 4) / 2 + 1) * 16;
    if (gt_starts_with(target, "gfx90a") || gt_starts_with(target, "gfx94") ||
        gt_starts_with(target, "gfx95")) {
        uint32_t all = vector_granules * 8;
        symbol->registers = (gt_bit_field(code->resources3, 0, 6) + 1) * 4;
        symbol->accumulation_registers = all - GT_MIN(all, symbol->registers);
    } else if (gt_starts_with(target, "gfx125")) {
        symbol->registers = vector_granules * 16;
    } else {
        symbol->registers = vector_granules * (is_gfx10_or_later && has_32_lanes ? 8 : 4);
        symbol->accumulation_registers = gt_starts_with(target, "gfx908") ? symbol->registers : 0;
    }
}

#endif
