/* Runs a fuzz target on the same pseudo-random inputs every time: fuzz_NAME RUNS. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    long runs = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    unsigned seed = 1;
    for (long run = 0; run < runs; run++) {
        uint8_t input[64];
        size_t size = (size_t)rand_r(&seed) % sizeof input;
        for (size_t i = 0; i < size; i++)
            input[i] = (uint8_t)(rand_r(&seed) >> (rand_r(&seed) % 3 ? 8 : 27));
        LLVMFuzzerTestOneInput(input, size);
    }
    return printf("%ld runs\n", runs) < 0;
}
