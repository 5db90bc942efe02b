/* A queue of the program, whose packets pass through us on their way to the GPU. */
#ifndef GT_GUEST_AMD_PACKETS_H
#define GT_GUEST_AMD_PACKETS_H

#include "guest/amd/flights.h"
#include "guest/amd/gates.h"

/* Who reserved a run of packets. A doorbell forwards all that are ready, whoever wrote them, so
 * the thread that handles a packet need not be the one that launched it. */
struct gt_amd_origin {
    _Atomic uint64_t tag; /* the first packet's index + 1, released after the rest */
    uint64_t call, launched, range;
    uint32_t count, thread, scope, site, stream, graph, replay;
};

enum { GT_AMD_NEAR_ORIGINS = 16, GT_AMD_CACHED_SYMBOLS = 256 };

struct gt_amd_queue {
    struct gt_amd_flights flights;
    alignas(
        GT_CACHE_LINE) struct gt_hsa_queue *_Atomic handle; /* NULL once it is being destroyed */
    struct gt_amd_queue *next;
    uint32_t number, size, device_id;
    bool is_taken, overflow_aborts;
    struct gt_amd_gate *gate; /* NULL unless counters are measured */

    /* Packets are mostly handled at once, so a few origins that stay in the cache will do. Those
     * further ahead go to the far ones, of which there are twice the queue's size. */
    _Atomic uint64_t next_index; /* of the packet to be handled next */
    struct gt_amd_origin *far_origins;
    atomic_bool has_far_origins;
    struct gt_amd_origin near_origins[GT_AMD_NEAR_ORIGINS];

    /* ROCr's lock of the queue guards the rest. */
    struct gt_amd_origin run; /* a reservation of several packets that is under way */
    uint64_t watched_index;
    uint32_t code_epoch;
    struct gt_amd_symbol symbols[GT_AMD_CACHED_SYMBOLS];
};

void gt_amd_note_reservation(struct gt_amd_queue *queue, uint64_t index, uint64_t count);
gt_hsa_interceptor gt_amd_intercept;

#endif
