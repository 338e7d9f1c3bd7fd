// An engine: the choices, threads and scratch memory with which one model runs.
#pragma once

#include "backend/multiplier.h"
#include "model/numerics.h"
#include "model/weights.h"

enum { TRI_MAX_BATCH = 8192 };

typedef enum tri_stage {
    TRI_STAGE_TERNARY,
    TRI_STAGE_ATTENTION,
    TRI_STAGE_HEAD,
    TRI_STAGES
} tri_stage;

// Totals since the engine was made.
typedef struct tri_profile {
    double seconds[TRI_STAGES];
    uint64_t bytes[TRI_STAGES]; // of weights, keys and values read
} tri_profile;

// Sees the sums of every projection, as [tokens][matrix->rows]. In the last layer, all but q, k and
// v are computed only for the tokens whose output is wanted.
typedef void tri_observer_fn(void *context, size_t layer, const tri_ternary *matrix,
                             const int32_t *sums, size_t tokens);

struct tritium_engine {
    const tritium_model *model;
    const tri_config *config;
    const tri_weights *weights;

    size_t context_length, batch;
    tri_numerics numerics;
    tri_float_type kv_type;
    bool use_screen;

    const tri_kernels *kernels;
    tri_pool *pool;
    const tri_ternary **matrices; // every projection, for the backend
    tri_multiplier *backend;
    struct tri_workspace *workspace;

    // One block from tri_alloc_aligned, or NULL. The engine's user makes it; the engine frees it.
    void *lent_scratch;

    tri_profile profile;
    tri_observer_fn *observer;
    void *observer_context;
};
