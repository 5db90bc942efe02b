/* A GPU's counters. They see the kernels of all its enabled queues, as real ones do. */
#include "commands.h"
#include "fakekfd.h"

enum { SQ = 6, SQ_WAVES = 4, ACCUMULATE = 1, ACCUMULATE_FINELY_ON_GFX90A = 185 };

static struct {
    bool is_on;
    uint64_t waves;
} gpus[MAX_GPUS];

void counters_add_waves(const struct queue *queue, uint64_t waves)
{
    gpus[queue->gpu].waves += gpus[queue->gpu].is_on ? waves : 0;
}

/* Waves go round the shader engines. */
static uint64_t value_at(const struct place *place, uint64_t waves)
{
    const struct arch *arch = config()->arch;
    unsigned engines = arch->shader_engines, event = place->event;
    if (place->block == SQ && event == SQ_WAVES)
        return (waves + engines - 1 - (place->xcc * engines / arch->xccs + place->engine)) /
               engines;
    if (place->block == SQ && (event == ACCUMULATE || event == ACCUMULATE_FINELY_ON_GFX90A))
        event += 1000u * place->before;
    return waves * (1000u * place->block + 7 * (300 - event % 300) + event / 300 +
                    100u * place->xcc + 40u * place->engine + place->instance);
}

void counters_execute(struct queue *queue, const void *pm4_packet)
{
    const struct pm4_packet *packet = pm4_packet;
    if (packet->jump != (COMMAND_MARK | INDIRECT_BUFFER))
        return;
    const struct command *command = packet->command;
    if (command->mark != COMMAND_MARK || !(packet->header & 1 << 8))
        die("a counter packet has lost its commands or its barrier bit");
    queue->is_counted |= command->operation == ENABLE;
    if (command->operation == START)
        gpus[queue->gpu].waves = 0;
    if (command->operation == READ || command->operation == READ_AND_STOP)
        for (uint32_t i = 0; i < command->count; i++)
            command->values[i] = value_at(&command->places[i], gpus[queue->gpu].waves);
    if (command->operation != ENABLE && command->operation != READ)
        gpus[queue->gpu].is_on = command->operation == START;
}
