#include "cli/cli.h"
#include "collect/collector.h"
#include "collect/host.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct gt_command gt_record_command, gt_start_command, gt_stop_command,
    gt_status_command, gt_report_command, gt_collect_command, gt_export_command, gt_diff_command,
    gt_top_command, gt_devices_command, gt_counters_command, gt_doctor_command, gt_manual_command;

const struct gt_command *const gt_commands[] = {
    &gt_record_command,  &gt_report_command,
    &gt_diff_command,    &gt_export_command,
    &gt_start_command,   &gt_stop_command,
    &gt_status_command,  &gt_top_command,
    &gt_devices_command, &gt_counters_command,
    &gt_doctor_command,  &gt_manual_command,
    &gt_collect_command, NULL,
};

static void print_usage(FILE *out)
{
    fputs("usage: gputap COMMAND [OPTION...]\n\nTraces HIP, CUDA and OpenCL programs.\n\n", out);
    for (size_t i = 0; gt_commands[i]; i++)
        if (!gt_commands[i]->is_hidden)
            fprintf(out, "  %-9s %.*s\n", gt_commands[i]->name,
                    (int)strcspn(gt_commands[i]->summary, "\n"), gt_commands[i]->summary);
    fputs("\n'gputap COMMAND --help' shows its options, and 'gputap --version' the version.\n",
          out);
}

static int run(const struct gt_command *command, int count, char **arguments)
{
    /* A trace may be thousands of files. The program that record runs keeps the user's limit. */
    if (!command->runs_program)
        gt_raise_descriptor_limit();
    if (!command->is_hidden)
        gt_recover_sessions();
    int status = gt_run_command(command, count, arguments);
    if (!status && (fflush(stdout) || ferror(stdout)))
        return gt_failure("cannot write the output: %m");
    return status;
}

int main(int count, char **arguments)
{
    if (!gt_occupy_standard_streams())
        return GT_EXIT_FAILURE;
    if (count < 2) {
        print_usage(stderr);
        return GT_EXIT_USAGE;
    }
    const char *name = arguments[1];
    if (!strcmp(name, "--version") || !strcmp(name, "-V"))
        return puts("gputap " GT_VERSION) < 0;
    if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; gt_commands[i]; i++)
        if (!strcmp(name, gt_commands[i]->name))
            return run(gt_commands[i], count - 1, arguments + 1);
    return gt_usage_error("%s is an unknown %s; see 'gputap --help'", name,
                          *name == '-' ? "option" : "command");
}
