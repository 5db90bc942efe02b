/* A hash of bytes for the guest, which has libc alone. */
#ifndef GT_BASE_HASH_H
#define GT_BASE_HASH_H

#include "base/base.h"

#include <string.h>

static inline uint64_t gt_mix(uint64_t value)
{
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

/* A key for a gt_map, so never 0, and wide enough to stand for the bytes. */
static inline uint64_t gt_hash(uint64_t seed, const void *bytes, size_t size)
{
    const char *at = bytes;
    uint64_t hash = gt_mix(gt_mix(seed) + size), word;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = gt_mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (unsigned char)*at++;
    hash = gt_mix(hash ^ word);
    return hash ? hash : 1;
}

#endif
