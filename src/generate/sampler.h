// Logit biases, penalties, temperature, top-k, top-p, min-p and the draw, as docs/sampling.md
// defines them.
#pragma once

#include "generate/logits.h"

// The tokens before the one being chosen.
typedef struct tri_history {
    const tritium_token *tokens;
    size_t length, prompt_length;
} tri_history;

bool tri_penalties_in_use(const tritium_generation_options *options);

// Requests the logits that will change.
void tri_penalties_request(tri_logits *logits, const tritium_generation_options *options,
                           const tri_history *history);

// Changes them. `occurrences` has a zero for each token of the vocabulary, before and after.
void tri_penalties_apply(float *logits, const tritium_generation_options *options,
                         const tri_history *history, uint32_t *occurrences);

// Chooses the token at `position` of the context, from open logits, after tri_logits_list_top. It
// asks for more of them only until the choice is certain.
tritium_status tri_sample(tri_logits *logits, const tritium_generation_options *options,
                          size_t position, tritium_token *token, tritium_error *error);
