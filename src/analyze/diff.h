/* What changed between two runs, from their reports, and whether it is more than noise. */
#ifndef GT_ANALYZE_DIFF_H
#define GT_ANALYZE_DIFF_H

#include "analyze/layout.h"

#include <regex.h>

/* only selects rows by name, and may be NULL. per_step divides each run's times by its number of
 * steps. The caller releases the result. */
json_object *gt_diff(const json_object *before, const json_object *after, const regex_t *only,
                     bool per_step);
void gt_print_diff(const struct gt_page *page, const json_object *diff);

/* The sections of a diff, for help and messages. */
#define GT_DIFF_SECTIONS "kernels, copies, ranges_on_device, ranges, api or idle_causes"
bool gt_is_diff_section(const char *name);

enum gt_verdict { GT_PASSED, GT_FAILED, GT_UNDECIDED };
/* Decides whether a section's total grew by more than this share, and adds "gate" to the diff. */
enum gt_verdict gt_gate(json_object *diff, const char *section, double share);

#endif
