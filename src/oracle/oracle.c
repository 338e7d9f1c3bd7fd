// Follows docs/numerics.md line by line, under the same names. A row of weights is unpacked to
// int8 once and meets every token, so a model of any size fits in memory.
#include "oracle/oracle.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "oracle/arithmetic.h"

enum { SPAN = 128 };

// A projection's result: y[token][row] = sums[token][row] * scales[token].
typedef struct projected {
    int32_t *sums;
    float *scales;
    size_t rows;
} projected;

// Arrays hold one row for each token, unless they say otherwise.
typedef struct pass {
    const tri_oracle *oracle;
    const tri_config *config;
    size_t tokens, layer;
    bool overflow;

    float *x, *q, *k, *v, *attended, *gated;
    int8_t *codes;
    float *steps;
    projected out, gate, up;

    float *z;  // one row
    double *t; // one row
} pass;

static float must_be_finite(pass *p, float value) {
    if (!isfinite(value)) p->overflow = true;
    return value;
}

// ---- Norms and quantisation ----

static float rms(pass *p, const tri_norm *norm, const float *x, size_t n) {
    return must_be_finite(p, sqrtf(tri_oracle_sum16(x, x, n) / (float)n + norm->eps));
}

static void apply_norm(pass *p, const tri_norm *norm, float *x, size_t n) {
    const float inverse = 1 / rms(p, norm, x, n);
    for (size_t i = 0; i < n; i++) x[i] = (x[i] * inverse) * norm->gain[i];
}

static void quantise(pass *p, size_t token, const float *x, size_t n, const tri_norm *before,
                     const tri_norm *own) {
    float *z = memcpy(p->z, x, n * sizeof *x);
    if (own->gain && before->gain) apply_norm(p, before, z, n);
    const tri_norm *norm = own->gain ? own : before;

    float r = 1;
    if (norm->gain && p->oracle->numerics == TRI_REFERENCE) {
        apply_norm(p, norm, z, n);
    } else if (norm->gain) {
        r = rms(p, norm, z, n);
        for (size_t i = 0; i < n; i++) z[i] = z[i] * norm->gain[i];
    }

    float m = 1e-5F * r;
    for (size_t i = 0; i < n; i++)
        if (fabsf(must_be_finite(p, z[i])) > m) m = fabsf(z[i]);
    p->steps[token] = must_be_finite(p, m / (127 * r));
    if (p->overflow) return;
    for (size_t i = 0; i < n; i++) p->codes[token * n + i] = (int8_t)rintf(z[i] * (127 / m));
}

static void quantise_intmlp(pass *p, size_t token, const tri_norm *norm) {
    const size_t n = p->config->ffn;
    double *t = p->t;
    for (size_t i = 0; i < n; i++) {
        const int64_t a_g = p->gate.sums[token * n + i], a_u = p->up.sums[token * n + i];
        t[i] = (double)(a_g > 0 ? a_g * a_g * a_u : 0);
    }
    const double s_g = p->gate.scales[token], s_u = p->up.scales[token];
    const double k = (s_g * s_g) * s_u;
    const double r = sqrt((k * k) * (tri_oracle_sum16_f64(t, t, n) / (double)n) + norm->eps) / k;

    double m = 1e-5 * r;
    for (size_t i = 0; i < n; i++)
        if (fabs(t[i] * norm->gain[i]) > m) m = fabs(t[i] * norm->gain[i]);
    p->steps[token] = must_be_finite(p, (float)(m / (127 * r)));
    if (p->overflow) return;
    for (size_t i = 0; i < n; i++)
        p->codes[token * n + i] = (int8_t)rint((t[i] * norm->gain[i]) * (127 / m));
}

// ---- Projections ----

// A beat is 8 bytes of +1 bits and then 8 bytes of -1 bits, lowest column first.
static void unpack(const uint8_t *row, size_t cols, int8_t *weight) {
    for (size_t col = 0; col < cols; col++) {
        const uint8_t *pos = row + col / 64 * 16 + col % 64 / 8, *neg = pos + 8;
        weight[col] = (int8_t)((*pos >> col % 8 & 1) - (*neg >> col % 8 & 1));
    }
}

static void products(const tri_ternary *matrix, const int8_t *codes, size_t tokens, int32_t *sums) {
    const size_t rows = matrix->rows, cols = matrix->cols, row_bytes = (cols + 63) / 64 * 16;
    int8_t weight[TRI_MAX_COLS];
    for (size_t row = 0; row < rows; row++) {
        unpack((const uint8_t *)matrix->beats + row * row_bytes, cols, weight);
        for (size_t token = 0; token < tokens; token++) {
            int32_t sum = 0;
            for (size_t i = 0; i < cols; i++) sum += weight[i] * codes[token * cols + i];
            sums[token * rows + row] = sum;
        }
    }
}

void tri_oracle_product(const tri_ternary *matrix, const int8_t *codes, int32_t *sums) {
    products(matrix, codes, 1, sums);
}

static void multiply(pass *p, const tri_ternary *matrix, projected *y) {
    products(matrix, p->codes, p->tokens, y->sums);
    for (size_t token = 0; token < p->tokens; token++)
        y->scales[token] = p->steps[token] * matrix->scale;
    y->rows = matrix->rows;
    if (p->oracle->observer && !p->overflow)
        p->oracle->observer(p->oracle->observer_context, p->layer, matrix, y->sums, p->tokens);
}

static void project(pass *p, const float *input, const tri_norm *before,
                    const tri_projection *projection, projected *y) {
    const size_t n = projection->matrix.cols;
    for (size_t token = 0; token < p->tokens; token++)
        quantise(p, token, input + token * n, n, before, &projection->own_norm);
    multiply(p, &projection->matrix, y);
}

// Element `i` of [tokens][rows].
static float value_at(const projected *y, size_t i) {
    return (float)y->sums[i] * y->scales[i / y->rows];
}

static void project_values(pass *p, const tri_norm *before, const tri_projection *projection,
                           float *values) {
    project(p, p->x, before, projection, &p->out);
    for (size_t i = 0; i < p->tokens * p->out.rows; i++) values[i] = value_at(&p->out, i);
}

static void add_to_residual(pass *p, const projected *y) {
    for (size_t i = 0; i < p->tokens * y->rows; i++)
        p->x[i] = fmaf((float)y->sums[i], y->scales[i / y->rows], p->x[i]);
}

// ---- RoPE ----

static double frequency(const tri_rope_config *rope, size_t j, size_t d) {
    const double f =
        tri_oracle_exp64(-((2.0 * (double)j) / (double)d) * tri_oracle_log64(rope->theta));
    if (rope->scaling == TRI_ROPE_PLAIN) return f;
    if (rope->scaling == TRI_ROPE_LINEAR) return f / rope->factor;
    const double low = rope->low_freq_factor, high = rope->high_freq_factor;
    const double s =
        fmin(fmax(((rope->original_context * f) / 6.283185307179586 - low) / (high - low), 0), 1);
    return ((1 - s) * f) / rope->factor + s * f;
}

static void rope(const pass *p, float *vectors, size_t heads) {
    const size_t d = p->config->head_dim;
    for (size_t j = 0; j < d / 2; j++) {
        const float f = (float)frequency(&p->config->rope, j, d);
        for (size_t position = 0; position < p->tokens; position++) {
            double sine, cosine;
            tri_oracle_sincos64((float)position * f, &sine, &cosine);
            for (size_t head = 0; head < heads; head++) {
                float *x = vectors + (position * heads + head) * d;
                const float a = x[j], b = x[j + d / 2];
                x[j] = a * (float)cosine - b * (float)sine;
                x[j + d / 2] = b * (float)cosine + a * (float)sine;
            }
        }
    }
}

// ---- Attention ----

static void store(pass *p, float *values) {
    for (size_t i = 0; i < p->tokens * p->config->kv_heads * p->config->head_dim; i++) {
        if (p->oracle->kv_type == TRI_F16) values[i] = tri_oracle_nearest_f16(values[i]);
        must_be_finite(p, values[i]);
    }
}

typedef struct span {
    float peak, mass, mixed[TRI_MAX_HEAD_DIM];
} span;

// `k` and `v` are those of the span's first position.
static span attend_span(const pass *p, const float *q, const float *k, const float *v,
                        size_t count) {
    const size_t d = p->config->head_dim, stride = p->config->kv_heads * d;
    span s = {.peak = -INFINITY};
    float score[SPAN], e[SPAN], ones[SPAN];
    for (size_t at = 0; at < count; at++) {
        float dot = 0;
        for (size_t i = 0; i < d; i++) dot = fmaf(q[i], k[at * stride + i], dot);
        score[at] = dot * (1 / sqrtf((float)d));
        s.peak = fmaxf(s.peak, score[at]);
    }
    for (size_t at = 0; at < count; at++) {
        e[at] = tri_oracle_exp32(score[at] - s.peak);
        ones[at] = 1;
        for (size_t i = 0; i < d; i++) s.mixed[i] = fmaf(e[at], v[at * stride + i], s.mixed[i]);
    }
    s.mass = tri_oracle_sum16(e, ones, count);
    return s;
}

static void join(span *total, const span *next, size_t d) {
    const float peak = fmaxf(total->peak, next->peak);
    const float a = tri_oracle_exp32(total->peak - peak), b = tri_oracle_exp32(next->peak - peak);
    total->peak = peak;
    total->mass = fmaf(next->mass, b, total->mass * a);
    for (size_t i = 0; i < d; i++) total->mixed[i] = fmaf(next->mixed[i], b, total->mixed[i] * a);
}

static void attend(const pass *p, size_t position, size_t head) {
    const size_t d = p->config->head_dim, heads = p->config->heads, kv_heads = p->config->kv_heads;
    const size_t own = (position * heads + head) * d;
    span total = {0};
    for (size_t first = 0; first <= position; first += SPAN) {
        const size_t count = position + 1 - first < SPAN ? position + 1 - first : SPAN;
        const size_t kv = (first * kv_heads + head / (heads / kv_heads)) * d;
        const span next = attend_span(p, p->q + own, p->k + kv, p->v + kv, count);
        if (first == 0)
            total = next;
        else
            join(&total, &next, d);
    }
    for (size_t i = 0; i < d; i++) p->attended[own + i] = total.mixed[i] * (1 / total.mass);
}

// ---- A layer ----

static void attention_block(pass *p, const tri_layer *layer) {
    project_values(p, &layer->attention_norm, &layer->q, p->q);
    project_values(p, &layer->attention_norm, &layer->k, p->k);
    project_values(p, &layer->attention_norm, &layer->v, p->v);
    rope(p, p->q, p->config->heads);
    rope(p, p->k, p->config->kv_heads);
    store(p, p->k);
    store(p, p->v);
    for (size_t position = 0; position < p->tokens; position++)
        for (size_t head = 0; head < p->config->heads; head++) attend(p, position, head);
    project(p, p->attended, &layer->attention_sub_norm, &layer->o, &p->out);
    add_to_residual(p, &p->out);
}

static float gated(tri_activation activation, float g, float u) {
    if (activation == TRI_SILU) return (g / (1 + tri_oracle_exp32(-g))) * u;
    return (fmaxf(g, 0) * fmaxf(g, 0)) * u;
}

static void mlp_block(pass *p, const tri_layer *layer) {
    project(p, p->x, &layer->mlp_norm, &layer->gate, &p->gate);
    project(p, p->x, &layer->mlp_norm, &layer->up, &p->up);
    if (p->oracle->numerics == TRI_INTMLP) {
        for (size_t token = 0; token < p->tokens; token++)
            quantise_intmlp(p, token, &layer->mlp_sub_norm);
        multiply(p, &layer->down.matrix, &p->out);
    } else {
        for (size_t i = 0; i < p->tokens * p->config->ffn; i++)
            p->gated[i] = gated(p->config->activation, value_at(&p->gate, i), value_at(&p->up, i));
        project(p, p->gated, &layer->mlp_sub_norm, &layer->down, &p->out);
    }
    add_to_residual(p, &p->out);
}

static void run(pass *p, const tritium_token *tokens, float *logits) {
    const tri_weights *weights = p->oracle->weights;
    const size_t hidden = p->config->hidden, vocab = p->config->vocab;
    for (size_t token = 0; token < p->tokens; token++)
        tri_oracle_widen_row(&weights->embedding, (size_t)tokens[token], p->x + token * hidden);

    for (p->layer = 0; p->layer < p->config->layers && !p->overflow; p->layer++) {
        attention_block(p, &weights->layers[p->layer]);
        mlp_block(p, &weights->layers[p->layer]);
    }

    for (size_t token = 0; token < p->tokens; token++)
        apply_norm(p, &weights->final_norm, p->x + token * hidden, hidden);
    for (size_t row = 0; row < vocab; row++) {
        tri_oracle_widen_row(&weights->head, row, p->z);
        for (size_t token = 0; token < p->tokens; token++)
            logits[token * vocab + row] =
                must_be_finite(p, tri_oracle_sum16(p->z, p->x + token * hidden, hidden));
    }
}

// ---- Memory ----

typedef struct blocks {
    void *held[24];
    size_t count;
    bool failed;
} blocks;

static void *take(blocks *memory, size_t count, size_t size) {
    void *block = memory->held[memory->count++] = tri_alloc(count, size);
    if (!block) memory->failed = true;
    return block;
}

static void allocate(pass *p, blocks *memory) {
    const size_t inner = tri_max(p->config->ffn, p->config->heads * p->config->head_dim);
    const size_t widest = tri_max(p->config->hidden, inner);
    float **rows[] = {&p->x, &p->q, &p->k, &p->v, &p->attended, &p->gated};
    for (size_t i = 0; i < TRI_COUNT(rows); i++)
        *rows[i] = take(memory, p->tokens, widest * sizeof(float));
    projected *results[] = {&p->out, &p->gate, &p->up};
    for (size_t i = 0; i < TRI_COUNT(results); i++) {
        results[i]->sums = take(memory, p->tokens, widest * sizeof(int32_t));
        results[i]->scales = take(memory, p->tokens, sizeof(float));
    }
    p->codes = take(memory, p->tokens, widest);
    p->steps = take(memory, p->tokens, sizeof(float));
    p->z = take(memory, widest, sizeof(float));
    p->t = take(memory, widest, sizeof(double));
}

tritium_status tri_oracle_logits(const tri_oracle *oracle, const tritium_token *tokens,
                                 size_t count, float *logits, tritium_error *error) {
    const tri_config *config = oracle->config;
    if (count > config->context)
        return TRI_FAIL(error, TRITIUM_CONTEXT_FULL,
                        "%zu tokens do not fit the model's context of %zu; give fewer", count,
                        config->context);
    for (size_t i = 0; i < count; i++)
        if (tokens[i] < 0 || (size_t)tokens[i] >= config->vocab)
            return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                            "token %d is not in the vocabulary, whose ids are 0 to %zu",
                            (int)tokens[i], config->vocab - 1);

    pass p = {.oracle = oracle, .config = config, .tokens = count};
    blocks memory = {0};
    allocate(&p, &memory);
    if (!memory.failed) run(&p, tokens, logits);
    for (size_t i = 0; i < memory.count; i++) free(memory.held[i]);

    if (memory.failed) return TRI_NO_MEMORY(error, "the oracle");
    if (p.overflow)
        return TRI_FAIL(error, TRITIUM_OVERFLOW,
                        "the oracle met a norm, step, key, value or logit that is not finite%s",
                        oracle->kv_type == TRI_F16 ? "; an f32 KV cache (--kv f32) may help" : "");
    return TRITIUM_OK;
}
