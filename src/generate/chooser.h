// The chooser turns a hidden state into a sampled token or a log-probability. An engine has one,
// which holds the scratch memory for all its generations.
#pragma once

#include "generate/sampler.h"
#include "model/sequence.h"

// A position of a pass whose logits are wanted: they predict the token at `position`.
typedef struct tri_prediction {
    tritium_generation *generation;
    size_t position;
} tri_prediction;

typedef struct tri_chooser {
    tri_logits logits;
    uint32_t *occurrences; // [vocab]
    uint64_t *mask;        // a bit for each token
    double *partial_sums;  // of a softmax

    // For tritium_step; each has room for the engine's batch.
    tri_segment *segments;
    tritium_generation **owners; // of the segments
    tri_prediction *predictions;
    size_t first_to_decode; // rotates, for when a batch cannot hold every reply
} tri_chooser;

// Creates the engine's chooser, unless it has one.
tritium_status tri_chooser_ensure(tritium_engine *engine, tritium_error *error);

static inline tri_chooser *tri_chooser_of(const tritium_engine *engine) {
    return engine->chooser;
}

// The token after `history`, from the position `slot` of those that tri_logits_load has read.
// `mask` is NULL, or has a bit for each token that is allowed.
tritium_status tri_choose(tri_chooser *chooser, size_t slot,
                          const tritium_generation_options *options, const tri_history *history,
                          const uint64_t *mask, tritium_token *token, tritium_error *error);

// Log-probabilities under the model's plain distribution.
typedef struct tri_logprobs {
    float logprob;
    size_t top_count;
    tritium_token_value top[TRITIUM_MAX_TOP_LOGPROBS];
} tri_logprobs;

// Scores `token` and the `top_count` likeliest. The logits must have been loaded in full.
tri_logprobs tri_score(tri_chooser *chooser, size_t slot, tritium_token token, size_t top_count);
