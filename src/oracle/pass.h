// What the oracle's files share. They follow docs/numerics.md line by line, under the same names.
#pragma once

#include <math.h>

#include "oracle/oracle.h"

// A projection's result, as [tokens][rows]. With one scale, values = sums * scales[token].
typedef struct tri_oracle_result {
    float *values;
    int32_t *sums;
    float *scales;
} tri_oracle_result;

// Arrays hold one row for each token, unless they say otherwise.
typedef struct tri_oracle_pass {
    const tri_oracle *oracle;
    const tri_config *config;
    size_t tokens, layer;
    bool overflow;

    tri_oracle_result x, first, second, third, fourth; // x is the residual stream
    float *q, *gate, *mixed;
    float *key_scales, *value_scales; // of a q8 cache

    float *z; // the input of a projection
    int8_t *codes;
    float *code_scales;
    double *t;    // one row
    float *row;   // one row
    float *state; // of one value head
} tri_oracle_pass;

static inline float tri_oracle_finite(tri_oracle_pass *p, float value) {
    if (!isfinite(value)) p->overflow = true;
    return value;
}

// x = norm(x), unless the norm has no gain.
void tri_oracle_norm(tri_oracle_pass *p, const tri_norm *norm, float *x, size_t n);

void tri_oracle_embed(const tri_projection *table, size_t token, float *x);

// y = projection(input, after the norm `before`), or with `add`, y += it.
void tri_oracle_project(tri_oracle_pass *p, const tri_projection *projection, const float *input,
                        const tri_norm *before, const tri_oracle_result *y, bool add);

// x += down(relu(gate)^2 * up, after the norm), from the integer sums.
void tri_oracle_project_intmlp(tri_oracle_pass *p, const tri_mlp_weights *mlp,
                               const tri_oracle_result *gate, const tri_oracle_result *up);

// x += mixer(x)
void tri_oracle_attention(tri_oracle_pass *p, const tri_layer *layer);
void tri_oracle_delta_net(tri_oracle_pass *p, const tri_layer *layer);
