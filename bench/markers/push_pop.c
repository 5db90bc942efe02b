/* push_pop PAIRS: the calling thread's CPU time for a push and a pop, in the best of many batches.
 */
#include "base/base.h"

#include <stdio.h>
#include <stdlib.h>

#if defined(NVTX)
#include <nvtx3/nvToolsExt.h>
#define PUSH nvtxRangePushA
#define POP nvtxRangePop
#else
#include <roctracer/roctx.h>
#define PUSH roctxRangePushA
#define POP roctxRangePop
#endif

enum { BATCHES = 10 };

int main(int count, char **arguments)
{
    long pairs = count == 2 ? strtol(arguments[1], NULL, 10) / BATCHES : 0;
    if (pairs <= 0)
        return 2;
    uint64_t best = UINT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t begin = gt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        for (long pair = 0; pair < pairs; pair++) {
            PUSH("decoder.attention");
            POP();
        }
        uint64_t spent = gt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - begin;
        best = GT_MIN(best, spent);
    }
    printf("{\"pair_ns\": %.2f}\n", (double)best / (double)pairs);
    return 0;
}
