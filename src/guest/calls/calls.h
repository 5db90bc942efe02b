/* How API calls get recorded. A call reaches its wrapper through a patched dispatch table or by
 * interposition, and goes on to a back end's hook, if there is one, and the vendor's function:
 *
 *     program -> wrapper -> hook -> gt_next(id)
 *
 * HIP, the shared CUDA runtimes, NCCL and RCCL are interposed with no set-up. Their symbols have
 * hidden versions, which linked callers bind to and dlsym does not see; lookups.h serves dlsym. A
 * call that comes both ways is recorded once, and passes its hook once.
 *
 * A record's result is the function's status (for OpenCL also *errcode_ret), or 0 if it has none.
 */
#ifndef GT_GUEST_CALLS_CALLS_H
#define GT_GUEST_CALLS_CALLS_H

#include "api/api.h"
#include "guest/recorder.h"

/* Any function; cast it to its own type to call it. */
typedef void (*gt_code)(void);

/* A vendor's dispatch table, from its first function pointer on. */
struct gt_table {
    enum gt_api api;
    gt_code *entries;
    size_t count;
    /* For HIP the runtime's, or 0 to have it found. HSA's layouts are told apart by count. */
    unsigned major;
};

/* Where the table holds this function, or NULL if it is too short or too old. */
gt_code *gt_table_entry(const struct gt_table *table, uint16_t id);

/* Keeps the table's functions for gt_next, and puts wrappers in their place where calls were asked
 * for or there is a hook. Null entries stay. So do unknown ones, of which the user is told. It may
 * be called again, for the same table or a restarted runtime's. The table must be writable. */
void gt_patch_table(const struct gt_table *table);

/* Has every call of the function go to hook, which has its signature, whether or not calls are
 * being recorded. A function has one hook. Set it before gt_patch_table; for an interposed API, in
 * its start function below. RCCL shares the ids and hooks of NCCL. */
void gt_hook(uint16_t id, gt_code hook);
#define GT_HOOK(name, hook) gt_hook(GT_FN_##name, (gt_code)(hook))

/* Call it when tools come to want the function, or with GT_FN_NONE any, or cease to. */
void gt_routes_changed(uint16_t id);

/* The vendor's function, which bypasses wrapper and hook, or NULL if it has none. With CUDA 12 and
 * 13 in one process, it is that of the runtime whose hook is running. */
gt_code gt_find_next(uint16_t id);
extern _Atomic gt_code gt_known_next[GT_FN_COUNT] __attribute__((visibility("hidden")));
static inline gt_code gt_next(uint16_t id)
{
    gt_code next = atomic_load_explicit(&gt_known_next[id], memory_order_relaxed);
    return GT_LIKELY(next) ? next : gt_find_next(id);
}
#define GT_NEXT(name, hook) ((__typeof__(&(hook)))gt_next(GT_FN_##name))

/* Inside a hook of an interposed function: the runtime's major version (HIP, CUDA), and its API,
 * which tells RCCL from NCCL. */
unsigned gt_called_major(void);
enum gt_api gt_called_api(void);

/* Each runs once, before the first interposed call of its API goes on, if there is a recording.
 * Other threads wait for it. They are for a back end to define, and to set hooks in. */
__attribute__((weak, visibility("hidden"))) void gt_hip_start(void);
__attribute__((weak, visibility("hidden"))) void gt_cuda_runtime_start(void);
__attribute__((weak, visibility("hidden"))) void gt_collectives_start(void);

/* Has this API's wrappers set gt_thread.stream also while kernels or copies are captured and calls
 * are not; gt_thread.call is 0 then. It costs a few ns in the functions that take a stream. A null
 * stream in a per-thread variant (_spt, _ptsz, _ptds) is noted as GT_PER_THREAD_STREAM. Call it
 * when hooks are set. */
void gt_note_streams(enum gt_api api);
enum { GT_PER_THREAD_STREAM = 2 };

/* Has after called when an outermost HIP function that takes a stream has succeeded, whatever is
 * being captured. NULL turns it off. It needs gt_note_streams(GT_API_HIP). */
void gt_watch_stream_calls(void (*after)(uint16_t id, uintptr_t stream));

/* A call that the vendor tells us of, as CUPTI's callbacks do. Keep it from enter to leave. */
struct gt_reported_call {
    struct gt_call call;
    const struct gt_call_plan *plan; /* NULL if the call is not being recorded */
    uintptr_t outer_stream;
    unsigned tap_depth; /* 0 unless there are tools */
};

/* parameters is a struct of the function's parameters in order, such as CUPTI's functionParams.
 * These check gt_capturing themselves, note the stream in either case, and skip a runtime call that
 * interposition has seen. status is the function's return value. */
void gt_reported_enter_as(struct gt_reported_call *call, uint16_t id, unsigned major,
                          const void *parameters, uint32_t capture_bit);
static inline void gt_reported_enter(struct gt_reported_call *call, uint16_t id, unsigned major,
                                     const void *parameters)
{
    gt_reported_enter_as(call, id, major, parameters, gt_api_capture(gt_function(id)->api));
}
void gt_reported_leave(struct gt_reported_call *call, const void *parameters, int32_t status);

#endif
