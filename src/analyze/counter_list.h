/* What a kind of GPU can count, as a JSON document and as text. */
#ifndef GT_ANALYZE_COUNTER_LIST_H
#define GT_ANALYZE_COUNTER_LIST_H

#include "analyze/layout.h"
#include "counters/passes.h"

/* Those whose name, unit or description has all the words, which end with NULL. */
json_object *gt_list_counters(struct gt_metrics *metrics, char *const *words);
json_object *gt_list_passes(const struct gt_metrics *metrics, const struct gt_passes *passes);
/* Prints a list of either. */
void gt_print_counter_lists(const struct gt_page *page, const json_object *lists);

#endif
