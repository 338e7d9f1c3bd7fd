// A backend holds the activations of a pass and runs its operations. model/forward.c says which
// operations make a model, and docs/numerics.md what each computes.
#pragma once

#include "cache/kv.h"
#include "cache/recurrent.h"
#include "os/pool.h"

// ---- Weights. They point into the mapped file ----

typedef struct tri_norm {
    const float *gain; // NULL when the model has no norm here
    float eps;
} tri_norm;

typedef struct tri_rotation {
    const float *signs; // [inputs]; NULL when there is no rotation
    size_t block;
} tri_rotation;

// A matrix of [outputs][inputs], and what it does to its input first. It is ternary or dense, and
// the other of the two is all zero.
typedef struct tri_projection {
    tri_ternary ternary;
    tri_dense dense;
    tri_norm own_norm; // after the layer's norm
    tri_rotation rotation;
    tri_ternary transposed; // for skipping the columns whose input is 0; no rows when there is none
} tri_projection;

static inline bool tri_is_ternary(const tri_projection *projection) {
    return projection->ternary.rows > 0;
}

static inline size_t tri_projection_rows(const tri_projection *projection) {
    return tri_is_ternary(projection) ? projection->ternary.rows : projection->dense.rows;
}

// The bytes of weights that a product reads, unless it skips zeros.
static inline size_t tri_projection_bytes(const tri_projection *projection) {
    const tri_dense *dense = &projection->dense;
    return tri_ternary_bytes(&projection->ternary) +
           dense->rows * dense->cols * tri_float_size(dense->type);
}

// Whether two projections prepare their input in the same way, and so can share that work.
static inline bool tri_share_input(const tri_projection *a, const tri_projection *b) {
    return a->own_norm.gain == b->own_norm.gain && a->rotation.signs == b->rotation.signs &&
           a->ternary.group == b->ternary.group && a->dense.rows == b->dense.rows;
}

// The small weights of a DeltaNet layer.
typedef struct tri_delta_rule {
    const float *taps;        // [taps][channels]
    const float *a, *dt_bias; // [value heads]
    tri_norm norm;            // of each head's output
} tri_delta_rule;

// One array of weights, as a device must upload it.
typedef struct tri_weight_array {
    const void *data;
    size_t size; // in bytes
} tri_weight_array;

// ---- The operands of an operation ----

// A row of numbers for each token of the pass.
typedef struct tri_activations tri_activations;

typedef enum tri_activation { TRI_RELU2, TRI_SILU, TRI_SIGMOID } tri_activation;

// norm(activation(gate) * x), where the gate and the norm may be missing.
typedef struct tri_input {
    tri_activations *x, *gate;
    tri_activation activation;
    tri_norm norm;
} tri_input;

typedef enum tri_use {
    TRI_SET,   // result = projection(input)
    TRI_ADD,   // result += projection(input)
    TRI_SET_UP // as TRI_SET; the result only multiplies relu(the previous target)^2
} tri_use;

typedef struct tri_target {
    tri_activations *result;
    const tri_projection *projection;
    tri_use use;
} tri_target;

// norm(x), head by head; the norm may be missing.
typedef struct tri_heads {
    tri_activations *x;
    tri_norm norm;
} tri_heads;

// What a pass does to one sequence's recurrent state.
typedef struct tri_state_update {
    void *before, *after; // blocks; they are the same one unless `before` is shared
    size_t replayed;      // pending tokens of `before`, which precede the pass's own
    size_t pending;       // how many of the last tokens, replayed or new, stay pending in `after`
} tri_state_update;

// One sequence's new tokens.
typedef struct tri_pass_segment {
    const tritium_token *tokens;
    size_t count;
    size_t outputs;  // how many of the last tokens need an output
    size_t position; // of the first
    const tri_kv_cache *kv;
    tri_state_update state;
} tri_pass_segment;

// Logits for `count` hidden states, as [count][row_count].
typedef struct tri_head_request {
    const tri_projection *head;
    const float *hidden;
    size_t count;
    const uint32_t *rows; // NULL for all of them; only a dense head takes a list
    size_t row_count;
    float *logits;
} tri_head_request;

// ---- Measuring ----

typedef enum tri_stage {
    TRI_STAGE_TERNARY,
    TRI_STAGE_ATTENTION,
    TRI_STAGE_RECURRENT,
    TRI_STAGE_HEAD,
    TRI_STAGES
} tri_stage;

typedef struct tri_profile {
    double seconds[TRI_STAGES];
    uint64_t bytes[TRI_STAGES]; // of weights, keys, values and state read
    double repeated_seconds;    // the time spent on inputs that every thread prepares for itself
    // Squared ReLUs computed, and those for which up's row, or down's column, was not read.
    uint64_t relu2_units, rows_skipped, columns_skipped;
} tri_profile;

// Sees what each ternary projection of a layer leaves, as [tokens][matrix->rows]: i32 sums for a
// matrix with one scale, and the f32 result for one with group scales.
typedef void tri_observer_fn(void *context, size_t layer, const tri_ternary *matrix,
                             const void *results, size_t tokens);

// ---- The backend ----

typedef enum tri_numerics { TRI_REFERENCE, TRI_FOLDED, TRI_INTMLP } tri_numerics;

// The pointers outlive the backend, but for the three arrays, which it copies.
typedef struct tri_backend_setup {
    const tri_ternary *const *matrices; // all that it will multiply
    size_t matrix_count;
    const tri_weight_array *arrays; // all that its operations will read, some more than once
    size_t array_count;
    size_t device;     // which GPU
    size_t max_tokens; // of a pass
    size_t context;    // of a sequence
    size_t widest;     // input of a projection
    size_t hidden, vocab, hadamard_block;
    tri_numerics numerics;

    tri_kv_shape kv;
    size_t query_heads;
    const float *rope_frequencies; // [rope_pairs]
    size_t rope_pairs;
    double rope_amplitude;
    tri_delta_config delta;

    const tri_kernels *kernels;
    tri_pool *pool;
    tri_profile *profile; // to add to
} tri_backend_setup;

// Each backend's own state begins with this struct. A pass is `begin`, any operations, and
// `finish`, which returns the first failure among them. `layer` counts the layers that have that
// kind of cache.
typedef struct tri_backend tri_backend;
struct tri_backend {
    // Lives as long as the backend. NULL when memory runs out.
    tri_activations *(*allocate)(tri_backend *backend, size_t width);

    // The segments hold at most `max_tokens` in all, and outlive the pass.
    void (*begin)(tri_backend *backend, const tri_pass_segment *segments, size_t count);
    // x = each token's row of the table
    void (*embed)(tri_backend *backend, tri_activations *x, const tri_projection *table);
    void (*project)(tri_backend *backend, const tri_target *targets, size_t count, tri_input input);
    // Each head of `joined` is its query, and then its gate. `rope_and_store` of q comes next.
    void (*split)(tri_backend *backend, tri_activations *q, tri_activations *gate,
                  tri_activations *joined);
    // q = rope(q) and k = rope(k); then k and v join the KV cache.
    void (*rope_and_store)(tri_backend *backend, tri_heads q, tri_heads k, tri_activations *v,
                           size_t layer);
    // result = attention(q, KV cache)
    void (*attend)(tri_backend *backend, tri_activations *result, tri_activations *q, size_t layer);
    // result = norm(delta rule(filter(qkv), a, b)), head by head; the state moves on.
    void (*delta_rule)(tri_backend *backend, tri_activations *result, const tri_delta_rule *rule,
                       tri_activations *qkv, tri_activations *a, tri_activations *b, size_t layer);
    // Drops the tokens whose output nobody wants. Only the activations listed stay valid.
    void (*keep_outputs)(tri_backend *backend, tri_activations *const *kept, size_t count);
    // `*hidden` = norm(x), as [tokens][x's width], valid until the next pass.
    tritium_status (*finish)(tri_backend *backend, tri_activations *x, tri_norm norm,
                             const float **hidden, tritium_error *error);

    // Between passes, for at most `max_tokens` states if the head is ternary. Fails if a logit is
    // not finite.
    tritium_status (*head)(tri_backend *backend, const tri_head_request *request,
                           tritium_error *error);
    // For a roofline: how long its device takes only to read the weights. NULL on the CPU.
    tritium_status (*time_reading)(tri_backend *backend, uint64_t *bytes, double *seconds,
                                   tritium_error *error);
    void (*destroy)(tri_backend *backend);

    const char *name;
    tri_device_memory *device_memory; // for the caches; NULL when they are in the host's
    uint64_t cycles;                  // clock cycles so far, for rtl and fpga; otherwise 0
    uint64_t starved_cycles;          // for fpga: those spent waiting for memory
    uint64_t starts;                  // for fpga: how often the host has started it
    size_t model_layer;               // set by the caller, for messages and the observer
    tri_observer_fn *observer;        // set by the caller, or NULL
    void *observer_context;
    // Set by the caller if it will ask for all of this head's logits after each pass. A device then
    // computes them in the pass.
    const tri_projection *expected_head;
};

// By name; NULL is "cpu". One that this build or machine lacks is an error.
tritium_status tri_backend_create(const char *name, const tri_backend_setup *setup,
                                  tri_backend **backend, tritium_error *error);

// ---- For the backends ----

// The CPU backend takes the name of its multiplier. The CUDA one exists only with TRITIUM_HAS_CUDA.
tritium_status tri_cpu_backend_create(const char *name, const tri_backend_setup *setup,
                                      tri_backend **backend, tritium_error *error);
tritium_status tri_cuda_backend_create(const tri_backend_setup *setup, tri_backend **backend,
                                       tritium_error *error);

// The errors for a value that is not finite, and for one too large for an f16 KV cache.
tritium_status tri_fail_activation(size_t layer, tritium_error *error);
tritium_status tri_fail_f16_cache(size_t layer, tritium_error *error);
tritium_status tri_fail_logit(tritium_error *error);
