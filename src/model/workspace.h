// The scratch memory of a pass, made once with the engine. Rows are tokens.
#pragma once

#include <stdatomic.h>

#include "model/engine.h"
#include "model/kv_cache.h"

// A token and where it sits.
typedef struct tri_place {
    tritium_token token;
    const tri_kv_cache *cache;
    size_t position;
} tri_place;

// The result of a projection: its values are sums[token][row] * scales[token].
typedef struct tri_projected {
    int32_t *sums;
    float *scales;
    size_t width;
} tri_projected;

typedef struct tri_workspace {
    size_t tokens; // in this pass; fewer at its end, once unwanted ones are dropped
    size_t layer;
    atomic_bool overflowed; // set by any thread

    tri_place *places;
    float *rotations; // [tokens]{cosines, sines}, head_dim in all
    float *x;         // [tokens][hidden]: the residual stream
    float *queries;   // [tokens][heads * head_dim]
    float *attended;  // [tokens][heads * head_dim]
    float *gated;     // [tokens][ffn]
    int8_t *codes;    // [tokens][columns, up to a whole beat]
    float *steps;     // [tokens]
    tri_projected projected[TRI_MAX_PRODUCTS];

    float *frequencies; // [head_dim / 2]
    float *spare_rows;  // [threads][spare_width]
    size_t spare_width;
    struct tri_attention *attention;
} tri_workspace;

tritium_status tri_workspace_create(const tritium_engine *engine, tri_workspace **workspace,
                                    tritium_error *error);
void tri_workspace_destroy(tri_workspace *workspace);

// Room for two of the model's widest rows, which is one thread's for the length of a task.
static inline float *tri_spare_row(const tri_workspace *workspace, size_t worker) {
    return workspace->spare_rows + worker * workspace->spare_width;
}

// Fails if a thread has met a value that is not finite.
tritium_status tri_workspace_check(const tri_workspace *workspace, tritium_error *error);
