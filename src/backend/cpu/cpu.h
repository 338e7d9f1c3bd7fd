// The CPU backend's state, and its operations, which backend.h describes. For this folder only.
#pragma once

#include <stdatomic.h>

#include "backend/backend.h"
#include "backend/multiplier.h"

struct tri_activations {
    size_t width;
    float *values;  // [tokens][width]
    int32_t *sums;  // likewise, from a matrix with one scale; NULL when the model has none
    float *scales;  // [tokens]: of the sums, where `intmlp` leaves those in place of the values
    size_t skipped; // values of a single token that were left 0 because their gate is 0
    tri_activations *next;
};

static inline float *tri_cpu_row(const tri_activations *x, size_t token) {
    return x->values + token * x->width;
}

// Quantised inputs, with a scale for each token or each group. The low codes hold the rounding
// error of the others, in `reference` mode only.
typedef struct tri_code_rows {
    int8_t *codes, *low_codes;
    float *scales, *low_scales;
} tri_code_rows;

enum { TRI_CPU_SPARE_ROWS = 4 };

// One thread's scratch during a parallel loop.
typedef struct tri_cpu_worker {
    _Alignas(TRI_CACHE_LINE) float *spare; // [TRI_CPU_SPARE_ROWS][widest, up to a whole beat]
    tri_code_rows codes;                   // of one token
    tri_codes input;                       // the same, for the multiplier
    float *delta_scratch;
} tri_cpu_worker;

// A token of the pass, and where it sits.
typedef struct tri_place {
    tritium_token token;
    const tri_kv_cache *kv;
    size_t position;
} tri_place;

typedef struct tri_cpu_backend {
    tri_backend base;
    tri_backend_setup setup;
    tri_multiplier *multiplier;
    struct tri_sparse *sparse; // NULL when the multiplier or the kernels skip no zeros
    bool leaves_sums;
    tri_activations *activations; // a list

    // The pass.
    const tri_pass_segment *segments;
    size_t segment_count;
    size_t tokens; // fewer at its end, once unwanted ones are dropped; none after a failure
    tri_place *places;
    float *angles;          // [tokens]{cosines, sines}[rope_pairs]
    atomic_bool overflowed; // set by any thread
    tritium_error failure;

    void *scratch; // holds the arrays above and below
    float *rope_frequencies;
    tri_code_rows codes; // of a projection's input
    tri_cpu_worker *workers;
    struct tri_attention *attention;
    int32_t *head_sums; // made when a head with one scale is first used
} tri_cpu_backend;

static inline tri_cpu_backend *tri_cpu_of(tri_backend *backend) {
    return (tri_cpu_backend *)backend;
}

// Ends the pass, which `cpu->failure` explains: with no tokens left, later operations do nothing.
static inline void tri_cpu_give_up(tri_cpu_backend *cpu) {
    cpu->tokens = 0;
}

// Fails the pass if a thread has seen a value that is not finite. False once the pass has failed.
bool tri_cpu_check(tri_cpu_backend *cpu);

// ---- The operations, in the order of their files ----

void tri_cpu_embed(tri_backend *backend, tri_activations *x, const tri_projection *table);
tritium_status tri_cpu_head(tri_backend *backend, const tri_head_request *request,
                            tritium_error *error);

void tri_cpu_project(tri_backend *backend, const tri_target *targets, size_t count,
                     tri_input input);
void tri_cpu_project_head(tri_cpu_backend *cpu, const tri_target *target, const tri_input *input,
                          size_t tokens);

void tri_cpu_find_angles(tri_cpu_backend *cpu);
void tri_cpu_split(tri_backend *backend, tri_activations *q, tri_activations *gate,
                   tri_activations *joined);
void tri_cpu_rope_and_store(tri_backend *backend, tri_heads q, tri_heads k, tri_activations *v,
                            size_t layer);

typedef struct tri_attention tri_attention;                          // its scratch memory
tri_attention *tri_attention_create(const tri_backend_setup *setup); // NULL when memory runs out
void tri_attention_destroy(tri_attention *attention);
void tri_cpu_attend(tri_backend *backend, tri_activations *result, tri_activations *q,
                    size_t layer);

size_t tri_delta_scratch_floats(const tri_delta_config *delta); // for each thread
void tri_cpu_delta_rule(tri_backend *backend, tri_activations *result, const tri_delta_rule *rule,
                        tri_activations *qkv, tri_activations *a, tri_activations *b, size_t layer);
