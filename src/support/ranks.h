/* A list of ranks as users write it, such as 0,4-7. */
#ifndef GT_SUPPORT_RANKS_H
#define GT_SUPPORT_RANKS_H

#include "base/base.h"

/* Returns false if the list is malformed. Otherwise *listed says whether the rank is in it. */
bool gt_find_rank(const char *list, int32_t rank, bool *listed);

#endif
