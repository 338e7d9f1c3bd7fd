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
