/* A user's program that was built with AddressSanitizer, which wants to be the first library. */
#include <stdio.h>

int main(void)
{
    return puts("ran") < 0;
}
