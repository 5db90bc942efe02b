/* What the rest of the guest calls for the tools that run in the process (gputap.h).
 *
 * Once a tool has registered, GT_TAPPED is in the capture word and the settings, and these ask for
 * all that the recording or any tool wants. Each call and record then passes the tap, which gives
 * each party its own share. Without a tool, none of this runs. */
#ifndef GT_GUEST_TOOLS_TAP_H
#define GT_GUEST_TOOLS_TAP_H

#include "gputap/gputap.h"
#include "guest/calls/plan.h"
#include "guest/recorder.h"

#define GT_TOOLS_VARIABLE "GPUTAP_TOOLS"

/* Registers the tool libraries that are loaded or named. Only the first call does anything. */
void gt_find_tools(void);
/* Has the tools finalized at exit before all that has been constructed so far is destroyed. */
void gt_finalize_tools_first(void);

/* A back end reports GPUTAP_ENTER before it reads the settings, and GPUTAP_EXIT once it has hooked
 * the runtime. It does so whether or not there are tools. */
void gt_runtime_event(enum gt_api api, enum gputap_phase phase, void *table);

/* Whether the recording or a started subscription wants the function's calls. */
bool gt_tap_wants_function(uint16_t function, uint32_t capture_bit);

/* Has a call enter the tools. Unless it returns 0, give that to the next two functions. */
unsigned gt_tap_enter(uint16_t function, const struct gt_call_plan *plan, const void *arguments,
                      enum gt_argument_source source);
/* Starts the call, and says whether anyone takes it. capture_bit selects it for the recording. */
bool gt_tap_begin(unsigned depth, uint32_t capture_bit);
/* result points to the return value. */
void gt_tap_leave(unsigned depth, int32_t status, const void *result);

/* Keeps what tools need of a definition. Returns whether the recording needs it too. */
bool gt_tap_definition(const struct gt_record *record, const char *text, size_t size);
void gt_tap_clock_pair(uint16_t clock, uint64_t ticks, uint64_t ns, uint64_t ticks_per_second);
void gt_tap_loss(uint64_t count);
/* The vendor's own handle of a device or symbol that has just been defined. */
void gt_tap_handle(uint32_t definition, uint64_t handle);
/* Of the copy that the thread is about to record. */
void gt_tap_addresses(const void *source, const void *target);

#endif
