/* Finds what the program has loaded, in any scope. Nothing here loads a library. */
#ifndef GT_GUEST_CALLS_LIBRARY_H
#define GT_GUEST_CALLS_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

struct dl_phdr_info;
bool gt_object_holds(const struct dl_phdr_info *object, uintptr_t address);

/* A handle for dlsym of the first loaded library whose file name, without its folder, starts with
 * prefix ("libamdhip64"), or NULL. The library stays loaded from then on. If path is not NULL, it
 * gets the library's. */
void *gt_loaded_library(const char *prefix, const char **path);

/* The first definition of a symbol other than our own, or NULL. version may be NULL. Its library
 * stays loaded from then on. */
void *gt_loaded_symbol(const char *name, const char *version);

#endif
