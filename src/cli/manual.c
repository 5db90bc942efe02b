/* The man page and the shell's completion, from the descriptions that --help prints. The build
 * runs this command. */
#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_roff(const char *text)
{
    fputs("\\&", stdout); /* so that no line starts a request */
    for (; *text; text++) {
        if (*text == '\n')
            fputs("\n\\&", stdout);
        else if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '-')
            fputs("\\-", stdout);
        else
            putchar(*text);
    }
    putchar('\n');
}

static void print_command(const struct gt_command *command)
{
    printf(".SS \"gputap %s [OPTION...] %s\"\n", command->name, command->operands);
    print_roff(command->summary);
    for (size_t i = 0; i < command->option_count; i++) {
        const struct gt_option *option = &command->options[i];
        puts(".TP");
        if (option->letter)
            printf("\\fB\\-%c\\fR, ", option->letter);
        printf("\\fB\\-\\-%s\\fR \\fI%s\\fR\n", option->name, option->value ? option->value : "");
        print_roff(option->help);
    }
    puts(".PP\nExample:\n.RS\n.EX");
    print_roff(command->example);
    puts(".EE\n.RE");
}

static void print_man_page(void)
{
    puts(".TH GPUTAP 1 \"\" \"gputap " GT_VERSION "\"\n"
         ".SH NAME\ngputap \\- trace HIP, CUDA and OpenCL programs\n"
         ".SH SYNOPSIS\n.B gputap\n.I COMMAND\n[\\fIOPTION\\fR...]\n.SH COMMANDS");
    for (const struct gt_command *const *command = gt_commands; *command; command++)
        if (!(*command)->is_hidden)
            print_command(*command);
    puts(".SH SEE ALSO\nThe manual in\n.I share/doc/gputap\nof this installation.");
}

/* Where it offers nothing, bash falls back to file names. */
static void print_completion(void)
{
    fputs("_gputap() {\n    local words word=${COMP_WORDS[COMP_CWORD]}\n"
          "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || return 0\n"
          "    [[ $COMP_CWORD = 1 || $word = -* ]] || return 0\n"
          "    case $COMP_CWORD:${COMP_WORDS[1]} in\n    1:*) words='--help --version",
          stdout);
    for (const struct gt_command *const *command = gt_commands; *command; command++)
        if (!(*command)->is_hidden)
            printf(" %s", (*command)->name);
    for (const struct gt_command *const *command = gt_commands; *command; command++) {
        if ((*command)->is_hidden)
            continue;
        printf("' ;;\n    *:%s) words='--help", (*command)->name);
        for (size_t i = 0; i < (*command)->option_count; i++)
            printf(" --%s", (*command)->options[i].name);
    }
    puts("' ;;\n    esac\n    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n}\n"
         "complete -o default -F _gputap gputap");
}

static int run(const char *const *values, char **operands, size_t count)
{
    (void)values;
    if (count == 1 && !strcmp(operands[0], "man"))
        print_man_page();
    else if (count == 1 && !strcmp(operands[0], "bash"))
        print_completion();
    else
        return gt_usage_error("manual needs one word: man or bash");
    return EXIT_SUCCESS;
}

const struct gt_command gt_manual_command = {
    .name = "manual",
    .operands = "man|bash",
    .summary = "Print the man page, or the completion for bash and zsh",
    .example = "source <(gputap manual bash)",
    .run = run,
};
