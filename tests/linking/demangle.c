/* Prints its argument as the demangler that we link reads it. */
#include <stdio.h>
#include <stdlib.h>

char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

int main(int argc, char **argv)
{
    char *name = argc == 2 ? __cxa_demangle(argv[1], NULL, NULL, NULL) : NULL;
    if (!name)
        return 1;
    puts(name);
    free(name);
    return 0;
}
