/* How the AMD back end hears of a library that is being loaded. */
#ifndef GT_GUEST_AMD_LOAD_H
#define GT_GUEST_AMD_LOAD_H

/* The library that holds this code is about to run its constructors. */
void gt_amd_library_starts(const void *code);

#endif
