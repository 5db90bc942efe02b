/* What the mock aqlprofile puts in a command buffer in the place of PM4. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include <stdint.h>

enum { COMMAND_MARK = 0x6b636f6d, INDIRECT_BUFFER = 0x3f };
enum operation { ENABLE, START, READ, STOP, READ_AND_STOP };

/* Where a value is counted. before is the event in the slot before. */
struct place {
    uint16_t block, event, before, xcc, engine, instance;
};

struct command {
    uint32_t mark, operation;
    uint32_t count;
    const struct place *places;
    uint64_t *values;
};

struct pm4_packet {
    uint16_t header, format;
    uint32_t jump;
    const struct command *command;
};

#endif
