/* What only some runs need, in a library of its own that the guest opens on demand. */
#ifndef GT_SERVICES_SERVICES_H
#define GT_SERVICES_SERVICES_H

#define GT_SERVICES_FILE "gputap/libgputap-services.so" /* beside the guest */
#define GT_SERVICES_SYMBOL "gputap_services"

enum gt_verdict { GT_DIFFERS, GT_MATCHES, GT_UNDECIDED };

/* These keep errno and may be called from any thread. */
struct gt_services {
    const char *version; /* both libraries must be of one release */
    /* Searches a POSIX extended regular expression in the symbol's demangled name. The pattern must
     * be the same in every call. */
    enum gt_verdict (*kernel_matches)(const char *pattern, const char *symbol);
};

#endif
