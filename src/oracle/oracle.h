// The oracle: a second, naive implementation of docs/numerics.md. It shares no arithmetic with the
// runtime, and is some hundred times slower.
#pragma once

#include "model/engine.h"

typedef struct tri_oracle {
    const tri_config *config;
    const tri_weights *weights;
    tri_numerics numerics;
    tri_kv_type kv_type;
    tri_observer_fn *observer; // may be NULL; sees every token of a projection in one call
    void *observer_context;
} tri_oracle;

// The oracle for an engine's model, numerics mode and KV type.
static inline tri_oracle tri_oracle_like(const tritium_engine *engine) {
    return (tri_oracle){.config = engine->config,
                        .weights = engine->weights,
                        .numerics = engine->numerics,
                        .kv_type = engine->kv_type};
}

// logits[count][vocab], for tokens that start at position 0.
tritium_status tri_oracle_logits(const tri_oracle *oracle, const tritium_token *tokens,
                                 size_t count, float *logits, tritium_error *error);

// Its integer product alone, for one token: sums[row] = matrix[row] . codes.
void tri_oracle_product(const tri_ternary *matrix, const int8_t *codes, int32_t *sums);
