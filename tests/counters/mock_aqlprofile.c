/* libhsa-amd-aqlprofile64.so for the stand-in, with the real one's limits, order of samples and
 * ways to fail. MOCK_LACKS names a block that it does not know, and MOCK_SLOTS caps each block. */
#include "../amd-stand-in/src/commands.h"

#include <hsa/hsa_ven_amd_aqlprofile.h>
#include <stdlib.h>
#include <string.h>

#define AQL(name) hsa_ven_amd_aqlprofile_##name
typedef AQL(profile_t) profile;
typedef hsa_ext_amd_aql_pm4_packet_t packet;

static const struct block {
    const char *name;
    uint32_t id, slots, instances[2]; /* on gfx90a and gfx942 */
    bool is_per_engine;
} blocks[] = {{"GRBM", 3, 2, {1, 1}, false},  {"SQ", 6, 8, {1, 1}, true},
              {"TA", 10, 2, {16, 16}, true},  {"TCC", 12, 4, {32, 16}, false},
              {"TCP", 13, 4, {16, 16}, true}, {NULL, 0, 0, {0, 0}, false}};

static const char *message = "";

static bool is_set(const char *variable, const char *value)
{
    return getenv(variable) && !strcmp(getenv(variable), value);
}

static bool is_gfx942(void)
{
    return is_set("FAKEKFD_ARCH", "gfx942");
}

static const struct block *block_of(const AQL(event_t) * event)
{
    const struct block *block = blocks;
    while (block->name && block->id != event->block_name)
        block++;
    return block;
}

/* Goes through the samples in their order, and gives their number. */
static uint32_t walk(const profile *p, struct place *places, AQL(data_callback_t) visit, void *data)
{
    uint32_t count = 0;
    for (uint16_t xcc = 0, xccs = is_gfx942() ? 8 : 1; xcc < xccs; xcc++)
        for (const AQL(event_t) *event = p->events; event < p->events + p->event_count; event++) {
            uint16_t engines = !block_of(event)->is_per_engine ? 1 : is_gfx942() ? 4 : 8;
            for (uint16_t engine = 0; engine < engines; engine++, count++) {
                AQL(info_data_t) sample = {.sample_id = engine, .pmc_data.event = *event};
                if (places)
                    places[count] = (struct place){event->block_name,
                                                   event->counter_id,
                                                   event > p->events ? event[-1].counter_id : 0,
                                                   xcc,
                                                   engine,
                                                   event->block_index};
                if (!visit)
                    continue;
                sample.pmc_data.result = ((const uint64_t *)p->output_buffer.ptr)[count];
                if (visit(HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA, &sample, data))
                    return 0;
            }
        }
    return count;
}

static bool fits(const profile *p)
{
    uint32_t used[16][32] = {0}, most = getenv("MOCK_SLOTS") ? atoi(getenv("MOCK_SLOTS")) : 99;
    for (const AQL(event_t) *event = p->events; event < p->events + p->event_count; event++) {
        uint32_t slot = used[event->block_name][event->block_index]++;
        if (slot >= block_of(event)->slots || slot >= most)
            return !(message = "too many events in a block");
    }
    return true;
}

/* The header is the caller's to set. */
static hsa_status_t put(const profile *p, size_t index, enum operation operation, packet *to)
{
    struct command *command = (struct command *)p->command_buffer.ptr + index;
    *command = (struct command){COMMAND_MARK, operation, walk(p, NULL, NULL, NULL),
                                (void *)(command - index + 3), p->output_buffer.ptr};
    memcpy(to, &(struct pm4_packet){0xffff, 1, COMMAND_MARK | INDIRECT_BUFFER, command},
           sizeof(struct pm4_packet));
    return HSA_STATUS_SUCCESS;
}

uint32_t AQL(version_major)(void)
{
    return is_set("MOCK_VERSION", "old") ? 1 : HSA_AQLPROFILE_VERSION_MAJOR;
}

hsa_status_t AQL(error_string)(const char **text)
{
    *text = message;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t AQL(start)(profile *p, packet *to)
{
    if (!fits(p))
        return HSA_STATUS_ERROR;
    uint32_t count = walk(p, NULL, NULL, NULL), output = count * sizeof(uint64_t);
    uint32_t commands = 3 * sizeof(struct command) + count * sizeof(struct place);
    if (!p->command_buffer.ptr) {
        p->command_buffer.size = commands;
        p->output_buffer.size = output;
        return HSA_STATUS_SUCCESS;
    }
    if (p->command_buffer.size < commands || p->output_buffer.size < output)
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    walk(p, (void *)((struct command *)p->command_buffer.ptr + 3), NULL, NULL);
    return put(p, 0, START, to);
}

hsa_status_t AQL(read)(const profile *p, packet *to)
{
    return is_set("AQLPROFILE_READ_API", "0") ? HSA_STATUS_ERROR : put(p, 1, READ, to);
}

hsa_status_t AQL(stop)(const profile *p, packet *to)
{
    return put(p, 2, is_set("AQLPROFILE_READ_API", "0") ? READ_AND_STOP : STOP, to);
}

hsa_status_t AQL(get_info)(const profile *p, AQL(info_type_t) what, void *value)
{
    if (what == HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD && !p->command_buffer.ptr) {
        ((profile *)p)->command_buffer.size = sizeof(struct command);
        return HSA_STATUS_SUCCESS;
    }
    if (what == HSA_VEN_AMD_AQLPROFILE_INFO_ENABLE_CMD)
        return p->command_buffer.size == sizeof(struct command) ? put(p, 0, ENABLE, value)
                                                                : HSA_STATUS_ERROR;
    AQL(id_query_t) *query = value;
    for (const struct block *block = blocks;
         what == HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID && block->name; block++)
        if (!strcmp(block->name, query->name) && !is_set("MOCK_LACKS", block->name)) {
            query->id = block->id;
            query->instance_count = block->instances[is_gfx942()];
            return HSA_STATUS_SUCCESS;
        }
    return HSA_STATUS_ERROR;
}

hsa_status_t AQL(iterate_data)(const profile *p, AQL(data_callback_t) visit, void *data)
{
    return walk(p, NULL, visit, data) ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}
