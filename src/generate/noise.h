// Gumbel noise that is a function of seed, position and token, so that it does not matter which
// tokens are looked at, in what order, or in which batch.
#pragma once

#include <string.h>

#include "base/elementary.h"
#include "base/random.h"

static inline uint64_t tri_noise_counter(uint64_t key, uint64_t index) {
    return tri_mix64(key + (index + 1) * 0x9E3779B97F4A7C15U);
}

static inline uint64_t tri_noise_key(uint64_t seed, uint64_t position) {
    return tri_noise_counter(tri_mix64(seed), position);
}

// Strictly between 0 and 1, and so is 1 minus it, exactly.
static inline double tri_noise_uniform(uint64_t key, uint32_t token) {
    return ((double)(int64_t)(tri_noise_counter(key, token) >> 12) + 0.5) * 0x1p-52;
}

static inline double tri_noise(uint64_t key, uint32_t token) {
    return -tri_log(-tri_log(tri_noise_uniform(key, token)));
}

// At least tri_noise, and close to it where that is large, without a logarithm: -log(u) >= 1 - u,
// and a double's bits, read as an integer, give a piecewise linear lower bound on its log2.
static inline double tri_noise_ceiling(uint64_t key, uint32_t token) {
    const double rest = 1 - tri_noise_uniform(key, token);
    int64_t bits;
    memcpy(&bits, &rest, sizeof bits);
    return (double)(0x3FF0000000000000 - bits) * (0.6932 * 0x1p-52);
}
