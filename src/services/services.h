/* What only some runs need, in a library of its own that the guest opens on demand. */
#ifndef GT_SERVICES_SERVICES_H
#define GT_SERVICES_SERVICES_H

#include <stddef.h>
#include <stdint.h>

#define GT_SERVICES_FILE "gputap/libgputap-services.so" /* beside the guest */
#define GT_SERVICES_SYMBOL "gputap_services"

enum gt_verdict { GT_DIFFERS, GT_MATCHES, GT_UNDECIDED };

/* A return address, and its function's stack pointer and frame pointer register at the call. */
struct gt_frame {
    uintptr_t address, base, pointer;
};

/* These keep errno and may be called from any thread. */
struct gt_services {
    const char *version; /* both libraries must be of one release */
    /* Searches a POSIX extended regular expression in the symbol's demangled name. The pattern must
     * stay as it is for the life of the process. */
    enum gt_verdict (*kernel_matches)(const char *pattern, const char *symbol);
    /* The caller frees the name. It is NULL when memory has run out. */
    char *(*demangle)(const char *symbol);
    /* Stores the calling thread's innermost frames, and returns how many. */
    size_t (*unwind)(struct gt_frame *frames, size_t most);
};

#endif
