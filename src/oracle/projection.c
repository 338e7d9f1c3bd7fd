// The oracle's norms, codes and products. A row of weights is unpacked to int8 once and multiplied
// by every token, so a model of any size fits in memory.
#include "oracle/arithmetic.h"
#include "oracle/pass.h"

typedef tri_oracle_pass pass;

// ---- Norms and the rotation ----

static float rms(pass *p, const tri_norm *norm, const float *x, size_t n) {
    return tri_oracle_finite(p, sqrtf(tri_oracle_sum16(x, x, n) / (float)n + norm->eps));
}

void tri_oracle_norm(pass *p, const tri_norm *norm, float *x, size_t n) {
    if (!norm->gain) return;
    const float inverse = 1 / rms(p, norm, x, n);
    for (size_t i = 0; i < n; i++) x[i] = (x[i] * inverse) * norm->gain[i];
}

static void hadamard(float *z, size_t n, size_t block) {
    for (size_t h = 1; h < block; h *= 2)
        for (size_t i = 0; i < n; i++) {
            if (i & h) continue;
            const float sum = z[i] + z[i + h], difference = z[i] - z[i + h];
            z[i] = sum;
            z[i + h] = difference;
        }
    for (size_t i = 0; i < n; i++) z[i] = z[i] * (1 / sqrtf((float)block));
}

static void apply_signs(const tri_rotation *rotation, float *z, size_t n) {
    for (size_t i = 0; i < n; i++) z[i] = rotation->signs[i] < 0 ? -z[i] : z[i];
}

// ---- Weights ----

// A beat is 8 bytes of +1 bits and then 8 bytes of -1 bits, lowest column first.
static void unpack(const tri_ternary *matrix, size_t row, int8_t *weight) {
    const uint8_t *bytes = (const uint8_t *)matrix->beats + row * ((matrix->cols + 63) / 64 * 16);
    for (size_t col = 0; col < matrix->cols; col++) {
        const uint8_t *pos = bytes + col / 64 * 16 + col % 64 / 8, *neg = pos + 8;
        weight[col] = (int8_t)((*pos >> col % 8 & 1) - (*neg >> col % 8 & 1));
    }
}

static size_t groups_of(const tri_ternary *matrix) {
    return (matrix->cols + matrix->group - 1) / matrix->group;
}

// Sixteen rows have their scales for one group side by side.
static float group_scale(const tri_ternary *matrix, size_t row, size_t g) {
    const tri_dense scales = {matrix->scales, TRI_F16, SIZE_MAX, 1};
    float scale;
    tri_oracle_widen_row(&scales, row / 16 * groups_of(matrix) * 16 + g * 16 + row % 16, &scale);
    return scale;
}

void tri_oracle_embed(const tri_projection *table, size_t token, float *x) {
    const tri_ternary *matrix = &table->ternary;
    if (!tri_is_ternary(table)) {
        tri_oracle_widen_row(&table->dense, token, x);
        return;
    }
    int8_t weight[TRI_MAX_COLS];
    unpack(matrix, token, weight);
    for (size_t i = 0; i < matrix->cols; i++)
        x[i] = (float)weight[i] *
               (matrix->group ? group_scale(matrix, token, i / matrix->group) : matrix->scale);
    if (!table->rotation.signs) return;
    hadamard(x, matrix->cols, table->rotation.block);
    apply_signs(&table->rotation, x, matrix->cols);
}

static int32_t dot(const int8_t *weight, const int8_t *codes, size_t n) {
    int32_t sum = 0;
    for (size_t i = 0; i < n; i++) sum += weight[i] * codes[i];
    return sum;
}

static void observe(const pass *p, const tri_ternary *matrix, const void *results) {
    if (p->oracle->observer && !p->overflow && p->layer < p->config->layers)
        p->oracle->observer(p->oracle->observer_context, p->layer, matrix, results, p->tokens);
}

// ---- One scale ----

static void quantise(pass *p, size_t token, size_t n, const tri_norm *folded) {
    float *z = p->z + token * n;
    float r = 1;
    if (folded->gain) {
        r = rms(p, folded, z, n);
        for (size_t i = 0; i < n; i++) z[i] = z[i] * folded->gain[i];
    }
    float m = 1e-5F * r;
    for (size_t i = 0; i < n; i++)
        if (fabsf(tri_oracle_finite(p, z[i])) > m) m = fabsf(z[i]);
    p->code_scales[token] = tri_oracle_finite(p, m / (127 * r));
    if (p->overflow) return;
    for (size_t i = 0; i < n; i++) p->codes[token * n + i] = (int8_t)rintf(z[i] * (127 / m));
}

static void products(const tri_ternary *matrix, const int8_t *codes, size_t tokens, int32_t *sums) {
    int8_t weight[TRI_MAX_COLS];
    for (size_t row = 0; row < matrix->rows; row++) {
        unpack(matrix, row, weight);
        for (size_t token = 0; token < tokens; token++)
            sums[token * matrix->rows + row] =
                dot(weight, codes + token * matrix->cols, matrix->cols);
    }
}

void tri_oracle_product(const tri_ternary *matrix, const int8_t *codes, int32_t *sums) {
    products(matrix, codes, 1, sums);
}

static void multiply(pass *p, const tri_ternary *matrix, const tri_oracle_result *y, bool add) {
    products(matrix, p->codes, p->tokens, y->sums);
    observe(p, matrix, y->sums);
    for (size_t token = 0; token < p->tokens; token++) {
        const float s = y->scales[token] = p->code_scales[token] * matrix->scale;
        for (size_t i = token * matrix->rows; i < (token + 1) * matrix->rows; i++)
            y->values[i] = add ? fmaf((float)y->sums[i], s, y->values[i]) : (float)y->sums[i] * s;
    }
}

void tri_oracle_project_intmlp(pass *p, const tri_mlp_weights *mlp, const tri_oracle_result *gate,
                               const tri_oracle_result *up) {
    const size_t n = p->config->ffn;
    const tri_norm *norm = &mlp->sub_norm;
    double *t = p->t;
    for (size_t token = 0; token < p->tokens; token++) {
        for (size_t i = 0; i < n; i++) {
            const int64_t a_g = gate->sums[token * n + i], a_u = up->sums[token * n + i];
            t[i] = (double)(a_g > 0 ? a_g * a_g * a_u : 0);
        }
        const double s_g = gate->scales[token], s_u = up->scales[token];
        const double k = (s_g * s_g) * s_u;
        const double r =
            sqrt((k * k) * (tri_oracle_sum16_f64(t, t, n) / (double)n) + norm->eps) / k;

        double m = 1e-5 * r;
        for (size_t i = 0; i < n; i++)
            if (fabs(t[i] * norm->gain[i]) > m) m = fabs(t[i] * norm->gain[i]);
        p->code_scales[token] = tri_oracle_finite(p, (float)(m / (127 * r)));
        if (p->overflow) return;
        for (size_t i = 0; i < n; i++)
            p->codes[token * n + i] = (int8_t)rint((t[i] * norm->gain[i]) * (127 / m));
    }
    multiply(p, &mlp->down.ternary, &p->x, true);
}

// ---- Group scales ----

static size_t group_end(const tri_ternary *matrix, size_t g) {
    return (g + 1) * matrix->group < matrix->cols ? (g + 1) * matrix->group : matrix->cols;
}

static void quantise_groups(pass *p, const tri_ternary *matrix, size_t token, bool second) {
    const float *z = p->z + token * matrix->cols;
    for (size_t g = 0; g < groups_of(matrix); g++) {
        float m = 0x1p-64F;
        for (size_t i = g * matrix->group; i < group_end(matrix, g); i++)
            m = fmaxf(m, fabsf(tri_oracle_finite(p, z[i])));
        if (p->overflow) return;
        p->code_scales[token * groups_of(matrix) + g] = second ? (m / 127) / 254 : m / 127;
        for (size_t i = g * matrix->group; i < group_end(matrix, g); i++) {
            const float u = z[i] * (127 / m);
            p->codes[token * matrix->cols + i] = (int8_t)rintf(second ? (u - rintf(u)) * 254 : u);
        }
    }
}

static void multiply_groups(pass *p, const tri_ternary *matrix, bool second, float *out, bool add) {
    const size_t groups = groups_of(matrix);
    for (size_t token = 0; token < p->tokens; token++) quantise_groups(p, matrix, token, second);
    int8_t weight[TRI_MAX_COLS];
    for (size_t row = 0; row < matrix->rows; row++) {
        unpack(matrix, row, weight);
        float *w = p->row;
        for (size_t g = 0; g < groups; g++) w[g] = group_scale(matrix, row, g);
        for (size_t token = 0; token < p->tokens; token++) {
            const int8_t *codes = p->codes + token * matrix->cols;
            const float *a = p->code_scales + token * groups;
            float y = 0;
            for (size_t g = 0, first = 0; g < groups; first = group_end(matrix, g++)) {
                const int32_t sum =
                    dot(weight + first, codes + first, group_end(matrix, g) - first);
                y = fmaf((float)sum, a[g] * w[g], y);
            }
            float *result = &out[token * matrix->rows + row];
            *result = add ? *result + y : y;
        }
    }
}

// ---- Any projection ----

static void multiply_dense(pass *p, const tri_dense *matrix, float *out) {
    for (size_t row = 0; row < matrix->rows; row++) {
        tri_oracle_widen_row(matrix, row, p->row);
        for (size_t token = 0; token < p->tokens; token++)
            out[token * matrix->rows + row] =
                tri_oracle_sum16(p->row, p->z + token * matrix->cols, matrix->cols);
    }
}

void tri_oracle_project(pass *p, const tri_projection *projection, const float *input,
                        const tri_norm *before, const tri_oracle_result *y, bool add) {
    const tri_ternary *matrix = &projection->ternary;
    const tri_rotation *rotation = &projection->rotation;
    const size_t n = tri_is_ternary(projection) ? matrix->cols : projection->dense.cols;
    const bool one_scale = tri_is_ternary(projection) && matrix->group == 0;
    const bool reference = p->oracle->numerics == TRI_REFERENCE;
    const bool folds = one_scale && !reference && !rotation->signs;
    const tri_norm *last = projection->own_norm.gain ? &projection->own_norm : before;

    memcpy(p->z, input, p->tokens * n * sizeof *input);
    for (size_t token = 0; token < p->tokens; token++) {
        float *z = p->z + token * n;
        if (last != before) tri_oracle_norm(p, before, z, n);
        if (!folds) tri_oracle_norm(p, last, z, n);
        if (rotation->signs) {
            apply_signs(rotation, z, n);
            hadamard(z, n, rotation->block);
        }
        if (one_scale) quantise(p, token, n, folds ? last : &(tri_norm){0});
    }

    if (one_scale) {
        multiply(p, matrix, y, add);
    } else if (tri_is_ternary(projection)) {
        multiply_groups(p, matrix, false, y->values, add);
        if (reference) multiply_groups(p, matrix, true, y->values, true);
        observe(p, matrix, y->values);
    } else {
        multiply_dense(p, &projection->dense, y->values);
    }
}
