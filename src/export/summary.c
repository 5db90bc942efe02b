/* The tables of rocprofv3's --summary. */
#include "export/events.h"
#include "export/output.h"
#include "support/text.h"

#include <inttypes.h>
#include <math.h>
#include <regex.h>

enum { NAME, DOMAIN, CALLS, DURATION, AVERAGE, PERCENT, MINIMUM, MAXIMUM, DEVIATION, COLUMNS };
/* One huge name would make every row as long. */
enum { WIDEST_NAME = 1024 };

static const struct {
    const char *name;
    int decimals;
} UNITS[] = {[GT_NSEC] = {"nsec", 0},
             [GT_USEC] = {"usec", 3},
             [GT_MSEC] = {"msec", 6},
             [GT_SEC] = {"sec", 9}};

struct table {
    struct gt_job *job;
    struct gt_output *out;
    const char *indent;
    enum gt_time_unit unit;
    int widths[COLUMNS];
    uint64_t whole;
};

static bool match_group(const char *pattern, uint64_t *domains, struct gt_error *error)
{
    regex_t expression;
    int status = regcomp(&expression, pattern, REG_EXTENDED);
    if (status) {
        char cause[128];
        regerror(status, &expression, cause, sizeof cause);
        return gt_fail(error, "the summary group '%s' is no regular expression: %s", pattern,
                       cause);
    }
    struct gt_output all = {0};
    *domains = 0;
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++) {
        const char *name = gt_domains[domain].column;
        regmatch_t match;
        if (!regexec(&expression, name, 1, &match, 0) && !match.rm_so && !name[match.rm_eo])
            *domains |= GT_BIT(domain);
        gt_print(&all, "%s%s", domain ? ", " : "", name);
    }
    if (!*domains)
        gt_fail(error, "the summary group '%s' matches none of %s", pattern, all.start);
    gt_output_close(&all);
    regfree(&expression);
    return *domains;
}

bool gt_check_summary(const struct gt_summary_options *summary, struct gt_error *error)
{
    uint64_t domains;
    for (size_t i = 0; i < summary->group_count; i++)
        if (!match_group(summary->groups[i], &domains, error))
            return false;
    return true;
}

static void measure(struct table *table, uint64_t domains)
{
    for (const struct gt_total *total = NULL;
         (total = gt_next_total(table->job, domains, total));) {
        char *name = gt_printable(total->name, total->size);
        int width = (int)GT_MIN(gt_text_width(name), WIDEST_NAME);
        int domain_width = (int)strlen(gt_domains[total->domain].column);
        table->widths[NAME] = GT_MAX(table->widths[NAME], width);
        table->widths[DOMAIN] = GT_MAX(table->widths[DOMAIN], domain_width);
        table->whole += total->times.sum;
        free(name);
    }
}

static void write_heading(const struct table *table, const char *title)
{
    static const char *const headings[COLUMNS] = {"NAME",          "DOMAIN",       "CALLS",
                                                  "DURATION (%s)", "AVERAGE (%s)", "PERCENT (INC)",
                                                  "MIN (%s)",      "MAX (%s)",     "STDDEV"};
    gt_print(table->out, "\n%sROCPROFV3 %sSUMMARY:\n\n%s|", table->indent, title, table->indent);
    for (int column = 0; column < COLUMNS; column++) {
        char *heading = gt_format(headings[column], UNITS[table->unit].name);
        int before = (table->widths[column] - (int)strlen(heading)) / 2;
        gt_print(table->out, " %*s%-*s |", before, "", table->widths[column] - before, heading);
        free(heading);
    }
    gt_print(table->out, "\n%s|", table->indent);
    for (int column = 0; column < COLUMNS; column++) {
        for (int i = 0; i < table->widths[column] + 2; i++)
            gt_write_text(table->out, "-");
        gt_write_text(table->out, "|");
    }
    gt_write_text(table->out, "\n");
}

/* Exact, with no more decimals than it needs. */
static void write_time(const struct table *table, uint64_t ns)
{
    int decimals = UNITS[table->unit].decimals;
    while (decimals && ns % 10 == 0) {
        ns /= 10;
        decimals--;
    }
    char digits[32];
    int whole = snprintf(digits, sizeof digits, "%0*" PRIu64, decimals + 1, ns) - decimals;
    int width = table->widths[DURATION] - (decimals ? decimals + 1 : 0);
    gt_print(table->out, " %*.*s%s%s |", width, whole, digits, decimals ? "." : "", digits + whole);
}

static void write_row(const struct table *table, const struct gt_total *total)
{
    const struct gt_sums *times = &total->times;
    const int *widths = table->widths;
    double unit = pow(10, UNITS[table->unit].decimals);
    char *name = gt_printable(total->name, total->size);
    int padding = GT_MAX(widths[NAME] - (int)gt_text_width(name), 0);
    gt_print(table->out, "%s| %s%*s | %-*s | %*" PRIu64 " |", table->indent, name, padding, "",
             widths[DOMAIN], gt_domains[total->domain].column, widths[CALLS], times->calls);
    write_time(table, times->sum);
    gt_print(table->out, " %*.3e | %*.6f |", widths[AVERAGE], gt_sums_mean(times) / unit,
             widths[PERCENT], gt_sums_percent(times, table->whole));
    write_time(table, times->min);
    write_time(table, times->max);
    gt_print(table->out, " %*.3e |\n", widths[DEVIATION], sqrt(gt_sums_variance(times)) / unit);
    free(name);
}

static void write_table(struct gt_job *job, struct gt_output *out, uint64_t domains, bool titled)
{
    const struct gt_summary_options *options = &job->options->summary;
    struct table table = {job,
                          out,
                          options->indented ? "    " : "",
                          options->unit,
                          {40, 12, 15, 15, 15, 13, 15, 15, 15},
                          0};
    struct gt_output title = {0};
    for (int domain = 0; domain < GT_DOMAIN_COUNT; domain++)
        if ((domains & GT_BIT(domain)) && job->ledger.domains[domain].calls)
            gt_print(&title, "%s%s ", title.start ? "+ " : "", gt_domains[domain].column);
    if (!title.start)
        return;
    measure(&table, domains);
    write_heading(&table, titled ? title.start : "");
    for (const struct gt_total *total = NULL; (total = gt_next_total(job, domains, total));)
        write_row(&table, total);
    gt_write_text(out, "\n");
    gt_output_close(&title);
}

static void count_only(void *context, const struct gt_event *event)
{
    (void)context, (void)event;
}

static void write_summary(struct gt_job *job)
{
    const struct gt_summary_options *options = &job->options->summary;
    struct gt_output out;
    gt_output_open(&out, job, job->name);
    job->keeps_totals = true;
    while (gt_next_process(job))
        gt_walk(job, GT_ALL_DOMAINS, GT_IN_ANY_ORDER, count_only, NULL);
    gt_rank_totals(job);
    for (int domain = 0; domain < GT_DOMAIN_COUNT && options->per_domain; domain++)
        write_table(job, &out, GT_BIT(domain), true);
    for (size_t i = 0; i < options->group_count && !job->failed; i++) {
        uint64_t domains = 0;
        job->failed = !match_group(options->groups[i], &domains, job->error);
        write_table(job, &out, domains, true);
    }
    if (!options->without_overall)
        write_table(job, &out, GT_ALL_DOMAINS, false);
    gt_output_close(&out);
}

const struct gt_exporter gt_summary_exporter = {.destination = GT_TO_STREAM,
                                                .write = write_summary};
