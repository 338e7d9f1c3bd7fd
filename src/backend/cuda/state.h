// The CUDA backend's state, and its operations, which backend.h describes. For this folder only.
//
// An operation only lists its launches. A pass is then one copy up (its tables), those launches,
// one copy down (its results), and one wait.
#pragma once

#include "backend/cuda/queue.h"
#include "backend/cuda/weights.h"

// Up to this many tokens, a pass is a decoding step. It is kept as a graph, spreads its attention
// over the spans, and includes the head.
enum { TRI_CUDA_SMALL_PASS = 16 };

struct tri_activations {
    size_t width;
    float *values;   // [tokens][width], on the device; under `intmlp`, gate's and up's are i32 sums
    float sum_scale; // of the matrix that left those
    const tri_activations *joined; // where `split` has left them, until RoPE moves them
    tri_activations *gate;         // and where their gates go
    tri_activations *next;
};

// The same bytes in pinned host memory and on the device, once they have been copied.
typedef struct tri_cuda_mirror {
    char *host, *device;
    size_t size;
} tri_cuda_mirror;

// Loses the contents if it must grow.
tritium_status tri_cuda_reserve(tri_cuda_device *device, tri_cuda_mirror *mirror, size_t size,
                                tritium_error *error);

// The tokens that a pass is working on: at first all, and at its end those whose output is wanted.
typedef struct tri_cuda_tokens {
    size_t count;
    const tri_cuda_place *places;
    const tri_cuda_run *runs;
    size_t run_count;
    bool many_queries; // the runs are for attend_many
    size_t spans;      // over which attention is spread; 1 if it is not
    size_t positions;  // that their sequences hold, in all
} tri_cuda_tokens;

typedef struct tri_cuda_backend {
    tri_backend base;
    tri_device_memory blocks;
    size_t block_count;
    tri_backend_setup setup;
    tri_cuda_device *device;
    tri_cuda_weights weights;
    tri_cuda_queue queue;
    tri_activations *activations; // a list

    // Scratch, on the device.
    void *codes, *low_codes, *scales, *low_scales; // of a projection's input
    void *dense_input, *frequencies, *angles;
    void *mixtures; // grows with the context
    size_t mixture_bytes;

    // The results are the hidden states, which end at `status_offset`, the status, and the logits.
    tri_cuda_mirror tables, results;
    size_t status_offset;
    const float *hidden; // of the last pass, on the host
    size_t logit_rows;   // how many of those states have their logits in the results

    // The pass.
    tri_cuda_tokens tokens, outputs; // none after a failure
    const uint32_t *output_rows;
    const tri_cuda_segment *segments;
    size_t segment_count;
    bool recurs;
    uint32_t launches; // so far
    tritium_error failure;
} tri_cuda_backend;

static inline tri_cuda_backend *tri_cuda_of(tri_backend *backend) {
    return (tri_cuda_backend *)backend;
}

// ---- For the operations (pass.c) ----

void tri_cuda_restart(tri_cuda_backend *cuda); // with nothing listed, and no failure

// Takes the outcome of a call that was given `cuda->failure`. After a failure the pass has no
// tokens left, and its other operations do nothing.
bool tri_cuda_check(tri_cuda_backend *cuda, tritium_status status);

// The device's copy of an array of weights; NULL for NULL.
const void *tri_cuda_resident(tri_cuda_backend *cuda, const void *original);

// For the next launch.
tri_cuda_fault_site tri_cuda_next_site(const tri_cuda_backend *cuda);
void tri_cuda_add(tri_cuda_backend *cuda, tri_cuda_launch launch);

// Runs what is listed, copies from the device, and waits. False once the pass has failed.
bool tri_cuda_run_listed(tri_cuda_backend *cuda, bool recurs, void *to, const void *from,
                         size_t size);

// ---- The operations, in the order of their files ----

// The most that `mixtures` can need while no sequence has more pages than this.
size_t tri_cuda_most_mixture_bytes(const tri_backend_setup *setup, size_t pages);
void tri_cuda_begin(tri_backend *backend, const tri_pass_segment *segments, size_t count);
void tri_cuda_keep_outputs(tri_backend *backend, tri_activations *const *kept, size_t count);

tritium_status tri_cuda_finish(tri_backend *backend, tri_activations *x, tri_norm norm,
                               const float **hidden, tritium_error *error);
tritium_status tri_cuda_head(tri_backend *backend, const tri_head_request *request,
                             tritium_error *error);

void tri_cuda_embed(tri_backend *backend, tri_activations *x, const tri_projection *table);
void tri_cuda_project(tri_backend *backend, const tri_target *targets, size_t count,
                      tri_input input);
void tri_cuda_normalise(tri_cuda_backend *cuda, float *result, tri_activations *x, tri_norm norm);
// The request's addresses are the device's.
void tri_cuda_project_head(tri_cuda_backend *cuda, const tri_head_request *request);

size_t tri_cuda_run_tokens(const tri_backend_setup *setup); // the most, for attend_many; 0 if none
void tri_cuda_split(tri_backend *backend, tri_activations *q, tri_activations *gate,
                    tri_activations *joined);
void tri_cuda_rope_and_store(tri_backend *backend, tri_heads q, tri_heads k, tri_activations *v,
                             size_t layer);
void tri_cuda_attend(tri_backend *backend, tri_activations *result, tri_activations *q,
                     size_t layer);
void tri_cuda_delta_rule(tri_backend *backend, tri_activations *result, const tri_delta_rule *rule,
                         tri_activations *qkv, tri_activations *a, tri_activations *b,
                         size_t layer);

// ---- The results ----

enum { TRI_CUDA_STATUS_BYTES = 256 }; // so that the logits stay aligned

static inline size_t tri_cuda_logit_offset(const tri_cuda_backend *cuda) {
    return cuda->status_offset + TRI_CUDA_STATUS_BYTES;
}

static inline size_t tri_cuda_hidden_bytes(const tri_backend_setup *setup, size_t tokens) {
    return tri_round_up(tokens * setup->hidden * sizeof(float), TRI_CUDA_STATUS_BYTES);
}
