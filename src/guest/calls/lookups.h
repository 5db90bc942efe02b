/* Interposition for programs that take a library's functions from dlsym, as ctypes does. */
#ifndef GT_GUEST_CALLS_LOOKUPS_H
#define GT_GUEST_CALLS_LOOKUPS_H

#include "api/api.h"

/* Has dlsym give our stubs for the library's functions of this API. It must stay loaded. */
void gt_interpose_lookups(void *library, const char *path, enum gt_api api);

/* The same for each loaded library that has no dispatch table. It is in markers/loads.c. */
void gt_interpose_loaded(void);

/* The vendor's function to which this address of ours leads, or NULL if none is known. */
void *gt_behind_stub(const void *address);

#endif
