/* Where work comes from, and whether the user asked for it: the thread, call and ranges of its
 * launch, and the selections that the program itself takes part in. These functions may store
 * records, so none may be called between gt_reserve and gt_commit. */
#ifndef GT_GUEST_ORIGIN_H
#define GT_GUEST_ORIGIN_H

#include "guest/recorder.h"

struct gt_open_ranges {
    uint64_t range; /* the id of the innermost, or 0 if there is none or it was not recorded */
    uint32_t scope; /* -> scope: all of them, or 0 */
};

/* The ranges that are open for the calling thread: those that it pushed, and the start/stop ranges
 * of the process. It defines the scope if it is new, and is a few loads when nothing changed. */
struct gt_open_ranges gt_open_ranges(void);

uint32_t gt_find_site(void);

/* -> site: the calling thread's operators and stack, or 0 if neither was asked for. */
static inline uint32_t gt_current_site(void)
{
    return GT_UNLIKELY(gt_capture_word() & GT_CAPTURE_SITES) ? gt_find_site() : 0;
}

/* Call it when a graph node is captured. It gives the scope and the site in one, or 0. */
static inline uint64_t gt_current_scope(void)
{
    uint64_t site = gt_current_site();
    return site << 32 | gt_open_ranges().scope;
}

/* Gives a replayed node, whose origin is filled in, what gt_current_scope said at its capture. */
static inline void gt_note_capture(struct gt_work *work, uint64_t scope)
{
    work->capture_scope = (uint32_t)scope;
    if (scope >> 32)
        work->site = (uint32_t)(scope >> 32);
}

/* Fills in thread, call, launched, range, scope and site from the calling thread. */
static inline void gt_note_origin(struct gt_work *work)
{
    work->site = gt_current_site();
    struct gt_open_ranges open = gt_open_ranges();
    work->record.thread = gt_thread_id();
    work->call = gt_thread.call;
    work->launched = gt_call_begin();
    work->range = open.range;
    work->scope = open.scope;
}

/* Whether --kernel lets this exact symbol through; true without that option. It is slow: call it at
 * a symbol's first launch and keep the answer. A true answer counts as the selection's match. */
bool gt_kernel_selected(const char *symbol);
/* The same for the recording alone: with tools, every kernel is selected. */
bool gt_kernel_matches(const char *symbol);

/* The program asks for capture to pause or to go on, as with cudaProfilerStop and Start. Going on
 * also starts a recording that began with --paused. */
void gt_program_pause(bool paused);

/* Back ends define these, so that a program's stream names and collectives find their streams. They
 * give the work.stream of a hipStream_t or a CUstream, also of one that has had no work yet. */
__attribute__((weak, visibility("hidden"))) uint32_t gt_hip_stream_number(uintptr_t stream);
__attribute__((weak, visibility("hidden"))) uint32_t gt_cuda_stream_number(uintptr_t stream);

#endif
