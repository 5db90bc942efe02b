#include "analyze/occupancy.h"

#include "analyze/devices.h"

#include <string.h>

/* What a device's properties do not say. Registers are counted for one lane of one SIMD. */
static const struct architecture {
    const char *name;
    uint32_t registers, register_granule, shared_granule, reserved_shared, most_blocks;
} ARCHITECTURES[] = {
    {"sm_70", 512, 8, 256, 0, 32},     {"sm_75", 512, 8, 256, 0, 16},
    {"sm_80", 512, 8, 128, 1024, 32},  {"sm_86", 512, 8, 128, 1024, 16},
    {"sm_89", 512, 8, 128, 1024, 24},  {"sm_90", 512, 8, 128, 1024, 32},
    {"sm_100", 512, 8, 128, 1024, 32}, {"sm_120", 512, 8, 128, 1024, 24},
    {"gfx90a", 512, 8, 512, 0, 32},    {"gfx942", 512, 8, 512, 0, 32},
};

static uint64_t granules(uint64_t amount, uint64_t granule)
{
    return (amount + granule - 1) / granule;
}

static void limit_to(struct gt_occupancy *occupancy, uint64_t blocks, const char *limit)
{
    if (blocks < occupancy->blocks)
        *occupancy = (struct gt_occupancy){.blocks = blocks, .limit = limit};
}

struct gt_occupancy gt_occupancy_of(const struct gt_trace *trace, uint32_t device,
                                    const struct gt_shape *shape)
{
    const struct architecture *kind = NULL;
    for (size_t i = 0; i < GT_COUNT(ARCHITECTURES); i++)
        if (!strcmp(gt_text(trace, GT_DEVICE, device), ARCHITECTURES[i].name))
            kind = &ARCHITECTURES[i];
    const struct gt_symbol *symbol = gt_definition(trace, GT_SYMBOL, shape->symbol);
    if (!kind || !symbol->registers)
        return (struct gt_occupancy){0};
    uint64_t simds = (uint16_t)gt_device_property(trace, device, "simd_per_cu");
    uint64_t slots = simds * (uint16_t)gt_device_property(trace, device, "max_waves_per_simd");
    uint64_t lanes = (uint16_t)gt_device_property(trace, device, "wave_front_size");
    uint64_t items =
        (uint64_t)shape->block[0] * GT_MAX(shape->block[1], 1) * GT_MAX(shape->block[2], 1);
    uint64_t waves = lanes ? granules(items, lanes) : 0;
    if (!slots || !waves)
        return (struct gt_occupancy){0};

    uint64_t registers = granules((uint64_t)symbol->registers + symbol->accumulation_registers,
                                  kind->register_granule);
    uint64_t shared =
        granules((uint64_t)shape->shared_bytes + kind->reserved_shared, kind->shared_granule);
    uint64_t all_shared = gt_device_property(trace, device, "lds_size_in_kb") << 10;
    struct gt_occupancy occupancy = {.blocks = GT_MIN(slots / waves, kind->most_blocks),
                                     .limit = "block size"};
    limit_to(&occupancy, kind->registers / kind->register_granule / registers * simds / waves,
             "registers");
    if (shared)
        limit_to(&occupancy, all_shared / kind->shared_granule / shared, "shared memory");
    occupancy.percent = 100 * occupancy.blocks * waves / slots;
    if (occupancy.percent == 100 || !occupancy.blocks)
        occupancy.limit = NULL;
    return occupancy;
}
