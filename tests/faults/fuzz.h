/* The fuzz targets read their input as edits to valid data, which gets them past the checksums and
 * deep into the code at once. They link with libFuzzer, or with seeded.c. */
#ifndef FUZZ_H
#define FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);

/* Each three bytes are a place and a value. */
static inline void apply_edits(uint8_t *data, size_t data_size, const uint8_t *edits, size_t size)
{
    for (; size >= 3 && data_size; edits += 3, size -= 3)
        data[(size_t)(edits[0] | edits[1] << 8) % data_size] = edits[2];
}

#endif
