// Built from an instruction set's operations, for the kernels beside this file.
#pragma once

#include "kernel/vector/common.h"

// The vectors that hold sum16's partial sums.
enum { PARTS = TRI_PARTIALS / LANES, WIDE_LANES = LANES / 2, WIDE_PARTS = 2 * PARTS };

TILE floats load_as(tri_float_type type, const void *values, size_t index) {
    if (type == TRI_F32) return load((const float *)values + index);
    if (type == TRI_BF16) return load_bf16((const uint16_t *)values + index);
    return load_f16((const uint16_t *)values + index);
}

TILE floats gained(floats x, const float *gain, size_t i) {
    if (!gain) return x;
    return x * load(gain + i);
}

TILE const float *gain_from(const float *gain, size_t i) {
    return gain ? gain + i : NULL;
}

TILE void store_partials(float partial[TRI_PARTIALS], const floats parts[PARTS]) {
    UNROLLED (size_t p = 0; p < PARTS; p++) store(partial + p * LANES, parts[p]);
}

TILE floats exp32(floats x) {
    const floats limited = smaller(splat(TRI_EXP_HIGHEST), larger(splat(TRI_EXP_LOWEST), x));
    const floats n = nearest(limited * splat(TRI_LOG2_E));
    const floats r =
        fused(n, splat(TRI_MINUS_LN2_LOW), fused(n, splat(TRI_MINUS_LN2_HIGH), limited));
    floats series = splat(TRI_EXP_SERIES[0]);
    UNROLLED (size_t k = 1; k < TRI_COUNT(TRI_EXP_SERIES); k++)
        series = fused(series, r, splat(TRI_EXP_SERIES[k]));
    return zero_below(x, splat(TRI_EXP_LOWEST), series * power_of_two(n));
}

// Fetches what is needed next, in bands, at the pace at which the present data is used.
typedef struct lookahead {
    uintptr_t address; // 0 when all is in cache
    size_t band_bytes;
    size_t steps;
} lookahead;

TILE lookahead look_at(const void *address, size_t bytes) {
    return (lookahead){(uintptr_t)address, tri_round_up(bytes / BANDS, TRI_CACHE_LINE), 0};
}

TILE void look_ahead(lookahead *ahead, size_t bytes) {
    if (!ahead->address) return;
    const size_t at = ahead->steps % BANDS * ahead->band_bytes + ahead->steps / BANDS * bytes;
    UNROLLED (size_t b = 0; b < bytes; b += TRI_CACHE_LINE) prefetch_far(ahead->address + at + b);
    ahead->steps++;
}
