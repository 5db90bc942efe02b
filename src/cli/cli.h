/* What the commands share. */
#ifndef GT_CLI_CLI_H
#define GT_CLI_CLI_H

#include "base/base.h"

enum { GT_EXIT_FAILURE = 1, GT_EXIT_USAGE = 2 };

struct gt_option {
    const char *name;  /* without the dashes */
    char letter;       /* 0 for none */
    const char *value; /* what --help calls its value; NULL if it takes none */
    const char *help;
};

/* The one description of a command, from which its options are parsed and its help is printed. */
struct gt_command {
    const char *name, *operands, *summary, *example;
    const struct gt_option *options;
    size_t option_count;
    bool is_hidden;
    bool runs_program; /* options end at the first operand */
    /* values[i] is the last value of options[i]: "" for a switch, NULL if it was not given.
     * operands ends with NULL. Returns the exit status. */
    int (*run)(const char *const *values, char **operands, size_t operand_count);
};

/* Ends with NULL. */
extern const struct gt_command *const gt_commands[];

/* Both print "gputap: " and one line on stderr, with control characters made visible, and return
 * the exit status. The format may use %m. */
int gt_failure(const char *format, ...) GT_PRINTF(1);
int gt_usage_error(const char *format, ...) GT_PRINTF(1);

/* Reads a time such as 30s, 1.5ms or 2h, or prints the valid forms, naming the option, which
 * is given without its dashes. */
bool gt_parse_time(const char *option, const char *text, uint64_t *ns);
/* The same for a size such as 64K, 100MB or 2GiB. All units are powers of 1024. */
bool gt_parse_size(const char *option, const char *text, uint64_t *bytes);

/* Prints like gt_failure, for what is no failure. */
void gt_inform(const char *format, ...) GT_PRINTF(1);

/* Parses the arguments after the command's name, and runs it or prints its help. */
int gt_run_command(const struct gt_command *command, int count, char **arguments);

#endif
