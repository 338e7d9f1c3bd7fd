// SplitMix64: seeded numbers that are the same on every machine.
#pragma once

#include <stdint.h>

// A bijection that spreads every input bit over the output.
static inline uint64_t tri_mix64(uint64_t x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return x ^ x >> 31;
}

static inline uint64_t tri_random_next(uint64_t *state) {
    *state += 0x9E3779B97F4A7C15U;
    return tri_mix64(*state);
}
