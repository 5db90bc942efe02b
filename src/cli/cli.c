#include "cli/cli.h"

#include "support/text.h"

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { FIRST_OPTION_CODE = 256, HELP_COLUMN = 26 };

struct unit {
    const char *name;
    uint64_t factor;
};

static void say(const char *format, va_list arguments)
{
    char *text = gt_vformat(format, arguments), *printable = gt_printable(text, strlen(text));
    fprintf(stderr, "gputap: %s\n", printable);
    free(printable);
    free(text);
}

#define SAY(format)              \
    va_list arguments;           \
    va_start(arguments, format); \
    say(format, arguments);      \
    va_end(arguments)

void gt_inform(const char *format, ...)
{
    SAY(format);
}

int gt_failure(const char *format, ...)
{
    SAY(format);
    return GT_EXIT_FAILURE;
}

int gt_usage_error(const char *format, ...)
{
    SAY(format);
    return GT_EXIT_USAGE;
}

static bool parse_quantity(const char *text, const struct unit *units, size_t count,
                           int (*compare)(const char *, const char *), uint64_t *value)
{
    size_t digits = strspn(text, "0123456789.");
    char *end;
    double number = strtod(text, &end);
    if (!digits || (size_t)(end - text) < digits)
        return false;
    end += strspn(end, " ");
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        double product = number * (double)units[i].factor + 0.5;
        if (!compare(end, units[i].name) && product < (double)INT64_MAX) {
            /* A double would round a long count of nanoseconds. */
            bool is_whole = text + strspn(text, "0123456789") == end;
            *value = is_whole ? strtoull(text, NULL, 10) * units[i].factor : (uint64_t)product;
            return true;
        }
    }
    return !*end && number == 0;
}

bool gt_parse_time(const char *option, const char *text, uint64_t *ns)
{
    static const struct unit units[] = {
        {"ns", 1},        {"us", GT_MICROSECOND}, {"µs", GT_MICROSECOND},  {"ms", GT_MILLISECOND},
        {"s", GT_SECOND}, {"m", 60 * GT_SECOND},  {"min", 60 * GT_SECOND}, {"h", 3600 * GT_SECOND}};
    if (parse_quantity(text, units, GT_COUNT(units), strcasecmp, ns))
        return true;
    gt_usage_error(
        "--%s: '%s' is not a time; write a number and ns, us, ms, s, min or h, as in 1.5s", option,
        text);
    return false;
}

/* Takes K, KB and KiB alike. */
static int compare_size_units(const char *text, const char *unit)
{
    if (toupper((unsigned char)*text) != *unit)
        return 1;
    return text[1] && (*unit == 'B' || (strcasecmp(text + 1, "B") && strcasecmp(text + 1, "iB")));
}

bool gt_parse_size(const char *option, const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"B", 1}, {"K", 1 << 10}, {"M", 1 << 20}, {"G", 1 << 30}, {"T", UINT64_C(1) << 40}};
    if (parse_quantity(text, units, GT_COUNT(units), compare_size_units, bytes))
        return true;
    gt_usage_error("--%s: '%s' is not a size; write a number and KB, MB or GB, as in 100MB", option,
                   text);
    return false;
}

static void print_option(const struct gt_option *option)
{
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    width += printf("--%s %s", option->name, option->value ? option->value : "");
    for (const char *line = option->help; *line; width = 0) {
        int length = (int)strcspn(line, "\n");
        printf("%*s%.*s\n", GT_MAX(HELP_COLUMN - width, 1), "", length, line);
        line += length + (line[length] == '\n');
    }
}

static int print_help(const struct gt_command *command)
{
    printf("usage: gputap %s [OPTION...] %s\n\n%s\n\n", command->name,
           command->operands ? command->operands : "", command->summary);
    for (size_t i = 0; i < command->option_count; i++)
        print_option(&command->options[i]);
    print_option(&(struct gt_option){"help", 'h', NULL, "show this text"});
    if (command->example)
        printf("\nexample: %s\n", command->example);
    return EXIT_SUCCESS;
}

static int refuse_option(const struct gt_command *command, int code, const char *word)
{
    const char letter[] = {'-', (char)optopt, '\0'};
    const char *name =
        optopt && optopt < FIRST_OPTION_CODE && strncmp(word, "--", 2) != 0 ? letter : word;
    const char *problem = code == ':'                   ? "needs a value"
                          : optopt >= FIRST_OPTION_CODE ? "takes no value"
                                                        : "is an unknown option";
    return gt_usage_error("%s: %s %s; see 'gputap %s --help'", command->name, name, problem,
                          command->name);
}

/* Returns -1 if the command should run. */
static int parse_options(const struct gt_command *command, int count, char **arguments,
                         const char **values)
{
    struct option *table = gt_zeroed(command->option_count + 2, sizeof *table);
    char *letters = gt_zeroed(2 * command->option_count + sizeof "+:h", 1);
    char *next = stpcpy(letters, command->runs_program ? "+:h" : ":h");
    for (size_t i = 0; i < command->option_count; i++) {
        const struct gt_option *option = &command->options[i];
        table[i] =
            (struct option){option->name, option->value != NULL, NULL, FIRST_OPTION_CODE + (int)i};
        if (option->letter)
            next += sprintf(next, "%c%s", option->letter, option->value ? ":" : "");
    }
    table[command->option_count] = (struct option){"help", no_argument, NULL, 'h'};
    int status = -1;
    for (int code;
         status < 0 && (code = getopt_long(count, arguments, letters, table, NULL)) >= 0;) {
        if (code == 'h')
            status = print_help(command);
        else if (code == '?' || code == ':')
            status = refuse_option(command, code, arguments[optind - 1]);
        for (size_t i = 0; i < command->option_count; i++)
            if (code == FIRST_OPTION_CODE + (int)i || code == command->options[i].letter)
                values[i] = command->options[i].value ? optarg : "";
    }
    free(letters);
    free(table);
    return status;
}

int gt_run_command(const struct gt_command *command, int count, char **arguments)
{
    const char **values = gt_zeroed(command->option_count, sizeof *values);
    int status = parse_options(command, count, arguments, values);
    if (status < 0)
        status = command->run(values, arguments + optind, (size_t)(count - optind));
    free(values);
    return status;
}
