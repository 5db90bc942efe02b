#include "guest/amd/profiles.h"

#include "base/hash.h"
#include "base/map.h"
#include "guest/counting.h"

#include <stdio.h>
#include <stdlib.h>

enum { ARRAYS_PER_ENGINE = 2 };

/* One counter. It has an event for each instance of its block. */
struct gt_amd_series {
    uint32_t counter, dimensions; /* definitions */
    uint32_t first_event, instances, xccs, per_xcc;
    uint32_t first_value;
};

static struct gt_aql_table aql;

static bool refuse(const struct gt_amd_device *device, const char *step)
{
    const char *cause = NULL;
    if (aql.error_string)
        aql.error_string(&cause);
    gt_warn("no counter was measured on %s: %s%s%.300s", device->name, step,
            cause && *cause ? "; aqlprofile says: " : "", cause ? cause : "");
    return false;
}

struct pool_search {
    uint32_t wanted;
    uint64_t pool;
};

static int find_pool(uint64_t pool, void *data)
{
    struct pool_search *search = data;
    uint32_t flags = 0;
    GT_AMD_CALL(hsa_amd_memory_pool_get_info)(pool, GT_HSA_POOL_FLAGS, &flags);
    if (!(flags & search->wanted))
        return GT_HSA_SUCCESS;
    search->pool = pool;
    return GT_HSA_STOP;
}

/* Older runtimes refuse the flag for executable memory, and make all of it so. */
static bool allocate(uint64_t gpu, struct gt_aql_buffer *buffer, bool holds_commands)
{
    struct pool_search search = {.wanted = holds_commands ? GT_HSA_FINE_GRAINED_POOL
                                                          : GT_HSA_KERNARG_POOL};
    const struct gt_amd_device *cpu = gt_amd_device_at(false, 0);
    __typeof__(&hsa_amd_memory_pool_allocate) take = GT_AMD_CALL(hsa_amd_memory_pool_allocate);
    if (!cpu ||
        GT_AMD_CALL(hsa_amd_agent_iterate_memory_pools)(cpu->agent, find_pool, &search) !=
            GT_HSA_STOP ||
        ((!holds_commands ||
          take(search.pool, buffer->size, GT_HSA_EXECUTABLE_MEMORY, &buffer->bytes)) &&
         take(search.pool, buffer->size, 0, &buffer->bytes)))
        return false;
    memset(buffer->bytes, 0, buffer->size);
    return !GT_AMD_CALL(hsa_amd_agents_allow_access)(1, &gpu, NULL, buffer->bytes);
}

static void finish_packet(struct gt_hsa_packet *packet)
{
    packet->type = GT_HSA_VENDOR_PACKET;
    packet->flags = GT_HSA_WAITS_FOR_EARLIER | GT_HSA_SYSTEM_FENCES;
    packet->signal = NULL;
}

static bool add_series(struct gt_amd_profile *profile, const struct gt_planned_counter *counter,
                       uint32_t id)
{
    struct gt_aql_block block = {.name = gt_planned_text(counter, GT_PLANNED_BLOCK)};
    struct gt_aql_profile *made = &profile->aql;
    if (aql.get_info(&(struct gt_aql_profile){.agent = made->agent}, GT_AQL_BLOCK_ID, &block)) {
        gt_warn("%s was not measured: aqlprofile knows no block %s on this GPU; a newer one may",
                gt_planned_text(counter, GT_PLANNED_NAME), block.name);
        return true;
    }
    /* A level has a series too, whose values are not stored. */
    for (uint32_t is_level = counter->has_level + 1; is_level--;) {
        void *events = reallocarray(made->events, made->event_count + block.instances + 1,
                                    sizeof *made->events);
        made->events = events ? events : made->events;
        void *series =
            reallocarray(profile->series, profile->series_count + 1, sizeof *profile->series);
        profile->series = series ? series : profile->series;
        if (!events || !series)
            return false;
        profile->series[profile->series_count++] = (struct gt_amd_series){
            is_level ? 0 : id, .first_event = made->event_count, .instances = block.instances};
        for (uint32_t i = 0; i < block.instances; i++)
            made->events[made->event_count++] = (struct gt_aql_event){
                block.id, i, is_level ? counter->level_event : counter->event};
    }
    return true;
}

/* A dry run shows how many samples each event has. They come by XCC, then by event, and then by
 * shader engine and below. aqlprofile's own coordinates are wrong, so they are not used. */
struct survey {
    struct gt_amd_profile *profile;
    struct {
        uint32_t xccs, samples;
    } * events;
    uint32_t event, number;
};

/* Two series may have the same event, so the search goes on from the last. */
static int survey_sample(int what, struct gt_aql_sample *sample, void *data)
{
    (void)what;
    struct survey *survey = data;
    struct gt_amd_profile *profile = survey->profile;
    const struct gt_aql_profile *made = &profile->aql;
    bool is_new = !profile->samples_seen || sample->number <= survey->number;
    for (uint32_t steps = is_new; steps <= made->event_count; steps++) {
        uint32_t event = (survey->event + steps) % made->event_count;
        if (memcmp(&made->events[event], &sample->event, sizeof sample->event) != 0)
            continue;
        if (profile->samples_seen == profile->sample_count)
            break;
        survey->event = profile->places[profile->samples_seen++] = event;
        survey->number = sample->number;
        survey->events[event].xccs += steps > 0;
        survey->events[event].samples++;
        return GT_HSA_SUCCESS;
    }
    return GT_HSA_INVALID_ARGUMENT;
}

static uint32_t define_dimensions(const struct gt_amd_series *series, uint32_t engines)
{
    static const char *const names[] = {"XCC", "SHADER_ENGINE", "SHADER_ARRAY", "WGP", "INSTANCE"};
    uint32_t arrays = engines / series->xccs * ARRAYS_PER_ENGINE;
    uint32_t extents[] = {series->xccs, series->per_xcc, 1, 1, series->instances};
    if (arrays && series->per_xcc % arrays == 0) {
        extents[1] = arrays / ARRAYS_PER_ENGINE;
        extents[2] = ARRAYS_PER_ENGINE;
        extents[3] = series->per_xcc / arrays;
    }
    char text[128] = "";
    for (size_t i = 0, length = 0; i < GT_COUNT(names); i++)
        if (extents[i] > 1)
            length += (size_t)snprintf(text + length, sizeof text - length, "%s%s=%u",
                                       length ? " " : "", names[i], extents[i]);
    return *text ? gt_define_string(text) : 0;
}

static bool lay_out(struct gt_amd_profile *profile, struct survey *survey)
{
    uint32_t engines = 0, values = 0, *next = calloc(profile->aql.event_count, 2 * sizeof *next);
    GT_AMD_CALL(hsa_agent_get_info)
    (profile->aql.agent, (enum gt_hsa_agent_info)GT_HSA_AGENT_SHADER_ENGINES, &engines);
    bool is_even = next;
    for (uint32_t i = 0; is_even && i < profile->series_count; i++) {
        struct gt_amd_series *series = &profile->series[i];
        uint32_t samples = survey->events[series->first_event].samples;
        series->xccs = GT_MAX(survey->events[series->first_event].xccs, 1);
        series->per_xcc = samples / series->xccs;
        series->first_value = values;
        series->dimensions = define_dimensions(series, engines);
        values += samples * series->instances;
        for (uint32_t event = series->first_event, n = 0; n < series->instances; n++, event++) {
            is_even &= survey->events[event].samples == series->xccs * series->per_xcc;
            next[2 * event] = series->first_value + n;
            next[2 * event + 1] = series->instances;
        }
    }
    profile->sample_count = profile->samples_seen;
    for (uint32_t i = 0; is_even && i < profile->sample_count; i++) {
        uint32_t *place_and_step = &next[2 * profile->places[i]];
        profile->places[i] = place_and_step[0];
        place_and_step[0] += place_and_step[1];
    }
    free(next);
    return is_even;
}

static bool find_places(struct gt_amd_profile *profile)
{
    struct survey survey = {profile, calloc(profile->aql.event_count, sizeof *survey.events),
                            .event = profile->aql.event_count - 1};
    profile->sample_count = profile->aql.output.size / sizeof(uint32_t);
    profile->places = calloc(profile->sample_count + 1, sizeof *profile->places);
    profile->values = calloc(profile->sample_count + 1, sizeof *profile->values);
    bool is_good = survey.events && profile->places && profile->values &&
                   !aql.iterate_data(&profile->aql, survey_sample, &survey) &&
                   lay_out(profile, &survey);
    free(survey.events);
    return is_good;
}

/* Without buffers, start says how large they must be. The old releases that do not are given room
 * for the largest pass. */
static bool make_packets(const struct gt_amd_device *device, struct gt_amd_profile *profile)
{
    enum { PAGE = 4096, AMPLE_COMMANDS = 1 << 20, AMPLE_OUTPUT = 64 << 10 };
    struct gt_aql_profile *made = &profile->aql;
    if (!made->event_count)
        return true;
    if (aql.start(made, NULL) || !made->commands.size || !made->output.size) {
        made->commands.size = AMPLE_COMMANDS;
        made->output.size = AMPLE_OUTPUT;
    }
    made->output.size += PAGE - made->output.size % PAGE;
    if (!allocate(device->agent, &made->commands, true) ||
        !allocate(device->agent, &made->output, false))
        return refuse(device, "there is no memory for the commands");
    if (aql.start(made, &profile->start) || aql.stop(made, &profile->stop))
        return refuse(device, "these counters were refused; try a newer aqlprofile, or fewer");
    profile->has_read = aql.read && !aql.read(made, &profile->read);
    finish_packet(&profile->start);
    finish_packet(&profile->read);
    finish_packet(&profile->stop);
    return find_places(profile) || refuse(device, "the layout of the values is not understood");
}

static bool make_enable_packet(const struct gt_amd_device *device, struct gt_hsa_packet *packet)
{
    aql = (struct gt_aql_table){0};
    /* aqlprofile would abort if ROCr could not give this table. */
    if (GT_AMD_CALL(hsa_system_get_major_extension_table)(GT_AQL_EXTENSION, GT_AQL_VERSION,
                                                          sizeof aql, &aql) ||
        !aql.start || !aql.stop || !aql.get_info || !aql.iterate_data)
        return refuse(device, "ROCr finds no libhsa-amd-aqlprofile64.so that suits it. Install "
                              "hsa-amd-aqlprofile of the same ROCm, or put its folder in "
                              "LD_LIBRARY_PATH");
    struct gt_aql_profile profile = {.agent = device->agent};
    if (aql.get_info(&profile, GT_AQL_ENABLE_COMMAND, NULL) ||
        !allocate(device->agent, &profile.commands, true) ||
        aql.get_info(&profile, GT_AQL_ENABLE_COMMAND, packet))
        return refuse(device, "aqlprofile cannot enable this GPU's counters; a newer one may");
    finish_packet(packet);
    return true;
}

static uint32_t define_once(struct gt_map *ids, const struct gt_planned_counter *counter,
                            struct gt_amd_device *device)
{
    const char *name = gt_planned_text(counter, GT_PLANNED_NAME);
    struct gt_map_entry *entry = gt_map_put(ids, gt_hash(0, name, strlen(name)));
    if (entry && !entry->value)
        entry->value = gt_define_counter(counter, gt_amd_device_id(device));
    return entry ? (uint32_t)entry->value : 0;
}

bool gt_amd_make_profiles(struct gt_amd_device *device, struct gt_amd_profiles *profiles)
{
    const struct gt_counting_plan *plan = gt_counting_plan();
    const struct gt_planned_counter *counter = gt_next_planned(device->name, NULL);
    if (!counter && !plan->warning[0])
        gt_warn("no counter was measured on %s: the driver names this GPU otherwise", device->name);
    if (!counter || plan->pass >= counter->passes)
        return false;
    uint32_t count = plan->rotation ? counter->passes : 1;
    *profiles = (struct gt_amd_profiles){0};
    bool is_good = (profiles->items = calloc(count, sizeof *profiles->items)) &&
                   make_enable_packet(device, &profiles->enable);
    for (; is_good && profiles->count < count; profiles->count++)
        profiles->items[profiles->count] = (struct gt_amd_profile){
            .pass = plan->pass + profiles->count, .aql.agent = device->agent};
    struct gt_map ids = {0};
    for (; counter; counter = gt_next_planned(device->name, counter)) {
        uint32_t id = define_once(&ids, counter, device), index = counter->pass - plan->pass;
        if (is_good && counter->type == GT_MEASURED_COUNTER && index < count)
            is_good = add_series(&profiles->items[index], counter, id);
    }
    gt_map_free(&ids);
    for (uint32_t i = 0; is_good && i < count; i++)
        is_good = make_packets(device, &profiles->items[i]);
    if (!is_good)
        gt_amd_drop_profiles(profiles);
    return is_good;
}

void gt_amd_drop_profiles(struct gt_amd_profiles *profiles)
{
    for (uint32_t i = 0; profiles->items && i < profiles->count; i++) {
        free(profiles->items[i].aql.events);
        free(profiles->items[i].series);
        free(profiles->items[i].places);
        free(profiles->items[i].values);
    }
    free(profiles->items);
    *profiles = (struct gt_amd_profiles){0};
}

/* gfx11 writes only the low half of some values. */
void gt_amd_clear_values(struct gt_amd_profile *profile)
{
    memset(profile->aql.output.bytes, 0, profile->aql.output.size);
}

static int take_sample(int what, struct gt_aql_sample *sample, void *data)
{
    (void)what;
    struct gt_amd_profile *profile = data;
    if (profile->samples_seen < profile->sample_count)
        profile->values[profile->places[profile->samples_seen]] = (double)sample->value;
    profile->samples_seen++;
    return GT_HSA_SUCCESS;
}

void gt_amd_store_values(struct gt_amd_profile *profile, const struct gt_values *kernel)
{
    profile->samples_seen = 0;
    if (aql.iterate_data(&profile->aql, take_sample, profile) ||
        profile->samples_seen != profile->sample_count) {
        gt_lose(GT_LOST_BY_VENDOR, 1);
        return;
    }
    struct gt_values row = *kernel;
    row.pass = profile->pass;
    for (uint32_t i = 0; i < profile->series_count; i++) {
        const struct gt_amd_series *series = &profile->series[i];
        size_t count = (size_t)series->xccs * series->per_xcc * series->instances;
        row.counter = series->counter;
        row.dimensions = series->dimensions;
        if (row.counter && count)
            gt_emit_text(&row, sizeof row, &profile->values[series->first_value],
                         count * sizeof(double));
    }
}
