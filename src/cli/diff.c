#include "analyze/diff.h"
#include "analyze/report.h"
#include "cli/cli.h"
#include "cli/page.h"

#include <math.h>
#include <string.h>

enum { FAIL_ABOVE, GATE, ONLY, PER_STEP, STEP, JSON, TOP, FULL_NAMES };
/* As with diff(1): 1 is an answer, so every error is 2. */
enum { EXIT_SLOWER = 1, EXIT_TROUBLE = 2 };

static const struct gt_option options[] = {
    [FAIL_ABOVE] =
        {"fail-above", 0, "N%",
         "exit with 1 if B takes more than N% longer than A;\na negative N demands a gain"},
    [GATE] = {"gate", 0, "WHAT", "what that limit is for: " GT_DIFF_SECTIONS},
    [ONLY] = {"only", 0, "REGEX", "compare only the names that match"},
    [PER_STEP] = {"per-step", 0, NULL, "compare the mean step, for runs that did unequal work"},
    [STEP] = {"step", 0, "NAME", "the range that marks a step, as for report"},
    [JSON] = GT_JSON_OPTION,
    [TOP] = GT_TOP_OPTION,
    [FULL_NAMES] = GT_FULL_NAMES_OPTION,
};

static bool parse_percentage(const char *text, double *share)
{
    char *end;
    *share = strtod(text, &end) / 100;
    return end != text && !strcmp(end, "%") && isfinite(*share) && *share > -1;
}

/* Returns NULL if a run cannot be read. */
static json_object *compare(char **paths, const char *const *values, const regex_t *only)
{
    struct gt_error error;
    struct gt_trace *before = gt_trace_open((const char *const *)paths, 1, &error);
    struct gt_trace *after =
        before ? gt_trace_open((const char *const *)paths + 1, 1, &error) : NULL;
    json_object *diff = NULL;
    if (after) {
        struct gt_analysis_options choice = {.step = values[STEP]};
        json_object *reports[] = {gt_report(before, choice), gt_report(after, choice)};
        diff = gt_diff(reports[0], reports[1], only, values[PER_STEP]);
        json_object_put(reports[0]);
        json_object_put(reports[1]);
        gt_trace_close(after);
    } else {
        gt_failure("%s", error.text);
    }
    if (before)
        gt_trace_close(before);
    return diff;
}

static int answer(json_object *diff, const char *const *values, const struct gt_page *page,
                  double share)
{
    enum gt_verdict verdict = GT_PASSED;
    if (values[FAIL_ABOVE])
        verdict = gt_gate(diff, values[GATE] ? values[GATE] : "kernels", share);
    if (!gt_print_document(page, diff, values[JSON] ? NULL : gt_print_diff))
        return EXIT_TROUBLE;
    const json_object *gate = gt_get(diff, "gate");
    if (gate)
        gt_failure("%s: %s", gt_get_text(gate, "verdict"), gt_get_text(gate, "reason"));
    return verdict == GT_PASSED ? 0 : verdict == GT_FAILED ? EXIT_SLOWER : EXIT_TROUBLE;
}

static int run(const char *const *values, char **operands, size_t operand_count)
{
    struct gt_page page;
    double share = 0;
    if (!gt_parse_page(values[TOP], values[FULL_NAMES], &page))
        return GT_EXIT_USAGE;
    if (operand_count != 2)
        return gt_usage_error("diff needs two runs, each a trace or a folder of traces");
    if (values[FAIL_ABOVE] && !parse_percentage(values[FAIL_ABOVE], &share))
        return gt_usage_error("--fail-above takes a percentage such as 10%%, not \"%s\"",
                              values[FAIL_ABOVE]);
    if (values[GATE] && !values[FAIL_ABOVE])
        return gt_usage_error("--gate needs --fail-above");
    if (values[GATE] && !gt_is_diff_section(values[GATE]))
        return gt_usage_error("--gate takes " GT_DIFF_SECTIONS ", not \"%s\"", values[GATE]);
    regex_t only;
    int fault = values[ONLY] ? regcomp(&only, values[ONLY], REG_EXTENDED | REG_NOSUB) : 0;
    if (fault) {
        struct gt_error error;
        regerror(fault, &only, error.text, sizeof error.text);
        return gt_usage_error("--only takes an extended regular expression: %s", error.text);
    }

    gt_out_of_memory_status = EXIT_TROUBLE;
    json_object *diff = compare(operands, values, values[ONLY] ? &only : NULL);
    if (values[ONLY])
        regfree(&only);
    int status = diff ? answer(diff, values, &page, share) : EXIT_TROUBLE;
    json_object_put(diff);
    return status;
}

const struct gt_command gt_diff_command = {
    .name = "diff",
    .operands = "A B",
    .summary = "Say what changed between two runs",
    .example = "gputap diff --fail-above 10% old.gputap new.gputap",
    .options = options,
    .option_count = GT_COUNT(options),
    .run = run,
};
