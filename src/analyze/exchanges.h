/* Late ranks in communication that gputap does not trace, such as MPI's. The program puts a range
 * around it, and the nth such range of every rank is taken for one collective. */
#ifndef GT_ANALYZE_EXCHANGES_H
#define GT_ANALYZE_EXCHANGES_H

#include "analyze/analysis.h"

/* Returns NULL, or why the ranges cannot be matched. */
const char *gt_match_exchanges(struct gt_analysis *analysis);

#endif
