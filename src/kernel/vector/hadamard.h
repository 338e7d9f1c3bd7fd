// The Hadamard transform. A pass loads up to eight vectors, and takes them through three stages of
// butterflies in registers. The first pass also has the stages that lie within a vector.
#pragma once

#include "kernel/vector/floats.h"

enum { RADIX = 8 };

// A lane takes its partner plus itself, or its partner minus itself. A product with +-1 is exact.
TILE void butterflies_within(floats v[RADIX], size_t count) {
    static const float SIGNS[4][16] = {
        {1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1, 1, -1},
        {1, 1, -1, -1, 1, 1, -1, -1, 1, 1, -1, -1, 1, 1, -1, -1},
        {1, 1, 1, 1, -1, -1, -1, -1, 1, 1, 1, 1, -1, -1, -1, -1},
        {1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1, -1},
    };
    UNROLLED (unsigned stage = 0; stage < TRI_COUNT(SIGNS); stage++) {
        if (1 << stage >= LANES) continue;
        UNROLLED (size_t i = 0; i < count; i++)
            v[i] = fused(v[i], load(SIGNS[stage]), swap_lanes(v[i], 1 << stage));
    }
}

TILE void butterflies_between(floats v[RADIX], size_t count) {
    UNROLLED (size_t stage = 0; stage < 3; stage++) {
        const size_t half = (size_t)1 << stage;
        UNROLLED (size_t i = 0; i < count; i++) {
            if (i & half || i + half >= count) continue;
            const floats a = v[i], b = v[i + half];
            v[i] = a + b;
            v[i + half] = a - b;
        }
    }
}

// Joins `radix` transforms of `size` numbers each. The first pass has a `size` of LANES.
TILE void hadamard_pass(float *x, const float *signs, size_t block, size_t size, size_t radix,
                        bool first) {
    const floats factor = splat(size * radix == block ? 1 / sqrtf((float)block) : 1);
    for (size_t run = 0; run < block; run += radix * size) {
        for (size_t at = run; at < run + size; at += LANES) {
            floats v[RADIX];
            UNROLLED (size_t i = 0; i < radix; i++)
                v[i] = gained(load(x + at + i * size), signs, at + i * size);
            if (first) butterflies_within(v, radix);
            butterflies_between(v, radix);
            UNROLLED (size_t i = 0; i < radix; i++) store(x + at + i * size, v[i] * factor);
        }
    }
}

static void hadamard_block(float *x, const float *signs, size_t block) {
    if (block < RADIX * LANES) {
        hadamard_pass(x, signs, block, LANES, RADIX / 2, true);
        return;
    }
    hadamard_pass(x, signs, block, LANES, RADIX, true);
    size_t size = RADIX * LANES;
    for (; size * RADIX <= block; size *= RADIX) hadamard_pass(x, NULL, block, size, RADIX, false);
    if (size * 4 == block) hadamard_pass(x, NULL, block, size, 4, false);
    if (size * 2 == block) hadamard_pass(x, NULL, block, size, 2, false);
}

static void hadamard(float *x, const float *signs, size_t block, size_t n) {
    for (size_t i = 0; i < n; i += block) hadamard_block(x + i, gain_from(signs, i), block);
}
