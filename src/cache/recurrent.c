#include "cache/recurrent.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/size.h"

static size_t matrix_floats(const tri_delta_config *delta) {
    return delta->value_heads * delta->value_dim * delta->key_dim;
}

static size_t input_floats(const tri_delta_config *delta) {
    return (delta->taps - 1 + TRI_MAX_PENDING) * tri_delta_channels(delta);
}

size_t tri_layer_state_bytes(const tri_delta_config *delta) {
    const size_t floats =
        matrix_floats(delta) + input_floats(delta) + TRI_MAX_PENDING * 2 * delta->value_heads;
    return tri_round_up(floats * sizeof(float), TRI_CACHE_LINE);
}

tri_layer_offsets tri_layer_state_offsets(const tri_delta_config *delta, size_t layer) {
    const size_t matrices = layer * tri_layer_state_bytes(delta) / sizeof(float);
    const size_t inputs = matrices + matrix_floats(delta);
    return (tri_layer_offsets){matrices, inputs, inputs + input_floats(delta)};
}

tri_layer_state tri_layer_state_at(const tri_delta_config *delta, void *block, size_t layer) {
    const tri_layer_offsets at = tri_layer_state_offsets(delta, layer);
    float *floats = block;
    return (tri_layer_state){floats + at.matrices, floats + at.inputs, floats + at.gates};
}

tri_state tri_state_share(const tri_state *state, size_t length) {
    if (state->applied > length || length == 0) return (tri_state){0};
    return (tri_state){tri_block_share(state->block), state->applied,
                       tri_min(state->pending, length - state->applied)};
}

void tri_state_replace(tri_block_pool *pool, tri_state *state, tri_state next) {
    tri_block_release(pool, state->block);
    *state = next;
}

// ---- Snapshots ----

static tri_snapshot take_out(tri_snapshots *snapshots, size_t index) {
    tri_snapshot *entries = snapshots->entries;
    const tri_snapshot taken = entries[index];
    memmove(entries + index, entries + index + 1, (--snapshots->count - index) * sizeof *entries);
    return taken;
}

static void drop(tri_snapshots *snapshots, size_t index) {
    const tri_snapshot dropped = take_out(snapshots, index);
    tri_block_release(snapshots->pool, dropped.state.block);
    free(dropped.tokens);
}

void tri_snapshots_trim(tri_snapshots *snapshots, size_t limit) {
    while (snapshots->count > limit) drop(snapshots, 0);
}

bool tri_snapshots_evict(void *context) {
    tri_snapshots *snapshots = context;
    if (snapshots->count == 0) return false;
    drop(snapshots, 0);
    return true;
}

size_t tri_snapshot_reach(const tri_snapshot *snapshot, const tritium_token *tokens, size_t count) {
    const tri_state *state = &snapshot->state;
    size_t length = state->applied;
    if (length > count || memcmp(snapshot->tokens, tokens, length * sizeof *tokens) != 0) return 0;
    while (length < tri_min(count, tri_state_length(state)) &&
           snapshot->tokens[length] == tokens[length])
        length++;
    return length;
}

void tri_snapshots_add(tri_snapshots *snapshots, const tri_state *state,
                       const tritium_token *tokens, size_t limit) {
    const size_t length = tri_state_length(state);
    tritium_token *copy = length && limit ? tri_alloc(length, sizeof *copy) : NULL;
    if (!copy) return;
    memcpy(copy, tokens, length * sizeof *copy);

    // A snapshot within the new one's pending tokens is redundant.
    for (size_t i = snapshots->count; i-- > 0;) {
        const tri_snapshot *old = &snapshots->entries[i];
        if (old->state.applied >= state->applied &&
            tri_snapshot_reach(old, tokens, length) == tri_state_length(&old->state))
            drop(snapshots, i);
    }
    tri_snapshots_trim(snapshots, tri_min(limit, TRI_MAX_SNAPSHOTS) - 1);
    snapshots->entries[snapshots->count++] = (tri_snapshot){tri_state_share(state, length), copy};
}

tri_state tri_snapshots_find(tri_snapshots *snapshots, const tritium_token *tokens, size_t count) {
    size_t best = 0, furthest = 0;
    for (size_t i = 0; i < snapshots->count; i++) {
        const size_t length = tri_snapshot_reach(&snapshots->entries[i], tokens, count);
        if (length < furthest) continue;
        best = i;
        furthest = length;
    }
    if (furthest == 0) return (tri_state){0};
    const tri_snapshot used = take_out(snapshots, best);
    snapshots->entries[snapshots->count++] = used;
    return tri_state_share(&used.state, furthest);
}
