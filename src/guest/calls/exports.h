/* Changes what dlsym finds in a loaded library, by rewriting its symbol table in memory. Standing
 * in for dlsym instead would touch every look-up of every program. */
#ifndef GT_GUEST_CALLS_EXPORTS_H
#define GT_GUEST_CALLS_EXPORTS_H

#include <stdbool.h>

/* The function that this very library exports under the name, or NULL. */
void *gt_exported_function(void *library, const char *name);

/* From now on the name leads to replacement. Returns false if the table cannot be written. */
bool gt_divert_export(void *library, const char *name, void *replacement);

#endif
