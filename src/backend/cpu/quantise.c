#include "backend/cpu/quantise.h"

#include <math.h>

static float rms(float squares, size_t n, float eps) {
    return sqrtf(squares / (float)n + eps);
}

static void clear_padding(int8_t *codes, size_t n) {
    memset(codes + n, 0, tri_round_up(n, TRI_BEAT_COLS) - n);
}

bool tri_normalise(const tri_row_kernels *row, const tri_norm *norm, const float *x, size_t n,
                   float *out) {
    const float r = rms(row->measure(x, NULL, n).squares, n, norm->eps);
    row->normalise(x, 1 / r, norm->gain, n, out);
    return isfinite(r);
}

float tri_quantise(const tri_row_kernels *row, const tri_norm *norm, const float *x, size_t n,
                   int8_t *codes) {
    const tri_extent extent = row->measure(x, norm->gain, n);
    const float r = norm->gain ? rms(extent.squares, n, norm->eps) : 1;
    const float m = fmaxf(extent.peak, 1e-5F * r);
    if (isnan(extent.squares) || !isfinite(m)) return NAN;

    row->quantise(x, norm->gain, 127 / m, n, codes);
    clear_padding(codes, n);
    return m / (127 * r);
}

float tri_quantise_gated(const tri_row_kernels *row, const tri_norm *norm, const int32_t *gate,
                         float gate_scale, const int32_t *up, float up_scale, size_t n,
                         int8_t *codes) {
    const tri_wide_extent extent = row->measure_gated(gate, up, norm->gain, n);
    const double k = ((double)gate_scale * gate_scale) * up_scale;
    const double r = sqrt((k * k) * (extent.squares / (double)n) + norm->eps) / k;
    const double m = fmax(extent.peak, 1e-5 * r);
    if (!isfinite(r) || !isfinite(m)) return NAN;

    row->quantise_gated(gate, up, norm->gain, 127 / m, n, codes);
    clear_padding(codes, n);
    return (float)(m / (127 * r));
}
