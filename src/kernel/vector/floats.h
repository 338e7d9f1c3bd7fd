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

TILE floats load_kv(tri_kv_type type, const void *elements, size_t index) {
    if (type == TRI_KV_Q8) return load_i8((const int8_t *)elements + index);
    return load_as(type == TRI_KV_F16 ? TRI_F16 : TRI_F32, elements, index);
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

// The last steps of a sum16, for one that has no elements left.
TILE float sum16_total(const floats parts[PARTS]) {
    floats sums[PARTS];
    UNROLLED (size_t p = 0; p < PARTS; p++) sums[p] = parts[p];
    UNROLLED (unsigned step = 0; step < 4; step++) {
        const int width = TRI_PARTIALS / 2 >> step;
        UNROLLED (int p = 0; p < width / LANES; p++) sums[p] += sums[p + width / LANES];
        if (width < LANES) sums[0] += swap_lanes(sums[0], width);
    }
    return sums[0][0];
}

// exp32 is one long chain of dependent operations, so several vectors take each step together.
enum { CHAINS = 4 };

TILE void exp32_each(floats x[], size_t count) {
    floats n[CHAINS], r[CHAINS], series[CHAINS];
    UNROLLED (size_t c = 0; c < count; c++) {
        r[c] = smaller(splat(TRI_EXP_HIGHEST), larger(splat(TRI_EXP_LOWEST), x[c]));
        n[c] = nearest(r[c] * splat(TRI_LOG2_E));
    }
    UNROLLED (size_t c = 0; c < count; c++) {
        r[c] = fused(n[c], splat(TRI_MINUS_LN2_LOW), fused(n[c], splat(TRI_MINUS_LN2_HIGH), r[c]));
        series[c] = splat(TRI_EXP_SERIES[0]);
    }
    UNROLLED (size_t k = 1; k < TRI_COUNT(TRI_EXP_SERIES); k++)
        UNROLLED (size_t c = 0; c < count; c++)
            series[c] = fused(series[c], r[c], splat(TRI_EXP_SERIES[k]));
    UNROLLED (size_t c = 0; c < count; c++)
        x[c] = zero_below(x[c], splat(TRI_EXP_LOWEST), series[c] * power_of_two(n[c]));
}

TILE floats exp32(floats x) {
    exp32_each(&x, 1);
    return x;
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
