#include "api/api.h"

#include <string.h>

_Static_assert((int)GT_FN_COUNT <= (int)GT_FIRST_DYNAMIC_ID, "function ids are definition ids");

static const struct gt_function functions[] = {
    {.name = ""},
#define GT_ROW(id, name, api, position, first, last, version, signature) \
    {#name, signature, api, first, last, position},
#include "api/rows.h"
};

/* Entries that were put into the middle of a table, and its length from then on. */
static const struct {
    uint16_t id, length;
} insertions[] = {
#define GT_INSERTED_ROW(id, length) {GT_FN_##id, length},
#include "api/rows.h"
};

const struct gt_function *gt_function(uint32_t id)
{
    return id && id < GT_FN_COUNT ? &functions[id] : NULL;
}

uint32_t gt_api_capture(enum gt_api api)
{
    switch (api) {
    case GT_API_HIP:
    case GT_API_CUDA_RUNTIME:
    case GT_API_OPENCL: return GT_CAPTURE_API;
    case GT_API_HIP_COMPILER: return GT_CAPTURE_COMPILER;
    case GT_API_NCCL:
    case GT_API_RCCL: return GT_CAPTURE_COLLECTIVES;
    case GT_API_ROCTX:
    case GT_API_NVTX: return GT_CAPTURE_MARKERS;
    default: return GT_CAPTURE_DRIVER;
    }
}

/* A function's older rows follow its newest. */
static bool is_older_row(unsigned id)
{
    return id < GT_FN_COUNT && functions[id].last_major < functions[id - 1].first_major &&
           strcmp(functions[id].name, functions[id - 1].name) == 0;
}

static uint16_t newest_row(unsigned id)
{
    while (is_older_row(id))
        id--;
    return (uint16_t)id;
}

uint16_t gt_function_in_major(uint16_t id, unsigned major)
{
    while (major < functions[id].first_major && is_older_row(id + 1U))
        id++;
    return id;
}

int gt_function_position(uint16_t id, size_t count)
{
    const struct gt_function *function = &functions[id];
    int position = function->position;
    for (size_t i = 0; i < GT_COUNT(insertions); i++) {
        const struct gt_function *inserted = &functions[insertions[i].id];
        if (inserted->api != function->api || count >= insertions[i].length)
            continue;
        if (inserted == function)
            return GT_NO_POSITION;
        position -= inserted->position < function->position;
    }
    return position >= 0 && (size_t)position < count && !is_older_row(id) ? position
                                                                          : GT_NO_POSITION;
}

uint16_t gt_function_named(enum gt_api api, const char *name)
{
    for (unsigned id = 1; id < GT_FN_COUNT; id++)
        if ((!api || functions[id].api == api) && strcmp(functions[id].name, name) == 0)
            return (uint16_t)id;
    return GT_FN_NONE;
}

static bool stands_at(unsigned id, enum gt_api api, size_t position)
{
    return functions[id].api == api && functions[id].position >= 0 &&
           (size_t)functions[id].position == position;
}

uint16_t gt_function_at(enum gt_api api, size_t position)
{
    for (unsigned id = 1; id < GT_FN_COUNT; id++)
        if (stands_at(id, api, position))
            return newest_row(id);
    return GT_FN_NONE;
}

uint16_t gt_function_of_callback(enum gt_api api, uint32_t callback, unsigned major)
{
    for (unsigned id = 1; id < GT_FN_COUNT; id++)
        if (stands_at(id, api, callback) && functions[id].first_major <= major &&
            major <= functions[id].last_major)
            return newest_row(id);
    return GT_FN_NONE;
}
