/* Hardware counters, as rocprofv3 and rocprofv2 ask for them. */
#ifndef GT_COMPAT_ROCPROFV3_COUNTERS_H
#define GT_COMPAT_ROCPROFV3_COUNTERS_H

#include "compat/rocprofv3/request.h"

/* The path of the user's definitions, as for gputap record. */
#define GT_DEFINITIONS_VARIABLE "GPUTAP_DEFINITIONS"

/* Cuts the comment off a line such as "pmc: A B", and gives its names, if need be none. NULL for
 * any other line. */
char *gt_counters_of_line(char *line);
/* Each line of the text, which may be NULL, is a list for one pass. */
bool gt_want_counters(struct gt_request *request, const char *lines, struct gt_error *error);
/* Completes the request's options for recording. The caller frees options->counting.file.items. */
bool gt_plan_recording(const struct gt_request *request, struct gt_recording_options *options,
                       struct gt_error *error);
/* Whether that would succeed. */
bool gt_check_request(const struct gt_dialect *dialect, struct gt_error *error);
/* Prints what each GPU can count, and returns the exit status. */
int gt_list_available(const struct gt_dialect *dialect);

#endif
