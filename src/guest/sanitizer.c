#include "base/base.h"

/* AddressSanitizer ends a program in which any library is loaded before it, in case that one
 * replaces malloc. We do not. The program's own options still win over these. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name */
GT_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
