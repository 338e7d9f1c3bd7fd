#include "kernel/scalar/scalar.h"

float tri_exp_f32(float x) {
    if (!(x >= TRI_EXP_LOWEST)) return isnan(x) ? x : 0;
    if (x > TRI_EXP_HIGHEST) x = TRI_EXP_HIGHEST;
    const float n = rintf(x * TRI_LOG2_E);
    const float r = fmaf(n, TRI_MINUS_LN2_LOW, fmaf(n, TRI_MINUS_LN2_HIGH, x));
    float series = TRI_EXP_SERIES[0];
    for (size_t k = 1; k < TRI_COUNT(TRI_EXP_SERIES); k++)
        series = fmaf(series, r, TRI_EXP_SERIES[k]);
    return series * tri_f32_from_bits((uint32_t)((int32_t)n + 127) << 23);
}

static float gain_at(const float *gain, size_t i) {
    return gain ? gain[i] : 1;
}

tri_extent tri_finish_measure(const float *x, const float *gain, size_t from, size_t n,
                              float partial[TRI_PARTIALS], float peak) {
    for (size_t i = from; i < n; i++) {
        partial[i % TRI_PARTIALS] = fmaf(x[i], x[i], partial[i % TRI_PARTIALS]);
        const float magnitude = fabsf(x[i] * gain_at(gain, i));
        if (magnitude > peak) peak = magnitude;
    }
    return (tri_extent){tri_sum16_total(partial), peak};
}

static tri_extent measure(const float *x, const float *gain, size_t n) {
    float partial[TRI_PARTIALS] = {0};
    return tri_finish_measure(x, gain, 0, n, partial, 0);
}

static void normalise(const float *x, float factor, const float *gain, size_t n, float *out) {
    for (size_t i = 0; i < n; i++) out[i] = (x[i] * factor) * gain_at(gain, i);
}

static void quantise(const float *x, const float *gain, float factor, size_t n, int8_t *codes) {
    for (size_t i = 0; i < n; i++) codes[i] = (int8_t)lrintf((x[i] * gain_at(gain, i)) * factor);
}

static double gated(int32_t gate, int32_t up) {
    const double rectified = gate > 0 ? gate : 0;
    return (rectified * rectified) * up;
}

tri_wide_extent tri_finish_measure_gated(const int32_t *gate, const int32_t *up, const float *gain,
                                         size_t from, size_t n, double partial[TRI_PARTIALS],
                                         double peak) {
    for (size_t i = from; i < n; i++) {
        const double t = gated(gate[i], up[i]);
        partial[i % TRI_PARTIALS] = fma(t, t, partial[i % TRI_PARTIALS]);
        const double magnitude = fabs(t * gain_at(gain, i));
        if (magnitude > peak) peak = magnitude;
    }
    return (tri_wide_extent){tri_sum16_wide_total(partial), peak};
}

static tri_wide_extent measure_gated(const int32_t *gate, const int32_t *up, const float *gain,
                                     size_t n) {
    double partial[TRI_PARTIALS] = {0};
    return tri_finish_measure_gated(gate, up, gain, 0, n, partial, 0);
}

static void quantise_gated(const int32_t *gate, const int32_t *up, const float *gain, double factor,
                           size_t n, int8_t *codes) {
    for (size_t i = 0; i < n; i++)
        codes[i] = (int8_t)lrint((gated(gate[i], up[i]) * gain_at(gain, i)) * factor);
}

static void scale(const int32_t *sums, float by, size_t n, float *out) {
    for (size_t i = 0; i < n; i++) out[i] = (float)sums[i] * by;
}

static void add_scaled(const int32_t *sums, float by, size_t n, float *x) {
    for (size_t i = 0; i < n; i++) x[i] = fmaf((float)sums[i], by, x[i]);
}

static void relu2_gate(const float *gate, const float *up, size_t n, float *out) {
    for (size_t i = 0; i < n; i++) {
        const float rectified = gate[i] < 0 ? 0 : gate[i]; // a NaN comes through
        out[i] = (rectified * rectified) * up[i];
    }
}

static void silu_gate(const float *gate, const float *up, size_t n, float *out) {
    for (size_t i = 0; i < n; i++) out[i] = (gate[i] / (1 + tri_exp_f32(-gate[i]))) * up[i];
}

static void sigmoid_gate(const float *gate, const float *up, size_t n, float *out) {
    for (size_t i = 0; i < n; i++) out[i] = (1 / (1 + tri_exp_f32(-gate[i]))) * up[i];
}

static void hadamard(float *x, const float *signs, size_t block, size_t n) {
    for (size_t i = 0; i < n; i++) x[i] = x[i] * gain_at(signs, i);
    for (size_t half = 1; half < block; half *= 2)
        for (size_t run = 0; run < n; run += 2 * half)
            for (size_t i = run; i < run + half; i++) {
                const float a = x[i], b = x[i + half];
                x[i] = a + b;
                x[i + half] = a - b;
            }
    const float factor = 1 / sqrtf((float)block);
    for (size_t i = 0; i < n; i++) x[i] = x[i] * factor;
}

static bool quantise_groups(const float *x, size_t group, size_t n, int8_t *codes, int8_t *low,
                            float *scales) {
    for (size_t first = 0; first < n; first += group) {
        float peak = TRI_LEAST_GROUP_PEAK;
        for (size_t i = first; i < first + group; i++) {
            if (!isfinite(x[i])) return false;
            if (fabsf(x[i]) > peak) peak = fabsf(x[i]);
        }
        *scales++ = peak / 127;
        for (size_t i = first; i < first + group; i++) {
            const float units = x[i] * (127 / peak);
            codes[i] = (int8_t)rintf(units);
            if (low) low[i] = (int8_t)rintf((units - rintf(units)) * (float)TRI_LOW_CODE_UNITS);
        }
    }
    return true;
}

static void convolve(const float *const *rows, const float *taps, size_t stride, size_t tap_count,
                     size_t n, float *out) {
    for (size_t i = 0; i < n; i++) {
        float sum = 0;
        for (size_t t = 0; t < tap_count; t++) sum = fmaf(taps[t * stride + i], rows[t][i], sum);
        out[i] = sum / (1 + tri_exp_f32(-sum));
    }
}

static void rotate(float *x, const float *cosines, const float *sines, size_t half) {
    for (size_t j = 0; j < half; j++) tri_rotate_pair(&x[j], &x[j + half], cosines[j], sines[j]);
}

static void blend(float *total, float total_weight, const float *added, float added_weight,
                  size_t n) {
    for (size_t i = 0; i < n; i++) total[i] = fmaf(added[i], added_weight, total[i] * total_weight);
}

static void narrow(const float *x, size_t n, uint16_t *f16) {
    for (size_t i = 0; i < n; i++) f16[i] = tri_f16_narrow(x[i]);
}

const tri_row_kernels tri_scalar_row = {measure,        normalise,    quantise,   measure_gated,
                                        quantise_gated, scale,        add_scaled, relu2_gate,
                                        silu_gate,      sigmoid_gate, hadamard,   quantise_groups,
                                        convolve,       rotate,       blend,      narrow};
