#include "guest/counting.h"

#include "base/file.h"
#include "guest/membership.h"
#include "guest/origin.h"
#include "guest/services.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static struct gt_counting_plan *plan;

static void load(void)
{
    size_t size = gt_join()->counting_bytes;
    char path[sizeof gt_membership.file + sizeof GT_COUNTING_FILE];
    if (!size || !gt_membership.file[0])
        return;
    snprintf(path, sizeof path, "%.*s" GT_COUNTING_FILE,
             (int)(basename(gt_membership.file) - gt_membership.file), gt_membership.file);
    plan = malloc(size + 1);
    if (!plan || gt_read_file(path, (char *)plan, size + 1) != size) {
        gt_warn("no counter was measured: cannot read %s", path);
        free(plan);
        plan = NULL;
    } else if (plan->warning[0]) {
        gt_warn("%s", plan->warning);
    }
}

const struct gt_counting_plan *gt_counting_plan(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return plan;
}

const struct gt_planned_counter *gt_next_planned(const char *architecture,
                                                 const struct gt_planned_counter *counter)
{
    const char *end = (const char *)plan + gt_join()->counting_bytes;
    const char *at = counter ? (const char *)counter + counter->size : (const char *)(plan + 1);
    for (; at < end; at += counter->size) {
        counter = (const struct gt_planned_counter *)at;
        if (!strcmp(counter->texts, architecture))
            return counter;
    }
    return NULL;
}

const char *gt_planned_text(const struct gt_planned_counter *counter, enum gt_planned_text which)
{
    const char *text = counter->texts;
    for (unsigned i = 0; i < which; i++)
        text += strlen(text) + 1;
    return text;
}

static uint32_t define_text(const struct gt_planned_counter *counter, enum gt_planned_text which)
{
    const char *text = gt_planned_text(counter, which);
    return *text ? gt_define_string(text) : 0;
}

uint32_t gt_define_counter(const struct gt_planned_counter *counter, uint32_t device)
{
    struct gt_counter definition = {.record = {.kind = GT_COUNTER, .type = (uint16_t)counter->type},
                                    .process = gt_membership.page->id,
                                    .device = device,
                                    .unit = define_text(counter, GT_PLANNED_UNIT),
                                    .description = define_text(counter, GT_PLANNED_DESCRIPTION),
                                    .expression = define_text(counter, GT_PLANNED_EXPRESSION),
                                    .block = define_text(counter, GT_PLANNED_BLOCK),
                                    .event = counter->event,
                                    .position = counter->position,
                                    .passes = counter->passes};
    return GT_DEFINE(&definition, gt_planned_text(counter, GT_PLANNED_NAME));
}

static bool is_ruled_out(const char *pattern, const char *symbol, enum gt_verdict verdict)
{
    return *pattern && gt_services() && gt_services()->kernel_matches(pattern, symbol) == verdict;
}

bool gt_counts_symbol(const char *symbol)
{
    return gt_counting_plan() && gt_kernel_matches(symbol) &&
           !is_ruled_out(plan->included, symbol, GT_DIFFERS) &&
           !is_ruled_out(plan->excluded, symbol, GT_MATCHES);
}

bool gt_counts_iteration(uint64_t iteration)
{
    for (uint32_t i = 0; i < plan->range_count; i++)
        if (iteration >= plan->iterations[i].first && iteration <= plan->iterations[i].last)
            return true;
    return !plan->range_count;
}
