/* What `gputap top` shows of a short span of a growing trace; docs/views.md describes it. */
#ifndef GT_ANALYZE_LIVE_H
#define GT_ANALYZE_LIVE_H

#include "analyze/layout.h"
#include "trace/reader.h"

/* The caller adds trace, capture, elapsed_ns and has_totals_only, and releases the result. earlier
 * is the view before, or NULL. */
json_object *gt_live_view(struct gt_trace *trace, uint64_t from, uint64_t to,
                          const json_object *earlier);
void gt_print_live_view(const struct gt_page *page, const json_object *view);

#endif
