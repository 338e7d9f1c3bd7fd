// The recurrent state of DeltaNet layers, and snapshots of it.
//
// A state cannot be cut back to an earlier token. So it may stop a little short of its sequence's
// end and keep the inputs of the last tokens, which are pending: the next pass applies as many of
// them as the sequence still holds. To go back further, a sequence resumes from a snapshot.
#pragma once

#include "cache/pool.h"

enum { TRI_MAX_TAPS = 8, TRI_MAX_PENDING = 16 };

// Gated DeltaNet's sizes. All zero in a model without it.
typedef struct tri_delta_config {
    size_t key_heads, value_heads; // value_heads is a multiple of key_heads
    size_t key_dim, value_dim;
    size_t taps; // the width of the causal convolution
    bool tiled;  // value head h uses key head h mod key_heads, not h / (value_heads / key_heads)
} tri_delta_config;

// The width of q, k and v together, which is the convolution's input.
static inline size_t tri_delta_channels(const tri_delta_config *delta) {
    return 2 * delta->key_heads * delta->key_dim + delta->value_heads * delta->value_dim;
}

// ---- A block's layout ----

// One layer's part.
typedef struct tri_layer_state {
    float *matrices; // [value head][value_dim / TRI_DELTA_COLUMNS], each as the kernel takes it
    float *inputs;   // [taps - 1 + TRI_MAX_PENDING][channels]: past inputs, then pending ones
    float *gates;    // [TRI_MAX_PENDING]{a, b}[value heads], of the pending tokens
} tri_layer_state;

// The same, in floats from the block's start.
typedef struct tri_layer_offsets {
    size_t matrices, inputs, gates;
} tri_layer_offsets;

size_t tri_layer_state_bytes(const tri_delta_config *delta);
tri_layer_offsets tri_layer_state_offsets(const tri_delta_config *delta, size_t layer);
tri_layer_state tri_layer_state_at(const tri_delta_config *delta, void *block, size_t layer);

// ---- A sequence's state ----

// The state after the first `applied + pending` tokens. All zero at the start of a text.
typedef struct tri_state {
    tri_block *block;
    size_t applied, pending;
} tri_state;

static inline size_t tri_state_length(const tri_state *state) {
    return state->applied + state->pending;
}

// A new reference to a state, for at most its first `length` tokens; empty if it cannot go back so
// far.
tri_state tri_state_share(const tri_state *state, size_t length);

// Releases what `state` held, and takes `next` over.
void tri_state_replace(tri_block_pool *pool, tri_state *state, tri_state next);

// ---- Snapshots. They are found by their tokens, so any sequence of the engine may use one ----

enum { TRI_MAX_SNAPSHOTS = 64 };

typedef struct tri_snapshot {
    tri_state state;
    tritium_token *tokens;
} tri_snapshot;

// How many of these tokens the snapshot covers.
size_t tri_snapshot_reach(const tri_snapshot *snapshot, const tritium_token *tokens, size_t count);

// Start from a pool, with no entries.
typedef struct tri_snapshots {
    tri_block_pool *pool;
    tri_snapshot entries[TRI_MAX_SNAPSHOTS]; // the least recently used first
    size_t count;
} tri_snapshots;

// Keeps `state`, which covers the start of `tokens`, among at most `limit` snapshots. When
// memory is short it keeps nothing, which costs time later and changes no result.
void tri_snapshots_add(tri_snapshots *snapshots, const tri_state *state,
                       const tritium_token *tokens, size_t limit);

// A reference to the state that covers most of these tokens; empty when none fits.
tri_state tri_snapshots_find(tri_snapshots *snapshots, const tritium_token *tokens, size_t count);

// Drops the least recently used, down to `limit`.
void tri_snapshots_trim(tri_snapshots *snapshots, size_t limit);

tri_evict_fn tri_snapshots_evict; // its context is a tri_snapshots
