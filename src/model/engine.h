// An engine: the choices with which one model runs, and the parts that run it.
#pragma once

#include "model/forward.h"

// The widest input of a gated MLP for which relu(gate)^2 * up fits an i64: (128 n)^3 < 2^63.
enum { TRI_INTMLP_MAX_HIDDEN = 16383 };

struct tritium_engine {
    const tritium_model *model;
    const tri_config *config;
    const tri_weights *weights;

    size_t context_length, batch, device;
    tri_numerics numerics;
    tri_kv_type kv_type;
    bool use_screen;
    uint64_t token_bytes; // the most bytes of weights that a pass reads

    const tri_kernels *kernels;
    tri_pool *pool;
    tri_backend *backend;
    tri_network network;
    tri_pass_segment *segments; // [batch]: of the current pass
    tri_profile profile;        // totals since the engine was made

    tritium_engine *draft; // for the draft model, or NULL

    // What its sequences share.
    size_t sequence_count;
    uint64_t cache_bytes; // the budgets of `blocks` and of the draft engine's, together
    tri_kv_shape kv_shape;
    tri_block_pool blocks;
    tri_snapshots snapshots;
    void *zero_state; // zeros; NULL in a model without recurrent state

    // Sampling's scratch memory, from tri_alloc_aligned. generate/chooser.c makes it on first use.
    void *chooser;
};

static inline bool tri_is_recurrent(const tritium_engine *engine) {
    return engine->zero_state != NULL;
}

// What one sequence's caches can take at a full context, a draft model's included.
uint64_t tri_engine_sequence_bytes(const tritium_engine *engine);

// Sets `cache_bytes`, before any sequence exists. A draft model gets a share in proportion to its
// caches' size, so that the two models have room for about as many tokens.
void tri_engine_set_budget(tritium_engine *engine, uint64_t bytes);

// ---- The numerics modes of docs/numerics.md ----

const char *tri_numerics_name(tri_numerics numerics);

// By name; NULL is the highest mode that the model allows. One that it does not is an error.
tritium_status tri_numerics_choose(const char *name, const tri_config *config,
                                   const tri_weights *weights, tri_numerics *numerics,
                                   tritium_error *error);

// ---- Exact logits, from the hidden states that the forward pass leaves ----

// logits[count][vocab]. Fails if one of them is not finite.
tritium_status tri_head_logits(tritium_engine *engine, const float *hidden, size_t count,
                               float *logits, tritium_error *error);

// logits[i] is that of token rows[i], for one hidden state: the same bits as above.
tritium_status tri_head_rows(tritium_engine *engine, const float *hidden, const uint32_t *rows,
                             size_t row_count, float *logits, tritium_error *error);
