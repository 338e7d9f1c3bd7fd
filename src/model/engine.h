// An engine: the choices with which one model runs, and the parts that run it.
#pragma once

#include "model/forward.h"
#include "model/numerics.h"

struct tritium_engine {
    const tritium_model *model;
    const tri_config *config;
    const tri_weights *weights;

    size_t context_length, batch, device;
    tri_numerics numerics;
    tri_kv_type kv_type;
    bool use_screen;
    uint64_t token_bytes; // of the weights that a pass reads, at most

    const tri_kernels *kernels;
    tri_pool *pool;
    tri_backend *backend;
    tri_network network;
    tri_pass_segment *segments; // [batch]: of the pass in hand
    tri_profile profile;        // totals since the engine was made

    tritium_engine *draft; // for the draft model, or NULL

    // What its sequences share.
    size_t sequence_count;
    tri_kv_shape kv_shape;
    tri_block_pool blocks;
    tri_snapshots snapshots;
    void *first_state; // zeros; NULL in a model without recurrent state

    // One block from tri_alloc_aligned, or NULL. The engine's user makes it; the engine frees it.
    void *lent_scratch;
};

static inline bool tri_is_recurrent(const tritium_engine *engine) {
    return engine->first_state != NULL;
}
