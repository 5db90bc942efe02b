/* The tool library that Kokkos loads under rocprofv3 --kokkos-trace. Its labels become ranges. */
#include "base/base.h"

#include <pthread.h>
#include <rocprofiler-sdk-roctx/roctx.h>
#include <stdlib.h>
#include <string.h>

/* Kokkos finds these by name, and no header declares them. */
#define HOOK(name, ...)                         \
    ROCTX_API void kokkosp_##name(__VA_ARGS__); \
    void kokkosp_##name(__VA_ARGS__)

#define PARALLEL_HOOKS(pattern)                                                     \
    HOOK(begin_parallel_##pattern, const char *name, uint32_t device, uint64_t *id) \
    {                                                                               \
        (void)device;                                                               \
        *id = (uint64_t)roctxRangePushA(name);                                      \
    }                                                                               \
    HOOK(end_parallel_##pattern, uint64_t id)                                       \
    {                                                                               \
        (void)id;                                                                   \
        roctxRangePop();                                                            \
    }

PARALLEL_HOOKS(for)
PARALLEL_HOOKS(reduce)
PARALLEL_HOOKS(scan)

/* Otherwise Kokkos waits for the device around every kernel once a tool is loaded. */
HOOK(request_tool_settings, uint32_t count, bool *requires_global_fencing)
{
    (void)count;
    const char *wanted = getenv("KOKKOS_TOOLS_GLOBALFENCES");
    *requires_global_fencing = wanted && *wanted && strchr("1tTyY", *wanted);
}

HOOK(push_profile_region, const char *name)
{
    roctxRangePushA(name);
}

HOOK(pop_profile_region, void)
{
    roctxRangePop();
}

HOOK(profile_event, const char *name)
{
    roctxMarkA(name);
}

HOOK(begin_fence, const char *name, uint32_t device, uint64_t *id)
{
    (void)device;
    *id = roctxRangeStartA(name);
}

HOOK(end_fence, uint64_t id)
{
    roctxRangeStop(id);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct section {
    char *name; /* NULL for a free place */
    roctx_range_id_t range;
} * sections;
static uint32_t section_count;

HOOK(create_profile_section, const char *name, uint32_t *id)
{
    pthread_mutex_lock(&lock);
    for (*id = 0; *id < section_count && sections[*id].name;)
        ++*id;
    struct section *room =
        *id < section_count ? sections : reallocarray(sections, *id + 1, sizeof *sections);
    if (room) {
        sections = room;
        sections[*id] = (struct section){strdup(name), 0};
        section_count = GT_MAX(section_count, *id + 1);
    }
    pthread_mutex_unlock(&lock);
}

HOOK(start_profile_section, uint32_t id)
{
    pthread_mutex_lock(&lock);
    if (id < section_count && sections[id].name)
        sections[id].range = roctxRangeStartA(sections[id].name);
    pthread_mutex_unlock(&lock);
}

HOOK(stop_profile_section, uint32_t id)
{
    pthread_mutex_lock(&lock);
    if (id < section_count && sections[id].name)
        roctxRangeStop(sections[id].range);
    pthread_mutex_unlock(&lock);
}

HOOK(destroy_profile_section, uint32_t id)
{
    pthread_mutex_lock(&lock);
    if (id < section_count) {
        free(sections[id].name);
        sections[id].name = NULL;
    }
    pthread_mutex_unlock(&lock);
}
