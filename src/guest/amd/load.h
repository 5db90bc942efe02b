/* How the AMD back end hears of a library that is being loaded. */
#ifndef GT_GUEST_AMD_LOAD_H
#define GT_GUEST_AMD_LOAD_H

#include <stdbool.h>

/* For tools that come after HIP was loaded, or after ROCr has started. */
void gt_amd_adopt_loaded_hip(void);
bool gt_amd_runtime_is_running(void);

/* The library that holds this code is about to run its constructors. */
void gt_amd_library_starts(const void *code);

#endif
