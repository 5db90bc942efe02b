#ifndef GT_SUPPORT_DEMANGLE_H
#define GT_SUPPORT_DEMANGLE_H

/* The name of a kernel as reports show it and --kernel matches it. The caller frees it; it is NULL
 * only when memory has run out. */
char *gt_demangle(const char *symbol);

#endif
