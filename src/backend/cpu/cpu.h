// The CPU backend's state, and its steps, which backend.h describes. For this folder only.
#pragma once

#include <stdatomic.h>

#include "backend/backend.h"
#include "backend/multiplier.h"

// A matrix with one scale leaves integer sums. They become values when a step first asks for them,
// which `intmlp` never does.
struct tri_activations {
    size_t width;
    float *values; // [tokens][width]
    int32_t *sums; // likewise; NULL when the model has no matrix with one scale
    float *scales; // [tokens]: of the sums
    bool *is_sums; // [tokens]; NULL when the values were given from outside
    tri_activations *next;
};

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

    // A projection's input, for each token.
    float *plain;                    // [widest], for dense matrices
    int8_t *codes, *low_codes;       // [widest, up to a whole beat]
    float *code_scales, *low_scales; // one, or one for each group

    float *rope_frequencies;
    float *spare_rows; // [threads][widest, up to a whole beat]
    struct tri_attention *attention;
    float *delta_scratch;
    int32_t *head_sums; // made when a head with one scale is first used
} tri_cpu_backend;

static inline tri_cpu_backend *tri_cpu_of(tri_backend *backend) {
    return (tri_cpu_backend *)backend;
}

// One thread's, for the length of a task.
static inline float *tri_cpu_spare_row(const tri_cpu_backend *cpu, size_t worker) {
    return cpu->spare_rows + worker * tri_round_up(cpu->setup.widest, TRI_BEAT_COLS);
}

// One token's values. Threads may ask for different tokens at once.
static inline float *tri_cpu_row(const tri_cpu_backend *cpu, const tri_activations *x,
                                 size_t token) {
    float *values = x->values + token * x->width;
    if (x->is_sums && x->is_sums[token]) {
        cpu->setup.kernels->row->scale(x->sums + token * x->width, x->scales[token], x->width,
                                       values);
        x->is_sums[token] = false;
    }
    return values;
}

// Ends the pass, which `cpu->failure` explains: with no tokens left, its other steps do nothing.
static inline void tri_cpu_give_up(tri_cpu_backend *cpu) {
    cpu->tokens = 0;
}

// Gives up if a thread has met a value that is not finite. False once the pass has failed.
bool tri_cpu_check(tri_cpu_backend *cpu);

// ---- The steps, in the order of their files ----

void tri_cpu_embed(tri_backend *backend, tri_activations *x, const tri_projection *table);
void tri_cpu_project(tri_backend *backend, const tri_target *targets, size_t count,
                     tri_input input);
tritium_status tri_cpu_head(tri_backend *backend, const tri_head_request *request,
                            tritium_error *error);

void tri_cpu_find_angles(tri_cpu_backend *cpu);
void tri_cpu_split(tri_backend *backend, tri_activations *q, tri_activations *gate,
                   tri_activations *joined);
void tri_cpu_rope(tri_backend *backend, tri_activations *x, tri_norm norm);
void tri_cpu_store(tri_backend *backend, size_t layer, tri_activations *k, tri_activations *v);

typedef struct tri_attention tri_attention;                          // its scratch memory
tri_attention *tri_attention_create(const tri_backend_setup *setup); // NULL when memory runs out
void tri_attention_destroy(tri_attention *attention);
void tri_cpu_attend(tri_backend *backend, tri_activations *result, tri_activations *q,
                    size_t layer);

size_t tri_delta_scratch_floats(const tri_delta_config *delta); // for each thread
void tri_cpu_delta_rule(tri_backend *backend, tri_activations *result, const tri_delta_rule *rule,
                        tri_activations *qkv, tri_activations *a, tri_activations *b, size_t layer);
