#include "backend/cpu/input.h"

#include <math.h>

static float rms(float squares, size_t n, float eps) {
    return sqrtf(squares / (float)n + eps);
}

void tri_cpu_normalise(tri_cpu_backend *cpu, const tri_norm *norm, const float *x, size_t n,
                       float *out) {
    const tri_row_kernels *row = cpu->setup.kernels->row;
    const float r = rms(row->measure(x, NULL, n).squares, n, norm->eps);
    row->normalise(x, 1 / r, norm->gain, n, out);
    if (!isfinite(r)) cpu->overflowed = true;
}

// ---- Floats ----

static const float *gated(const tri_row_kernels *row, const tri_input *input, size_t token,
                          float *spare) {
    const float *x = tri_cpu_row(input->x, token);
    if (!input->gate) return x;
    const float *gate = tri_cpu_row(input->gate, token);
    switch (input->activation) {
    case TRI_RELU2: row->relu2_gate(gate, x, input->x->width, spare); break;
    case TRI_SILU: row->silu_gate(gate, x, input->x->width, spare); break;
    case TRI_SIGMOID: row->sigmoid_gate(gate, x, input->x->width, spare); break;
    }
    return spare;
}

// If `folded` is not NULL, the last norm is stored there for the caller, and not applied.
static const float *transformed(tri_cpu_backend *cpu, const tri_input *input,
                                const tri_projection *projection, size_t token, float *spare,
                                tri_norm *folded) {
    const tri_row_kernels *row = cpu->setup.kernels->row;
    const size_t n = input->x->width;
    tri_norm norms[] = {input->norm, projection->own_norm};
    if (folded) {
        tri_norm *last = &norms[projection->own_norm.gain != NULL];
        *folded = *last;
        *last = (tri_norm){0};
    }
    const float *x = gated(row, input, token, spare);
    for (size_t i = 0; i < TRI_COUNT(norms); i++) {
        if (!norms[i].gain) continue;
        tri_cpu_normalise(cpu, &norms[i], x, n, spare);
        x = spare;
    }
    if (!projection->rotation.signs) return x;
    if (x != spare) memcpy(spare, x, n * sizeof *x);
    row->hadamard(spare, projection->rotation.signs, projection->rotation.block, n);
    return spare;
}

const float *tri_cpu_input_values(tri_cpu_backend *cpu, const tri_input *input,
                                  const tri_projection *projection, size_t token, float *spare) {
    return transformed(cpu, input, projection, token, spare, NULL);
}

// ---- Codes with one scale, which these return: NaN when the input is not finite ----

// Quantises norm(x), with the norm's divisor folded into the scale.
static float quantise(const tri_row_kernels *row, const tri_norm *norm, const float *x, size_t n,
                      int8_t *codes) {
    const tri_extent extent = row->measure(x, norm->gain, n);
    const float r = norm->gain ? rms(extent.squares, n, norm->eps) : 1;
    const float m = fmaxf(extent.peak, 1e-5F * r);
    if (isnan(extent.squares) || !isfinite(m)) return NAN;
    row->quantise(x, norm->gain, 127 / m, n, codes);
    return m / (127 * r);
}

// Quantises norm(relu(gate)^2 * up), from the integer sums of gate and up.
static float quantise_intmlp(const tri_row_kernels *row, const tri_input *input, size_t token,
                             int8_t *codes) {
    const size_t n = input->x->width;
    const int32_t *gate = input->gate->sums + token * n, *up = input->x->sums + token * n;
    const double gate_scale = input->gate->scales[token];
    const double k = (gate_scale * gate_scale) * input->x->scales[token];
    const tri_wide_extent extent = row->measure_gated(gate, up, input->norm.gain, n);
    const double r = sqrt((k * k) * (extent.squares / (double)n) + input->norm.eps) / k;
    const double m = fmax(extent.peak, 1e-5 * r);
    if (!isfinite(r) || !isfinite(m)) return NAN;
    row->quantise_gated(gate, up, input->norm.gain, 127 / m, n, codes);
    return (float)(m / (127 * r));
}

static float quantise_whole(tri_cpu_backend *cpu, const tri_input *input,
                            const tri_projection *projection, size_t token, float *spare,
                            int8_t *codes) {
    const tri_row_kernels *row = cpu->setup.kernels->row;
    const size_t n = input->x->width;
    memset(codes + n, 0, tri_round_up(n, TRI_BEAT_COLS) - n);
    if (cpu->setup.numerics == TRI_INTMLP && input->gate && input->activation == TRI_RELU2)
        return quantise_intmlp(row, input, token, codes);
    tri_norm folded = {0};
    const bool folds = cpu->setup.numerics != TRI_REFERENCE && !projection->rotation.signs;
    const float *z = transformed(cpu, input, projection, token, spare, folds ? &folded : NULL);
    return quantise(row, &folded, z, n, codes);
}

// ---- Codes with a scale for each group ----

static bool quantise_groups(tri_cpu_backend *cpu, const tri_input *input,
                            const tri_projection *projection, size_t token, float *spare,
                            const tri_code_rows *out) {
    const size_t n = input->x->width, padded = tri_round_up(n, TRI_BEAT_COLS);
    const size_t group = projection->ternary.group;
    const float *z = transformed(cpu, input, projection, token, spare, NULL);
    if (padded > n) {
        z = memmove(spare, z, n * sizeof *z);
        memset(spare + n, 0, (padded - n) * sizeof *spare);
    }
    const bool twice = cpu->setup.numerics == TRI_REFERENCE;
    if (!cpu->setup.kernels->row->quantise_groups(z, group, padded, out->codes,
                                                  twice ? out->low_codes : NULL, out->scales))
        return false;
    for (size_t g = 0; twice && g < padded / group; g++)
        out->low_scales[g] = out->scales[g] / (float)TRI_LOW_CODE_UNITS;
    return true;
}

bool tri_cpu_input_codes(tri_cpu_backend *cpu, const tri_input *input,
                         const tri_projection *projection, size_t token, float *spare,
                         const tri_code_rows *out) {
    bool finite;
    if (projection->ternary.group) {
        finite = quantise_groups(cpu, input, projection, token, spare, out);
    } else {
        *out->scales = quantise_whole(cpu, input, projection, token, spare, out->codes);
        finite = isfinite(*out->scales);
    }
    if (!finite) cpu->overflowed = true;
    return finite;
}
