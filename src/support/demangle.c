#include "support/demangle.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): LLVM's name */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

char *gt_demangle(const char *symbol)
{
    /* AMD's runtimes name a kernel by its descriptor. */
    static const char suffix[] = ".kd";
    size_t length = strlen(symbol), suffix_length = sizeof suffix - 1;
    if (length > suffix_length && !strcmp(symbol + length - suffix_length, suffix))
        length -= suffix_length;
    char *plain = strndup(symbol, length);
    /* The demangler would also take the name "f" for the type float. */
    char *name = plain && !strncmp(plain, "_Z", 2) ? __cxa_demangle(plain, NULL, NULL, NULL) : NULL;
    if (!name)
        return plain;
    free(plain);
    return name;
}
