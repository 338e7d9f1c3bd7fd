// Operations on one token's row. Each leaves its last few elements to the scalar kernel.
#pragma once

#include "kernel/vector/floats.h"
#include "kernel/vector/hadamard.h"

static tri_extent measure(const float *x, const float *gain, size_t n) {
    floats squares[PARTS] = {0};
    floats peak = splat(0);
    size_t i = 0;
    for (; i + TRI_PARTIALS <= n; i += TRI_PARTIALS) {
        floats highest = splat(0);
        UNROLLED (size_t p = 0; p < PARTS; p++) {
            const floats v = load(x + i + p * LANES);
            squares[p] = fused(v, v, squares[p]);
            highest = larger(highest, magnitude(gained(v, gain, i + p * LANES)));
        }
        peak = larger(peak, highest);
    }
    if (i == n) return (tri_extent){sum16_total(squares), largest_lane(peak)};
    float partial[TRI_PARTIALS];
    store_partials(partial, squares);
    return tri_finish_measure(x, gain, i, n, partial, largest_lane(peak));
}

static void normalise(const float *x, float factor, const float *gain, size_t n, float *out) {
    size_t i = 0;
    for (; i + LANES <= n; i += LANES) store(out + i, gained(load(x + i) * splat(factor), gain, i));
    tri_scalar_row.normalise(x + i, factor, gain_from(gain, i), n - i, out + i);
}

static void quantise(const float *x, const float *gain, float factor, size_t n, int8_t *codes) {
    size_t i = 0;
    for (; i + LANES <= n; i += LANES)
        store_codes(codes + i, gained(load(x + i), gain, i) * splat(factor));
    tri_scalar_row.quantise(x + i, gain_from(gain, i), factor, n - i, codes + i);
}

TILE doubles gated(const int32_t *gate, const int32_t *up, size_t i) {
    const doubles rectified = larger_wide(splat_wide(0), load_wide_i32(gate + i));
    return (rectified * rectified) * load_wide_i32(up + i);
}

TILE doubles gained_wide(doubles x, const float *gain, size_t i) {
    if (!gain) return x;
    return x * load_wide_f32(gain + i);
}

static tri_wide_extent measure_gated(const int32_t *gate, const int32_t *up, const float *gain,
                                     size_t n) {
    doubles squares[WIDE_PARTS] = {0};
    doubles peaks[WIDE_PARTS] = {0};
    size_t i = 0;
    for (; i + TRI_PARTIALS <= n; i += TRI_PARTIALS) {
        UNROLLED (size_t p = 0; p < WIDE_PARTS; p++) {
            const size_t at = i + p * WIDE_LANES;
            const doubles t = gated(gate, up, at);
            squares[p] = fused_wide(t, t, squares[p]);
            peaks[p] = larger_wide(peaks[p], magnitude_wide(gained_wide(t, gain, at)));
        }
    }
    double partial[TRI_PARTIALS];
    double lane_peaks[TRI_PARTIALS];
    UNROLLED (size_t p = 0; p < WIDE_PARTS; p++) {
        store_wide(partial + p * WIDE_LANES, squares[p]);
        store_wide(lane_peaks + p * WIDE_LANES, peaks[p]);
    }
    double peak = 0;
    for (size_t j = 0; j < TRI_PARTIALS; j++)
        if (lane_peaks[j] > peak) peak = lane_peaks[j];
    return tri_finish_measure_gated(gate, up, gain, i, n, partial, peak);
}

static void quantise_gated(const int32_t *gate, const int32_t *up, const float *gain, double factor,
                           size_t n, int8_t *codes) {
    size_t i = 0;
    for (; i + WIDE_LANES <= n; i += WIDE_LANES)
        store_wide_codes(codes + i, gained_wide(gated(gate, up, i), gain, i) * splat_wide(factor));
    tri_scalar_row.quantise_gated(gate + i, up + i, gain_from(gain, i), factor, n - i, codes + i);
}

static void scale(const int32_t *sums, float by, size_t n, float *out) {
    size_t i = 0;
    for (; i + LANES <= n; i += LANES) store(out + i, load_i32(sums + i) * splat(by));
    tri_scalar_row.scale(sums + i, by, n - i, out + i);
}

static void add_scaled(const int32_t *sums, float by, size_t n, float *x) {
    size_t i = 0;
    for (; i + LANES <= n; i += LANES)
        store(x + i, fused(load_i32(sums + i), splat(by), load(x + i)));
    tri_scalar_row.add_scaled(sums + i, by, n - i, x + i);
}

static void relu2_gate(const float *gate, const float *up, size_t n, float *out) {
    size_t i = 0;
    for (; i + LANES <= n; i += LANES) {
        const floats rectified = larger(splat(0), load(gate + i));
        store(out + i, (rectified * rectified) * load(up + i));
    }
    tri_scalar_row.relu2_gate(gate + i, up + i, n - i, out + i);
}

// x = x * sigmoid(x), or sigmoid(x) alone.
TILE void activate(floats x[CHAINS], size_t count, bool silu) {
    floats exps[CHAINS];
    UNROLLED (size_t c = 0; c < count; c++) exps[c] = -x[c];
    exp32_each(exps, count);
    UNROLLED (size_t c = 0; c < count; c++) x[c] = (silu ? x[c] : splat(1)) / (splat(1) + exps[c]);
}

// Takes `count` vectors at a time from element `i` on, and returns where it stopped.
TILE size_t gate_vectors(const float *gate, const float *up, size_t i, size_t n, float *out,
                         size_t count, bool silu) {
    for (; i + count * LANES <= n; i += count * LANES) {
        floats g[CHAINS];
        UNROLLED (size_t c = 0; c < count; c++) g[c] = load(gate + i + c * LANES);
        activate(g, count, silu);
        UNROLLED (size_t c = 0; c < count; c++)
            store(out + i + c * LANES, g[c] * load(up + i + c * LANES));
    }
    return i;
}

static void silu_gate(const float *gate, const float *up, size_t n, float *out) {
    size_t i = gate_vectors(gate, up, 0, n, out, CHAINS, true);
    i = gate_vectors(gate, up, i, n, out, 1, true);
    tri_scalar_row.silu_gate(gate + i, up + i, n - i, out + i);
}

static void sigmoid_gate(const float *gate, const float *up, size_t n, float *out) {
    size_t i = gate_vectors(gate, up, 0, n, out, CHAINS, false);
    i = gate_vectors(gate, up, i, n, out, 1, false);
    tri_scalar_row.sigmoid_gate(gate + i, up + i, n - i, out + i);
}

// `zeros` turns to NaN where a number is not finite.
TILE float group_peak(const float *x, size_t group, floats zeros[CHAINS]) {
    floats peaks[CHAINS];
    UNROLLED (size_t c = 0; c < CHAINS; c++) peaks[c] = splat(TRI_LEAST_GROUP_PEAK);
    for (size_t i = 0; i < group; i += CHAINS * LANES) {
        UNROLLED (size_t c = 0; c < CHAINS; c++) {
            const floats v = load(x + i + c * LANES);
            peaks[c] = larger(peaks[c], magnitude(v));
            zeros[c] = fused(v, splat(0), zeros[c]);
        }
    }
    UNROLLED (size_t c = 1; c < CHAINS; c++) peaks[0] = larger(peaks[0], peaks[c]);
    return largest_lane(peaks[0]);
}

// The peaks come first, so that the codes do not wait for each group's reduction in turn.
static bool quantise_groups(const float *x, size_t group, size_t n, int8_t *codes, int8_t *low,
                            float *scales) {
    floats zeros[CHAINS] = {0};
    for (size_t first = 0, g = 0; first < n; first += group, g++)
        scales[g] = group_peak(x + first, group, zeros);
    float lanes[LANES];
    UNROLLED (size_t c = 1; c < CHAINS; c++) zeros[0] += zeros[c];
    store(lanes, zeros[0]);
    for (size_t lane = 0; lane < LANES; lane++)
        if (isnan(lanes[lane])) return false;

    for (size_t first = 0, g = 0; first < n; first += group, g++) {
        const floats factor = splat(127 / scales[g]);
        scales[g] = scales[g] / 127;
        for (size_t i = first; i < first + group; i += LANES) {
            const floats units = load(x + i) * factor;
            store_codes(codes + i, units);
            if (low) store_codes(low + i, (units - nearest(units)) * splat(TRI_LOW_CODE_UNITS));
        }
    }
    return true;
}

// As gate_vectors.
TILE size_t convolve_vectors(const float *const *rows, const float *taps, size_t stride,
                             size_t tap_count, size_t i, size_t n, float *out, size_t count) {
    for (; i + count * LANES <= n; i += count * LANES) {
        floats sums[CHAINS] = {0};
        for (size_t t = 0; t < tap_count; t++)
            UNROLLED (size_t c = 0; c < count; c++)
                sums[c] = fused(load(taps + t * stride + i + c * LANES),
                                load(rows[t] + i + c * LANES), sums[c]);
        activate(sums, count, true);
        UNROLLED (size_t c = 0; c < count; c++) store(out + i + c * LANES, sums[c]);
    }
    return i;
}

static void convolve(const float *const *rows, const float *taps, size_t stride, size_t tap_count,
                     size_t n, float *out) {
    enum { MOST_TAPS = 8 };
    size_t i = convolve_vectors(rows, taps, stride, tap_count, 0, n, out, CHAINS);
    i = convolve_vectors(rows, taps, stride, tap_count, i, n, out, 1);
    const float *rest[MOST_TAPS];
    for (size_t t = 0; t < tap_count; t++) rest[t] = rows[t] + i;
    tri_scalar_row.convolve(rest, taps + i, stride, tap_count, n - i, out + i);
}

static void rotate(float *x, const float *cosines, const float *sines, size_t half) {
    size_t j = 0;
    for (; j + LANES <= half; j += LANES) {
        const floats a = load(x + j);
        const floats b = load(x + j + half);
        store(x + j, a * load(cosines + j) - b * load(sines + j));
        store(x + j + half, b * load(cosines + j) + a * load(sines + j));
    }
    for (; j < half; j++) tri_rotate_pair(&x[j], &x[j + half], cosines[j], sines[j]);
}

static void blend(float *total, float total_weight, const float *added, float added_weight,
                  size_t n) {
    size_t i = 0;
    for (; i + LANES <= n; i += LANES)
        store(total + i,
              fused(load(added + i), splat(added_weight), load(total + i) * splat(total_weight)));
    tri_scalar_row.blend(total + i, total_weight, added + i, added_weight, n - i);
}

static void narrow(const float *x, size_t n, uint16_t *f16) {
    size_t i = 0;
    for (; i + LANES <= n; i += LANES) store_f16(f16 + i, load(x + i));
    tri_scalar_row.narrow(x + i, n - i, f16 + i);
}

#define VECTOR_ROW_KERNELS                                                                    \
    {                                                                                         \
        measure, normalise, quantise, measure_gated, quantise_gated, scale, add_scaled,       \
            relu2_gate, silu_gate, sigmoid_gate, hadamard, quantise_groups, convolve, rotate, \
            blend, narrow                                                                     \
    }
