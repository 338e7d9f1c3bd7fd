// The gated delta rule. The lanes hold columns of the state, and a strip of DELTA_VECTORS vectors
// goes through all the tokens. The loop that updates the state for one token also computes its
// output and the next token's recall (the state times its key), so a token costs one load and one
// store of the state.
#pragma once

#include "kernel/vector/floats.h"

enum {
    STRIP_COLUMNS = DELTA_VECTORS * LANES,
    LINE_FLOATS = TRI_CACHE_LINE / sizeof(float),
    // The first recall and the last update each fetch half of the upcoming state.
    BYTES_AHEAD_A_ROW = STRIP_COLUMNS * sizeof(float) / 2
};

TILE void recall(const float *state, const float *k, size_t key_dim, floats recalled[DELTA_VECTORS],
                 lookahead *ahead) {
    UNROLLED (size_t v = 0; v < DELTA_VECTORS; v++) recalled[v] = splat(0);
    for (size_t i = 0; i < key_dim; i++, state += TRI_DELTA_COLUMNS) {
        look_ahead(ahead, BYTES_AHEAD_A_ROW);
        UNROLLED (size_t v = 0; v < DELTA_VECTORS; v++)
            recalled[v] = fused(load(state + v * LANES), splat(k[i]), recalled[v]);
    }
}

// `recalled` comes in as this token's, and unless that is the last, goes out as the next one's.
TILE void update(const tri_delta_token *token, bool last, size_t key_dim, size_t column,
                 const float *before, float *after, floats recalled[DELTA_VECTORS],
                 lookahead *ahead) {
    const float *q = token->q, *k = token->k, *next_k = last ? NULL : token[1].k;
    const floats decay = splat(token->decay);
    floats change[DELTA_VECTORS], out[DELTA_VECTORS];
    UNROLLED (size_t v = 0; v < DELTA_VECTORS; v++) {
        const floats value = load(token->v + column + v * LANES);
        change[v] = splat(token->beta) * (value - decay * recalled[v]);
        out[v] = recalled[v] = splat(0);
    }
    for (size_t i = 0; i < key_dim; i++) {
        if (last) look_ahead(ahead, BYTES_AHEAD_A_ROW);
        const floats key = splat(k[i]), query = splat(q[i]), next_key = splat(last ? 0 : next_k[i]);
        UNROLLED (size_t v = 0; v < DELTA_VECTORS; v++) {
            const size_t at = i * TRI_DELTA_COLUMNS + v * LANES;
            const floats state = fused(key, change[v], decay * load(before + at));
            store(after + at, state);
            out[v] = fused(state, query, out[v]);
            if (!last) recalled[v] = fused(state, next_key, recalled[v]);
        }
    }
    UNROLLED (size_t v = 0; v < DELTA_VECTORS; v++) store(token->out + column + v * LANES, out[v]);
}

// Tokens lie too far apart in memory for the hardware prefetcher.
TILE void prefetch_token(const tri_delta_token *token, size_t key_dim, size_t column) {
    for (size_t i = 0; i < key_dim; i += LINE_FLOATS) {
        prefetch((uintptr_t)(token->q + i));
        prefetch((uintptr_t)(token->k + i));
    }
    UNROLLED (size_t i = 0; i < STRIP_COLUMNS; i += LINE_FLOATS) {
        prefetch((uintptr_t)(token->v + column + i));
        prefetch((uintptr_t)(token->out + column + i));
    }
}

TILE void vector_delta(const tri_delta_task *task) {
    const size_t key_dim = task->key_dim, last = task->token_count - 1;
    const tri_delta_token *tokens = task->tokens;
    lookahead ahead = look_at(task->upcoming, key_dim * TRI_DELTA_COLUMNS * sizeof(float));
    for (size_t column = 0; column < TRI_DELTA_COLUMNS; column += STRIP_COLUMNS) {
        const float *before = task->before + column;
        float *after = task->after + column;
        floats recalled[DELTA_VECTORS];
        recall(before, tokens[0].k, key_dim, recalled, &ahead);
        for (size_t t = 0; t < last; t++, before = after) {
            prefetch_token(&tokens[tri_min(t + 2, last)], key_dim, column);
            update(&tokens[t], false, key_dim, column, before, after, recalled, NULL);
        }
        update(&tokens[last], true, key_dim, column, before, after, recalled, &ahead);
    }
}
