#include "guest/origin.h"

#include "guest/services.h"

void gt_program_pause(bool paused)
{
    gt_join();
    bool was_paused = gt_recorded_word() & GT_HOLD_PAUSED;
    gt_hold(GT_HOLD_PAUSED, paused);
    if (paused == was_paused)
        return;
    uint64_t now = gt_ticks();
    struct gt_record note = {.kind = GT_NOTE,
                             .type = paused ? GT_NOTE_STOPPED : GT_NOTE_STARTED,
                             .begin = now,
                             .end = now};
    GT_EMIT(&note);
}

bool gt_kernel_selected(const char *symbol)
{
    return gt_guest.is_tapped || gt_kernel_matches(symbol);
}

bool gt_kernel_matches(const char *symbol)
{
    const char *pattern = gt_join()->kernel_pattern;
    if (!*pattern)
        return true;
    const struct gt_services *services = gt_services();
    enum gt_verdict verdict = services ? services->kernel_matches(pattern, symbol) : GT_UNDECIDED;
    if (verdict == GT_DIFFERS)
        return false;
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    if (verdict == GT_UNDECIDED && !atomic_flag_test_and_set(&warned))
        gt_warn("--kernel could not be applied, so kernels that do not match may be recorded too");
    gt_matched(GT_MATCHED_KERNEL);
    return true;
}
