/* What programs find on this host. gputap records itself starting each runtime and reads that
 * trace, so the devices and the troubles are exactly those of any other trace. */
#ifndef GT_CLI_SURVEY_H
#define GT_CLI_SURVEY_H

#include "analyze/json.h"
#include "support/error.h"

/* Returns NULL if no trace could be made, or an object, which the caller releases, with these:
 *   devices   runtime, platform, index, id, name and product of each
 *   facts     what collect/probe.h tells, as texts by key
 *   troubles  the warnings and the reasons for losses in the trace
 *   failed    whether a runtime crashed; what it printed has then been shown */
json_object *gt_survey(struct gt_error *error);

#endif
